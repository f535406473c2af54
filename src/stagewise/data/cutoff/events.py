"""A log as it stood at each row's cutoff. This is where anything later is left behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.columns.casting import as_number
from stagewise.data.columns.codes import encode
from stagewise.data.dataset import Coded, Events
from stagewise.data.sources.log import COUNT, DAY, DUE, KNOWN, POSITION, RELEASED, SECOND, WEIGHT
from stagewise.data.sources.roster import whole_days
from stagewise.data.threads import in_threads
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
    row, age, masks = _seen(entries, rows, days_seen)

    def column(name: str) -> pl.Series:
        """One at a time, so that a large log is never in memory twice."""
        return pl.concat([entries[name].filter(mask) for mask in masks], rechunk=False)

    def numbers(name: str) -> Floats:
        if not (values := column(name)).dtype.is_numeric():
            values = values.to_frame().select(as_number(pl.first(), values.dtype)).to_series()
        array = values.cast(pl.Float32).to_numpy(writable=True)
        array[np.isinf(array)] = np.nan
        return array

    def age_of(name: str) -> Floats:
        days = rows.day.astype(np.float32)[row]
        days -= column(name).cast(pl.Float32).to_numpy()
        return days

    def released(values: Floats, age: Floats | Ints) -> Floats:
        np.copyto(values, np.nan, where=~(age >= 0))
        return values

    def coded(name: str) -> Coded:
        return encode(column(name), name in log.event, log.same_as if name in log.event[:1] else None)

    codes = dict(zip(log.categories, in_threads(coded, log.categories, len(row)), strict=True))
    known_for = age_of(KNOWN) if log.known_at else age - log.known_after if log.known_after else age
    release_age = age_of(RELEASED) if log.released else None
    second = column(SECOND).to_numpy() if SECOND in entries.columns else None
    return Events(
        row=row,
        age=age,
        second=second if second is not None and second.any() else None,
        count=np.nan_to_num(numbers(COUNT), nan=1, copy=False) if log.count else None,
        kinds={name: codes[name] for name in log.event},
        item=codes[log.object] if log.object else None,
        parent=codes[log.parent] if log.parent else None,
        # A release after the cutoff had not happened yet, even if someone saw the item early.
        release_age=None if release_age is None else released(release_age, release_age),
        values={name: released(numbers(name), known_for) for name in log.values},
        weight=numbers(WEIGHT) if log.weight else None,
        due_age=age_of(DUE) if log.due else None,
    )


def _seen(entries: pl.DataFrame, rows: Rows, days_seen: int | None) -> tuple[Ints, Ints, list[pl.Series]]:
    """The row and age of each entry that a row sees, and for each snapshot which entries those are."""
    seen, masks = [], []
    for snapshot, cutoffs in enumerate(rows.snapshots):
        earlier_rows = np.searchsorted(rows.snapshot, snapshot)
        row_of = pl.Series(earlier_rows + np.cumsum(~np.isnan(cutoffs)) - 1, dtype=pl.Int32)
        age = whole_days(cutoffs).gather(entries[POSITION]) - entries[DAY]
        masks.append(in_view(age, days_seen).fill_null(False))
        seen.append((row_of.gather(entries[POSITION].filter(masks[-1])), age.filter(masks[-1])))
    row, age = (pl.concat(parts) for parts in zip(*seen, strict=True))
    return row.to_numpy(), age.to_numpy(), masks


def in_view(age: pl.Series, days_seen: int | None) -> pl.Series:
    return (age >= 0) & (age < days_seen) if days_seen else age >= 0
