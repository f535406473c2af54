"""Marks, amounts and deadlines."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.features.logs.feature import GRADEBOOK, Feature, Topic, ratio
from stagewise.features.logs.groups import Groups
from stagewise.features.logs.summary import LogSummary

VALUE_WINDOWS = (28, 91)


def values(summary: LogSummary, column: str) -> Iterator[Feature]:
    events, what = summary.events, f"{column} in {summary.axes.name}"
    topic, by_row, value = Topic(what, GRADEBOOK), Groups(events.row, summary.rows), events.values[column]
    mean, latest = by_row.mean(value), latest_of(by_row, value, events.age)
    yield topic.ranked(f"mean {what}", mean)
    yield topic.ranked(f"lowest {what}", by_row.min(value))
    yield topic.plain(f"highest {what}", by_row.max(value))
    yield topic.plain(f"latest {what}", latest)
    yield topic.plain(f"latest {what} against the person's mean", latest - mean)
    yield topic.ranked(f"total {what}", by_row.sum(value))
    for days in VALUE_WINDOWS:
        if days < summary.axes.days:
            yield topic.plain(f"total {what}, last {days} days", by_row.sum(value * (events.age < days)))
    if events.weight is not None:
        earned, possible = _weighted(summary, value, events.weight)
        yield topic.ranked(f"weighted {what} so far", earned)
        yield topic.plain(f"weighted mean {what}", ratio(earned, possible))


def lateness(summary: LogSummary, due_age: Floats) -> Iterator[Feature]:
    name, events = summary.axes.name, summary.events
    topic, by_row, late = Topic(f"late {name}", GRADEBOOK), Groups(events.row, summary.rows), due_age - events.age
    yield topic.plain(f"{name} handed in late", by_row.sum(late > 0))
    yield topic.ranked(f"mean days late with {name}", by_row.mean(late))
    yield topic.plain(f"most days late with {name}", by_row.max(late))
    yield topic.plain(f"{name} handed in that is not yet due", by_row.sum(due_age < 0))


def latest_of(by_row: Groups, value: Floats, age: Ints) -> Floats:
    """The value on the latest day that has one; their mean if that day has several."""
    latest_age = by_row.min(np.where(np.isnan(value), np.nan, age))
    return by_row.mean(np.where(age == latest_age[by_row.index], value, np.nan))


def _weighted(summary: LogSummary, value: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Each row's sum of value times weight, and of weight. Of several attempts at one item, the best counts."""
    events = summary.events
    piece = np.arange(len(value))  # an entry without an item is a piece of work of its own
    if events.item is not None:
        pair = events.row.astype(np.int64) * len(events.item.levels) + events.item.codes
        piece = np.where(events.item.codes < 0, -1 - piece, pair)
    _, first, attempt_of = np.unique(piece, return_index=True, return_inverse=True)
    attempts, by_row = Groups(attempt_of, len(first)), Groups(events.row[first], summary.rows)
    best, worth = attempts.max(value), attempts.max(weight)
    return by_row.sum(best * worth), by_row.sum(worth * ~np.isnan(best))
