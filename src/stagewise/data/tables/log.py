"""One log as a query: each event tied to its row of the people table, and read only up to a given day."""

import logging
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import xor
from typing import Literal

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.columns.ids import comparable, refuse_near_misses
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.sources.request import POSITION
from stagewise.data.tables.activity import Activity
from stagewise.data.tables.clock import Clock, Time
from stagewise.data.tables.own_features import term_of
from stagewise.data.tables.roster import Roster, whole_days
from stagewise.errors import StagewiseError
from stagewise.recipe import Log

logger = logging.getLogger(__name__)

# The columns that reading adds. Event types, items and values keep the names that the recipe gives them.
DAY, SECOND, COUNT = "__day", "__second", "__count"
WEIGHT, RELEASED, KNOWN, DUE = "__weight", "__released", "__known", "__due"
MOMENT, KNOWN_MOMENT = "__moment", "__known_moment"  # only where rows have their own cutoffs
OUTCOME = "__outcome"  # the event is one that the label looks for
_HORIZON = "__horizon"
_COHORT = "__cohort"
_LATE_EVENING = 23 * 3600


@dataclass(frozen=True)
class Entries:
    """The events that were read of the people table's people."""

    frame: pl.DataFrame
    share_of_strangers: float = 0  # of all that were read, those of nobody in that table
    share_undated: float = 0


@dataclass(frozen=True)
class WholeLog:
    """Everyone's activity on every day, whoever is in the people table. It may date an export, but is no feature."""

    everyone: Activity
    by_cohort: dict[int, Activity]
    last_complete_day: float  # NaN if the log is empty
    last_moment: float
    named: Activity  # without the events that name nobody, whose number says little


@dataclass(frozen=True)
class EventLog:
    name: str
    log: Log  # in its long form
    frame: pl.LazyFrame | pl.DataFrame  # files, with the key; or a request's events, with POSITION and START
    roster: Roster
    clock: Clock
    work_set: pl.DataFrame | None = None  # all the work that is set, whether or not it was handed in

    def holders(self, position: Ints) -> Ints:
        """The rows under which these rows' events are read. In a request, each row has its own."""
        return position if isinstance(self.frame, pl.DataFrame) else self.roster.first_row[position]

    @cached_property
    def time(self) -> Time:
        return self.clock.time(self.frame, str(self.log.time))

    def read(self, horizon: Floats) -> Entries:
        """Each person's events up to and including their horizon, in the files' order. A NaN horizon takes none."""
        horizon = horizon if isinstance(self.frame, pl.DataFrame) else self.roster.on_first_rows(horizon)
        entries = self.until(horizon).select(POSITION, *self._columns()).collect(engine=self._engine)
        unknown, undated = entries[POSITION].null_count(), entries[DAY].null_count()
        if not (unknown or undated):
            return Entries(entries)
        if isinstance(self.frame, pl.DataFrame):
            # Work with a deadline and no time was set, and has not been handed in.
            if not self.log.due or entries.filter(pl.col(DAY).is_null())[DUE].has_nulls():
                raise StagewiseError(f"Every event in {self.name!r} needs a valid {self.log.time!r}.")
            return Entries(entries.drop_nulls(DAY))
        known = entries.drop_nulls([POSITION, DAY])
        if unknown:
            self._check_strangers(horizon)
            logger.info("Log %r: left out %s events of nobody in the people table.", self.name, f"{unknown:,}")
        if undated := entries.height - unknown - known.height:
            logger.info("Log %r: left out %s events with no %r.", self.name, f"{undated:,}", self.log.time)
        return Entries(known, unknown / entries.height, undated / (known.height + undated or 1))

    def of_some(self, who: Mask) -> pl.DataFrame:
        """All events of a few people, on any day."""
        key, people = self.clock.recipe.people.key, self.roster.frame.filter(who)
        left, right = comparable(key, self.frame.collect_schema(), people.schema)
        is_theirs = (own.is_in(ids.unique().implode()) for own, ids in zip(left, people.select(right), strict=True))
        linked = self._link(self.frame.lazy().filter(is_theirs), pl.Series(_HORIZON, who)).filter(_HORIZON)
        return linked.select(POSITION, *self._columns()).drop_nulls(DAY).collect(engine=self._engine)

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
    def whole(self) -> WholeLog:
        daily = self._by_cohort_and_day().drop_nulls(DAY)

        def activity(days: pl.DataFrame) -> Activity:
            return Activity.of(days[DAY].to_numpy(), days["people"].to_numpy())

        everyone = activity(daily).without_strays(today := self.clock.latest_possible())
        cohorts = daily.drop_nulls(_COHORT).partition_by(_COHORT, as_dict=True)
        by_cohort = {code: activity(days).without_strays(today) for (code,), days in cohorts.items()}
        if not everyone:
            return WholeLog(everyone, by_cohort, np.nan, np.nan, everyone)
        if strays := daily.filter(pl.col(DAY) > everyone.days[-1])["people"].sum():
            logger.info(
                "Log %r: %d date(s) lie long after all others, and are not taken for its end.", self.name, strays
            )
        # A log with times of day that stops before the late evening was exported during its last day.
        last = int(everyone.days[-1])
        second = daily.filter(pl.col(DAY) == last)[SECOND].to_numpy().max() if daily[SECOND].max() else 86_399
        moment = last * MICROSECONDS_A_DAY + (int(second) + 1) * 1_000_000 - 1
        named = activity(daily.with_columns(pl.col("people") - pl.col("nameless")))
        return WholeLog(everyone, by_cohort, last - bool(second < _LATE_EVENING), moment, named)

    @cached_property
    def ever_active(self) -> Mask:
        """Who has an event on any day."""
        found = self._link(self.frame.lazy()).select(POSITION).drop_nulls().unique().collect(engine=self._engine)
        return np.isin(np.arange(len(self.roster)), found[POSITION].to_numpy())

    def strangers_by_day(self) -> pl.DataFrame:
        """For each day, how many `people` of our cohorts were active, and how many of them are `strangers` to us."""
        recipe, people = self.clock.recipe, self.roster.frame
        frame = self.frame.lazy().drop_nulls(recipe.people.key)
        if names := recipe.cohort_columns if self.names_cohorts else []:
            left, right = comparable(names, frame.collect_schema(), people.schema)
            frame = frame.join(people.select(right).unique().lazy(), left_on=left, right_on=names, how="semi")
        linked = self._link(frame)
        daily = linked.group_by(self.time.written.alias(DAY), is_stranger=pl.col(POSITION).is_null()).agg(self._people)
        strangers = (pl.col("people") * pl.col("is_stranger")).sum()
        return daily.group_by(DAY).agg(pl.sum("people"), strangers=strangers).drop_nulls().collect(engine=self._engine)

    @property
    def names_cohorts(self) -> bool:
        """Whether even a stranger's event shows to which cohort it belongs."""
        return set(self.clock.recipe.cohort_columns) <= set(self.clock.recipe.people.key)

    @property
    def _people(self) -> pl.Expr:
        own = [name for name in self.clock.recipe.people.key if name not in self.clock.recipe.cohort_columns]
        who = reduce(xor, (pl.col(name).hash(seed) for seed, name in enumerate(own or self.clock.recipe.people.key)))
        return (who.approx_n_unique().cast(pl.Int64) + self._nameless).alias("people")

    @property
    def _nameless(self) -> pl.Expr:
        """Such an event too shows that a day was busy."""
        return pl.col(self.clock.recipe.people.key[-1]).null_count().alias("nameless")

    def _by_cohort_and_day(self) -> pl.DataFrame:
        """A stranger's event counts for the cohort that it names. If the log names none, it counts for none."""
        recipe, people, frame = self.clock.recipe, self.roster.frame, self.frame.lazy()
        names, schema, codes = recipe.cohort_columns, frame.collect_schema(), self.roster.cohort_codes
        cohort, day = pl.Series(_COHORT, codes), self.time.written.alias(DAY)
        last_second = pl.lit(0) if self.time.second is None else self.time.second.max()
        measures = [self._people, self._nameless, last_second.alias(SECOND)]
        if not self.names_cohorts or (recipe.people.starts_at and not self.time.dated):
            daily = self._link(frame, cohort).group_by(_COHORT, self.time.day.alias(DAY)).agg(measures)
        elif names:
            left, right = comparable(names, schema, people.schema)
            daily = frame.group_by(*names, day).agg(measures).with_columns(left)
            daily = daily.join(people.select(*right, cohort).unique().lazy(), on=names, how="left")
        else:
            daily = frame.group_by(day).agg(measures).with_columns(pl.lit(0).alias(_COHORT))
        return daily.collect(engine=self._engine)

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
        lookup = lookup if self.roster.cutoff is None else lookup.filter(self.roster.is_first_row)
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
        for alias, name in ((MOMENT, log.time), (KNOWN_MOMENT, log.known_at)):
            if name and self.clock.recipe.own_cutoff:
                columns.append(self.clock.moment(self.frame, name).alias(alias))
        outcome = [OUTCOME] if OUTCOME in self.frame.collect_schema() else []
        names = [*log.categories, *log.values, *map(term_of, log.features), *outcome]
        return [*columns, *map(pl.col, dict.fromkeys(names))]
