"""The items of each cohort: how many of its people used them and when, and which of them were due."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from stagewise.arrays import Floats, Ints
from stagewise.data.dataset import Coded, Schedule
from stagewise.features.cohorts import MIN_PEERS, Cohorts
from stagewise.features.feature import Feature, Topic, ratio
from stagewise.features.groups import Groups
from stagewise.features.items import Visits, breadth_topic, pace_topic
from stagewise.features.layout import places, positions
from stagewise.storage import stored

CORE_SHARE = 0.5
RARE_SHARE = 0.1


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
    def fit(cls, visits: Visits, levels: list[str], schedule: Schedule | None, cohorts: Cohorts, index: Ints) -> Self:
        schedule = schedule or Schedule([], [], np.zeros(0))
        used_cohort, used_item, users, first_sum = _uses(visits, len(levels), cohorts, index)
        due_cohort = positions(schedule.cohort, cohorts.place, cohorts.pooled)[:-1]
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

    @cached_property
    def place(self) -> dict[str, int]:
        return places(self.items)

    @property
    def stride(self) -> int:
        return len(self.items) + 1

    def find(self, cohort: Ints, items: Coded) -> Ints:
        """The entry of each cohort and item."""
        keys = cohort * self.stride + positions(items.levels, self.place, len(self.items)).take(items.codes)
        entry = np.searchsorted(self.keys, keys)
        entry[self.keys.take(entry) != keys] = len(self.keys) - 1
        return entry

    def per_cohort(self, values: Floats) -> Floats:
        """The sum of a value over each cohort's entries."""
        return Groups(self.keys // self.stride, int(self.keys[-1]) // self.stride + 1).sum(values)

    @cached_property
    def _yardsticks(self) -> list[tuple[str, Floats, Floats]]:
        """Ways to weigh the items, each with every cohort's total."""
        weights = {
            "items that most of the cohort uses": (self.share >= CORE_SHARE).astype(np.float32),
            "the cohort's items, by popularity": self.share,
            "the cohort's newer items": np.nan_to_num(self.share * 0.5 ** (self.first / 7)),
        }
        return [(label, weight, self.per_cohort(weight)) for label, weight in weights.items()]

    def compare(self, name: str, visits: Visits, entry: Ints, index: Ints) -> Iterator[Feature]:
        breadth, pace = (_needing_cohort(topic(name)) for topic in (breadth_topic, pace_topic))
        by_row = visits.by_row(range(len(index)))
        for label, weight, total in self._yardsticks:
            covered = ratio(by_row.sum(weight.take(entry)), total[index])
            yield breadth.ranked(f"share of {label} seen in {name}", covered)
        share, lead = self.share.take(entry), visits.first - self.first.take(entry)
        yield breadth.ranked(f"mean popularity of the items in {name}", by_row.mean(share))
        yield breadth.plain(f"items in {name} that few of the cohort use", by_row.sum(share < RARE_SHARE))
        yield pace.ranked(f"days ahead of the cohort in {name}", by_row.mean(lead))


def _needing_cohort(topic: Topic) -> Topic:
    return topic._replace(needs_cohort=True)


def _uses(visits: Visits, items: int, cohorts: Cohorts, index: Ints) -> tuple[Ints, Ints, Floats, Floats]:
    """Each cohort and item with several users: their number, and the sum of the ages of their first use."""
    rows = len(index)
    members = csr_array((np.ones(rows), (index, np.arange(rows))), shape=(cohorts.pooled, rows))
    starts = visits.starts(rows)
    # As the two parts of a complex number, both sums come from one product.
    sums = (members @ csr_array((1 + 1j * visits.first, visits.item, starts), shape=(rows, items))).tocoo()
    kept = sums.data.real >= MIN_PEERS
    return sums.row[kept].astype(np.intp), sums.col[kept], sums.data.real[kept], sums.data.imag[kept]
