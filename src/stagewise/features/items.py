"""Which items a person used, and how soon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.data.dataset import Coded
from stagewise.features.cube import Cube
from stagewise.features.feature import Feature, Topic, ratio
from stagewise.features.groups import Groups, run_starts


@dataclass(frozen=True)
class Visits:
    """One entry for each row and each item that it used, in the order of rows."""

    row: Ints
    item: Ints  # a code of the log's own
    days: Ints  # on how many it was used
    first: Ints  # the age of the first use
    last: Ints

    @classmethod
    def of(cls, cube: Cube, items: Coded) -> Self:
        code = items.codes.take(cube.chosen)
        day_bits, item_bits = cube.layout.days.bit_length(), len(items.levels).bit_length()
        # One sort of packed keys is several times faster than sorting by three columns.
        keys = (((cube.by_row.index << item_bits) | code) << day_bits) | cube.day  # negative for a blank item
        keys = keys[keys >= 0].astype(np.min_scalar_type(len(cube.rows) << (item_bits + day_bits) | 1 << 16))
        keys.sort()
        keys = keys.take(run_starts(keys))
        pair, day = keys >> day_bits, (keys & ((1 << day_bits) - 1)).astype(np.int16)
        starts = run_starts(pair)
        days, pair = np.diff(starts, append=len(keys)), pair.take(starts)
        return cls(
            row=(pair >> item_bits).astype(np.int32) + cube.rows.start,
            item=(pair & ((1 << item_bits) - 1)).astype(np.int32),
            days=days.astype(np.int16),
            first=day.take(starts + days - 1),
            last=day.take(starts),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def starts(self, rows: int) -> Ints:
        """Where each row's entries begin, and where the last ones end."""
        return np.searchsorted(self.row, np.arange(rows + 1, dtype=np.int32))

    def by_row(self, rows: range) -> Groups:
        return Groups(self.row - rows.start, len(rows))


def breadth_topic(log: str) -> Topic:
    return Topic(f"range of {log}", "items")


def pace_topic(log: str) -> Topic:
    return Topic(f"pace of {log}", "items")


def breadth(cube: Cube, visits: Visits) -> Iterator[Feature]:
    name, by_row = cube.layout.name, visits.by_row(cube.rows)
    topic, distinct = breadth_topic(name), by_row.sizes()
    yield topic.ranked(f"distinct items in {name}", distinct)
    yield topic.ranked(f"distinct items in {name}, last 7 days", by_row.sum(visits.last < 7))
    yield topic.ranked(f"new items in {name}, last 7 days", by_row.sum(visits.first < 7))
    yield topic.plain(f"new items in {name}, last 14 days", by_row.sum(visits.first < 14))
    yield topic.ranked(f"share of items in {name} that were returned to", ratio(by_row.sum(visits.days > 1), distinct))
    yield topic.ranked(f"{name} per item", ratio(cube.total, distinct))


def parents(cube: Cube, parent: Coded) -> Iterator[Feature]:
    name, visits = cube.layout.name, Visits.of(cube, parent)
    topic, by_row = breadth_topic(name), visits.by_row(cube.rows)
    yield topic.ranked(f"distinct sections in {name}", by_row.sizes())
    yield topic.plain(f"distinct sections in {name}, last 7 days", by_row.sum(visits.last < 7))


def delays(cube: Cube, release_age: Floats) -> Iterator[Feature]:
    name, topic = cube.layout.name, pace_topic(cube.layout.name)
    release_age = release_age.take(cube.chosen)
    # A release that lies after the cutoff has not happened yet.
    release_age = np.where(release_age >= 0, release_age, np.nan)
    delay = release_age - cube.events.age.take(cube.chosen)
    yield topic.ranked(f"mean days from an item's release to {name}", cube.by_row.mean(delay))
    yield topic.plain(f"fewest days from an item's release to {name}", cube.by_row.min(delay))
    yield topic.ranked(f"days since the release of the newest item in {name}", cube.by_row.min(release_age))
