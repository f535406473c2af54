"""Which entries each row sees. This is where anything after its cutoff is left behind."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.cutoff.rows import Rows
from stagewise.data.tables.log import DAY, MOMENT, POSITION, EventLog
from stagewise.errors import StagewiseError

MAX_SIGHTINGS = 200_000_000


@dataclass(frozen=True)
class Seen:
    """One place for each row and each entry of a log that it sees."""

    row: Ints
    age: Ints
    take: Callable[[pl.Series], pl.Series]  # from a column of the entries

    @classmethod
    def of(cls, entries: pl.DataFrame, log: EventLog, rows: Rows, days: int | None) -> Self:
        """In the last so many days up to each row's cutoff."""
        if rows.moments is None:
            return cls._by_layer(entries, rows, len(log.roster), days)
        whose, when = entries[POSITION].to_numpy(), entries[MOMENT].to_numpy()
        row, entry = Spans.of(whose, when, log.holders(rows.position), rows.moments, days).pairs()
        index = pl.Series(entry, dtype=pl.get_index_type())
        return cls(row, rows.day[row] - entries[DAY].gather(index).to_numpy(), lambda column: column.gather(index))

    @classmethod
    def _by_layer(cls, entries: pl.DataFrame, rows: Rows, people: int, days: int | None) -> Self:
        """With a few rows for each person, a pass over the log for each is quicker than sorting it."""
        seen, masks = [], []
        for row_of, day_of in rows.layers(people):
            age = day_of.gather(entries[POSITION]) - entries[DAY]
            masks.append(in_view(age, days).fill_null(False))
            seen.append((row_of.gather(entries[POSITION].filter(masks[-1])), age.filter(masks[-1])))
        row, age = (pl.concat(parts) for parts in zip(*seen, strict=True))
        return cls(row.to_numpy(), age.to_numpy(), lambda each: pl.concat(map(each.filter, masks), rechunk=False))


@dataclass(frozen=True)
class Spans:
    """Entries in an order in which each row's are one stretch, from its `start` to before its `stop`."""

    order: Ints  # by owner, and then keeping the entries' own order if that is one of time
    first: Ints  # of the row's owner, even if it lies before the row's window
    start: Ints
    stop: Ints

    @classmethod
    def of(cls, whose: Ints, when: Floats, owners: Ints, cutoffs: Floats, days: int | None) -> Self:
        """
        >>> spans = Spans.of(np.array([1, 0, 1]), np.array([5.0, 6, 7]), np.array([1, 1]), np.array([6.0, 7]), None)
        >>> [each.tolist() for each in spans.pairs()]
        [[0, 1, 1], [0, 0, 2]]
        """
        after = cutoffs - (days or np.inf) * MICROSECONDS_A_DAY
        # Only its place among the rows' bounds matters of a time, and that fits in one number with its owner.
        bounds = np.unique(np.concatenate([after, cutoffs]))

        def key(owner: Ints, place: Ints | int) -> Ints:
            return owner.astype(np.int64) * (len(bounds) + 1) + place

        keys = key(whose, np.searchsorted(bounds, when))
        order = np.argsort(keys, kind="stable")
        places = (-1, np.searchsorted(bounds, after), np.searchsorted(bounds, cutoffs))
        return cls(order, *(np.searchsorted(keys, key(owners, each), "right", sorter=order) for each in places))

    def pairs(self) -> tuple[Ints, Ints]:
        """Each row with each of its entries."""
        if (lengths := self.stop - self.start).sum() > MAX_SIGHTINGS:
            raise StagewiseError(
                f"The rows see {lengths.sum():,} entries in all, and the limit is {MAX_SIGHTINGS:,}. "
                "Set a shorter `look_back`, or give each person fewer rows."
            )
        return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), self.order[ranges(self.start, lengths)]


def in_view(age: pl.Series, days_seen: int | None) -> pl.Series:
    return (age >= 0) & (age < days_seen) if days_seen else age >= 0


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """
    >>> ranges(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
