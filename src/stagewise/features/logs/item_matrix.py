"""The sparse matrix of rows by items, for the linear learners."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from stagewise.arrays import Ints
from stagewise.features.logs.axes import places, positions
from stagewise.features.logs.groups import MIN_PEERS
from stagewise.features.logs.items import Visits
from stagewise.features.logs.summary import LogSummary
from stagewise.storage import stored

MAX_ITEMS = 10_000  # of each log


@stored("item_matrix")
@dataclass(frozen=True)
class ItemMatrix:
    items: list[list[str]]  # for each log, the items that have a column

    @classmethod
    def fit(cls, logs: list[LogSummary]) -> Self:
        # A matrix of work handed in would bring the gradebook back into a model that leaves it out.
        return cls([_most_used(summary) if summary.axes.in_full else [] for summary in logs])

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        return [places(each) for each in self.items]

    def transform(self, logs: list[LogSummary]) -> csr_array | None:
        """Two columns for each item: on how many days the row used it, and whether it did in the last week."""
        parts = []
        for summary, place in zip(logs, self._places, strict=True):
            if place:
                place_of_code = positions(summary.item_names, place, -1).astype(np.int32)
                blocks = [_usage(visits, place_of_code, len(place)) for visits in summary.visits]
                parts.append(vstack(blocks, format="csr") if len(blocks) > 1 else blocks[0])
        if len(parts) > 1:
            return hstack(parts, format="csr")
        return parts[0] if parts else None


def _usage(visits: Visits, place_of_code: Ints, items: int) -> csr_array:
    place = place_of_code.take(visits.item)
    columns = np.column_stack([2 * place, 2 * place + 1]).ravel()
    amounts = (np.column_stack([visits.days, visits.last < 7]) * (place >= 0)[:, None]).ravel()
    kept = np.flatnonzero(amounts != 0)
    starts = np.searchsorted(kept, 2 * visits.starts).astype(np.int32)
    usage = csr_array(
        (amounts.take(kept).astype(np.float32), columns.take(kept), starts), shape=(len(starts) - 1, 2 * items)
    )
    usage.sort_indices()
    return usage


def _most_used(summary: LogSummary) -> list[str]:
    levels = summary.item_names
    users = np.zeros(len(levels), dtype=np.intp)
    for visits in summary.visits:
        users += np.bincount(visits.item, minlength=len(levels))
    ordered = sorted((-users[code], levels[code]) for code in np.flatnonzero(users >= MIN_PEERS))
    return sorted(item for _, item in ordered[:MAX_ITEMS])
