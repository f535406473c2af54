"""A log as it stood at each row's cutoff. This is where anything later is left behind."""

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.columns.codes import encode
from stagewise.data.cutoff.rows import Rows
from stagewise.data.dataset import Coded, Events
from stagewise.data.tables.log import COUNT, DAY, DUE, KNOWN, POSITION, RELEASED, SECOND, WEIGHT
from stagewise.data.threads import in_threads
from stagewise.recipe import Log


def events_at(entries: pl.DataFrame, log: Log, rows: Rows, people: int, days_seen: int | None) -> Events:
    row, age, masks = _seen(entries, rows, people, days_seen)

    def column(name: str) -> pl.Series:
        """One at a time, so that a large log is never in memory twice."""
        return pl.concat([entries[name].filter(mask) for mask in masks], rechunk=False)

    def numbers(name: str) -> Floats:
        array = column(name).cast(pl.Float32).to_numpy(writable=True)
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


def _seen(entries: pl.DataFrame, rows: Rows, people: int, days_seen: int | None) -> tuple[Ints, Ints, list[pl.Series]]:
    """The row and age of each entry that a row sees, and for each layer which entries those are."""
    seen, masks = [], []
    for row_of, day_of in rows.layers(people):
        age = day_of.gather(entries[POSITION]) - entries[DAY]
        masks.append(in_view(age, days_seen).fill_null(False))
        seen.append((row_of.gather(entries[POSITION].filter(masks[-1])), age.filter(masks[-1])))
    row, age = (pl.concat(parts) for parts in zip(*seen, strict=True))
    return row.to_numpy(), age.to_numpy(), masks


def in_view(age: pl.Series, days_seen: int | None) -> pl.Series:
    return (age >= 0) & (age < days_seen) if days_seen else age >= 0
