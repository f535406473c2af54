"""One log as a query: each event tied to its row of the people table, and read only up to a given day."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.ids import comparable, refuse_near_misses
from stagewise.data.sources.request import POSITION
from stagewise.data.tables.clock import Clock, Time
from stagewise.data.tables.ending import last_usual_day, most_strays
from stagewise.data.tables.roster import Roster, whole_days
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import Log

logger = logging.getLogger(__name__)

# The columns that reading adds. Event types, items and values keep the names that the recipe gives them.
DAY, SECOND, COUNT = "__day", "__second", "__count"
WEIGHT, RELEASED, KNOWN, DUE = "__weight", "__released", "__known", "__due"
_HORIZON = "__horizon"
_LATE_EVENING = 23 * 3600


@dataclass(frozen=True)
class Span:
    """For each row of the people table, the days of its first and last event; NaN if it has none."""

    first: Floats
    last: Floats
    last_complete_day: float  # of the whole log


@dataclass(frozen=True)
class EventLog:
    name: str
    log: Log  # in its long form
    frame: pl.LazyFrame | pl.DataFrame  # files, with the key; or a request's events, with POSITION and START
    roster: Roster
    clock: Clock
    work_set: pl.DataFrame | None = None  # all the work that is set, whether or not it was handed in

    @cached_property
    def time(self) -> Time:
        return self.clock.time(self.frame, str(self.log.time))

    def read(self, horizon: Floats) -> pl.DataFrame:
        """Each person's events up to and including their horizon, in the files' order. A NaN horizon takes none."""
        entries = self.until(horizon).select(POSITION, *self._columns()).collect(engine=self._engine)
        unknown, undated = entries[POSITION].null_count(), entries[DAY].null_count()
        if not (unknown or undated):
            return entries
        if isinstance(self.frame, pl.DataFrame):
            raise StagewiseError(f"Every event in {self.name!r} needs a valid {self.log.time!r}.")
        if unknown:
            self._check_strangers(horizon)
        if unknown == entries.height and np.isnan(self.span.last).all():
            raise StagewiseError(
                f"None of the events in the log {self.name!r} belongs to anyone in the people table. Check that "
                f"{listing(self.clock.recipe.people.key)} hold the same ids in both, or `join` a table that maps them."
            )
        known = entries.drop_nulls([POSITION, DAY])
        if unknown:
            logger.info("Log %r: left out %s events of nobody in the people table.", self.name, f"{unknown:,}")
        if undated := entries.height - unknown - known.height:
            logger.warning("Log %r: left out %s events with no %r.", self.name, f"{undated:,}", self.log.time)
        return known

    def until(self, horizon: Floats) -> pl.LazyFrame:
        """The rows that `read` looks at, with their own columns. Those of nobody or of no day are still there."""
        written, limit = self.time.written, horizon if self.time.dated else horizon - self.roster.start
        if isinstance(self.frame, pl.DataFrame):
            own_limit = pl.lit(whole_days(limit)).gather(pl.col(POSITION))
            return self.frame.lazy().filter((written <= own_limit) | written.is_null())
        # Most of a log usually lies after everyone's horizon, and goes before any join.
        latest = int(np.fmax.reduce(limit, initial=-(2**31)))
        early = self.frame.filter((written <= latest) | written.is_null())
        linked = self._link(early, whole_days(limit).alias(_HORIZON))
        stray = pl.col(POSITION).is_null() | (written.is_null() & pl.col(_HORIZON).is_not_null())
        return linked.filter((written <= pl.col(_HORIZON)) | stray)

    @cached_property
    def span(self) -> Span:
        """Looks at the whole log, so it serves to check the files and never to make a feature after the cutoff."""
        linked = self.frame.lazy() if isinstance(self.frame, pl.DataFrame) else self._link(self.frame)
        first, last = self._ends(linked)
        if isinstance(self.frame, pl.LazyFrame) and (end := self._end_before_strays(linked, last // 86_400)):
            last = self._ends(linked.filter(self.time.day <= end))[1]
        day, second = divmod(np.fmax.reduce(last, initial=np.nan), 86_400)
        # A log with times of day that stops before the late evening was exported during its last day.
        timed = (last % 86_400 > 0).any()
        return Span(first // 86_400, last // 86_400, day - (timed and second < _LATE_EVENING))

    def _ends(self, linked: pl.LazyFrame) -> tuple[Floats, Floats]:
        """Each person's first and last moment, in seconds."""
        moment = self.time.day.cast(pl.Int64) * 86_400 + (0 if self.time.second is None else self.time.second)
        ends = linked.group_by(POSITION).agg(first=moment.min(), last=moment.max())
        found = ends.collect(engine=self._engine).drop_nulls()
        first, last = np.full((2, len(self.roster)), np.nan)
        first[found[POSITION].to_numpy()], last[found[POSITION].to_numpy()] = found["first"], found["last"]
        return first, last

    def _end_before_strays(self, linked: pl.LazyFrame, last: Floats) -> float | None:
        """The log's real last day, if some events lie far beyond it."""
        today, day = self.clock.latest_possible(), self.time.day
        if not (last > (end := last_usual_day(last, today))).any():
            return None
        later = linked.filter(day > end).select(POSITION, day.alias(DAY)).drop_nulls().unique()
        days = later.collect(engine=self._engine)[DAY]
        if (days <= today).sum() > most_strays(len(last)):  # a few people who really went on
            end = today
        if not (strays := (days > end).sum()):
            return None
        logger.warning(
            f"Log {self.name!r}: {strays:,} {self.log.time!r} date(s) lie in the future or long after all others, "
            "and are not taken for the end of the data. Check them, or give --as-of."
        )
        return end

    def _check_strangers(self, horizon: Floats) -> None:
        key, people, schema = self.clock.recipe.people.key, self.roster.frame, self.frame.collect_schema()
        all_numbers = all(schema[name].is_numeric() and people[name].dtype.is_numeric() for name in key)
        if not (all_numbers or self.clock.recipe.people_from_log):
            strangers = self.until(horizon).filter(pl.col(POSITION).is_null()).select(key).unique()
            source = f"The log {self.name!r}"
            refuse_near_misses(strangers.collect(engine=self._engine), people, source, "the people table")

    @property
    def _engine(self) -> Literal["in-memory", "streaming"]:
        return "in-memory" if isinstance(self.frame, pl.DataFrame) else "streaming"

    def _link(self, frame: pl.LazyFrame, *more: pl.Series) -> pl.LazyFrame:
        key, people = self.clock.recipe.people.key, self.roster.frame
        left, right = comparable(key, frame.collect_schema(), people.schema)
        position = pl.int_range(pl.len(), dtype=pl.UInt32).alias(POSITION)
        lookup = people.select(*right, position, self.roster.start_column, *more)
        return frame.with_columns(left).join(lookup.lazy(), on=key, how="left", maintain_order="left")

    def _columns(self) -> list[pl.Expr]:
        """As narrow as they can be, since this is all of a log that is ever in memory."""
        log = self.log
        columns = [self.time.day.alias(DAY)]
        if self.time.second is not None:
            columns.append(self.time.second.alias(SECOND))
        for alias, name in ((RELEASED, log.released), (KNOWN, log.known_at), (DUE, log.due)):
            if name:
                columns.append(self.clock.time(self.frame, name).day.alias(alias))
        for alias, name in ((COUNT, log.count), (WEIGHT, log.weight)):
            if name:
                columns.append(pl.col(name).cast(pl.Float32).alias(alias))
        return [*columns, *map(pl.col, dict.fromkeys([*log.categories, *log.values]))]
