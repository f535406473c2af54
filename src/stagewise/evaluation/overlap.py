"""Telling the rows that a model was trained on from new ones, since an AUC on the former means nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stagewise.arrays import Ints, Mask
from stagewise.features.matrix import Matrix
from stagewise.storage import stored

_ROWS_PER_BLOCK = 20_000
_LEAST_SHARE = 0.02


@stored("training_rows")
@dataclass(frozen=True)
class TrainingRows:
    """A short hash of each row's features. It confirms a row that one already has, and names nobody."""

    hashes: Ints  # ascending
    twin_share: float  # how often a row has the features of another by chance

    @classmethod
    def fit(cls, rows: Matrix, persons: Ints | None = None) -> Self:
        """Copies of a row count as one person's, and are no twins."""
        owners = np.arange(len(rows)) if persons is None else persons
        distinct = np.unique(owners.astype(np.uint64) << np.uint64(32) | _hashes(rows)).astype(np.uint32)
        hashes, counts = np.unique(distinct, return_counts=True)
        return cls(hashes, float(counts[counts > 1].sum() / len(distinct)))

    def holds(self, rows: Matrix) -> Mask:
        hashes = _hashes(rows)
        return self.hashes.take(np.searchsorted(self.hashes, hashes), mode="clip") == hashes

    def are_all_in(self, rows: Matrix) -> bool:
        return bool(np.isin(self.hashes, _hashes(rows)).all())

    def among(self, rows: Matrix) -> Mask:
        """The rows that were trained on; none, if no more match than chance explains."""
        found = self.holds(rows)
        return found & (found.sum() > (_LEAST_SHARE + self.twin_share**0.5) * len(rows))


def _hashes(rows: Matrix) -> Ints:
    multipliers = _multipliers(len(rows.columns))
    blocks = np.array_split(rows.values, len(rows) // _ROWS_PER_BLOCK + 1)
    sums = [np.where(np.isnan(each), np.float32(np.inf), each).view(np.uint32) @ multipliers for each in blocks]
    hashes = np.concatenate(sums)
    for words in rows.words.values():
        hashes += words.astype(np.uint64) @ _multipliers(words.shape[1])
    return (hashes >> np.uint64(32)).astype(np.uint32)


def _multipliers(count: int) -> Ints:
    return np.cumprod(np.full(count, 0x9E3779B97F4A7C15, dtype=np.uint64))
