"""Attributes that may tell the future: dates after the cutoff, however those are written, and undated marks."""

from pathlib import Path

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.checks.identifiers import names_an_id
from stagewise.data.columns.casting import moments_in_numbers
from stagewise.data.columns.inference import MOSTLY
from stagewise.data.columns.names import words_in
from stagewise.data.columns.spellings import DAY_FIRST, DECIMAL_COMMA, DECIMAL_POINT, MONTH_FIRST
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.files.tables import Files
from stagewise.data.sources.clock import Clock
from stagewise.recipe import Recipe

_FIRST_SERIAL = 36_526  # 1 January 2000, to a spreadsheet
_NEVER = [73_050, 2_958_465, 2099_12_31, 9999_12_31]  # the last days of 2099 and 9999, which stand in for a blank
_YEARS_2000_TO_2040 = (10_957, 25_567)
_FIVE_YEARS = 1_826
_DATE_WORDS = {"date", "datetime", "timestamp", "dt"}
# A town's postcodes, or the pay of one grade, crowd together like a spreadsheet's day numbers.
_OTHER_WORDS = {"zip", "zipcode", "postcode", "postal", "code", "salary", "income", "amount", "price", "fee", "balance"}


def undated_marks(recipe: Recipe, files: Files) -> set[str]:
    """The columns that reach the people table from a grade sheet, where they have no date."""
    sheets = {path.resolve() for log in recipe.logs.values() if log.marks for path in files.paths(log)}
    tables = [table for table in recipe.people.tables if sheets and sheets & {*map(Path.resolve, files.paths(table))}]
    return {name for table in tables for name in files.read(table).collect_schema()} - set(recipe.people.columns)


def after_cutoff(column: pl.Series, timeline: Timeline) -> bool:
    """A date such as the last login. Blanking its late values would not do: the blanks would tell the future."""
    recipe = timeline.recipe
    if recipe.cutoff is None or np.isnan(days := _days_in(column)).all():
        return False
    if not recipe.on_calendar or (first := timeline.cutoffs()[0]) is None:
        return True  # nothing shows on which side of the cutoff it lies
    cutoff = Clock(recipe).days(timeline.snapshots(first)[0], timeline.roster.start)
    return bool(np.any((days > cutoff) & ~(timeline.roster.joined > cutoff)))


def _days_in(column: pl.Series) -> Floats:
    """The day of each value that is a date, and NaN for the rest. Of two readings, the later."""
    if column.dtype in (pl.Date, pl.Datetime):
        return _days(column)
    if column.dtype.is_numeric():
        return _days_in_numbers(column.cast(pl.Float64))
    if column.dtype != pl.String or not column.str.contains(r"\d").any():
        return np.full(len(column), np.nan)
    written = [_days(spelling.parse(column)) for spelling in (DAY_FIRST, MONTH_FIRST)]
    numbers = DECIMAL_POINT.parse(column).fill_null(DECIMAL_COMMA.parse(column))
    return np.fmax.reduce([*written, _days_in_numbers(numbers.alias(column.name))])


def _days_in_numbers(numbers: pl.Series) -> Floats:
    """A spreadsheet's day numbers, times since 1970 and 20240131, if the column's name or values show it holds such."""
    values, none = numbers.to_numpy(), np.full(len(numbers), np.nan)
    if not (values >= _FIRST_SERIAL).any():
        return none
    is_set = (values > 0) & ~np.isin(values, _NEVER)  # 0 and -1 stand for never, too
    days = _days(moments_in_numbers(pl.Series(np.where(is_set, values, np.nan), nan_to_null=True)))
    recent = days[(days >= _YEARS_2000_TO_2040[0]) & (days < _YEARS_2000_TO_2040[1])]
    words = words_in(numbers.name)
    if _DATE_WORDS.intersection(words) or words[-1:] in (["at"], ["on"]):
        return days if 2 * len(recent) > is_set.sum() else none
    if len(recent) <= MOSTLY * is_set.sum() or names_an_id(numbers.name) or _OTHER_WORDS.intersection(words):
        return none
    # Dates crowd into a few years. Amounts spread wider, and a run of codes narrower.
    return days if np.ptp(recent) > 1 and np.ptp(np.percentile(recent, [25, 75])) < _FIVE_YEARS else none


def _days(moments: pl.Series) -> Floats:
    return moments.cast(pl.Date).cast(pl.Float64).to_numpy()
