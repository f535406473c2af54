"""Who becomes a row: for training those with an outcome, for scoring those present now. The rest are counted."""

import datetime
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.checks.catalog import NO_START, OF_EXPORTS
from stagewise.data.checks.evidence import Evidence, Purpose
from stagewise.data.checks.findings import Fault, Findings
from stagewise.data.checks.profile import ExportProfile
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.cutoff.present import reached_own_cutoff
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.cutoff.view import View, table_dataset
from stagewise.data.dataset import Coded, Dataset
from stagewise.data.tables.clock import Clock, date_of, end_of
from stagewise.errors import StagewiseError
from stagewise.recipe import Label

logger = logging.getLogger(__name__)

_BLANK_LABEL = "the label is blank"
_OF_A_COURSE = 0.95  # of its activity; a few students come back for months
_LABELLED = "with a known outcome"
_NO_START = "the cohort's start date is blank"
_NO_JOINING, _EARLY = "the day of joining is blank", "had not reached the cutoff"


@dataclass(frozen=True)
class Scoring:
    parts: list[tuple[int, Dataset]]  # the index of a cutoff, and the people to score with it
    skipped: dict[int, str]  # by position in the people table: why not scored
    evidence: dict[int, Evidence] = field(default_factory=dict)  # by the index of a cutoff, for files


@dataclass(frozen=True)
class Selection:
    timeline: Timeline
    purpose: Purpose
    findings: Findings | None  # a request is not checked: a row's answer never depends on the other rows

    def labelled(
        self,
        periods: Mapping[str, Floats],
        stated: Floats,
        classes: Coded | None,
        trained: ExportProfile | None,
        wider: View | None,
        weights: Floats | None,
    ) -> tuple[Dataset, Evidence]:
        """`stated` is the label column's outcome for everyone, or zeros. A plain table has no periods."""
        timeline, label = self.timeline, self.timeline.recipe.label
        assert label
        at_risk = stated if label.column else None
        evidence = Evidence(timeline, self.purpose, [np.zeros(len(stated))], {}, trained, True, classes, at_risk)
        has_no_say = {_BLANK_LABEL: np.isnan(stated), "the weight is 0": (weights == 0) & ~np.isnan(stated)}
        if not periods:
            (evidence,), _ = self._checked(evidence)
            position = np.flatnonzero(~np.isnan(_without(evidence.day, has_no_say)))
            counts = Counter({reason: int((who & evidence.asked).sum()) for reason, who in has_no_say.items()})
            _account(counts, len(position), _LABELLED)
            return table_dataset(timeline.recipe, timeline.roster, Rows(position).labelled(stated[position])), evidence

        view, counts = View(timeline, list(periods.values()), timeline.recipe.days_ahead, wider), Counter[str]()

        def without(day: Floats, reasons: Mapping[str, Mask]) -> Floats:
            counts.update({reason: int(who.sum()) for reason, who in reasons.items()})
            return _without(day, reasons)

        days = [without(day, self._undated(day) | view.away(day)) for day in periods.values()]
        if timeline.as_of is not None:
            days = [without(day, {_EARLY: day > timeline.end[: len(day)]}) for day in days]
        days = [without(day, _not_over_yet(timeline, label, day)) for day in days]
        if timeline.recipe.own_cutoff:
            days = [without(day, _not_to_be_judged(timeline, day, trained)) for day in days]
        (evidence,), faulty = self._checked(replace(evidence, days=days, read=view.read))
        counts.update({reason: int(who.sum()) for reason, who in faulty.items()})
        days = [without(day, view.long_gone(day, from_files=True)) for day in evidence.days]
        days = [without(day, {reason: who & ~np.isnan(day) for reason, who in has_no_say.items()}) for day in days]
        rows = view.rows_on(days, list(periods))
        _account(counts, len(rows), f"{_LABELLED}{self._as_of(days)}")
        found = [_at_risk(rows, view, label, days) for days in label.windows]
        people = view.dataset(rows.labelled(found[0] if found else stated[rows.position]))
        parts = dict(zip(label.parts, found, strict=False))
        return replace(people, part_labels=parts, known_at=_known_at(rows, timeline)), evidence

    def present(
        self,
        cutoffs: Sequence[int | datetime.date],
        reached: Floats | None,
        trained: Sequence[ExportProfile | None] = (),
        among: Mask | None = None,
    ) -> Scoring:
        """`trained` has an entry for each cutoff, or one for a plain table."""
        timeline, recipe, roster = self.timeline, self.timeline.recipe, self.timeline.roster
        among, from_files = np.ones(len(roster), bool) if among is None else among, self.findings is not None
        profiles = dict(enumerate(trained))
        if reached is None:
            if from_files:
                self._checked(Evidence(timeline, self.purpose, [np.zeros(len(roster))], {}, profiles.get(0)))
            return Scoring([(0, table_dataset(recipe, roster, Rows(np.flatnonzero(among))))], {})

        reached = np.where(among, reached, np.nan)
        day, chosen = _latest_cutoffs(timeline, cutoffs, reached)
        reasons = self._undated(day)
        if (early := np.isnan(day) & ~np.logical_or.reduce(list(reasons.values()))).any():
            # Files name their cohorts. In a request, one row's answer says nothing of the others.
            cohorts = f" for {roster.name_cohorts(early)}" if from_files else ""
            reasons[f"it is too early{cohorts}: the first cutoff is day {min(cutoffs)}" if cutoffs else _EARLY] = early
        view = View(timeline, [day])
        reasons |= {} if recipe.cutoff_column else view.away(day)  # a row with its own cutoff was asked for
        day, evidence = _without(day, reasons), {}
        if self.findings:
            for index in np.unique(chosen[~np.isnan(day)]).tolist():
                own, is_last = [np.where(chosen == index, day, np.nan)], not cutoffs or cutoffs[index] == max(cutoffs)
                evidence[index] = Evidence(timeline, self.purpose, own, view.read, profiles.get(index), is_last)
            checked, faulty = self._checked(*evidence.values())
            evidence, reasons = dict(zip(evidence, checked, strict=True)), reasons | faulty
            day = _without(day, reasons)
        reasons |= view.long_gone(day, from_files)
        day = _without(day, reasons)
        # Whoever has left since the cutoff needs no call.
        if not recipe.own_cutoff:
            reasons["had left"] |= (roster.left <= reached) & ~np.isnan(day)
        day = _without(day, reasons)
        if from_files and len(roster):
            counts = Counter({reason: int(who.sum()) for reason, who in reasons.items()})
            _account(counts, np.isfinite(day).sum(), f"to score{self._as_of([day])}")
        used = np.unique(chosen[~np.isnan(day)]).tolist()
        return Scoring(
            [(index, view.dataset(view.rows_on([np.where(chosen == index, day, np.nan)]))) for index in used],
            dict(sorted((int(each), reason) for reason, who in reasons.items() for each in np.flatnonzero(who))),
            evidence,
        )

    def _checked(self, *evidence: Evidence) -> tuple[tuple[Evidence, ...], dict[str, Mask]]:
        """Without the people whom a fault concerns, and who they are. Each check sees only what is still sound."""
        assert self.findings
        faulty: dict[str, Mask] = {}
        for name, check in OF_EXPORTS.items() if evidence else ():
            asked = np.logical_or.reduce([each.asked_rows for each in evidence])
            if found := self.findings.weigh(name, chain(*(check(each) for each in evidence if each.groups)), asked):
                evidence = tuple(replace(each, days=[_without(day, found) for day in each.days]) for each in evidence)
                faulty |= found
        return evidence, faulty

    def _as_of(self, days: list[Floats]) -> str:
        recipe, start = self.timeline.recipe, self.timeline.roster.start
        used = np.unique(np.concatenate(days if recipe.dated else [day - start for day in days]))
        names = [str(date_of(day)) if recipe.dated else f"day {day:.0f}" for day in used[~np.isnan(used)]]
        return f", as of {self.findings.used(names)}" if self.findings else ""

    def _undated(self, day: Floats) -> dict[str, Mask]:
        roster = self.timeline.roster
        if (undated := np.isnan(roster.start) & np.isnan(day)).any() and self.findings:
            message = (
                f"{self.timeline.recipe.people.starts_at!r} is blank in {roster.name_cohorts(undated)}. Fill it in."
            )
            self.findings.weigh(NO_START, [Fault(message, np.flatnonzero(undated))], np.ones(len(roster), bool))
        return {_NO_START: undated} | (
            {} if roster.cutoff is None else {_NO_JOINING: np.isnan(roster.cutoff) & ~undated}
        )


def _latest_cutoffs(timeline: Timeline, cutoffs: Sequence[int | datetime.date], reached: Floats) -> tuple[Floats, Ints]:
    """Each person's day and the index of its cutoff. A dated model scores the present, and any other a fixed day."""
    if timeline.recipe.own_cutoff:
        return reached, np.zeros(len(reached), np.intp)
    day, chosen = np.full(len(reached), np.nan), np.full(len(reached), -1)
    for index in sorted(range(len(cutoffs)), key=cutoffs.__getitem__):
        own = reached if timeline.recipe.dated else Clock(timeline.recipe).days(cutoffs[index], timeline.roster.start)
        day, chosen = np.where(own <= reached, own, day), np.where(own <= reached, index, chosen)
    return day, chosen


def _at_risk(rows: Rows, view: View, label: Label, days: int) -> Floats:
    """NaN while the window is open, even for who has left already: those who stay are not known yet."""
    if label.reads_logs:
        at_risk = view.has_event(rows, label, days) != label.is_of_an_absence
    else:
        at_risk = view.roster.left_at[rows.position] <= rows.later(days).moment
    return np.where(rows.later(days).moment > _covered_until(view.timeline)[rows.position], np.nan, at_risk)


def _known_at(rows: Rows, timeline: Timeline) -> Floats | None:
    """When the label's window ends, or else the course."""
    recipe = timeline.recipe
    if recipe.window and recipe.on_calendar:
        return rows.later(recipe.window).moment
    if not (recipe.people.term and recipe.people.starts_at and timeline.logs):
        return None
    return end_of(timeline.cohort_ends(_OF_A_COURSE)[rows.position])


def _not_to_be_judged(timeline: Timeline, day: Floats, trained: ExportProfile | None) -> dict[str, Mask]:
    """Rows with their own cutoffs may lie before the log, or share the days of their outcome with training's."""
    recipe, has_day = timeline.recipe, ~np.isnan(day)
    begins = day if recipe.cutoff_column else timeline.roster.joined
    is_before = has_day & (begins < timeline.first_day - 1) & bool(recipe.dated and timeline.logs)
    learnt_on = trained.cutoff if trained and recipe.cutoff_column else np.inf
    overlaps = (day > learnt_on) & (day < learnt_on + recipe.window) & ~is_before
    return {"the log does not go back to them": is_before, "their window overlaps one that the model learnt": overlaps}


def _covered_until(timeline: Timeline) -> Floats:
    recipe = timeline.recipe
    if recipe.own_cutoff:
        return timeline.last_moment
    # A course's log often stops during its last day, which is no sign of an early export.
    grace = bool(recipe.people.starts_at and not recipe.dated and timeline.as_of is None)
    return end_of(timeline.end[: len(timeline.roster)] + grace)


def _not_over_yet(timeline: Timeline, label: Label, day: Floats) -> dict[str, Mask]:
    """Silence proves nothing where the data has ended, so the data must cover a row's whole window."""
    recipe, own, has_day = timeline.recipe, timeline.roster.cutoff, ~np.isnan(day)
    if not label.window:
        return {} if own is None else {_EARLY: has_day & np.isnan(reached_own_cutoff(timeline, is_request=False))}
    end, cutoff = timeline.end[: len(day)], end_of(day) if own is None else own
    is_open = has_day & (cutoff + label.window * MICROSECONDS_A_DAY > _covered_until(timeline))
    if is_open.any() and np.array_equal(is_open, has_day):
        cohorts = timeline.roster.name_cohorts(is_open)
        raise StagewiseError(
            f"The label needs the {label.window} days after the cutoff, but for {cohorts} "
            f"the data ends before that (its last complete day is {Clock(recipe).name(end[is_open].max())} at most). "
            "Use an earlier cutoff, a shorter window or a later export."
        )
    return {"the label's window is still open": is_open}


def _without(day: Floats, reasons: Mapping[str, Mask]) -> Floats:
    return np.where(np.logical_or.reduce(list(reasons.values())), np.nan, day)


def _account(left_out: Counter[str], kept: int, which: str) -> None:
    """Say who was left out. If that is everybody, it is an error."""
    reasons = [f"{count:,} ({reason})" for reason, count in left_out.items() if count]
    if not kept:
        raise StagewiseError(
            f"Everybody is left out: {', '.join(reasons)}." if reasons else "The people table has no rows."
        )
    if reasons or which != _LABELLED:
        logger.info("%s rows %s.%s", f"{kept:,}", which, f" Left out: {', '.join(reasons)}." * bool(reasons))
