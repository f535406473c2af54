"""Categories as numbers that a tree can split."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.features.matrix import Matrix
from stagewise.storage import stored

# The rate of a rarer level would mostly repeat its own rows' labels.
MIN_LEVEL_ROWS = 10
MAX_LEVELS = 250
PRIOR_ROWS = 20


@stored("level_order")
@dataclass(frozen=True)
class LevelOrder:
    """Replaces each level by its place in the order of positive rates. Rare and unseen levels count as average."""

    columns: Ints
    starts: Ints  # of each column in `places`, which holds its blank and then its levels
    places: Floats

    @classmethod
    def fit(cls, rows: Matrix, labels: Ints) -> Self:
        sizes = {index: len(each.levels) + 1 for index, each in enumerate(rows.columns) if each.levels is not None}
        weights = rows.weights_or_ones
        places = [_places(_slots(rows.values[:, index]), size, labels, weights) for index, size in sizes.items()]
        starts = np.cumsum([0, *sizes.values()])[:-1]
        return cls(np.array(list(sizes), dtype=np.intp), starts, np.concatenate([[], *places]).astype(np.float32))

    def transform(self, rows: Matrix) -> Floats:
        if not len(self.columns):
            return rows.values
        values = rows.values.copy()
        values[:, self.columns] = self.places[_slots(values[:, self.columns]) + self.starts]
        return values


def _slots(codes: Floats) -> Ints:
    return np.fmax(codes + 1, 0).astype(np.intp)


def _places(slots: Ints, size: int, labels: Ints, weights: Floats) -> Floats:
    counts = np.bincount(slots, minlength=size)
    surprises = weights * (labels - np.average(labels, weights=weights))
    lift = np.bincount(slots, surprises, size) / (np.bincount(slots, weights, size) + PRIOR_ROWS)
    lift[counts < min(MIN_LEVEL_ROWS, len(labels) // 20)] = 0
    lift[np.argsort(-counts, kind="stable")[MAX_LEVELS:]] = 0
    return np.unique(lift, return_inverse=True)[1].astype(np.float32)
