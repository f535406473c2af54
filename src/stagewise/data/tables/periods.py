"""Terms and periods in order of time."""

import re
from collections.abc import Sequence

import numpy as np

from stagewise.arrays import Floats
from stagewise.data.columns.spellings import MONTHS, folded
from stagewise.data.dataset import Coded

_MONTH_OF = {name: month for month, name in enumerate(MONTHS)} | {"win": 0, "spr": 2, "sum": 5, "aut": 8, "fal": 8}


def in_order(terms: Coded, stated: Sequence[str], start: Floats | None) -> Coded:
    """The terms with their levels sorted: as stated, else by their start dates, else by their names."""
    first = np.full(len(terms.levels) + 1, np.inf)
    if start is not None:
        np.fmin.at(first, terms.codes, start)

    places = {folded(name): place for place, name in enumerate(stated)}

    def place(code: int) -> tuple[object, ...]:
        name = terms.levels[code]
        return places.get(folded(name), len(stated)), first[code], _place_by_name(name)

    order = sorted(range(len(terms.levels)), key=place)
    return Coded(np.append(np.argsort(order), -1)[terms.codes], [terms.levels[code] for code in order])


def _place_by_name(name: str) -> tuple[object, ...]:
    """
    >>> sorted(["Spring 2024", "Fall 2024", "Fall 2023"], key=_place_by_name)
    ['Fall 2023', 'Spring 2024', 'Fall 2024']
    >>> sorted(["week 10", "week 9"], key=_place_by_name)
    ['week 9', 'week 10']
    """
    if re.fullmatch(r"-?\d+(\.\d+)?", name):
        return 0, 0, [float(name)], name
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", name)
    months = [_MONTH_OF[word[:3]] for word in re.findall(r"[a-z]+", name.lower()) if word[:3] in _MONTH_OF]
    return int(year[0]) if year else 0, months[0] if months else 0, list(map(float, re.findall(r"\d+", name))), name
