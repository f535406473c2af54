"""Marks, amounts and deadlines."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.features.logs.digest import Digest
from stagewise.features.logs.feature import GRADEBOOK, Feature, Topic, ratio
from stagewise.features.logs.groups import Groups

VALUE_WINDOWS = (28, 91)


def values(digest: Digest, column: str) -> Iterator[Feature]:
    events, what = digest.events, f"{column} in {digest.layout.name}"
    topic, by_row, value = Topic(what, GRADEBOOK), Groups(events.row, digest.rows), events.values[column]
    mean, latest = by_row.mean(value), latest_of(by_row, value, events.age)
    yield topic.ranked(f"mean {what}", mean)
    yield topic.ranked(f"lowest {what}", by_row.min(value))
    yield topic.plain(f"highest {what}", by_row.max(value))
    yield topic.plain(f"latest {what}", latest)
    yield topic.plain(f"latest {what} against the person's mean", latest - mean)
    yield topic.ranked(f"total {what}", by_row.sum(value))
    for days in VALUE_WINDOWS:
        if days < digest.layout.days:
            yield topic.plain(f"total {what}, last {days} days", by_row.sum(value * (events.age < days)))
    if events.weight is not None:
        earned, possible = _weighted(digest, value, events.weight)
        yield topic.ranked(f"weighted {what} so far", earned)
        yield topic.plain(f"weighted mean {what}", ratio(earned, possible))


def lateness(digest: Digest, due_age: Floats) -> Iterator[Feature]:
    name, events = digest.layout.name, digest.events
    topic, by_row, late = Topic(f"late {name}", GRADEBOOK), Groups(events.row, digest.rows), due_age - events.age
    yield topic.plain(f"{name} handed in late", by_row.sum(late > 0))
    yield topic.ranked(f"mean days late with {name}", by_row.mean(late))
    yield topic.plain(f"most days late with {name}", by_row.max(late))
    yield topic.plain(f"{name} handed in that is not yet due", by_row.sum(due_age < 0))


def latest_of(by_row: Groups, value: Floats, age: Ints) -> Floats:
    """The value on the latest day that has one; their mean if that day has several."""
    latest_age = by_row.min(np.where(np.isnan(value), np.nan, age))
    return by_row.mean(np.where(age == latest_age[by_row.index], value, np.nan))


def _weighted(digest: Digest, value: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Each row's sum of value times weight, and of weight. Of several attempts at one item, the best counts."""
    events = digest.events
    piece = np.arange(len(value))  # an entry without an item is a piece of work of its own
    if events.item is not None:
        pair = events.row.astype(np.int64) * len(events.item.levels) + events.item.codes
        piece = np.where(events.item.codes < 0, -1 - piece, pair)
    _, first, attempt_of = np.unique(piece, return_index=True, return_inverse=True)
    attempts, by_row = Groups(attempt_of, len(first)), Groups(events.row[first], digest.rows)
    best, worth = attempts.max(value), attempts.max(weight)
    return by_row.sum(best * worth), by_row.sum(worth * ~np.isnan(best))
