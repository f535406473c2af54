"""A log as it stood at each row's cutoff. This is where anything later is left behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.casting import as_number
from stagewise.data.columns import encode
from stagewise.data.dataset import Events
from stagewise.data.logs import COUNT, DAY, DUE, KNOWN, POSITION, RELEASED, SECOND, WEIGHT
from stagewise.recipe import Log


@dataclass(frozen=True)
class Rows:
    """The rows of a dataset. In each snapshot everyone has a cutoff day, or NaN if they are not a row of it."""

    snapshots: Sequence[Floats]

    def __len__(self) -> int:
        return len(self.position)

    @cached_property
    def _cells(self) -> tuple[Ints, ...]:
        return np.nonzero(~np.isnan(self.snapshots))

    @property
    def snapshot(self) -> Ints:
        return self._cells[0]

    @property
    def position(self) -> Ints:
        return self._cells[1]

    @cached_property
    def day(self) -> Ints:
        return np.asarray(self.snapshots)[self._cells].astype(np.int32)


def events_at(entries: pl.DataFrame, log: Log, rows: Rows, days_seen: int | None) -> Events:
    row, age, entries = _seen(entries, rows, days_seen)

    def numbers(name: str) -> Floats:
        values = entries.select(as_number(pl.col(name), entries.schema[name]).cast(pl.Float32)).to_series().to_numpy()
        return np.where(np.isfinite(values), values, np.nan)

    def age_of(name: str) -> Floats:
        return (rows.day.astype(np.float32)[row] - entries[name].cast(pl.Float32).to_numpy()).astype(np.float32)

    def released(values: Floats, age: Floats | Ints) -> Floats:
        return np.where(age >= 0, values, np.nan)

    known_for = age_of(KNOWN) if log.known_at else age - log.known_after if log.known_after else age
    release_age = age_of(RELEASED) if log.released else None
    return Events(
        row=row,
        age=age,
        second=entries[SECOND].to_numpy() if SECOND in entries.columns and entries[SECOND].max() else None,
        count=np.nan_to_num(numbers(COUNT), nan=1, copy=False) if log.count else None,
        kinds={name: encode(entries[name], log.same_as if name == log.event[0] else None) for name in log.event},
        item=encode(entries[log.object]) if log.object else None,
        parent=encode(entries[log.parent]) if log.parent else None,
        # A release after the cutoff had not happened yet, even if someone saw the item early.
        release_age=None if release_age is None else released(release_age, release_age),
        values={name: released(numbers(name), known_for) for name in log.values},
        weight=numbers(WEIGHT) if log.weight else None,
        due_age=age_of(DUE) if log.due else None,
    )


def _seen(entries: pl.DataFrame, rows: Rows, days_seen: int | None) -> tuple[Ints, Ints, pl.DataFrame]:
    """The entries that some row sees, once for each such row, with that row and their age in it."""
    position, day = entries[POSITION].to_numpy(), entries[DAY].to_numpy()
    parts = []
    for snapshot, cutoffs in enumerate(rows.snapshots):
        row_of, cutoff_of = np.full((2, len(cutoffs)), -1, np.int32)
        own = np.flatnonzero(rows.snapshot == snapshot)
        row_of[rows.position[own]], cutoff_of[rows.position[own]] = own, rows.day[own]
        row, age = row_of[position], cutoff_of[position] - day
        seen = (row >= 0) & in_view(age, days_seen)
        parts.append((row, age, entries) if seen.all() else (row[seen], age[seen], entries.filter(seen)))
    if len(parts) == 1:
        return parts[0]
    row_parts, age_parts, frames = zip(*parts, strict=True)
    return np.concatenate(row_parts), np.concatenate(age_parts), pl.concat(frames)


def in_view(age: Ints | Floats, days_seen: int | None) -> Mask:
    return (age >= 0) & (age < days_seen) if days_seen else age >= 0
