"""The sparse matrix of rows by items, for the linear learners."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from stagewise.features.cohorts import MIN_PEERS
from stagewise.features.digest import Digest
from stagewise.features.layout import places, positions
from stagewise.storage import stored

MAX_ITEMS = 20_000  # of each log


@stored("item_matrix")
@dataclass(frozen=True)
class ItemMatrix:
    items: list[list[str]]  # for each log, the items that have a column

    @classmethod
    def fit(cls, logs: list[Digest]) -> Self:
        # A matrix of work handed in would bring the gradebook back into a model that leaves it out.
        return cls([_most_used(digest) if digest.layout.in_full else [] for digest in logs])

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        return [places(each) for each in self.items]

    def transform(self, logs: list[Digest]) -> csr_array | None:
        """The logarithm of one plus the number of days on which each row used each item."""
        rows, columns, days, width = [], [], [], 0
        for digest, place in zip(logs, self._places, strict=True):
            if place and digest.visits and digest.events.item:
                column = positions(digest.events.item.levels, place, -1).astype(np.int32).take(digest.visits.item)
                known = column >= 0
                rows.append(digest.visits.row[known])
                columns.append(column[known] + width)
                days.append(digest.visits.days[known])
                width += len(place)
        if not width:
            return None
        amounts = np.log1p(np.concatenate(days), dtype=np.float32)
        return csr_array((amounts, (np.concatenate(rows), np.concatenate(columns))), shape=(logs[0].rows, width))


def _most_used(digest: Digest) -> list[str]:
    if not (digest.visits and digest.events.item):
        return []
    levels = digest.events.item.levels
    users = np.bincount(digest.visits.item, minlength=len(levels))
    ordered = sorted((-users[code], levels[code]) for code in np.flatnonzero(users >= MIN_PEERS))
    return sorted(item for _, item in ordered[:MAX_ITEMS])
