"""Which items a person used, and how soon."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.dataset import Coded
from stagewise.features.logs.cube import Cube
from stagewise.features.logs.feature import Feature, Topic, ratio
from stagewise.features.logs.groups import run_starts


@dataclass(frozen=True)
class Visits:
    """For a block of rows, one entry for each row and each item that it used, in the order of rows."""

    rows: slice
    starts: Ints  # where each row's entries begin, and where the last ones end
    item: Ints  # a code of the log's own
    days: Ints  # on how many it was used
    first: Ints  # the age of the first use
    last: Ints

    @classmethod
    def of(cls, cube: Cube, items: Coded) -> Self:
        code = cube.own(items.codes)
        day_bits, item_bits = cube.axes.days.bit_length(), len(items.levels).bit_length()
        # One sort of packed keys is several times faster than sorting by three columns.
        keys = (((cube.by_row.index << item_bits) | code) << day_bits) | cube.day  # negative for a blank item
        keys = keys[keys >= 0].astype(np.min_scalar_type(len(cube) << (item_bits + day_bits) | 1 << 16))
        keys.sort()
        keys = keys.take(run_starts(keys))
        pair, day = keys >> day_bits, (keys & ((1 << day_bits) - 1)).astype(np.int16)
        starts = run_starts(pair)
        days, pair = np.diff(starts, append=len(keys)), pair.take(starts)
        return cls(
            rows=cube.rows,
            starts=np.searchsorted(pair >> item_bits, np.arange(len(cube) + 1, dtype=pair.dtype)),
            item=(pair & ((1 << item_bits) - 1)).astype(np.int32),
            days=days.astype(np.int16),
            first=day.take(starts + days - 1),
            last=day.take(starts),
        )

    @property
    def distinct(self) -> Ints:
        return np.diff(self.starts)

    def spread(self, per_row: Ints) -> Ints:
        """For each entry, its row's value. `per_row` covers all blocks."""
        return np.repeat(per_row[self.rows], self.distinct)

    def count(self, chosen: Mask) -> Ints:
        """How many of each row's entries are chosen."""
        return np.diff(np.searchsorted(np.flatnonzero(chosen), self.starts))

    def table(self, amounts: NDArray, columns: Ints, width: int) -> csr_array:
        """Rows by columns, with each entry's amount in its column."""
        return csr_array((amounts, columns, self.starts), shape=(len(self.starts) - 1, width))


def breadth_topic(log: str) -> Topic:
    return Topic(f"range of {log}", "items")


def pace_topic(log: str) -> Topic:
    return Topic(f"pace of {log}", "items")


def breadth(cube: Cube, visits: Visits) -> Iterator[Feature]:
    name, distinct = cube.axes.name, visits.distinct
    topic = breadth_topic(name)
    yield topic.ranked(f"distinct items in {name}", distinct)
    yield topic.ranked(f"distinct items in {name}, last 7 days", visits.count(visits.last < 7))
    yield topic.ranked(f"new items in {name}, last 7 days", visits.count(visits.first < 7))
    yield topic.plain(f"new items in {name}, last 14 days", visits.count(visits.first < 14))
    yield topic.ranked(
        f"share of items in {name} that were returned to", ratio(visits.count(visits.days > 1), distinct)
    )
    yield topic.ranked(f"{name} per item", ratio(cube.total, distinct))


def parents(cube: Cube, parent: Coded) -> Iterator[Feature]:
    name, visits = cube.axes.name, Visits.of(cube, parent)
    topic = breadth_topic(name)
    yield topic.ranked(f"distinct sections in {name}", visits.distinct)
    yield topic.plain(f"distinct sections in {name}, last 7 days", visits.count(visits.last < 7))


def delays(cube: Cube, release_age: Floats) -> Iterator[Feature]:
    name, topic = cube.axes.name, pace_topic(cube.axes.name)
    release_age = cube.own(release_age)
    # A release that lies after the cutoff has not happened yet.
    release_age = np.where(release_age >= 0, release_age, np.nan)
    delay = release_age - cube.own(cube.events.age)
    yield topic.ranked(f"mean days from an item's release to {name}", cube.by_row.mean(delay))
    yield topic.plain(f"fewest days from an item's release to {name}", cube.by_row.min(delay))
    yield topic.ranked(f"days since the release of the newest item in {name}", cube.by_row.min(release_age))
