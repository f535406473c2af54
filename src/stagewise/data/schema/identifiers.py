"""Columns that name a row or a person instead of describing one. Values decide, and a name only breaks a tie."""

import numpy as np
import polars as pl

from stagewise.data.columns.places import without_blanks
from stagewise.data.columns.prose import UNSPACED
from stagewise.data.schema.words import holds_names, names_a_person, names_an_amount, names_an_id

_ENOUGH_ROWS = 20
_MOST_ROWS_EACH = 200
_NEARLY_ALL = 0.9
_EMAIL = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
_WORDS_OF_PROSE, _LETTERS_OF_UNSPACED_PROSE = 5, 10
_PHRASE = r"\s\p{Ll}\S*\s+\p{Ll}"  # "Cannot log in"; a name or an address has capitals


def is_free_text(values: pl.Series) -> bool:
    """Sentences or phrases, many of them different. Stock phrases may stand among them."""
    if values.dtype != pl.String or len(filled := without_blanks(values).head(5_000)) < _ENOUGH_ROWS:
        return False
    distinct = filled.unique()
    words, unspaced = distinct.str.count_matches(r"\S+"), distinct.str.count_matches(UNSPACED)
    is_prose = (words >= _WORDS_OF_PROSE) | (unspaced >= _LETTERS_OF_UNSPACED_PROSE)
    if not holds_names(values.name):
        is_prose |= distinct.str.contains(_PHRASE)
    are_varied = 2 * len(distinct) > len(filled) or filled.is_unique().sum() >= max(_ENOUGH_ROWS, len(filled) / 5)
    return bool(are_varied and 2 * is_prose.sum() > len(distinct))


def why_it_identifies(values: pl.Series, first_rows: pl.Series | None) -> str | None:
    """None if it does not. `first_rows` marks one row of each person, where people have several."""
    filled = without_blanks(values)
    if (
        filled.dtype.is_float()
        and len(filled)
        and filled[0] % 1 == 0
        and ((filled % 1 == 0) & (filled.abs() < 2**63)).all()
    ):
        filled, values = filled.cast(pl.Int64), values.cast(pl.Int64)
    if filled.is_empty() or not (filled.dtype.is_integer() or filled.dtype == pl.String):
        return None
    distinct = filled.n_unique()
    if _are_all_different(filled, distinct):
        return "each row has its own"
    if first_rows is not None and _are_all_different(own := without_blanks(values.filter(first_rows)), own.n_unique()):
        return "each person has their own"
    if distinct < _ENOUGH_ROWS:
        return None
    if filled.dtype == pl.String and 2 * filled.head(1_000).str.contains(_EMAIL).sum() > len(filled.head(1_000)):
        return "email addresses"
    if names_a_person(values.name) or (
        filled.dtype == pl.String and holds_names(values.name) and 10 * distinct > len(filled)
    ):
        return "its name says that it names a person"
    return None


def repeated_person(candidates: list[pl.Series], attributes: list[pl.Series]) -> str | None:
    """An id that repeats, and within whose values at least half of the columns that vary never do so."""
    for column in (each for each in candidates if each.dtype == pl.String or each.dtype.is_integer()):
        rows = column.count()
        if not max(_ENOUGH_ROWS, rows / _MOST_ROWS_EACH) <= (distinct := column.drop_nulls().n_unique()) < rows:
            continue
        if names_a_person(column.name):
            return column.name
        is_an_id = distinct > rows / 10 if column.dtype == pl.String else _are_like_ids(column.drop_nulls().unique())
        if not (is_an_id or names_an_id(column.name)):
            continue
        repeats = column.is_duplicated() & column.is_not_null()
        groups = column.filter(repeats)
        others = (each.filter(repeats) for each in attributes if each.name != column.name)
        varied = [each for each in others if each.n_unique() > 1]
        if (count := groups.n_unique()) >= _ENOUGH_ROWS and len(varied) >= 3:
            fixed = sum(pl.DataFrame([groups, each]).n_unique() == count for each in varied)
            if fixed >= max(2, len(varied) / 2):
                return column.name
    return None


def _are_like_ids(distinct: pl.Series) -> bool:
    return len(distinct) >= 100 and _are_handed_out(distinct, len(distinct))


def _are_all_different(filled: pl.Series, distinct: int) -> bool:
    if distinct <= _NEARLY_ALL * len(filled) or distinct < 2:
        return False
    if len(filled) < _ENOUGH_ROWS:
        return names_an_id(filled.name)
    return filled.dtype == pl.String or _are_handed_out(filled, distinct)


def _are_handed_out(filled: pl.Series, distinct: int) -> bool:
    """Numbers that are handed out fill a range, or spread evenly over one. Amounts bunch, and repeat by chance."""
    if distinct < 0.99 * len(filled):
        return names_an_id(filled.name)
    numbers = np.unique(filled.to_numpy()).astype(float)
    numbers = numbers[distinct // 100 :]  # a guest or a test account may be number 1
    distinct = len(numbers)
    least, span = numbers[0], numbers[-1] - numbers[0] + 1
    if least < 0:
        return False
    if span <= 2 * distinct or (np.ptp(np.diff(numbers)) == 0 and numbers[1] - least < 100 <= least):
        return True
    digits = len(f"{least:.0f}")
    if digits < 6 or digits != len(f"{numbers[-1]:.0f}"):
        return names_an_id(filled.name)
    # An even spread has this deviation, to within three standard errors. A bell or a long tail has less.
    is_even = distinct >= 50 and numbers.std() / span > 0.289 - 0.39 / np.sqrt(distinct)
    return not names_an_amount(filled.name) if is_even or digits >= 8 else names_an_id(filled.name)
