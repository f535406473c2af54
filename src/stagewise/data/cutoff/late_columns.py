"""Attributes that tell the future: they hold dates after the cutoff, or were worked out from later events."""

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.columns.spellings import DAY_FIRST, DECIMAL_COMMA, DECIMAL_POINT, MONTH_FIRST
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.schema.hidden_dates import hidden_days
from stagewise.data.tables.log import COUNT, DAY, POSITION, EventLog

_PEOPLE, _FEWEST_PEOPLE = 1_000, 100
_MOST_LEVELS = 10
_CLOSE, _MUCH_CLOSER = 0.05, 0.3


def after_cutoff(column: pl.Series, timeline: Timeline) -> bool:
    """A date such as the last login. Blanking its late values would not do: the blanks would tell the future."""
    recipe = timeline.recipe
    if recipe.cutoff is None or np.isnan(days := _days_in(column)).all():
        return False
    if not recipe.on_calendar or (cutoff := timeline.first_days()) is None:
        return True  # nothing shows on which side of the cutoff it lies
    return bool(np.any((days > cutoff) & ~(timeline.roster.joined > cutoff)))


def following_the_log(attributes: list[pl.Series], timeline: Timeline) -> set[str]:
    """Such as the days since the last order: they match a log as it ends far better than as it stood at the cutoff."""
    if not (timeline.logs and attributes) or (cutoff := timeline.first_days()) is None:
        return set()
    # From the largest cohorts, so that most of a log that is in order of cohort need not be read.
    cohorts = timeline.roster.cohort_codes
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(timeline.roster.is_first_row))
    rows = shuffled[np.argsort(-np.bincount(cohorts)[cohorts][shuffled], kind="stable")[:_PEOPLE]]
    if not (columns := {each.name: found for each in attributes if _varies(found := each[rows])}):
        return set()
    following = set()
    for log in timeline.logs.values():
        events = log.of_some(np.isin(np.arange(len(cohorts)), rows))
        before = events.filter(events[DAY].to_numpy() <= cutoff[events[POSITION].to_numpy()])
        if len(before) < len(events):
            then, now = (_summaries(each, log, rows) for each in (before, events))
            for name, own in columns.items():
                misfit_then, misfit_now = (_misfits(own, each) for each in (then, now))
                if misfit_now.min() < min(_CLOSE, _MUCH_CLOSER * misfit_then.min()):
                    following.add(name)
    return following


def _varies(column: pl.Series) -> bool:
    """Numbers, or a few named levels such as a tier."""
    known = column.drop_nulls()
    has_an_order = known.dtype.is_numeric() or (not known.dtype.is_temporal() and known.n_unique() <= _MOST_LEVELS)
    return has_an_order and len(known) >= _FEWEST_PEOPLE and (known != known.mode()[0]).sum() >= 10


def _summaries(events: pl.DataFrame, log: EventLog, rows: Ints) -> Floats:
    """Ranks, by measure and row, of what a report would say of each person."""
    day, amount = pl.col(DAY), pl.col(COUNT) if COUNT in events.columns else pl.col(DAY).is_not_null()
    events = events.with_columns(__age=day.max() - day)
    measures = [day.max(), day.n_unique(), pl.len(), amount.sum()]
    measures += [amount.filter(pl.col("__age") < days).sum() for days in (7, 30, 90)]
    measures += [each for name in log.log.values for each in (pl.sum(name), pl.mean(name))]
    found = events.group_by(POSITION).agg(each.cast(pl.Float64).alias(str(n)) for n, each in enumerate(measures))
    people = pl.DataFrame({POSITION: rows.astype(np.uint32)}).join(
        found, on=POSITION, how="left", maintain_order="left"
    )
    return people.drop(POSITION).select(pl.all().fill_null(-np.inf).rank()).to_numpy().T


def _misfits(column: pl.Series, summaries: Floats) -> Floats:
    """One less the rank correlation with each summary, as a share of the most that the column's ties allow."""
    theirs, known = summaries[:, column.is_not_null().to_numpy()], column.drop_nulls()
    theirs = theirs - theirs.mean(axis=1, keepdims=True)
    if known.dtype.is_numeric():
        own = np.broadcast_to(known.rank().to_numpy() - (len(known) + 1) / 2, theirs.shape)
    else:  # each summary puts the levels in its own order
        level = known.rank("dense").to_numpy().astype(np.intp) - 1
        own = np.array([(np.bincount(level, each) / np.bincount(level))[level] for each in theirs])
    found = (theirs * own).sum(axis=1)
    best = (np.sort(theirs) * np.sort(own * np.where(found < 0, -1, 1)[:, None])).sum(axis=1)
    # Two columns of few values may be in order and still say little of each other.
    is_telling = best > 0.3 * np.linalg.norm(own, axis=1) * np.linalg.norm(theirs, axis=1)
    return 1 - np.divide(np.abs(found), best, out=np.zeros(len(best)), where=is_telling)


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
