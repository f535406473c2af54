"""The numbers that learners see, and what each column means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from stagewise.arrays import Floats, Ints, Mask
from stagewise.risks import or_ones, weights_of
from stagewise.storage import stored


@stored("column")
@dataclass(frozen=True)
class Column:
    name: str  # unique in its matrix
    label: str  # for people: "forum clicks, last 7 days"
    feature_set: str  # what a model includes or leaves out
    topic: str  # columns of one topic state one fact, and make one reason
    levels: tuple[str, ...] | None = None  # for a category, whose values are indexes into these
    needs_statistics: bool = False  # of the row's own cohort
    direction: int = 0  # 1 if the risk may only rise with it, and -1 if it may only fall
    is_withheld: bool = False  # from every model, since it could undo another column's direction
    words: tuple[str, ...] | None = None  # for a free text, whose value is its length: those in `Matrix.words`


@dataclass(frozen=True)
class Matrix:
    values: Floats  # float32, rows by columns; finite, or NaN for a blank or an unseen category
    columns: tuple[Column, ...]
    items: csr_array | None = None  # rows by items: how much each row used each item known from training
    weights: Floats | None = None  # in training, how much each row counts, on the scale of `risks.in_rows`
    words: Mapping[str, csr_array] = field(default_factory=dict)  # by a text's column: rows by words, 1 if used

    def __len__(self) -> int:
        return len(self.values)

    @property
    def weights_or_ones(self) -> Floats:
        return or_ones(self.weights, len(self))

    @property
    def directions(self) -> list[int] | None:
        """Each column's, if any has one."""
        directions = [column.direction for column in self.columns]
        return directions if any(directions) else None

    def take(self, rows: Ints | Mask) -> Self:
        items = None if self.items is None else self.items[rows]
        words = {name: each[rows] for name, each in self.words.items()}
        return replace(self, values=self.values[rows], items=items, weights=weights_of(rows, self.weights), words=words)

    def select(self, columns: Sequence[int] | Ints) -> Self:
        values = np.take(self.values, np.asarray(columns, dtype=np.intp), axis=1)
        return replace(self, values=values, columns=tuple(self.columns[index] for index in columns))

    def beside(self, other: "Matrix") -> Self:
        values, words = np.hstack([self.values, other.values]), {**self.words, **other.words}
        return replace(self, values=values, columns=self.columns + other.columns, words=words)

    def above(self, other: "Matrix") -> Self:
        items = None if self.items is None else vstack([self.items, other.items], format="csr")
        are_equal = self.weights is None and other.weights is None
        weights = None if are_equal else np.concatenate([self.weights_or_ones, other.weights_or_ones])
        words = {name: vstack([each, other.words[name]], format="csr") for name, each in self.words.items()}
        return replace(self, values=np.vstack([self.values, other.values]), items=items, weights=weights, words=words)
