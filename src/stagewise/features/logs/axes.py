"""What training fixes about a log: the axes of its cube, and so the columns made from it."""

import logging
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from stagewise.arrays import Ints
from stagewise.data.columns.spellings import folded
from stagewise.data.dataset import Coded, Events
from stagewise.storage import stored

MAX_DAYS = 371
MAX_TYPES = 14
MAX_FURTHER_COLUMNS = 3
MAX_FURTHER_LEVELS = 4
MAX_VALUE_COLUMNS = 6

_OPTIONAL = ("second", "item", "parent", "release_age", "weight", "due_age")

logger = logging.getLogger(__name__)


@stored("log_layout")
@dataclass(frozen=True)
class LogAxes:
    name: str
    days: int  # older events count as if they fell on the oldest of these
    kinds: dict[str, list[str]]  # by column, the levels that get features of their own, commonest first
    values: list[str]
    fields: list[str]  # the optional fields of `Events` that the log has
    in_full: bool  # whether it is sliced by type and time, or only summed up

    @classmethod
    def of(cls, name: str, events: Events, persons: Ints | None, is_busiest: bool) -> Self:
        limits = [MAX_TYPES] + [MAX_FURTHER_LEVELS] * MAX_FURTHER_COLUMNS
        if len(events.kinds) > len(limits) or len(events.values) > MAX_VALUE_COLUMNS:
            logger.warning(
                f"Of the log {name!r}, only the first {len(limits)} event columns and the first "
                f"{MAX_VALUE_COLUMNS} value columns become features."
            )
        axes = cls(
            name,
            days=min(int(events.age.max(initial=0)) + 1, MAX_DAYS),
            kinds={
                column: _commonest(coded, events.row, persons, limit)
                for (column, coded), limit in zip(events.kinds.items(), limits, strict=False)
            },
            values=list(events.values)[:MAX_VALUE_COLUMNS],
            fields=[each for each in _OPTIONAL if getattr(events, each) is not None],
            in_full=True,
        )
        return replace(axes, in_full=is_busiest or not axes.is_graded)

    @property
    def is_graded(self) -> bool:
        return bool(self.values) or "due_age" in self.fields

    @property
    def types(self) -> list[str]:
        return next(iter(self.kinds.values()), [])

    def conform(self, events: Events | None) -> Events:
        """The events with exactly the fields seen in training. One that is absent is taken as blank."""
        events = events or Events(row=np.zeros(0, np.int32), age=np.zeros(0, np.int32))
        size = len(events.row)
        no_text, no_number = Coded(np.broadcast_to(-1, size), []), np.broadcast_to(np.nan, size)
        blanks = {"second": np.broadcast_to(0, size), "item": no_text, "parent": no_text}
        fields: dict = dict.fromkeys(_OPTIONAL)
        for each in self.fields:
            given = getattr(events, each)
            fields[each] = blanks.get(each, no_number) if given is None else given
        return replace(
            events,
            kinds={column: events.kinds.get(column, no_text) for column in self.kinds},
            values={column: events.values.get(column, no_number) for column in self.values},
            **fields,
        )


def positions(levels: list[str], known: dict[str, int], otherwise: int) -> Ints:
    """A table from the codes of `levels`, a blank's -1 included, to their places among the known names."""
    return np.array([*(known.get(level, otherwise) for level in levels), otherwise], dtype=np.intp)


def places(names: list[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def positions_by_name(levels: list[str], known: dict[str, int], otherwise: int) -> Ints:
    """`positions` among `folded_places`, for names that another export may write in another letter case."""
    return positions(list(map(folded, levels)), known, otherwise)


def folded_places(names: list[str]) -> dict[str, int]:
    return places(list(map(folded, names)))


def _commonest(coded: Coded, rows: Ints, persons: Ints | None, limit: int) -> list[str]:
    """Not a level that only one person has, since its name would be stored and shown."""
    tally = np.zeros(len(coded.levels) + 1, dtype=np.int64)
    np.add.at(tally, coded.codes, 1)  # blanks fall on the spare last entry
    ordered = sorted(zip((-tally[:-1]).tolist(), coded.levels, range(len(coded.levels)), strict=True))

    def is_shared(code: int) -> bool:
        for end in (100_000, None):  # the first events nearly always show it
            own = rows[:end][coded.codes[:end] == code]
            if len(own) and np.ptp(own if persons is None else persons[own]):
                return True
        return False

    return list(islice((level for count, level, code in ordered[: 4 * limit] if count < -1 and is_shared(code)), limit))
