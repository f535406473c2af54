"""Marks, amounts and deadlines."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.cohorts.catalogue import Catalogue
from stagewise.features.logs.digest import Digest
from stagewise.features.logs.feature import GRADEBOOK, Feature, Topic, ratio
from stagewise.features.logs.groups import Groups
from stagewise.features.logs.items import Visits
from stagewise.features.logs.layout import Layout

VALUE_WINDOWS = (28, 91)


def values(digest: Digest, column: str) -> Iterator[Feature]:
    events, what = digest.events, f"{column} in {digest.layout.name}"
    topic, by_row, value = Topic(what, GRADEBOOK), Groups(events.row, digest.rows), events.values[column]
    mean, latest = by_row.mean(value), _latest(by_row, value, events.age)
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


def ranks_within_items(digest: Digest, column: str, rank: Floats, absent: Floats | None) -> Iterator[Feature]:
    """`rank` is each entry's among the cohort's values for its item, and `absent` each row's missing work."""
    what, by_row = f"{column} in {digest.layout.name}", Groups(digest.events.row, digest.rows)
    topic = Topic(what, GRADEBOOK, needs_cohort=True)
    yield topic.plain(f"mean rank of {what}, item by item", by_row.mean(rank))
    yield topic.plain(f"lowest rank of {what}, item by item", by_row.min(rank))
    yield topic.plain(f"rank of the latest {what} within its item", _latest(by_row, rank, digest.events.age))
    if absent is None:
        return
    # Having no mark is bad where work was due and means nothing where none was. These two tell the cases apart,
    # which carries over to a course with other deadlines. Half a middling mark keeps the first from being blank.
    standing = (by_row.sum(rank) + 0.25) / (by_row.sum(~np.isnan(rank)) + absent + 0.5)
    worst = np.where(absent > 0, 0, np.nan_to_num(by_row.min(rank), nan=0.5))
    yield topic.plain(f"mean rank of {what}, with missing work as the lowest", standing)
    yield topic.plain(f"lowest rank of {what}, with missing work as the lowest", worst)


def lateness(digest: Digest, due_age: Floats) -> Iterator[Feature]:
    name, events = digest.layout.name, digest.events
    topic, by_row, late = Topic(f"late {name}", GRADEBOOK), Groups(events.row, digest.rows), due_age - events.age
    yield topic.plain(f"{name} handed in late", by_row.sum(late > 0))
    yield topic.ranked(f"mean days late with {name}", by_row.mean(late))
    yield topic.plain(f"most days late with {name}", by_row.max(late))
    yield topic.plain(f"{name} handed in that is not yet due", by_row.sum(due_age < 0))


def missing(catalogue: Catalogue, layout: Layout, visits: Visits, entry: Ints, index: Ints) -> Iterator[Feature]:
    """Work that was due and is not in the log, its count first. `entry` places the visits in the catalogue."""
    name = layout.name
    topic = Topic(f"missing {name}", GRADEBOOK, needs_cohort=True)
    handed_in = visits.table(np.ones(len(entry)), entry, len(catalogue.keys))

    def due_and_missing(amount: Floats | Mask) -> tuple[Floats, Floats]:
        due = catalogue.per_cohort(amount)[index[visits.rows]]
        return due, due - handed_in @ np.nan_to_num(amount.astype(np.float32))

    is_due = ~np.isnan(catalogue.due_age)
    due, absent = due_and_missing(is_due)
    weight_due, weight_absent = due_and_missing(catalogue.weight)
    yield topic.plain(f"{name} that was due and is missing", absent)
    yield topic.plain(f"share of the {name} due that is missing", ratio(absent, due, 0))
    yield topic.plain(f"weight of the missing {name}", weight_absent)
    yield topic.plain(f"missing {name}, by how many of the cohort did it", due_and_missing(is_due * catalogue.share)[1])
    yield topic.plain(f"days that missing {name} is overdue, summed", due_and_missing(catalogue.due_age)[1])
    yield topic.plain(f"weight of the {name} due so far", weight_due)


def _latest(by_row: Groups, value: Floats, age: Ints) -> Floats:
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
