"""One pass over a log: the features that need nobody else, and the little that comparing with a cohort needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from stagewise.arrays import Ints, Mask
from stagewise.data.dataset import Events
from stagewise.data.threads import in_threads
from stagewise.features.logs import counts, items, rhythm
from stagewise.features.logs.axes import LogAxes
from stagewise.features.logs.cube import Cube, cubes
from stagewise.features.logs.feature import GRADEBOOK, Feature, joined
from stagewise.features.logs.items import Visits

COMPARED_DAYS = 56


@dataclass(frozen=True)
class LogSummary:
    axes: LogAxes
    events: Events
    features: list[Feature]
    active: Mask  # the latest days by rows
    visits: list[Visits]  # block by block; none for a log without items

    @classmethod
    def of(cls, axes: LogAxes, events: Events | None, rows: int, weekday: Ints | None) -> Self:
        events = axes.conform(events)
        blocks, summary = cubes(axes, events, rows), partial(cls._of_block, weekday=weekday)
        return cls._join(in_threads(summary, blocks, len(events.row)))

    @property
    def rows(self) -> int:
        return self.active.shape[1]

    @property
    def item_names(self) -> list[str]:
        return self.events.item.levels if self.events.item else []

    @classmethod
    def _of_block(cls, cube: Cube, weekday: Ints | None) -> Self:
        axes, events = cube.axes, cube.events
        visits = None if events.item is None else Visits.of(cube, events.item)
        features = _in_full(cube, visits, weekday) if axes.in_full else _in_brief(cube)
        active = cube.active[:COMPARED_DAYS]
        return cls(axes, events, filed(features, axes), active, [visits] if visits else [])

    @classmethod
    def _join(cls, parts: list[Self]) -> Self:
        return cls(
            parts[0].axes,
            parts[0].events,
            joined(part.features for part in parts),
            active=np.hstack([part.active for part in parts]),
            visits=[visits for part in parts for visits in part.visits],
        )


def filed(features: Iterable[Feature], axes: LogAxes) -> list[Feature]:
    """All that comes from a log with marks belongs to the gradebook, so that leaving that out leaves no trace."""
    return [each._replace(feature_set=GRADEBOOK) for each in features] if axes.is_graded else list(features)


def _in_full(cube: Cube, visits: Visits | None, weekday: Ints | None) -> Iterator[Feature]:
    events = cube.events
    yield from counts.volume(cube)
    yield from counts.trend(cube)
    yield from counts.by_type(cube)
    yield from counts.by_further_columns(cube)
    yield from counts.weekly(cube)
    yield from rhythm.recency(cube)
    yield from rhythm.regularity(cube)
    if weekday is not None:
        yield from rhythm.weekdays(cube, weekday[cube.rows])
    if events.second is not None:
        second = cube.own(events.second).astype(np.intp)
        yield from rhythm.hours(cube, second)
        yield from rhythm.sessions(cube, second)
    if visits is not None:
        yield from items.breadth(cube, visits)
    if events.parent is not None:
        yield from items.parents(cube, events.parent)
    if events.release_age is not None:
        yield from items.delays(cube, events.release_age)


def _in_brief(cube: Cube) -> Iterator[Feature]:
    yield from counts.totals(cube)
    yield from counts.by_further_columns(cube)
    yield from rhythm.recency(cube)
