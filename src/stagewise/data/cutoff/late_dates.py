"""Attributes that tell the future by holding a date after the cutoff, however it is written."""

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.spellings import DAY_FIRST, DECIMAL_COMMA, DECIMAL_POINT, MONTH_FIRST
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.schema.hidden_dates import hidden_days
from stagewise.data.tables.clock import Clock


def after_cutoff(column: pl.Series, timeline: Timeline) -> bool:
    """A date such as the last login. Blanking its late values would not do: the blanks would tell the future."""
    recipe = timeline.recipe
    if recipe.cutoff is None or np.isnan(days := _days_in(column)).all():
        return False
    if not recipe.on_calendar or (first := timeline.cutoffs()[0]) is None:
        return True  # nothing shows on which side of the cutoff it lies
    cutoff = Clock(recipe).days(timeline.period_ends(first)[0], timeline.roster.start)
    return bool(np.any((days > cutoff) & ~(timeline.roster.joined > cutoff)))


def _days_in(column: pl.Series) -> Floats:
    """The day of each value that is a date, and NaN for the rest. Of two readings, the later."""
    if column.dtype in (pl.Date, pl.Datetime):
        return _days(column)
    found = []
    if column.dtype.is_numeric():
        found = [hidden_days(column)]
    elif column.dtype == pl.String and column.str.contains(r"\d").any():
        numbers = DECIMAL_POINT.parse(column).fill_null(DECIMAL_COMMA.parse(column)).alias(column.name)
        found = [hidden_days(numbers), *(_days(spelling.parse(column)) for spelling in (DAY_FIRST, MONTH_FIRST))]
    return np.fmax.reduce([np.full(len(column), np.nan), *(days for days in found if days is not None)])


def _days(moments: pl.Series) -> Floats:
    return moments.cast(pl.Date).cast(pl.Float64).to_numpy()
