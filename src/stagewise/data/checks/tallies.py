"""A log's events, summed up as far as the checks need them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.checks.profile import ENOUGH, SMALLEST_COHORT, Spread
from stagewise.data.columns.codes import encode
from stagewise.data.columns.spellings import folded
from stagewise.data.cutoff.seen import in_view
from stagewise.data.tables.log import DAY, KNOWN, POSITION, SECOND
from stagewise.recipe import Log

_SAMPLE = 60_000
_MOST_KINDS = 100


class Visits(NamedTuple):
    """One entry for each person and day with any event, in order of person."""

    position: Ints
    day: Ints
    events: Ints

    @classmethod
    def of(cls, entries: pl.DataFrame, horizon: Floats) -> "Visits":
        position, day = entries[POSITION].to_numpy(), entries[DAY].to_numpy()
        first, width = (int(day.min()), int(np.ptp(day)) + 1) if len(day) else (0, 1)
        # Sorting one narrow number is several times as fast as grouping by two.
        cells: Ints = position.astype(np.uint32 if len(horizon) * width < 2**32 else np.int64)
        cells *= width
        np.add(cells, day - first, out=cells, casting="unsafe")
        cells.sort()
        starts = np.flatnonzero(np.append(len(cells) > 0, cells[1:] != cells[:-1]))
        position, day = np.divmod(cells[starts].astype(np.int64), width)
        return cls(position, day + first, np.diff(starts, append=len(cells))).take(day + first <= horizon[position])

    def take(self, which: Ints | Mask) -> "Visits":
        return Visits(*(each[which] for each in self))


@dataclass(frozen=True)
class EventSample:
    """Some of the events that the model sees."""

    position: Ints
    kind: Ints  # -1 for none
    kind_names: list[str]
    is_timed: Mask
    is_released: Mask
    values: list[pl.Series]
    work: Ints | None  # a gradebook's items

    @classmethod
    def of(cls, entries: pl.DataFrame, stated: Log, cutoffs: Floats, days_seen: int | None) -> Self:
        """A grade sheet's columns are its kinds."""
        if len(entries) > _SAMPLE:
            entries = entries[np.sort(np.random.default_rng(0).integers(len(entries), size=_SAMPLE))]
        cutoff = pl.Series(cutoffs[entries[POSITION].to_numpy()], nan_to_null=True)
        is_seen, log = in_view(cutoff - entries[DAY], days_seen), stated.long
        entries, cutoff = entries.filter(is_seen), cutoff.filter(is_seen)
        known = entries[KNOWN] if log.known_at else entries[DAY] + (log.known_after or 0)
        column = log.object if stated.marks else next(iter(log.event), None)
        kinds = encode(entries[column], fold=True, same_as=log.same_as) if column else None
        return cls(
            entries[POSITION].to_numpy(),
            kinds.codes if kinds else np.full(len(entries), -1),
            list(map(folded, kinds.levels)) if kinds else [],
            (entries[SECOND] > 0).to_numpy() if SECOND in entries.columns else np.zeros(len(entries), bool),
            (known <= cutoff).fill_null(False).to_numpy(),
            [entries[name] for name in log.values],
            encode(entries[log.object]).codes if log.due and log.object else None,
        )

    def shares_of_kinds(self, rows: Ints) -> dict[str, float]:
        """Not of a kind that only one person has, since its name would be stored."""
        kind, position = self.kind[rows].astype(np.intp) + 1, self.position[rows]
        counts, someone = np.bincount(kind, minlength=1), np.zeros(len(self.kind_names) + 1, position.dtype)
        someone[kind] = position
        is_kept = (counts >= SMALLEST_COHORT) & (np.bincount(kind, position != someone[kind], 1) > 0)
        common = (code for code in np.argsort(-counts)[:_MOST_KINDS] if code and is_kept[code])
        return {self.kind_names[code - 1]: float(counts[code] / len(rows)) for code in common}

    def spreads(self, rows: Ints) -> dict[str, Spread]:
        return {values.name: Spread.of(values.gather(rows[self.is_released[rows]])) for values in self.values}

    def top_marks(self, rows: Ints) -> dict[str, list[float]]:
        if self.work is None:
            return {}
        rows, found = rows[self.is_released[rows]], {}
        pieces = [rows[each] for each in split_by(self.work[rows].astype(np.intp) + 1).values() if len(each) >= ENOUGH]
        for values in self.values:
            marks = (values.gather(piece).drop_nulls().cast(pl.Float64).to_numpy() for piece in pieces)
            if tops := [float(np.quantile(each, 0.95)) for each in marks if len(each) >= ENOUGH]:
                found[values.name] = [min(tops), max(tops)]
        return found


def split_by(codes: Ints) -> dict[int | None, Ints]:
    """The places of each code."""
    return dict(enumerate(np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])))
