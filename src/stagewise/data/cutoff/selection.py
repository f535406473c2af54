"""Who becomes a row: for training those with an outcome, for scoring those present now. The rest are counted."""

import datetime
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.cutoff.coverage import cut_short
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.cutoff.view import View, table_dataset
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.tables.clock import Clock
from stagewise.errors import StagewiseError
from stagewise.recipe import Label

logger = logging.getLogger(__name__)

_BLANK_LABEL = "the label is blank"
_LABELLED = "with a known outcome"
_NO_START = "the cohort's start date is blank"


@dataclass(frozen=True)
class Scoring:
    parts: list[tuple[int, Dataset]]  # the index of a cutoff, and the people to score with it
    skipped: dict[int, str]  # by position in the people table: why not scored


def labelled_rows(
    timeline: Timeline, cutoff: Cutoff, stated: Floats, read: Mapping[str, pl.DataFrame] | None
) -> Dataset:
    """`stated` is the label column's outcome for everyone, and zeros where the label has a window."""
    recipe, roster, label = timeline.recipe, timeline.roster, timeline.recipe.label
    assert label
    if cutoff is None:
        position = np.flatnonzero(~np.isnan(stated))
        _account(Counter({_BLANK_LABEL: len(roster) - len(position)}), len(position), _LABELLED)
        return table_dataset(recipe, roster, Rows(position).labelled(stated[position]))

    days = timeline.training_days(cutoff)
    view = View(timeline, list(days.values()), label.inactive_for or 0, read)
    counts, kept = Counter[str](), []
    for day in days.values():
        reasons = {_NO_START: np.isnan(day)} | view.left_out(day, from_files=True)
        reasons[_BLANK_LABEL] = np.isnan(stated) & ~np.isnan(_without(day, reasons))
        counts.update({reason: int(who.sum()) for reason, who in reasons.items()})
        kept.append(_without(day, reasons))
        if label.window:
            _refuse_open_window(timeline, view, label, kept[-1])
    rows = Rows.on(kept, list(days))
    _account(counts, len(rows), f"{_LABELLED} at cutoff {cutoff}")
    return view.dataset(rows.labelled(_at_risk(rows, view, label, stated)))


def rows_to_score(
    timeline: Timeline,
    cutoffs: Sequence[int | datetime.date],
    reached: Floats | None,
    from_files: bool,
    among: Mask | None = None,
) -> Scoring:
    recipe, roster = timeline.recipe, timeline.roster
    among = np.ones(len(roster), bool) if among is None else among
    if reached is None:
        return Scoring([(0, table_dataset(recipe, roster, Rows(np.flatnonzero(among))))], {})
    reached = np.where(among, reached, np.nan)
    # A model with dated cutoffs scores the present. Any other scores a fixed day of the course.
    day, chosen = np.full(len(roster), np.nan), np.full(len(roster), -1)
    for index in sorted(range(len(cutoffs)), key=cutoffs.__getitem__):
        own = reached if recipe.dated else Clock(recipe).days(cutoffs[index], roster.start)
        day, chosen = np.where(own <= reached, own, day), np.where(own <= reached, index, chosen)
    reasons = {_NO_START: np.isnan(roster.start) & np.isnan(day)}
    if (early := np.isnan(day) & ~reasons[_NO_START]).any():
        # Files name their cohorts. In a request, one row's answer says nothing of the others.
        cohorts = f" for {roster.name_cohorts(early)}" if from_files else ""
        reasons[f"it is too early{cohorts}: the first cutoff is day {min(cutoffs)}"] = early
    view = View(timeline, [day])
    reasons |= view.left_out(day, from_files)
    day = _without(day, reasons)
    # Whoever has left since the cutoff needs no call.
    reasons["had left"] |= (roster.left <= reached) & ~np.isnan(day)
    day = _without(day, reasons)
    if from_files and len(roster):
        counts = Counter({reason: int(who.sum()) for reason, who in reasons.items()})
        _account(counts, np.isfinite(day).sum(), "present")
    used = np.unique(chosen[~np.isnan(day)]).tolist()
    return Scoring(
        parts=[(index, view.dataset(Rows.on([np.where(chosen == index, day, np.nan)]))) for index in used],
        skipped=dict(sorted((int(each), reason) for reason, who in reasons.items() for each in np.flatnonzero(who))),
    )


def _at_risk(rows: Rows, view: View, label: Label, stated: Floats) -> Floats | Mask:
    if label.inactive_for:
        return ~view.active_after(rows, label.inactive_for)
    if label.leaves_within:
        return view.roster.left[rows.position] <= rows.day + label.leaves_within
    return stated[rows.position]


def _refuse_open_window(timeline: Timeline, view: View, label: Label, day: Floats) -> None:
    """Silence proves nothing where the data has ended, so the data must cover the whole window."""
    end = day + label.window
    # A course's log often stops during its last day, which is no sign of an early export.
    lacking = end > timeline.end + (1 if timeline.recipe.people.starts_at and not timeline.recipe.dated else 0)
    if label.inactive_for and not lacking.any():
        lacking = cut_short(timeline.activity, view.entries[timeline.activity.name], end)
    if lacking.any():
        last = Clock(timeline.recipe).name(timeline.end)
        raise StagewiseError(
            f"The label needs the {label.window} days after the cutoff, but for {view.roster.name_cohorts(lacking)} "
            f"the data ends before that (its last complete day is {last} at most). Use an earlier cutoff, a shorter "
            "window or a later export."
        )


def _without(day: Floats, reasons: Mapping[str, Mask]) -> Floats:
    return np.where(np.logical_or.reduce(list(reasons.values())), np.nan, day)


def _account(left_out: Counter[str], kept: int, which: str) -> None:
    """Say who was left out. If that is everybody, it is an error."""
    reasons = [(reason, f"{count:,} ({reason})") for reason, count in left_out.items() if count]
    if not kept:
        why = f"Everybody is left out: {', '.join(text for _, text in reasons)}."
        raise StagewiseError(why if reasons else "The people table has no rows.")
    if reasons:
        expected = all(reason.startswith("had ") for reason, _ in reasons)
        message = f"{kept:,} rows {which}. Left out: {', '.join(text for _, text in reasons)}."
        logger.log(logging.INFO if expected else logging.WARNING, message)
