"""Cohorts whose log is absent or stops early. Scored anyway, a whole class would look as if it had gone silent."""

import logging

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.schedule import schedule_at
from stagewise.data.tables.ending import UNLIKELY_SILENCE
from stagewise.data.tables.log import DAY, POSITION, EventLog

logger = logging.getLogger(__name__)

SMALLEST_COHORT = 5  # fewer people than this may really all be silent
GRACE_DAYS = 2  # a weekend
_RECENT_DAYS = 14
_MARKING_DAYS = 7


def cut_short(source: EventLog, entries: pl.DataFrame, days: Floats) -> Mask:
    """Who is in a cohort whose activity log is absent, or ends well before their day. A NaN day is nobody's."""
    roster, asked = source.roster, ~np.isnan(days)
    position, day = entries[POSITION].to_numpy(), entries[DAY].to_numpy()
    last = np.full(len(roster), np.iinfo(np.int32).min, np.int32)
    np.maximum.at(last, position, day)
    silent = _least_by_cohort(source, np.where(last > np.iinfo(np.int32).min, days - last, np.nan))
    short = np.zeros(len(roster), bool)
    for cohort in np.flatnonzero((silent > 0) & _large(source, asked)):
        members = asked & (roster.cohort_codes == cohort)
        if np.isfinite(silent[cohort]):
            recent = members[position] & (days[position] - day < silent[cohort] + _RECENT_DAYS)
            pace = entries.select(POSITION, DAY).filter(recent).n_unique() / _RECENT_DAYS
            if pace * silent[cohort] < UNLIKELY_SILENCE:
                continue
        # A holiday is silent too, but then the log goes on afterwards.
        missing = np.fmin.reduce((days - source.span.last)[members], initial=np.inf)
        if missing > GRACE_DAYS:
            short |= members
        elif missing > 0:
            name = roster.cohort_names[cohort]
            logger.warning("Log %r: the last %d day(s) have no event for %r.", source.name, missing, name)
    return short


def without_work(source: EventLog, entries: pl.DataFrame, days: Floats) -> Mask:
    """Who is in a cohort of which a gradebook knows nothing, though work was due long enough ago."""
    roster, asked = source.roster, ~np.isnan(days)
    empty = _large(source, asked)
    empty[roster.cohort_codes[entries[POSITION].to_numpy()]] = False
    if not empty.any() or (schedule := schedule_at(source, entries, Rows.on([days]))) is None:
        return np.zeros(len(roster), bool)
    overdue = {cohort for cohort, age in zip(schedule.cohort, schedule.due_age, strict=True) if age >= _MARKING_DAYS}
    empty &= np.array([name in overdue for name in roster.cohort_names])
    if empty.any():
        empty &= np.isinf(_least_by_cohort(source, source.span.last))
    return asked & empty[roster.cohort_codes]


def _large(source: EventLog, who: Mask) -> Mask:
    roster = source.roster
    return np.bincount(roster.cohort_codes[who], minlength=len(roster.cohort_names)) >= SMALLEST_COHORT


def _least_by_cohort(source: EventLog, values: Floats) -> Floats:
    least = np.full(len(source.roster.cohort_names), np.inf)
    np.fmin.at(least, source.roster.cohort_codes, values)
    return least
