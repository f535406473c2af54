"""The people table: who is in it, in which cohort, and from when to when."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.columns.codes import encode, encode_together
from stagewise.data.columns.names import require
from stagewise.data.dataset import Coded
from stagewise.data.schema.model import Schema
from stagewise.data.tables.clock import START, Clock, end_of
from stagewise.data.tables.periods import in_order
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import Recipe

_CUTOFF, _PLACE = "__cutoff", "__place"


@dataclass(frozen=True)
class Roster:
    """Every array has one entry per row of the table. Days are on the clock's common count, NaN if unknown."""

    frame: pl.DataFrame
    key: list[str]
    cohorts: Coded | None
    periods: Coded | None
    start: Floats  # 0 where the recipe names none
    joined: Floats
    left: Floats
    left_at: Floats  # the same as a moment
    cutoff: Floats | None = None  # as a moment, where each row has its own
    schema: Schema = field(default_factory=Schema)  # which columns are features, and whose each row is

    def __len__(self) -> int:
        return self.frame.height

    @classmethod
    def of(cls, frame: pl.DataFrame, recipe: Recipe, source: str) -> Self:
        people, clock = recipe.people, Clock(recipe)
        require(frame, recipe.needed_people_columns, source)
        _check_key(frame, recipe.row_key, source)

        def days(column: str | None, start: Floats) -> Floats:
            if column is None:
                return np.full(frame.height, np.nan)
            time = clock.time(frame, column)
            if column == people.starts_at and not time.dated:
                raise StagewiseError(f"Column {column!r} is named under `people.starts_at`, so it must hold dates.")
            read = frame.select(time.written).to_series()
            return read.cast(pl.Float64).to_numpy() + (0 if time.dated else start)

        start: Floats = np.zeros(frame.height)
        start = days(people.starts_at, start) if people.starts_at else start
        terms = None
        if people.term and people.term in frame.columns:
            terms = in_order(encode(frame[people.term], fold=True), people.terms, start if people.starts_at else None)
        cohorts = encode_together(frame, recipe.cohort_columns) if recipe.cohort_columns else None
        joined, left = days(people.joined_at, start), days(people.left_at, start)
        return cls(frame, people.key, cohorts, terms, start, joined, left, end_of(left))

    @cached_property
    def first_row(self) -> Ints:
        """Of the rows that have one key, and so the same events, the one with the earliest cutoff."""
        if self.cutoff is None:
            return np.arange(len(self))
        rows = self.frame.select(self.key).with_columns(pl.Series(_CUTOFF, self.cutoff)).with_row_index(_PLACE)
        return rows.select(pl.col(_PLACE).sort_by(_CUTOFF).first().over(self.key)).to_series().to_numpy()

    @cached_property
    def is_first_row(self) -> Mask:
        return self.first_row == np.arange(len(self))

    def on_first_rows(self, days: Floats, how: np.ufunc = np.fmax) -> Floats:
        """The latest of each key's days at its first row, and NaN at its others."""
        if self.cutoff is None:
            return days
        how.at(found := np.full(len(self), np.nan), self.first_row, days)
        return found

    @property
    def cohort_codes(self) -> Ints:
        """Without cohorts, everyone is in one."""
        return self.cohorts.codes if self.cohorts else np.zeros(len(self), np.int8)

    @property
    def cohort_names(self) -> list[str]:
        return self.cohorts.levels if self.cohorts else ["everyone"]

    @property
    def start_column(self) -> pl.Series:
        return whole_days(self.start).alias(START)

    def weights(self, name: str | None, among: Mask) -> Floats | None:
        """None if the table has no such column. Only the rows that are `among` need one."""
        if name is None or name not in self.frame.columns:
            return None
        weights = self.frame[name].cast(pl.Float64).to_numpy()
        if wrong := np.count_nonzero(among & ~(np.isfinite(weights) & (weights >= 0))):
            raise StagewiseError(f"The weight {name!r} is blank or negative in {wrong:,} rows. Give 0 or more.")
        return weights

    def name_cohorts(self, who: Mask) -> str:
        return listing((self.cohort_names[code] for code in np.unique(self.cohort_codes[who])), most=20)


def whole_days(days: Floats) -> pl.Series:
    return pl.Series(days, nan_to_null=True).cast(pl.Int32)


def person_codes(values: pl.Series) -> Ints:
    """Equal for the rows of one person. Rows that name nobody are each a person of their own."""
    ranks = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return np.where(ranks > 0, ranks, ranks.max(initial=0) + np.cumsum(ranks == 0)) - 1


def _check_key(frame: pl.DataFrame, key: list[str], source: str) -> None:
    for column in key:
        if blanks := frame[column].null_count():
            raise StagewiseError(f"The key column {column!r} is blank in {blanks:,} rows of {source}. Fill them in.")
    if key and frame.height > 1 and (repeats := frame.height - frame.select(key).n_unique()):
        raise StagewiseError(
            f"{repeats:,} rows of {source} repeat another's key ({listing(key)}). Each row is one prediction: "
            "remove the duplicates, or add the column that tells them apart to `people.key`."
        )
