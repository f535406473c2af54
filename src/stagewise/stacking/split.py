"""Which rows fit each stage, and in which fold they are scored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stagewise.arrays import Ints, Mask
from stagewise.errors import StagewiseError
from stagewise.storage import stored

TEST = -1
_MIN_PEOPLE_PER_FOLD = 2


@stored("split")
@dataclass(frozen=True)
class Split:
    """Part 0 fits the base models, and later stages too unless there is a part 1. `TEST` rows fit nothing."""

    parts: Ints
    folds: Ints
    first_half: Mask  # of its fold, for early stopping

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def test(self) -> Mask:
        return self.parts == TEST

    def fitting(self, stage: int) -> Mask:
        """The rows on which this stage is fitted and cross-validated. It predicts all others ahead."""
        return self.parts == min(stage, self.parts.max())

    def holding_out(self, rows: Mask) -> Self:
        return replace(self, parts=np.where(rows, TEST, self.parts))

    def with_test_rows(self, count: int) -> "Split":
        parts = np.pad(self.parts, (0, count), constant_values=TEST)
        return Split(parts, np.pad(self.folds, (0, count)), np.pad(self.first_half, (0, count)))


def make_split(labels: Ints, persons: Ints, folds: int, seed: int, protocol: str = "kfold") -> Split:
    """A shuffled, stratified split that keeps each person's rows together, with fewer folds for a rare class."""
    _, person = np.unique(persons, return_inverse=True)
    rows, positives = np.bincount(person), np.bincount(person, weights=labels)
    parts = np.array([0, 1, TEST] if protocol == "abc" else [0])

    rarest = int(min(np.count_nonzero(positives), np.count_nonzero(rows - positives)))
    folds = min(folds, rarest // (len(parts) * _MIN_PEOPLE_PER_FOLD))
    if folds < 2:
        needed = 2 * len(parts) * _MIN_PEOPLE_PER_FOLD
        raise StagewiseError(f"Validation needs at least {needed} people in each class; the rarer one has {rarest}.")

    # Like dealing from a deck sorted by suit: every hand gets its share of each kind of person.
    deck = np.lexsort((np.random.default_rng(seed).permutation(len(rows)), rows, positives))
    turn, part = np.divmod(np.argsort(deck)[person], len(parts))
    lap, fold = np.divmod(turn, folds)
    return Split(parts[part].astype(np.int8), fold.astype(np.int8), lap % 2 == 0)
