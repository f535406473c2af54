"""The sparse matrix of rows by items, for the linear learners."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from stagewise.arrays import Ints
from stagewise.features.cohorts import MIN_PEERS
from stagewise.features.digest import Digest
from stagewise.features.items import Visits
from stagewise.features.layout import places, positions
from stagewise.storage import stored

MAX_ITEMS = 10_000  # of each log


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
        """Two columns for each item: on how many days the row used it, and whether it did in the last week."""
        parts = [
            _usage(digest.visits, positions(digest.events.item.levels, place, -1), (digest.rows, 2 * len(place)))
            for digest, place in zip(logs, self._places, strict=True)
            if place and digest.visits and digest.events.item
        ]
        if len(parts) > 1:
            return hstack(parts, format="csr")
        return parts[0] if parts else None


def _usage(visits: Visits, place_of_code: Ints, shape: tuple[int, int]) -> csr_array:
    place = place_of_code.astype(np.int32).take(visits.item)
    columns = np.column_stack([2 * place, 2 * place + 1]).ravel()
    amounts = (np.column_stack([visits.days, visits.last < 7]) * (place >= 0)[:, None]).ravel()
    kept = np.flatnonzero(amounts != 0)
    starts = np.searchsorted(kept, 2 * visits.starts(shape[0])).astype(np.int32)
    usage = csr_array((amounts.take(kept).astype(np.float32), columns.take(kept), starts), shape=shape)
    usage.sort_indices()
    return usage


def _most_used(digest: Digest) -> list[str]:
    if not (digest.visits and digest.events.item):
        return []
    levels = digest.events.item.levels
    users = np.bincount(digest.visits.item, minlength=len(levels))
    ordered = sorted((-users[code], levels[code]) for code in np.flatnonzero(users >= MIN_PEERS))
    return sorted(item for _, item in ordered[:MAX_ITEMS])
