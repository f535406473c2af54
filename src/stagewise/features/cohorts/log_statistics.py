"""What each cohort does in one log, and a person's features against that."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.data.dataset import Coded
from stagewise.data.threads import in_threads
from stagewise.errors import did_you_mean
from stagewise.features.cohorts import coursework
from stagewise.features.cohorts.catalogue import Catalogue
from stagewise.features.cohorts.membership import Cohorts
from stagewise.features.logs import gradebook
from stagewise.features.logs.axes import LogAxes
from stagewise.features.logs.feature import Feature, Topic, joined, ratio
from stagewise.features.logs.groups import KNOTS, MIN_PEERS, Groups, Quantiles, knots
from stagewise.features.logs.items import Visits
from stagewise.features.logs.summary import LogSummary
from stagewise.storage import stored

MISSED_USERS_TO_WARN = 20

logger = logging.getLogger(__name__)


@stored("log_norms")
@dataclass(frozen=True)
class LogStatistics:
    attendance: Floats  # cohorts by days: the share of people who were active
    type_use: Floats  # cohorts by event types: the share of people who have any
    catalogue: Catalogue | None
    marks: dict[str, Quantiles]  # by value column: a distribution for each entry of the catalogue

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
        return cls(attendance, cohorts.tabulate(share, summary.has_type, index), catalogue, marks)

    def compare(self, summary: LogSummary, index: Ints) -> Iterator[Feature]:
        axes, events = summary.axes, summary.events
        if axes.in_full:
            yield from self._attendance(summary, index)
        for column in axes.values:
            yield from gradebook.values(summary, column)
        if events.due_age is not None:
            yield from gradebook.lateness(summary, events.due_age)
        if self.catalogue and events.item:
            yield from self._items(self.catalogue, summary, events.item, index)

    def warn_of_vanished_types(self, summary: LogSummary, index: Ints) -> None:
        """Name each event type that nobody has although many would be expected to."""
        axes, expected = summary.axes, self.type_use[index].sum(axis=0)
        for place, kind in enumerate(axes.types):
            if expected[place] >= MISSED_USERS_TO_WARN and not summary.has_type[place].any():
                column, found = next(iter(summary.events.kinds.items()))
                logger.warning(
                    f"The log {axes.name!r} has no event with {column} {kind!r}, which about "
                    f"{expected[place]:,.0f} of these people would have. Their risks may be wrong: check the export "
                    f"for a missing or renamed event.{did_you_mean(kind, set(found.levels) - set(axes.types))}"
                )

    def _items(self, catalogue: Catalogue, summary: LogSummary, items: Coded, index: Ints) -> Iterator[Feature]:
        axes, events, place = summary.axes, summary.events, catalogue.places_of(items.levels)

        def block_by_block(measure: Callable[[LogAxes, Visits, Ints, Ints], Iterator[Feature]]) -> list[Feature]:
            def of_block(visits: Visits) -> list[Feature]:
                entry = catalogue.find(visits.spread(index), place.take(visits.item))
                return list(measure(axes, visits, entry, index))

            return joined(in_threads(of_block, summary.visits, len(events.row)))

        yield from block_by_block(catalogue.compare)
        absent = None
        if events.due_age is not None:
            missing = block_by_block(partial(coursework.missing, catalogue))
            absent = missing[0].values
            yield from missing
        for column, marks in self.marks.items():
            entry = catalogue.find(index[events.row], place[items.codes])
            rank = marks.rank(events.values[column].astype(np.float32), entry)
            yield from coursework.ranks_within_items(summary, column, rank, absent)

    def _attendance(self, summary: LogSummary, index: Ints) -> Iterator[Feature]:
        name, busy = summary.axes.name, self.attendance[index].T
        topic = Topic(f"regularity of {name}", "cohort", needs_cohort=True)
        attended = (busy * summary.active).sum(axis=0, dtype=np.float64)
        yield topic.plain(f"share of the cohort's busy days with {name}", ratio(attended, busy.sum(0, np.float64)))
        yield topic.ranked(f"share of the cohort active on days with {name}", ratio(attended, summary.active.sum(0)))


def _distributions(values: Floats, by_entry: Groups) -> Quantiles:
    table = np.full((by_entry.count, KNOTS), np.nan, dtype=np.float32)
    known = by_entry.sum(~np.isnan(values))
    for entry, members in enumerate(by_entry.members()):
        if known[entry] >= MIN_PEERS and entry < by_entry.count - 1:
            table[entry] = knots(values[members])
    return Quantiles(table)
