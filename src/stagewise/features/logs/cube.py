"""A log as a cube of day x event type x row, built for a block of rows at a time so that memory stays flat."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.dataset import Events
from stagewise.features.logs.axes import LogAxes, folded_places, positions_by_name
from stagewise.features.logs.groups import Groups

CELLS_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class Cube:
    """The events of some consecutive rows. Day 0 is the cutoff day, and higher days lie further back."""

    axes: LogAxes
    events: Events  # of all rows
    chosen: Ints | slice  # the events of these rows
    rows: slice
    type_of_code: dict[str, Ints]  # by event column

    def __len__(self) -> int:
        return self.rows.stop - self.rows.start

    @cached_property
    def by_row(self) -> Groups:
        return Groups(self.own(self.events.row) - self.rows.start, len(self))

    @cached_property
    def day(self) -> Ints:
        return np.minimum(self.own(self.events.age).astype(np.intp), self.axes.days - 1)

    @cached_property
    def count(self) -> Floats | None:
        count = self.events.count
        return None if count is None else self.own(count).astype(np.float32).astype(np.float64)

    @cached_property
    def cells(self) -> Floats:
        """Days by event types by rows. The last type holds all that have no place of their own."""
        days, types = self.axes.days, len(self.axes.types) + 1
        kind = self.kind(next(iter(self.axes.kinds))) if self.axes.kinds else 0
        return self.tally(self.day * types + kind, days * types).reshape(days, types, len(self))

    @cached_property
    def daily(self) -> Floats:
        """Days by rows."""
        return self.cells.sum(axis=1)

    @cached_property
    def active(self) -> Mask:
        return self.daily > 0

    @cached_property
    def by_type(self) -> Floats:
        """Event types by rows."""
        return self.cells.sum(axis=0)

    @cached_property
    def total(self) -> Floats:
        return self.daily.sum(axis=0)

    def own(self, per_event: NDArray) -> NDArray:
        """These rows' part of an array that covers the whole log."""
        return per_event[self.chosen] if isinstance(self.chosen, slice) else per_event.take(self.chosen)

    def kind(self, column: str) -> Ints:
        return self.type_of_code[column].take(self.own(self.events.kinds[column].codes))

    def tally(self, slot: Ints, slots: int) -> Floats:
        """The actions in each slot, slots by rows."""
        rows = len(self)
        sums = np.bincount(slot * rows + self.by_row.index, self.count, slots * rows)
        return sums.astype(np.float64, copy=False).reshape(slots, rows)


def cubes(axes: LogAxes, events: Events, rows: int) -> Iterator[Cube]:
    """Cubes that cover the rows in order. There is always at least one."""
    size = max(CELLS_PER_BLOCK // (axes.days * (len(axes.types) + 1)), 1)
    type_of_code = {
        column: positions_by_name(events.kinds[column].levels, folded_places(levels), otherwise=len(levels))
        for column, levels in axes.kinds.items()
    }
    starts = range(0, max(rows, 1), size)
    for start, chosen in zip(starts, _events_by_block(events.row, starts), strict=True):
        yield Cube(axes, events, chosen, slice(start, min(start + size, rows)), type_of_code)


def _events_by_block(row: Ints, starts: range) -> Iterator[Ints | slice]:
    if (row[1:] < row[:-1]).any():
        return Groups(row // np.int32(starts.step), len(starts)).members()
    # A log in the order of its people needs no sorting and no copies.
    edges = np.searchsorted(row, np.array(starts, row.dtype))
    return map(slice, edges, [*edges[1:], None])


def decayed(by_day: Floats | Mask, half_life: float) -> Floats:
    """The sum over days, with each day's weight halving every `half_life` days back."""
    return np.einsum("d,d...->...", 0.5 ** (np.arange(len(by_day)) / half_life), by_day)


def days_since_last(active: Mask) -> Ints:
    """Days back to the latest active day, or the whole span where there is none."""
    countdown = np.arange(len(active), 0, -1, dtype=np.int16).reshape(-1, *[1] * (active.ndim - 1))
    return len(active) - (active * countdown).max(axis=0)
