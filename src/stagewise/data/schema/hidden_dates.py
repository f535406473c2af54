"""Columns of numbers that are really dates: a spreadsheet's day numbers, times since 1970 and 20240131."""

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.columns.spellings import moments_in_numbers
from stagewise.data.schema.words import names_an_amount, names_an_id, words_in

MOSTLY = 0.9  # with this share of numbers or dates, the rest of a column is stray words
_FIRST_SERIAL, _LAST_SERIAL = 36_526, 73_050  # the years 2000 to 2099, to a spreadsheet
_NEVER = [0, -1, 73_050, 2_958_465, 2099_12_31, 9999_12_31]  # the last days of 2099 and 9999 stand for a blank, too
_YEARS_2000_TO_2040 = (10_957, 25_567)
_FIVE_YEARS = 1_826
_DATE_WORDS = {"date", "datetime", "timestamp", "dt"}
_DATE_ENDINGS = {"at", "on", "joined", "enrolled", "registered", "started", "created", "updated"}
# A town's postcodes, or the pay of one grade, crowd together like a spreadsheet's day numbers.
_POSTAL_WORDS = {"zip", "zipcode", "postcode", "postal"}


def hidden_days(column: pl.Series) -> Floats | None:
    """Each value's days since 1970, if the column's name or values suggest that it holds dates.

    >>> hidden_days(pl.Series("seen", [45292, 0, 45323])).tolist()
    [19723.0, nan, 19754.0]
    """
    numbers = column.cast(pl.Float64).to_numpy()
    if not (numbers >= _FIRST_SERIAL).any():
        return None
    is_set = _is_set(numbers)
    if 2 * (is_set & (numbers >= _FIRST_SERIAL)).sum() <= is_set.sum():
        return None
    moments = moments_in_numbers(pl.Series(np.where(is_set, numbers, np.nan), nan_to_null=True))
    days = moments.cast(pl.Date).cast(pl.Float64).to_numpy()
    recent = days[(days >= _YEARS_2000_TO_2040[0]) & (days < _YEARS_2000_TO_2040[1])]
    if _names_a_date(column.name):
        return days if 2 * len(recent) > is_set.sum() else None
    is_money = names_an_amount(column.name) and _are_serials(numbers)
    if len(recent) <= MOSTLY * is_set.sum() or _names_a_code(column.name) or is_money:
        return None
    # Dates crowd into a few years. Amounts spread wider, and a run of codes narrower.
    return days if np.ptp(recent) > 1 and np.ptp(np.percentile(recent, [25, 75])) < _FIVE_YEARS else None


def surely_dates(column: pl.Series) -> bool:
    """Many amounts are as large as a spreadsheet's day numbers, so for those the name has to say it."""
    if hidden_days(column) is None:
        return False
    return _names_a_date(column.name) or not _are_serials(column.cast(pl.Float64).to_numpy())


def means_never(numbers: Floats) -> Mask:
    return np.isin(numbers, _NEVER)


def _is_set(numbers: Floats) -> Mask:
    return (numbers > 0) & ~means_never(numbers)


def _names_a_code(name: str) -> bool:
    words = words_in(name)
    return names_an_id(name) or words[-1:] == ["code"] or bool(_POSTAL_WORDS.intersection(words))


def _names_a_date(name: str) -> bool:
    words = words_in(name)
    return bool(_DATE_WORDS.intersection(words) or _DATE_ENDINGS.intersection(words[-1:]))


def _are_serials(numbers: Floats) -> bool:
    return bool(np.median(numbers[_is_set(numbers)]) < _LAST_SERIAL)
