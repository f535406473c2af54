"""How much a person did: the cube summed over windows, weeks, days and event types."""

from collections.abc import Iterator

import numpy as np

from stagewise.features.logs.axes import LogAxes
from stagewise.features.logs.cube import Cube, days_since_last, decayed
from stagewise.features.logs.feature import Feature, Topic, ratio

WINDOWS = (7, 3, 14, 28, 56, 112, 224)
HALF_LIVES = (2, 7, 28)
MAX_WEEKS = 8
SINGLE_DAYS = 7
TYPES_WITH_A_TOPIC = 5
TYPES_IN_DETAIL = 8
TYPES_BY_WEEK = 2


def windows(axes: LogAxes) -> list[int]:
    """The windows back from the cutoff that are shorter than the log."""
    return [days for days in WINDOWS if days < axes.days]


def weeks(axes: LogAxes) -> Iterator[tuple[str, slice]]:
    for start in range(0, min(axes.days, 7 * MAX_WEEKS), 7):
        yield f"week {start // 7 + 1} before the cutoff", slice(start, start + 7)


def volume(cube: Cube) -> Iterator[Feature]:
    name, daily = cube.axes.name, cube.daily
    recent, overall = Topic(f"recent {name}", "counts"), Topic(f"{name} so far", "counts")
    yield overall.ranked(f"{name} in all", cube.total)
    yield overall.plain(f"{name} on the busiest day", daily.max(axis=0))
    yield overall.ranked(f"{name} per active day", ratio(cube.total, cube.active.sum(axis=0), 0))
    for days in windows(cube.axes):
        yield (recent if days <= 14 else overall).ranked(f"{name}, last {days} days", daily[:days].sum(axis=0))
    for half_life in HALF_LIVES:
        yield recent.ranked(f"{name}, fading by half every {half_life} days", decayed(daily, half_life))
    for week, span in list(weeks(cube.axes))[1:]:
        yield overall.plain(f"{name}, {week}", daily[span].sum(axis=0))
    for day, count in enumerate(daily[:SINGLE_DAYS]):
        yield recent.plain(f"{name}, day {day + 1} counting back from the cutoff", count)


def trend(cube: Cube) -> Iterator[Feature]:
    name, daily = cube.axes.name, cube.daily
    topic = Topic(f"trend in {name}", "counts")
    for days in windows(cube.axes):
        if days >= 7:
            late, early = daily[:days].sum(axis=0), daily[days : 2 * days].sum(axis=0)
            yield topic.plain(f"change in {name}, last {days} days against the {days} before", late - early)
            yield topic.ranked(f"share of {name} in the last {days} days", ratio(late, cube.total))
    age = np.einsum("d,dr->r", np.arange(len(daily)), daily)
    yield topic.ranked(f"mean age of {name} in days", ratio(age, cube.total))


def by_type(cube: Cube) -> Iterator[Feature]:
    name, types = cube.axes.name, cube.axes.types
    active = cube.cells > 0
    active_days, since = active.sum(axis=0, dtype=np.int16), days_since_last(active)
    share, last_week = ratio(cube.by_type, cube.total, 0), cube.cells[:7].sum(axis=0)
    faded = decayed(cube.cells[:, :TYPES_IN_DETAIL], 7)
    for place, kind in enumerate(types):
        what = f"{kind} {name}"
        topic = Topic(what if place < TYPES_WITH_A_TOPIC else f"other kinds of {name}", "counts")
        rhythm = topic._replace(feature_set="rhythm")
        yield topic.ranked(f"{what} in all", cube.by_type[place])
        yield topic.plain(f"{what}, share of all {name}", share[place])
        yield rhythm.plain(f"days with {what}", active_days[place])
        if place < TYPES_IN_DETAIL:
            yield topic.plain(f"{what}, last 7 days", last_week[place])
            yield topic.ranked(f"{what}, fading by half every 7 days", faded[place])
            yield rhythm.plain(f"days since the last {what}", since[place])
    if types:
        yield Topic(f"other kinds of {name}", "counts").plain(f"kinds of {name} used", (active_days > 0).sum(axis=0))


def by_further_columns(cube: Cube) -> Iterator[Feature]:
    name = cube.axes.name
    for column, levels in list(cube.axes.kinds.items())[1:]:
        topic = Topic(f"{name} by {column}", "counts")
        for level, count in zip(levels, cube.tally(cube.kind(column), len(levels) + 1), strict=False):
            yield topic.plain(f"{name} with {column} {level}", count)
            yield topic.plain(f"share of {name} with {column} {level}", ratio(count, cube.total, 0))


def weekly(cube: Cube) -> Iterator[Feature]:
    """The ratios of Lauría et al. (2018): all activity and its two commonest types, week by week and summed."""
    name = cube.axes.name
    series = [(name, f"{name} so far", cube.daily)]
    for place, kind in enumerate(cube.axes.types[:TYPES_BY_WEEK]):
        series.append((f"{kind} {name}", f"{kind} {name}", cube.cells[:, place]))
    for what, topic, daily in series:
        for period, span in [*weeks(cube.axes), ("all weeks", slice(None))]:
            yield Topic(topic, "weekly").standardised(f"{what}, {period}", daily[span].sum(axis=0))


def totals(cube: Cube) -> Iterator[Feature]:
    name = cube.axes.name
    topic = Topic(f"{name} so far", "counts")
    yield topic.ranked(f"{name} in all", cube.total)
    for kind, count in zip(cube.axes.types[:TYPES_WITH_A_TOPIC], cube.by_type, strict=False):
        yield topic.plain(f"{kind} {name} in all", count)
