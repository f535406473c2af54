"""Checks that a gradebook is whole and up to date. If it is not, a whole class seems to have missed its latest work."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from stagewise.data.checks.evidence import Evidence, Group, LogEvidence
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH, SMALLEST_COHORT
from stagewise.data.tables.clock import Clock
from stagewise.data.tables.log import DUE

_MARKING_DAYS = 7  # some systems record work only once it has closed


def stale_gradebook(evidence: Evidence) -> Iterator[Fault]:
    for log in evidence.logs:
        by_cohort = {} if log.work is None else log.work.partition_by("cohort", as_dict=True)
        for group in (each for each in evidence.groups if len(each.who) >= SMALLEST_COHORT):
            if (work := by_cohort.get((group.code,))) is None or _overdue(log, group, work, whole=False).is_empty():
                continue
            for item, due in _overdue(log, group, work, whole=True).sort(DUE).select("item", DUE).head(1).rows():
                yield group.fault(
                    f"the log {log.name!r} has nothing from {Clock(evidence.recipe).name(due)} on, when {item!r} was "
                    "due. Export it again, or correct that deadline."
                )


def missing_work(evidence: Evidence) -> Iterator[Fault]:
    for log in (each for each in evidence.logs if each.work is not None):
        assert log.work is not None
        listed, least = set(log.work["cohort"]), log.trained.least_handed_in if log.trained else None
        for group in (each for each in evidence.groups if each.code is not None and each.code not in listed):
            usual = [each.visits for each in log.trained.usage if each.course == group.course] if log.trained else []
            if max(len(log.visits(group).day), min(usual, default=0)) >= ENOUGH:
                yield group.fault(f"the table that is joined to the log {log.name!r} lists no work. Add it.")
        if not (least and log.trained) or log.is_of_a_selection or evidence.recipe.own_cutoff:
            continue
        for group, share in log.shares_handed_in():
            is_whole = len(group.who) >= 0.55 * min(each.people for each in log.trained.usage)
            if is_whole and share < 0.75 * least:
                yield group.fault(
                    f"no work in the log {log.name!r} was handed in by more than {share:.0%}, and in training every "
                    f"cohort reached {least:.0%}. Check that it is whole."
                )


def _overdue(log: LogEvidence, group: Group, work: pl.DataFrame, whole: bool) -> pl.DataFrame:
    """The work whose deadline has passed since the log's last entry, and that should be in it by now."""
    days, people, age = log.activity(group, whole).days, pl.col("people"), pl.col("age")
    is_sheet = bool(log.evidence.recipe.logs[log.name].marks)  # whose lost columns another check finds
    if len(days) and (len(group.who) < ENOUGH or is_sheet or not ((work[DUE] > days[-1]) & (work["age"] >= 0)).any()):
        return work.clear()
    delays = {kind: max(delay + 1, 0) for kind, delay in log.trained.delays.items()} if log.trained else {}
    was_in_by_then = age >= pl.col("kind").replace_strict(delays, default=np.inf, return_dtype=pl.Float64)
    if not len(days):
        return work.filter((age >= (0 if is_sheet else _MARKING_DAYS)) | (was_in_by_then & (len(group.who) >= ENOUGH)))
    has_stopped = (people >= 3) & (age >= 0)
    is_of_a_recorded_kind = (people.sum().over("kind") >= 0.25 * len(group.who)) & (age >= _MARKING_DAYS)
    is_missing = (people < 0.7 * len(group.who)) & (has_stopped | is_of_a_recorded_kind | was_in_by_then)
    return work.filter(pl.col(DUE) > days[-1], is_missing)
