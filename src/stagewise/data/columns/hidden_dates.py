"""Columns of numbers that are really dates: a spreadsheet's day numbers, times since 1970 and 20240131."""

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.casting import moments_in_numbers
from stagewise.data.columns.inference import MOSTLY
from stagewise.data.columns.words import names_an_id, words_in

_FIRST_SERIAL = 36_526  # 1 January 2000, to a spreadsheet
_NEVER = [73_050, 2_958_465, 2099_12_31, 9999_12_31]  # the last days of 2099 and 9999, which stand in for a blank
_YEARS_2000_TO_2040 = (10_957, 25_567)
_FIVE_YEARS = 1_826
_DATE_WORDS = {"date", "datetime", "timestamp", "dt"}
# A town's postcodes, or the pay of one grade, crowd together like a spreadsheet's day numbers.
_OTHER_WORDS = {"zip", "zipcode", "postcode", "postal", "code", "salary", "income", "amount", "price", "fee", "balance"}


def hidden_days(column: pl.Series) -> Floats | None:
    """Each value's days since 1970, if the column's name or values show that it holds dates.

    >>> hidden_days(pl.Series("seen", [45292, 0, 45323])).tolist()
    [19723.0, nan, 19754.0]
    """
    numbers = column.cast(pl.Float64).to_numpy()
    if not (numbers >= _FIRST_SERIAL).any():
        return None
    is_set = (numbers > 0) & ~np.isin(numbers, _NEVER)  # 0 and -1 stand for never, too
    if 2 * (is_set & (numbers >= _FIRST_SERIAL)).sum() <= is_set.sum():
        return None
    moments = moments_in_numbers(pl.Series(np.where(is_set, numbers, np.nan), nan_to_null=True))
    days = moments.cast(pl.Date).cast(pl.Float64).to_numpy()
    recent = days[(days >= _YEARS_2000_TO_2040[0]) & (days < _YEARS_2000_TO_2040[1])]
    words = words_in(column.name)
    if _DATE_WORDS.intersection(words) or words[-1:] in (["at"], ["on"]):
        return days if 2 * len(recent) > is_set.sum() else None
    if len(recent) <= MOSTLY * is_set.sum() or names_an_id(column.name) or _OTHER_WORDS.intersection(words):
        return None
    # Dates crowd into a few years. Amounts spread wider, and a run of codes narrower.
    return days if np.ptp(recent) > 1 and np.ptp(np.percentile(recent, [25, 75])) < _FIVE_YEARS else None
