"""What is known about the people to predict at one cutoff. Nothing in here lies after that cutoff."""

import datetime
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints

# The last day seen, included: a day offset or a date. A plain table has none.
Cutoff = int | datetime.date | None


@dataclass(frozen=True)
class Coded:
    """Text as indexes into `levels`, with -1 for a blank. The order of the levels means nothing."""

    codes: Ints
    levels: list[str]


@dataclass(frozen=True)
class Schedule:
    """The work that was due by the cutoff, one entry per cohort and item, whether or not anyone handed it in."""

    cohort: list[str]
    item: list[str]
    due_age: Floats
    weight: Floats | None = None
    is_listed: bool = False  # by a table of the work, and so the same whoever is in the export
    row: Ints | None = None  # in a request each row lists its own, and `cohort` is empty
    moves: bool = False  # with the cutoff, so that training's is of no use later


@dataclass(frozen=True)
class Events:
    """One log, one entry per event, in no particular order. An age is in days before the row's cutoff day."""

    row: Ints
    age: Ints  # 0 on the cutoff day, never negative
    second: Ints | None = None  # since midnight, where the log has times of day
    count: Floats | None = None  # how many actions the entry stands for; one if absent
    kinds: dict[str, Coded] = field(default_factory=dict)  # by column: the event type first, then e.g. a source
    item: Coded | None = None
    parent: Coded | None = None  # of the item
    release_age: Floats | None = None  # of the item; NaN if unknown
    values: dict[str, Floats] = field(default_factory=dict)  # marks or amounts; NaN if blank or not yet released
    weight: Floats | None = None
    due_age: Floats | None = None  # negative for work handed in that is due after the cutoff; NaN if undated
    schedule: Schedule | None = None


@dataclass(frozen=True)
class Elsewhere:
    """Each row's person in their other enrolments, on the row's own calendar and up to its cutoff."""

    enrolments: Ints  # per row: others joined so far
    left: Ints  # per row: of those, how many they have left
    events: Events  # of all logs together, with only `row`, `age` and `count`


@dataclass(frozen=True)
class Dataset:
    """One row per prediction."""

    keys: pl.DataFrame  # the key columns; `row` for a plain table
    attributes: pl.DataFrame  # the people table's columns that may be features
    texts: tuple[str, ...] = field(default=(), kw_only=True)  # those of them that are free text
    labels: Ints | None = None  # 1 is at risk
    part_labels: dict[str, Floats] = field(default_factory=dict, kw_only=True)  # for each window or value; NaN if open
    weights: Floats | None = None  # how much each labelled row counts, above 0; all the same if absent
    persons: Ints | None = None  # equal for the rows of one person
    cohorts: Coded | None = None
    periods: Coded | None = None  # terms or snapshots; here the levels are in order of time
    tenure: Floats | None = None  # per row: days from joining to the cutoff
    weekday: Ints | None = None  # per row: of its cutoff day, Monday 0, where the calendar is known
    logs: dict[str, Events] = field(default_factory=dict)
    elsewhere: Elsewhere | None = None
    audit: pl.DataFrame | None = None  # the columns whose groups are compared
    show: pl.DataFrame | None = None  # passed through to the adviser's list, and nowhere else
    last_day: pl.Series | None = None  # per row: its cutoff day, as the user writes days
    moments: Floats | None = field(default=None, kw_only=True)  # per row: its cutoff, on a calendar
    known_at: Floats | None = field(default=None, kw_only=True)  # per row: when its label was, if the data tells
    position: Ints | None = None  # per row: where it stands in the people table or the request
    has_own_cutoffs: bool = False  # so that to compare a row with others would show it their later days

    def __len__(self) -> int:
        return self.keys.height

    @property
    def period(self) -> str | None:
        """The terms or dates that the rows cover: "2024A to 2025A"."""
        if self.periods and self.periods.levels and not self.has_own_cutoffs:
            ends = [self.periods.levels[0], self.periods.levels[-1]]
        elif self.last_day is not None and self.last_day.dtype.is_temporal():
            ends = [str(self.last_day.min()), str(self.last_day.max())]
        else:
            return None
        return " to ".join(dict.fromkeys(ends))

    @property
    def extent(self) -> str:
        """In words: "2,864 rows of 2,610 people, 2024A to 2025A, 41.2% at risk"."""
        people = "" if self.persons is None else f" of {len(np.unique(self.persons)):,} people"
        at_risk = None if self.labels is None else f"{self.labels.mean():.1%} at risk"
        return ", ".join(filter(None, [f"{len(self):,} rows{people}", self.period, at_risk]))
