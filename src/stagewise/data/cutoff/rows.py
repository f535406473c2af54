"""The one table of what is predicted: who, when, and for training the outcome. Every `cutoff` and `label` makes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.dataset import Coded
from stagewise.data.tables.clock import date_of, end_of

_MOST_DATES = 12


@dataclass(frozen=True)
class Rows:
    position: Ints  # in the people table, which gives the row's key, person and cohort
    cutoffs: Ints | None = None  # the last day seen, on the common count; a plain table has none
    periods: Coded | None = None  # where the rows have periods of their own, and not the people table's
    labels: Ints | None = None
    moments: Floats | None = None  # the last one seen, where each row has its own cutoff

    def __len__(self) -> int:
        return len(self.position)

    @classmethod
    def on(cls, days: Sequence[Floats], names: Sequence[str] = ()) -> Self:
        """For each period, a day for everyone in the people table, or NaN if they are no row of it."""
        period, position = cells = np.nonzero(~np.isnan(days))
        used, codes = np.unique(period, return_inverse=True)
        periods = Coded(codes, [names[each] for each in used]) if len(names) > 1 else None
        return cls(position, np.asarray(days)[cells].astype(np.int32), periods)

    @property
    def day(self) -> Ints:
        assert self.cutoffs is not None
        return self.cutoffs

    @property
    def moment(self) -> Floats:
        return end_of(self.day) if self.moments is None else self.moments

    @property
    def whole_day(self) -> Ints:
        """The last day that each row sees to its end."""
        return self.day - (self.moment < end_of(self.day))

    def later(self, days: int) -> Self:
        moments = None if self.moments is None else self.moments + days * MICROSECONDS_A_DAY
        return replace(self, cutoffs=self.day + days, moments=moments)

    def at(self, moments: Floats, is_dated: bool) -> Self:
        """With everyone's own cutoffs. Dates make periods: each its own, or if there are many, fifths of the rows."""
        rows, starts = replace(self, moments=moments[self.position]), np.unique(self.day)
        if len(starts) > _MOST_DATES:
            starts = np.unique(np.quantile(self.day, np.arange(5) / 5, method="lower"))
        if not is_dated or len(starts) < 2:
            return rows
        names = [f"{'from ' * bool(self.day.max() > starts[-1])}{date_of(day)}" for day in starts]
        return replace(rows, periods=Coded(np.searchsorted(starts, self.day, "right") - 1, names))

    def labelled(self, at_risk: Floats | Mask) -> Self:
        return replace(self, labels=at_risk.astype(np.int8))

    def layers(self, people: int) -> Iterator[tuple[pl.Series, pl.Series]]:
        """Everyone's first row, then their second, and so on: for each person that row and its day, or null."""
        for layer in range(int(self._turn.max(initial=0)) + 1):
            rows = np.flatnonzero(self._turn == layer)
            blank = pl.repeat(None, people, dtype=pl.Int32, eager=True)
            yield blank.clone().scatter(self.position[rows], rows), blank.scatter(self.position[rows], self.day[rows])

    @cached_property
    def _turn(self) -> Ints:
        order = np.argsort(self.position, kind="stable")
        ordered, turn = self.position[order], np.empty(len(self), np.intp)
        turn[order] = np.arange(len(self)) - np.searchsorted(ordered, ordered)
        return turn
