"""The items of each cohort: how many of its people used them and when, and which of them were due."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.dataset import Schedule
from stagewise.features.cohorts.membership import NO_COHORT, Cohorts
from stagewise.features.logs.axes import LogAxes, places, positions, positions_by_name
from stagewise.features.logs.feature import Feature, ratio
from stagewise.features.logs.groups import MIN_PEERS, Groups
from stagewise.features.logs.items import Visits, breadth_topic, pace_topic
from stagewise.features.logs.summary import LogSummary
from stagewise.storage import stored


@stored("catalogue")
@dataclass(frozen=True)
class Catalogue:
    """One entry for each cohort and item that was due or that several of its people used, and a last for the rest."""

    items: list[str]
    keys: Ints  # ascending: the cohort times `stride`, plus the item
    share: Floats  # of the cohort, who used the item
    first: Floats  # the mean age of their first use
    due_age: Floats  # NaN unless the item was due
    weight: Floats  # zero unless the item was due

    @classmethod
    def fit(cls, summary: LogSummary, cohorts: Cohorts, index: Ints) -> Self:
        levels, schedule = summary.item_names, summary.events.schedule
        schedule = schedule if schedule and schedule.row is None else Schedule([], [], np.zeros(0))
        used_cohort, used_item, users, first_sum = _uses(summary, cohorts, index)
        # Where there are no cohorts, all work is everyone's.
        elsewhere = 0 if cohorts.names == [NO_COHORT] else cohorts.pooled
        due_cohort = positions_by_name(schedule.cohort, cohorts.place, elsewhere)[:-1]
        is_ours = due_cohort != cohorts.pooled
        due_items = [item for item, ours in zip(schedule.item, is_ours, strict=True) if ours]
        items = sorted({levels[code] for code in np.unique(used_item)}.union(due_items))
        stride, place = len(items) + 1, places(items)
        used_keys = used_cohort * stride + positions(levels, place, len(items))[used_item]
        due_keys = due_cohort[is_ours] * stride + positions(due_items, place, len(items))[:-1]
        keys = np.append(np.union1d(used_keys, due_keys), (cohorts.pooled + 1) * stride - 1)
        used, due = (Groups(np.searchsorted(keys, each), len(keys)) for each in (used_keys, due_keys))
        weight = np.ones(len(is_ours)) if schedule.weight is None else schedule.weight
        return cls(
            items,
            keys,
            share=used.sum(users / cohorts.sizes[used_cohort]).astype(np.float32),
            first=used.max(first_sum / users).astype(np.float32),
            due_age=due.max(schedule.due_age[is_ours]),
            weight=np.nan_to_num(due.max(weight[is_ours])),
        )

    @classmethod
    def of_schedule(cls, schedule: Schedule, owner: Ints, owners: int) -> Self:
        """Only what was due. Each of its entries has an `owner`, which takes the place of the cohort."""
        items = sorted(set(schedule.item))
        due_keys = owner * (len(items) + 1) + positions(schedule.item, places(items), len(items))[:-1]
        keys = np.append(np.unique(due_keys), (owners + 1) * (len(items) + 1) - 1)
        due, unused = Groups(np.searchsorted(keys, due_keys), len(keys)), np.zeros(len(keys), np.float32)
        weight = np.ones(len(owner)) if schedule.weight is None else schedule.weight
        return cls(items, keys, unused, unused, due.max(schedule.due_age), np.nan_to_num(due.max(weight)))

    @cached_property
    def place(self) -> dict[str, int]:
        return places(self.items)

    @property
    def stride(self) -> int:
        return len(self.items) + 1

    def places_of(self, items: list[str]) -> Ints:
        return positions(items, self.place, len(self.items))

    def find(self, cohort: Ints, item: Ints) -> Ints:
        """The entry of each cohort and item, both given by their places."""
        keys = cohort * self.stride + item
        entry = np.searchsorted(self.keys, keys)
        entry[self.keys.take(entry) != keys] = len(self.keys) - 1
        return entry

    def per_cohort(self, values: Floats | Mask) -> Floats:
        """The sum of a value over each cohort's entries."""
        return Groups(self.keys // self.stride, int(self.keys[-1]) // self.stride + 1).sum(values)

    def compare(self, axes: LogAxes, visits: Visits, entry: Ints, index: Ints) -> Iterator[Feature]:
        """`entry` places each of the visits in this catalogue."""
        name, (labels, weights, totals) = axes.name, self._yardsticks
        breadth, pace = (topic(name)._replace(needs_cohort=True) for topic in (breadth_topic, pace_topic))

        def summed(amounts: Floats | Ints | Mask, per_entry: Floats | Mask) -> Floats:
            return visits.table(amounts.astype(np.float64), entry, len(self.keys)) @ per_entry

        ones, is_shared, totals = np.ones(len(entry)), self.share > 0, totals[index[visits.rows]]
        seen = summed(ones, weights)
        shared, cohort_first = summed(ones, np.column_stack([is_shared, np.nan_to_num(self.first)])).T
        lead = ratio(summed(visits.first, is_shared) - cohort_first, shared)
        yield pace.ranked(f"{name}: days ahead of the cohort", lead)
        for label, covered in zip(labels if axes.in_full else labels[:1], ratio(seen, totals).T, strict=False):
            yield breadth.ranked(f"{name}: coverage of {label}", covered)
        if not axes.in_full:
            return
        for label, chosen in [
            ("in the last 7 days", visits.last < 7),
            ("for the first time in the last 7 days", visits.first < 7),
            ("on more than one day", visits.days > 1),
        ]:
            covered = ratio(summed(chosen, self.share), totals[:, 0])
            yield breadth.ranked(f"{name}: coverage of the cohort's items {label}", covered)
        yield breadth.ranked(f"{name}: mean popularity of the items used", ratio(seen[:, 0], visits.distinct))

    @cached_property
    def _yardsticks(self) -> tuple[list[str], Floats, Floats]:
        """Ways to weigh the items, popularity first: labels, each entry's weights, and each cohort's totals."""
        share = self.share
        weights: dict[str, Floats | Mask] = {
            "the cohort's items": share,
            "the cohort's newer items": np.nan_to_num(share * 0.5 ** (self.first / 7)),
            "the cohort's newest items": np.nan_to_num(share * 0.5 ** (self.first / 3)),
            "the items that most of the cohort uses": share >= 0.5,
            "the items that some of the cohort uses": (share >= 0.15) & (share < 0.5),
            "the items that few of the cohort use": (share > 0) & (share < 0.15),
        }
        totals = np.column_stack([self.per_cohort(each) for each in weights.values()])
        return list(weights), np.column_stack(list(weights.values())).astype(np.float64), totals


def _uses(summary: LogSummary, cohorts: Cohorts, index: Ints) -> tuple[Ints, Ints, Floats, Floats]:
    """Each cohort and item with several users: their number, and the sum of the ages of their first use."""
    rows, items = len(index), len(summary.item_names)
    members = csc_array((np.ones(rows), index, np.arange(rows + 1)), shape=(cohorts.pooled + 1, rows))[:-1]
    # As the two parts of a complex number, both sums come from one product.
    blocks = (
        members[:, visits.rows].tocsr() @ visits.table(1 + 1j * visits.first, visits.item, items)
        for visits in summary.visits
    )
    sums = reduce(operator.add, blocks).tocoo()
    kept = sums.data.real >= MIN_PEERS
    return sums.row[kept].astype(np.intp), sums.col[kept], sums.data.real[kept], sums.data.imag[kept]
