"""What a check is given: an export at some cutoffs, summed up by cohort, beside what training saw."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH, SMALLEST_COHORT, ExportProfile, LogProfile, Spread, Usage
from stagewise.data.checks.tallies import EventSample, Visits, split_by
from stagewise.data.columns.casting import as_text
from stagewise.data.columns.codes import encode_together
from stagewise.data.columns.spellings import folded
from stagewise.data.cutoff.histories import histories_at
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.schedule import work_of_cohorts
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.dataset import Coded
from stagewise.data.schema.model import PEOPLE
from stagewise.data.tables.activity import Activity
from stagewise.data.tables.log import DAY, DUE, POSITION, Entries, EventLog
from stagewise.recipe import Recipe

_MOST_COHORTS_KEPT, _DAYS_KEPT = 500, 1_100
_NONE = np.zeros(0, np.intp)

Purpose = Literal["training", "evaluating", "scoring", "refreshing"]


@dataclass(frozen=True)
class Group:
    """Everyone who is asked about, or one cohort of them."""

    who: Ints  # places in the people table, ascending; of several rows with one key, only the first
    rows: Ints  # all of theirs
    code: int | None  # None for several cohorts together
    is_everyone: bool
    name: str | None
    course: str | None
    start: float
    first_cutoff: float
    cutoff: float  # the latest; NaN if its people have different ones

    def fault(self, message: str) -> Fault:
        where = f"In {self.name!r}, {message}" if self.name else message[0].upper() + message[1:]
        return Fault(where, None if self.is_everyone else self.rows)


@dataclass(frozen=True)
class Evidence:
    timeline: Timeline
    purpose: Purpose
    days: list[Floats]  # for each snapshot, everyone's cutoff; NaN for who is not asked about, and 0 in a plain table
    read: Mapping[str, Entries] = field(default_factory=dict)
    trained: ExportProfile | None = None  # None in training, and for a model of format 1
    is_last_cutoff: bool = True  # of the model's
    outcomes: Coded | None = None  # the label's column, for everyone
    at_risk: Floats | None = None

    @property
    def recipe(self) -> Recipe:
        return self.timeline.recipe

    @cached_property
    def day(self) -> Floats:
        """The latest cutoff of each key, at the row under which its events are read."""
        return self.timeline.roster.on_first_rows(np.fmax.reduce(self.days))

    @cached_property
    def asked(self) -> Mask:
        return ~np.isnan(self.day)

    @cached_property
    def asked_rows(self) -> Mask:
        return ~np.isnan(np.fmax.reduce(self.days))

    @property
    def days_ahead(self) -> int:
        """That the label reads of the logs."""
        recipe = self.recipe
        if self.purpose not in ("training", "evaluating") or not recipe.days_ahead:
            return 0
        # The longer windows count only where the data covers them.
        return int(np.clip(self.timeline.end.max() - np.nanmax(self.day), recipe.window, recipe.days_ahead))

    @cached_property
    def groups(self) -> list[Group]:
        """Everyone first, and then each cohort that is large enough to judge."""
        roster, asked, own = self.timeline.roster, np.flatnonzero(self.asked), self.recipe.own_cutoff
        first = roster.on_first_rows(np.fmin.reduce(self.days), np.fmin)
        names = [name for name in self.recipe.cohort_columns if name != self.recipe.people.term]
        courses = encode_together(roster.frame, names) if names and self.timeline.logs else None

        def group(who: Ints) -> Group:
            code = int(roster.cohort_codes[who[0]]) if not np.ptp(roster.cohort_codes[who]) else None
            name = roster.cohorts.levels[code] if roster.cohorts and code is not None else None
            course = None if code is None else folded(courses.levels[courses.codes[who[0]]]) if courses else ""
            shares_its_days = code is not None if own else self.recipe.dated
            cutoff = self.day[who].max() if shares_its_days or not np.ptp(self.day[who]) else np.nan
            rows = np.flatnonzero(np.isin(roster.first_row, who)) if own else who
            start = 0 if self.recipe.dated else roster.start[who].min()
            return Group(who, rows, code, len(who) == len(asked), name, course, start, first[who].min(), cutoff)

        ordered = asked[np.argsort(roster.cohort_codes[asked], kind="stable")]
        cohorts = np.split(ordered, np.flatnonzero(np.diff(roster.cohort_codes[ordered])) + 1)
        large = [who for who in cohorts if SMALLEST_COHORT <= len(who) < len(asked)]
        return list(map(group, [asked, *large])) if len(asked) else []

    @cached_property
    def logs(self) -> list["LogEvidence"]:
        return [LogEvidence(self, log, self.read[name]) for name, log in self.timeline.logs.items()]

    @cached_property
    def attributes(self) -> dict[str, Spread]:
        roster, rows = self.timeline.roster, np.flatnonzero(self.asked_rows)
        grouping = {*self.recipe.cohort_columns, self.recipe.people.term}
        names = [name for name in roster.schema.features if name in roster.frame.columns and name not in grouping]
        names = [name for name in names if roster.schema.columns[PEOPLE][name].type != "text"]  # none is stored
        rows = rows[:: len(rows) // 5_000 + 1]
        sample = list(roster.frame[names][rows]) if names else []
        if self.timeline.histories:
            at_cutoff = Rows(rows, np.fmax.reduce(self.days)[rows].astype(np.int32))
            sample += histories_at(self.timeline.histories, roster, at_cutoff, None, only_values=True)
        return {values.name: Spread.of(values) for values in sample}

    def classes_of(self, who: Ints) -> dict[str, float]:
        """The share of each outcome, among the known."""
        if self.outcomes is None or not len(codes := self.outcomes.codes[who][self.outcomes.codes[who] >= 0]):
            return {}
        shares = np.bincount(codes) / len(codes)
        return {self.outcomes.levels[code]: float(shares[code]) for code in np.flatnonzero(shares)}

    def profile(self, accepted: Collection[str] = ()) -> ExportProfile:
        everyone = np.flatnonzero(self.asked_rows)
        classes, daily = self.classes_of(everyone).items(), {}
        if self.recipe.dated and self.logs:
            activity = self.timeline.activity.whole.everyone
            daily = dict(zip(activity.days[-_DAYS_KEPT:].tolist(), activity.people[-_DAYS_KEPT:].tolist(), strict=True))
        return ExportProfile(
            cutoff=float(np.nanmax(self.day)),
            as_of=self.timeline.as_of,
            accepted=sorted(accepted),
            cohorts=sorted({folded(group.name) for group in self.groups if group.name}),
            logs={log.name: log.profile() for log in self.logs},
            daily_people=daily,
            attributes=self.attributes,
            outcomes={name: share for name, share in classes if share * len(everyone) >= ENOUGH},
        )


@dataclass(frozen=True)
class LogEvidence:
    evidence: Evidence
    source: EventLog
    read: Entries
    _activity: dict[object, Activity] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def is_main(self) -> bool:
        """Whether it is the log of daily activity, by which an export is dated."""
        return self.source is self.evidence.timeline.activity and not self.source.log.due

    @property
    def trained(self) -> LogProfile | None:
        return self.evidence.trained.logs[self.name] if self.evidence.trained else None

    @property
    def is_of_a_selection(self) -> bool:
        """Whether the people table lists only some of the log's people, who may be like no others."""
        return self.read.share_of_strangers > (self.trained.share_of_strangers if self.trained else 0) + 0.1

    def visits(self, group: Group) -> Visits:
        """Up to the end of the label's window."""
        return self._visits if group.is_everyone else self._visits.take(self._visits_by_cohort.get(group.code, _NONE))

    def activity(self, group: Group, whole: bool = False) -> Activity:
        """Of the whole log, where the people table may hold only a few of its people."""
        if not (whole or self.is_of_a_selection):
            if (key := (group.is_everyone, group.code)) not in self._activity:
                self._activity[key] = Activity.of(self.visits(group).day)
            return self._activity[key]
        if group.code is None or (group.is_everyone and self.evidence.recipe.dated):
            return self.source.whole.everyone
        return self.source.whole.by_cohort.get(group.code, Activity.of(np.zeros(0)))

    @cached_property
    def is_active(self) -> Mask:
        """Who has any event up to their cutoff."""
        position, day, _ = self._visits
        return np.bincount(position[day <= self.evidence.day[position]], minlength=len(self.evidence.day)) > 0

    @cached_property
    def work(self) -> pl.DataFrame | None:
        """What was set for each cohort: how many `people` have handed it in, and the `delay` of the first fifth."""
        source, evidence, entries = self.source, self.evidence, self.read.frame
        if source.work_set is None:
            return None
        position, item = entries[POSITION].to_numpy(), str(source.log.object)
        entries = entries.with_columns(cohort=evidence.timeline.roster.cohort_codes[position])
        handed_in = entries.filter(entries[DAY].to_numpy() <= evidence.day[position]).group_by("cohort", item)
        found = handed_in.agg(people=pl.col(POSITION).n_unique(), delay=(pl.col(DAY) - pl.col(DUE)).quantile(0.2))
        found = found.select("cohort", "people", "delay", item=as_text(pl.col(item), entries.schema[item]))
        work = work_of_cohorts(source, source.work_set, Rows.on([evidence.day]))
        return work.join(found, on=["cohort", "item"], how="left").with_columns(pl.col("people").fill_null(0))

    def shares_handed_in(self) -> Iterator[tuple[Group, float]]:
        """Of each cohort, for the best attended of the work that is a week overdue."""
        overdue = (
            []
            if self.work is None
            else self.work.filter(pl.col("age") >= 7).group_by("cohort").agg(pl.max("people")).rows()
        )
        most = dict(overdue)
        groups = (each for each in self.evidence.groups if len(each.who) >= 2 * ENOUGH and most.get(each.code))
        return ((group, most[group.code] / len(group.who)) for group in groups)

    def id_step(self, positions: Ints) -> float:
        """Only where the log alone says who the people are."""
        recipe, people = self.evidence.recipe, self.evidence.timeline.roster.frame
        if not (recipe.people_from_log and len(recipe.people.key) == 1):
            return np.nan
        ids = people[recipe.people.key[0]].gather(np.flatnonzero(np.bincount(positions))).cast(pl.String)
        numbers = ids.str.extract(r"^\D*(\d+)$").cast(pl.Float64).drop_nulls().to_numpy()
        return float(np.ptp(np.quantile(numbers, [0.05, 0.95])) / len(ids)) if len(numbers) == len(ids) > 0 else np.nan

    @cached_property
    def is_in_order_of_people(self) -> bool:
        first = self.read.frame[POSITION][:100_000].to_numpy().astype(np.int64)
        return bool(1000 * np.count_nonzero(np.diff(first) < 0) < len(first))

    def doubled_days(self, group: Group) -> Ints:
        """The days on which many people were active, and each of their events is there twice or more."""
        _, day, events = self.visits(group)
        activity, singles = Activity.of(day), Activity.of(day[events == 1])
        if not (suspects := np.setdiff1d(activity.days[activity.people >= ENOUGH], singles.days).tolist()):
            return np.zeros(0, np.int64)
        own = self.read.frame.filter(pl.col(DAY).is_in(suspects), pl.col(POSITION).is_in(group.who))
        repeats = own.group_by(pl.all()).len("__times").group_by(DAY).agg(pl.min("__times"))
        return repeats.filter(pl.col("__times") > 1)[DAY].sort().to_numpy()

    @cached_property
    def usages(self) -> list[tuple[Group, Usage]]:
        evidence = self.evidence
        sample = EventSample.of(
            self.read.frame, evidence.recipe.logs[self.name], evidence.day, evidence.recipe.days_seen
        )
        by_cohort, everyone = (
            split_by(evidence.timeline.roster.cohort_codes[sample.position]),
            np.arange(len(sample.position)),
        )
        return [
            (group, self._usage(group, sample, everyone if group.is_everyone else by_cohort.get(group.code, _NONE)))
            for group in evidence.groups
            if len(group.who) >= ENOUGH or group.is_everyone
        ]

    def compared(self) -> Iterator[tuple[Group, Usage, LogProfile]]:
        if self.trained:
            yield from ((group, usage, self.trained) for group, usage in self.usages if usage.people >= ENOUGH)

    def profile(self) -> LogProfile:
        delays = {}
        if self.work is not None:  # an exam may never be recorded
            delay = pl.col("delay").fill_null(pl.when(pl.col("age") >= 0).then(np.inf))
            delays = dict(self.work.group_by("kind").agg(delay.max()).drop_nulls().rows())
        least = min((share for _, share in self.shares_handed_in()), default=None)
        largest = sorted((usage for _, usage in self.usages), key=lambda usage: -usage.people)
        return LogProfile(
            self.read.share_of_strangers, self.read.share_undated, largest[:_MOST_COHORTS_KEPT], delays, least
        )

    def _usage(self, group: Group, sample: EventSample, rows: Ints) -> Usage:
        evidence, (position, day, events) = self.evidence, self.visits(group)
        age = evidence.day[position] - day
        seen = (age >= 0) & (age < (evidence.recipe.days_seen or np.inf))
        return Usage(
            cohort=group.name and folded(group.name),
            course=group.course,
            people=len(group.who),
            never_active=int(np.count_nonzero(~self.is_active[group.who])),
            silent=len(group.who) - int(np.count_nonzero(np.bincount(position[seen]))),
            events=int(events[seen].sum()),
            visits=int(seen.sum()),
            begins=float(Activity.of(day).without_slight_days().days[0] - group.start) if len(day) else 0,
            pace=Activity.of(day[seen]).pace,
            id_step=self.id_step(position[seen]),
            is_timed=bool(sample.is_timed[rows].any()),
            is_doubled=bool(len(events) and events.min() > 1 and len(self.doubled_days(group))),
            sampled=len(rows),
            kinds=sample.shares_of_kinds(rows),
            values=sample.spreads(rows),
            top_marks=sample.top_marks(rows),
        )

    @cached_property
    def _visits(self) -> Visits:
        return Visits.of(self.read.frame, self.evidence.day + self.evidence.days_ahead)

    @cached_property
    def _visits_by_cohort(self) -> dict[int | None, Ints]:
        return split_by(self.evidence.timeline.roster.cohort_codes[self._visits.position])
