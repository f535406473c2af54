"""When a person was active: days, gaps, streaks, sessions, hours and weekdays."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Ints, Mask
from stagewise.features.logs.counts import windows
from stagewise.features.logs.cube import Cube, days_since_last, decayed
from stagewise.features.logs.feature import Feature, Topic, ratio
from stagewise.features.logs.groups import Groups

DAY = 86_400
SESSION_BREAK = 30 * 60
PARTS_OF_DAY = ("00 to 04", "04 to 08", "08 to 12", "12 to 16", "16 to 20", "20 to 24")
WEEKDAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")


def recency(cube: Cube) -> Iterator[Feature]:
    name = cube.axes.name
    topic = Topic(f"time since {name}", "rhythm")
    yield topic.ranked(f"days since the last {name}", days_since_last(cube.active))
    yield topic.ranked(f"days since the first {name}", _days_since_first(cube.active))


def regularity(cube: Cube) -> Iterator[Feature]:
    name, active = cube.axes.name, cube.active
    topic = Topic(f"regularity of {name}", "rhythm")
    active_days, last, first = active.sum(axis=0), days_since_last(active), _days_since_first(active)
    span = np.where(active_days > 0, first - last, 0)
    yield topic.ranked(f"days with {name}", active_days)
    for days in windows(cube.axes):
        yield topic.ranked(f"days with {name}, last {days} days", active[:days].sum(axis=0))
    for half_life in (3, 10):
        yield topic.ranked(f"days with {name}, fading by half every {half_life} days", decayed(active, half_life))
    by_week = np.logical_or.reduceat(active, np.arange(0, len(active), 7))
    yield topic.plain(f"weeks with {name}", by_week.sum(axis=0))
    yield topic.plain(f"days from the first {name} to the last", span)
    yield topic.plain(f"share of days with {name} since the first", ratio(active_days, first + 1, 0))
    yield topic.plain(f"mean days between days with {name}", ratio(span, np.maximum(active_days - 1, 0)))
    since_first = np.arange(len(active))[:, None] <= first
    yield topic.ranked(f"longest gap without {name}, in days", _longest_run(~active & since_first))
    yield topic.plain(f"longest streak of days with {name}", _longest_run(active))
    yield topic.plain(f"current streak of days with {name}", days_since_last(~active))
    concentration = ratio(np.einsum("dr,dr->r", cube.daily, cube.daily), cube.total**2)
    yield topic.plain(f"concentration of {name} on few days", concentration)


def weekdays(cube: Cube, cutoff_weekday: Ints) -> Iterator[Feature]:
    name = cube.axes.name
    topic = Topic(f"timing of {name}", "rhythm")
    by_days_back = np.array([cube.daily[back::7].sum(axis=0) for back in range(7)])
    days_back = (cutoff_weekday.astype(np.intp) - np.arange(7)[:, None]) % 7
    shares = ratio(np.take_along_axis(by_days_back, days_back, axis=0), cube.total)
    yield topic.plain(f"share of {name} at weekends", shares[5] + shares[6])
    for weekday, share in zip(WEEKDAYS, shares, strict=True):
        yield topic.plain(f"share of {name} on {weekday}", share)


def hours(cube: Cube, second: Ints) -> Iterator[Feature]:
    name, parts = cube.axes.name, len(PARTS_OF_DAY)
    topic = Topic(f"timing of {name}", "rhythm")
    shares = ratio(cube.tally(second // (DAY // parts), parts), cube.total)
    for part, share in zip(PARTS_OF_DAY, shares, strict=True):
        yield topic.plain(f"share of {name} in the hours {part}", share)


def sessions(cube: Cube, second: Ints) -> Iterator[Feature]:
    """A session ends after half an hour without an event, and lasts from its first event to its last."""
    name = cube.axes.name
    topic = Topic(f"sessions of {name}", "rhythm")
    stride = (cube.axes.days + 1) * DAY  # the spare day keeps a session from running into the next row
    clock = np.sort(cube.by_row.index * stride + cube.day * DAY + (DAY - 1 - second))
    is_latest = np.diff(clock, prepend=-DAY) > SESSION_BREAK
    latest, earliest = clock[is_latest], clock[np.roll(is_latest, -1)]
    row, seconds_back = np.divmod(latest, stride)
    by_row, minutes = Groups(row, len(cube)), (earliest - latest) / 60
    count, spent, is_recent = by_row.sizes(), by_row.sum(minutes), seconds_back < 7 * DAY
    yield topic.ranked(f"sessions of {name}", count)
    yield topic.plain(f"sessions of {name}, last 7 days", by_row.sum(is_recent))
    yield topic.ranked(f"minutes spent on {name}", spent)
    yield topic.plain(f"minutes spent on {name}, last 7 days", by_row.sum(minutes * is_recent))
    yield topic.plain(f"minutes per session of {name}", ratio(spent, count))
    yield topic.plain(f"minutes in the longest session of {name}", by_row.max(minutes))
    yield topic.plain(f"{name} per session", ratio(cube.total, count))
    yield topic.plain(f"hours since the last session of {name}", by_row.min(seconds_back / 3600))


def _days_since_first(active: Mask) -> Ints:
    """Days back to the earliest active day, or -1 where there is none."""
    return len(active) - 1 - days_since_last(active[::-1])


def _longest_run(flags: Mask) -> Ints:
    position = np.arange(1, len(flags) + 1, dtype=np.int16)[:, None]
    return (position - np.maximum.accumulate(position * ~flags)).max(axis=0)
