"""Scoring many small trees at once, several times faster than walking them, and with NumPy alone.

Leaves are numbered from left to right, one bit each. A split that sends a row right rules out every leaf on its left;
when all of a tree's splits have spoken, the first leaf that is left is the row's (QuickScorer, Lucchese et al. 2015).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.dense import BLOCK_CELLS, blocks
from stagewise.storage import stored

MAX_LEAVES = 64
BLOCK_ROWS = 512


def split_inputs(values: Floats) -> Floats:
    """The columns twice over: first with blanks that fail every `>`, then with blanks that pass it."""
    return np.concatenate([values, np.fmin(values, np.inf)], axis=1)


def split_thresholds(thresholds: Floats) -> Floats:
    """Finite float32 thresholds that split float32 values exactly as these do."""
    largest = np.finfo(np.float32).max
    rounded = thresholds.clip(-largest, largest).astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, -largest), rounded)


@stored("small_trees")
@dataclass(frozen=True)
class SmallTrees:
    used: Ints  # the columns that any split reads
    columns: Ints  # of `split_inputs`, for each distinct question
    thresholds: Floats
    questions: Ints  # splits by trees
    ruled_out: Ints  # splits by trees, as bits
    leaf_values: Floats  # trees by leaves

    @classmethod
    def build(
        cls, columns: Ints, thresholds: Floats, blank_right: Mask, left: Ints, right: Ints, leaf_values: Floats
    ) -> Self:
        """From arrays of trees by splits, parents first. The child `~n` is leaf n; a split with `left` 0 is padding."""
        ruled_out, places = _number_leaves(left, right)
        ordered = np.zeros_like(leaf_values)
        np.add.at(ordered, (np.arange(len(left))[:, None], places), leaf_values)
        used, columns = np.unique(columns, return_inverse=True)
        pairs = columns + len(used) * blank_right + 1j * split_thresholds(thresholds)
        distinct, questions = np.unique(pairs, return_inverse=True)
        bits = np.min_scalar_type(2 ** leaf_values.shape[1] - 1)
        asked = distinct.real.astype(np.intp), distinct.imag.astype(np.float32)
        return cls(used, *asked, questions.T.copy(), ruled_out.T.astype(bits, order="C"), ordered)

    def total(self, values: Floats) -> Floats:
        """Each row's sum of leaf values."""
        totals = np.zeros(len(values))
        trees, leaves = self.leaf_values.shape
        starts = np.arange(0, trees * leaves, leaves)[:, None]
        for rows in blocks(len(values), 1, BLOCK_ROWS):
            answers = self._answers(values[rows])
            for some in blocks(trees, leaves * answers.shape[1], 2 * BLOCK_CELLS):
                votes = answers.take(self.questions[:, some], axis=0)
                votes *= self.ruled_out[:, some, None]
                gone = np.bitwise_or.reduce(votes, axis=0)
                first_left = np.bitwise_count(gone & ~(gone + 1))
                totals[rows] += self.leaf_values.take(first_left + starts[some]).sum(axis=0)
        return totals

    def _answers(self, values: Floats) -> Ints:
        """Questions by rows: 1 where the row goes right."""
        by_column = np.ascontiguousarray(split_inputs(values.take(self.used, axis=1)).T)
        answers = np.empty((len(self.columns), len(values)), self.ruled_out.dtype)
        for some in blocks(len(answers), len(values)):
            answers[some] = by_column.take(self.columns[some], axis=0) > self.thresholds[some, None]
        return answers


def _number_leaves(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The bits of the leaves to the left of each split, and the place of each leaf from the left."""
    trees, splits = left.shape
    every = np.arange(trees)
    # Splits come first and leaves last, backwards, so that a child indexes either kind.
    size, first = np.ones((trees, 2 * splits + 1), np.uint64), np.zeros((trees, 2 * splits + 1), np.uint64)
    for split in reversed(range(splits)):
        size[:, split] = size[every, left[:, split]] + size[every, right[:, split]]
    ruled_out = np.zeros((trees, splits), np.uint64)
    for split in range(splits):
        real = np.flatnonzero(left[:, split])
        start, on_left = first[real, split], size[real, left[real, split]]
        first[real, left[real, split]], first[real, right[real, split]] = start, start + on_left
        ruled_out[real, split] = ((1 << on_left) - 1) << start
    return ruled_out, first[:, : splits - 1 : -1].astype(np.intp)
