"""Attributes that may tell the future: dates after the cutoff, however those are written, and undated marks."""

from pathlib import Path

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.checks.identifiers import names_an_id
from stagewise.data.columns.casting import as_datetime
from stagewise.data.columns.inference import MOSTLY
from stagewise.data.columns.spellings import DAY_FIRST, MONTH_FIRST
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.files.tables import Files
from stagewise.data.sources.clock import Clock
from stagewise.recipe import Recipe

_FIRST_NUMBER = 1900_01_01  # below it, a day's number cannot be told from an amount
_YEARS_2000_TO_2040 = (10_957, 25_567)
_FIVE_YEARS = 1_826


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
    return np.fmax.reduce([*written, _days_in_numbers(column.cast(pl.Float64, strict=False))])


def _days_in_numbers(numbers: pl.Series) -> Floats:
    """Times since 1970 and 20240131 crowd into a few recent years. Amounts spread wider, and a run of ids narrower."""
    large = pl.when(pl.first() >= _FIRST_NUMBER).then(pl.first())
    days = _days(numbers.to_frame().select(as_datetime(large, pl.Float64)).to_series())
    recent = days[(days >= _YEARS_2000_TO_2040[0]) & (days < _YEARS_2000_TO_2040[1])]
    nearly_all = len(recent) > MOSTLY * len(numbers.filter(numbers > 0))  # 0 and -1 stand for never
    crowded = nearly_all and np.ptp(recent) > 1 and np.ptp(np.percentile(recent, [25, 75])) < _FIVE_YEARS
    return days if crowded and not names_an_id(numbers.name) else np.full(len(days), np.nan)


def _days(moments: pl.Series) -> Floats:
    return moments.cast(pl.Date).cast(pl.Float64).to_numpy()
