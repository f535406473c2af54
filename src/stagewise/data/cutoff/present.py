"""Which day each person has reached. It is decided here, once, and never from the events of those who are scored."""

import datetime
from collections.abc import Sequence

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.schedule import work_of_cohorts
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.sources.request import AS_OF
from stagewise.data.tables.activity import Activity
from stagewise.data.tables.clock import Clock, end_of
from stagewise.data.tables.log import DUE
from stagewise.errors import StagewiseError

STEADY_PACE = 3  # people a day; a thinner log may be silent on its last day by chance
_QUIET_DAYS = 3  # a long weekend
_SHORTEST_COURSE, _LONG_AGO = 42, 56
_LAST_WEEK, _FADED = 7, 0.25


def reached_own_cutoff(timeline: Timeline, is_request: bool) -> Floats:
    """Each row's own day, or NaN if the data has not got that far. Of a column, only `as_of` can say so."""
    recipe, roster, days = timeline.recipe, timeline.roster, timeline.own_days
    assert roster.cutoff is not None
    if is_request:
        end = end_of(_stated_in_request(timeline))
        if recipe.dated and not recipe.cutoff_column:
            end = np.where(np.isnan(end), end_of(np.array(Clock(recipe).yesterday())), end)
    elif timeline.as_of is not None or (timeline.logs and not recipe.cutoff_column):
        end = timeline.last_moment
    else:
        return days
    return np.where(roster.cutoff > end, np.nan, days)


def reached_in_files(timeline: Timeline, cutoffs: Sequence[int | datetime.date]) -> Floats:
    recipe, roster = timeline.recipe, timeline.roster
    if recipe.dated:
        return timeline.end[: len(roster)]
    first = Clock(recipe).days(min(cutoffs), roster.start)
    if timeline.as_of is not None:
        reached = timeline.end[: len(roster)]
    elif not timeline.logs or (len(cutoffs) == 1 and not recipe.on_calendar) or not timeline.activity.whole.everyone:
        return first
    elif not recipe.on_calendar:
        return np.fmax(timeline.cohort_ends(), first)
    else:
        # A quiet last day, or a thin log, does not show that the export is older than the cutoff.
        end, is_thin = timeline.end[: len(roster)], timeline.activity.whole.everyone.pace < STEADY_PACE
        reached = np.where((first - end <= _QUIET_DAYS) | is_thin, np.fmax(end, first), end)
        reached = np.fmin(reached, first) if len(cutoffs) == 1 else reached
    if len(cutoffs) == 1 or not timeline.logs:
        return reached
    # A course that is over is scored as it stood at its end.
    ends = timeline.cohort_ends()
    is_over = has_ended(timeline, ends < reached) | ended_long_ago(timeline)
    return np.where(is_over & (ends >= first), np.minimum(ends, reached), reached)


def reached_in_request(timeline: Timeline, cutoffs: Sequence[int | datetime.date]) -> Floats:
    """Events cannot tell, since silence is what the model looks for."""
    recipe, roster = timeline.recipe, timeline.roster
    clock, reached = Clock(recipe), _stated_in_request(timeline)
    if not (unstated := np.isnan(reached)).any():
        return reached
    if len(cutoffs) == 1 and not recipe.dated:
        return np.where(unstated, clock.days(cutoffs[0], roster.start), reached)
    if not recipe.on_calendar:
        raise StagewiseError(f"This model has several cutoffs, so give {AS_OF!r}: the last day that the events cover.")
    return np.where(unstated, clock.yesterday(), reached)


def _stated_in_request(timeline: Timeline) -> Floats:
    clock, roster = Clock(timeline.recipe), timeline.roster
    if timeline.as_of is not None:
        return clock.days(timeline.as_of, roster.start)
    if AS_OF not in roster.frame.columns:
        return np.full(len(roster), np.nan)
    day = clock.time(roster.frame, AS_OF).day.cast(pl.Float64)
    return roster.frame.with_columns(roster.start_column).select(day).to_series().to_numpy()


def ended_long_ago(timeline: Timeline) -> Mask:
    last = timeline.activity.whole.last_complete_day
    return timeline.recipe.on_calendar & (timeline.cohort_ends() < last - _LONG_AGO)


def has_ended(timeline: Timeline, among: Mask) -> Mask:
    """Whose cohort's log stops because its course is over: it has faded out, or has outlasted all its deadlines."""
    roster = timeline.roster
    if not among.any() or (roster.cohorts is None and timeline.recipe.dated):
        return np.zeros(len(roster), bool)
    last_deadline = last_deadlines(timeline, among)

    def is_over(code: int, activity: Activity) -> bool:
        first, last = activity.opening_day(), activity.days[-1]
        has_faded = activity.between(last - 13, last).people.sum() / 14 < _FADED * np.quantile(activity.people, 0.75)
        is_done = last >= last_deadline.get(code, np.inf) - _LAST_WEEK
        return last - first >= _SHORTEST_COURSE and (is_done or (has_faded and activity.people.max() >= 5))

    logs, codes = timeline.activity.whole.by_cohort, np.unique(roster.cohort_codes[among])
    return among & np.isin(roster.cohort_codes, [code for code in codes if code in logs and is_over(code, logs[code])])


def last_deadlines(timeline: Timeline, among: Mask) -> dict[int, int]:
    """By cohort, where a table lists the work."""
    last = dict[int, int]()
    for log in timeline.logs.values():
        if log.work_set is not None:
            work = work_of_cohorts(log, log.work_set, Rows.on([np.where(among, 0, np.nan)]))
            for code, due in work.drop_nulls(DUE).group_by("cohort").agg(pl.max(DUE)).rows():
                last[code] = max(due, last.get(code, due))
    return last
