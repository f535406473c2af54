"""Terms and periods in order of time."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stagewise.arrays import Floats
from stagewise.data.columns.spellings import MONTHS, folded
from stagewise.data.dataset import Coded

_SEASONS = {
    0: "win winter wi wn inverno invierno hiver 冬",
    2: "spr spring sp lent hilary primavera printemps frühling fs 春",
    4: "easter trinity sose ss sommersemester",
    5: "sum summer su sm sommer verão verano été 夏",
    8: "aut autumn fal fall fa fl au f michaelmas outono otoño automne herbst hs 秋",
    9: "ws wise wintersemester",
}
_MONTH_OF = {name: month for month, names in _SEASONS.items() for name in names.split()} | {"w": 0, "s": 2}
_AUTUMN = 7  # an academic year begins in this month at the earliest
_PLAIN_NUMBER = r"-?\d+(\.\d+)?"
Place = tuple[int, float, list[float], str]  # the year, the month, any further numbers, and any other words


def in_order(terms: Coded, stated: Sequence[str], start: Floats | None) -> Coded:
    """The terms with their levels sorted: as stated, else by their start dates, else by their names."""
    first = np.full(len(terms.levels) + 1, np.inf)
    if start is not None:
        np.fmin.at(first, terms.codes, start)

    places = {folded(name): place for place, name in enumerate(stated)}

    def place(code: int) -> tuple[object, ...]:
        name = terms.levels[code]
        return places.get(folded(name), len(stated)), first[code], _place_by_name(name), name

    order = sorted(range(len(terms.levels)), key=place)
    return Coded(np.append(np.argsort(order), -1)[terms.codes], [terms.levels[code] for code in order])


def names_tell_the_order(names: Sequence[str]) -> bool:
    """
    >>> [names_tell_the_order(each) for each in (["2013J", "2014B", "2014J"], ["Fall", "Spring"], ["old", "new"])]
    [True, False, False]
    """
    places = list(map(_place_by_name, names))
    has_years = {year > 0 for year, *_ in places}
    if len(has_years) > 1 or (has_years == {False} and len({month for _, month, *_ in places}) > 1):
        return False  # without a year, a fall may come before a spring or after it
    ties = [(a, b) for a, b in pairwise(sorted(places)) if a[:2] == b[:2] and (a[2] == b[2] or a[3] != b[3])]
    return all(a[2] == b[2] and len(a[3]) == len(b[3]) == 1 for a, b in ties) or len(names) < 2


def _place_by_name(name: str) -> Place:
    """
    >>> sorted(["SP24", "Fall 24", "2023-24 Summer", "2023-24 Fall", "week 10", "week 9"], key=_place_by_name)
    ['week 9', 'week 10', '2023-24 Fall', 'SP24', '2023-24 Summer', 'Fall 24']
    """
    if re.fullmatch(_PLAIN_NUMBER, name):
        return 0, 0, [float(name)], ""
    words, numbers = re.findall(r"[春夏秋冬]|[^\W\d_春夏秋冬]+", name.casefold()), re.findall(r"\d+", name)
    months = [MONTHS.index(word[:3]) if word[:3] in MONTHS else _MONTH_OF.get(word) for word in words]
    month = next((each for each in months if each is not None), None)
    years = [each for each in numbers if re.fullmatch(r"(19|20)\d\d", each)]
    if not years and (month is not None or re.search(r"(?i)\b[qh]\d|(?<!\d)\d\d[-/]\d\d(?!\d)", name)):
        years = [each for each in numbers if len(each) == 2]
    if not years:
        return 0, month or 0, list(map(float, numbers)), " ".join(words)
    year = int(years[0]) + 2000 * (len(years[0]) == 2)
    others = numbers.copy()
    others.remove(years[0])
    span = re.search(rf"{years[0]}\s*[-/–]\s*(\d\d)?{(year + 1) % 100:02d}(?![\d/-])", name)  # noqa: RUF001
    if span and month is not None:
        return year + (month < _AUTUMN), month, list(map(float, others)), ""
    unread = [word for word, each in zip(words, months, strict=True) if each is None]
    return year, month or 0, list(map(float, others)), " ".join(unread)
