"""What each cohort does in one log, and a person's features against that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.data.dataset import Coded, Schedule
from stagewise.data.threads import in_threads
from stagewise.features.cohorts import coursework
from stagewise.features.cohorts.catalogue import Catalogue
from stagewise.features.cohorts.membership import Cohorts
from stagewise.features.logs import gradebook
from stagewise.features.logs.axes import LogAxes, places, positions
from stagewise.features.logs.feature import Feature, Topic, joined, ratio
from stagewise.features.logs.groups import KNOTS, MIN_PEERS, Groups, Quantiles, knots
from stagewise.features.logs.items import Visits
from stagewise.features.logs.summary import LogSummary
from stagewise.storage import stored


@stored("log_norms")
@dataclass(frozen=True)
class LogStatistics:
    attendance: Floats  # cohorts by days: the share of people who were active
    catalogue: Catalogue | None
    marks: dict[str, Quantiles]  # by value column: a distribution for each entry of the catalogue
    has_listed_work: bool  # so that an export tells the deadlines even of a cohort that is new

    @classmethod
    def fit(cls, summary: LogSummary, cohorts: Cohorts, index: Ints) -> Self:
        events, share = summary.events, partial(np.mean, axis=1)
        catalogue, marks = None, {}
        if events.item:
            catalogue = Catalogue.fit(summary, cohorts, index)
            for column, values in events.values.items():
                entry = catalogue.find(index[events.row], catalogue.places_of(events.item.levels)[events.item.codes])
                marks[column] = _distributions(values, Groups(entry, len(catalogue.keys)))
        attendance = cohorts.tabulate(share, summary.active, index)
        return cls(attendance, catalogue, marks, bool(events.schedule and events.schedule.is_listed))

    @classmethod
    def of_nobody(cls, summary: LogSummary) -> Self:
        schedule = summary.events.schedule
        return cls(np.zeros((0, 0), np.float32), None, {}, bool(schedule and schedule.is_listed))

    def compare(self, summary: LogSummary, index: Ints, cohorts: Coded) -> Iterator[Feature]:
        axes, events = summary.axes, summary.events
        if axes.in_full and len(self.attendance):
            yield from self._attendance(summary, index)
        for column in axes.values:
            yield from gradebook.values(summary, column)
        if events.due_age is not None:
            yield from gradebook.lateness(summary, events.due_age)
        if self.catalogue and events.item:
            yield from self._items(self.catalogue, summary, events.item, index, cohorts)
        elif self.has_listed_work and events.schedule:
            yield from self._missing(summary, *_listed(events.schedule, cohorts))

    def _items(
        self, catalogue: Catalogue, summary: LogSummary, items: Coded, index: Ints, cohorts: Coded
    ) -> Iterator[Feature]:
        events, place, absent = summary.events, catalogue.places_of(items.levels), None
        yield from _block_by_block(catalogue.compare, catalogue, summary, index)
        if events.due_age is not None:
            missing, schedule = self._missing(summary, catalogue, index), events.schedule
            is_new = (index == len(self.attendance) - 1) | bool(schedule and schedule.moves)
            if self.has_listed_work and schedule and is_new.any():
                pairs = zip(missing, self._missing(summary, *_listed(schedule, cohorts)), strict=True)
                missing = [known._replace(values=np.where(is_new, new.values, known.values)) for known, new in pairs]
            absent = missing[0].values
            yield from missing
        for column, marks in self.marks.items():
            entry = catalogue.find(index[events.row], place[items.codes])
            rank = marks.rank(events.values[column].astype(np.float32), entry)
            yield from coursework.ranks_within_items(summary, column, rank, absent)

    def _missing(self, summary: LogSummary, catalogue: Catalogue, index: Ints) -> list[Feature]:
        return _block_by_block(partial(coursework.missing, catalogue, self.has_listed_work), catalogue, summary, index)

    def _attendance(self, summary: LogSummary, index: Ints) -> Iterator[Feature]:
        name, busy = summary.axes.name, self.attendance[index].T
        topic = Topic(f"regularity of {name}", "cohort", needs_cohort=True)
        attended = (busy * summary.active).sum(axis=0, dtype=np.float64)
        yield topic.plain(f"share of the cohort's busy days with {name}", ratio(attended, busy.sum(0, np.float64)))
        yield topic.ranked(f"share of the cohort active on days with {name}", ratio(attended, summary.active.sum(0)))


def _block_by_block(
    measure: Callable[[LogAxes, Visits, Ints, Ints], Iterator[Feature]],
    catalogue: Catalogue,
    summary: LogSummary,
    index: Ints,
) -> list[Feature]:
    place = catalogue.places_of(summary.item_names)

    def of_block(visits: Visits) -> list[Feature]:
        return list(measure(summary.axes, visits, catalogue.find(visits.spread(index), place.take(visits.item)), index))

    return joined(in_threads(of_block, summary.visits, len(summary.events.row)))


def _listed(schedule: Schedule, cohorts: Coded) -> tuple[Catalogue, Ints]:
    """The export's own deadlines, and each row's place among their owners."""
    if schedule.row is not None:
        return Catalogue.of_schedule(schedule, schedule.row, len(cohorts.codes)), np.arange(len(cohorts.codes))
    owner = positions(schedule.cohort, places(cohorts.levels), len(cohorts.levels))[:-1]
    return Catalogue.of_schedule(schedule, owner, len(cohorts.levels) + 1), cohorts.codes


def _distributions(values: Floats, by_entry: Groups) -> Quantiles:
    table = np.full((by_entry.count, KNOTS), np.nan, dtype=np.float32)
    known = by_entry.sum(~np.isnan(values))
    for entry, members in enumerate(by_entry.members()):
        if known[entry] >= MIN_PEERS and entry < by_entry.count - 1:
            table[entry] = knots(values[members])
    return Quantiles(table)
