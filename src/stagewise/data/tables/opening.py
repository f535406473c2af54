"""From a recipe's tables to the people and the logs' queries. Only small tables are read here."""

import logging
from collections.abc import Sequence

import polars as pl

from stagewise.data.columns.names import require
from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.request import POSITION
from stagewise.data.tables.assembling import Tables, describe
from stagewise.data.tables.clock import Clock
from stagewise.data.tables.log import EventLog
from stagewise.data.tables.roster import Roster
from stagewise.errors import did_you_mean, listing
from stagewise.recipe import Log, Recipe

logger = logging.getLogger(__name__)


def open_tables(tables: Tables) -> tuple[Roster, dict[str, EventLog]]:
    recipe, clock = tables.recipe, Clock(tables.recipe)
    if tables.source.is_request:
        roster = Roster.of(_in_memory(tables.load(PEOPLE)), recipe, "the request")
        events = {name: _in_memory(tables.load(f"logs.{name}")) for name in recipe.logs}
        events = {name: each.with_columns(roster.start_column.gather(each[POSITION])) for name, each in events.items()}
        return roster, {
            name: EventLog(name, log.long, events[name], roster, clock) for name, log in recipe.logs.items()
        }

    frames = {name: _log_frame(tables, name, log) for name, log in recipe.logs.items()}
    if recipe.people_from_log:
        people = _people_in(next(iter(frames.values())), recipe).collect(engine="streaming")
    else:
        people = _in_memory(tables.read(PEOPLE, recipe.people, at_once=True))
    if recipe.people.join or recipe.people.multiply or recipe.people.only:
        people = tables.complete(people.lazy(), PEOPLE, recipe.people, check_joins=True).collect()
    tables.guess(PEOPLE, [people])  # the columns that no file of its own held
    roster = Roster.of(people, recipe, describe(recipe.people))
    return roster, {
        name: EventLog(name, log.long, frames[name], roster, clock, _work_set(tables, name, log))
        for name, log in recipe.logs.items()
    }


def _in_memory(frame: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def _log_frame(tables: Tables, name: str, log: Log) -> pl.LazyFrame:
    key, frame = tables.recipe.people.key, tables.load(f"logs.{name}").lazy()
    if log.marks:
        return _one_row_per_mark(frame, log, key)
    require(frame, [*key, *log.columns], f"{log.file} or the tables joined to it" if log.join else describe(log))
    return frame


def _one_row_per_mark(sheet: pl.LazyFrame, log: Log, key: Sequence[str]) -> pl.LazyFrame:
    schema = require(sheet, key, describe(log))
    # An export made during the term lacks the later columns.
    if absent := [name for name in log.marks if name not in schema]:
        if len(absent) == len(log.marks):
            require(sheet, absent, describe(log))
        hint = did_you_mean(absent[0], set(schema) - set(log.marks))
        logger.warning("%s has no column %s, so nobody has a mark for it.%s", log.file, listing(absent), hint)
    parts = [
        sheet.select(*key, day=pl.lit(day), item=pl.lit(name), mark=pl.col(name).cast(pl.Float64))
        for name, day in log.marks.items()
        if name in schema
    ]
    return pl.concat(parts).filter(pl.col("mark").is_finite()).collect().lazy()


def _work_set(tables: Tables, name: str, log: Log) -> pl.DataFrame | None:
    """The table that lists the work: a joined one also knows of work that nobody has handed in."""
    if log.marks:
        return pl.DataFrame({"item": list(log.marks), "day": list(log.marks.values())})
    for join in log.join if log.due else ():
        table = tables.load(f"logs.{name}", join).lazy()
        if {log.object, log.due} <= set(table.collect_schema()):
            return table.collect()
    return None


def _people_in(log: pl.LazyFrame, recipe: Recipe) -> pl.LazyFrame:
    """Everyone who appears in a log. If their start is one of its columns, it is the earliest in their cohort."""
    people, schema = recipe.people, log.collect_schema()
    own = [name for name in people.columns if name in schema and name != people.starts_at]
    everyone = log.drop_nulls(people.key).group_by(own)
    if people.starts_at not in schema:
        return everyone.agg().sort(own)
    start = str(people.starts_at)
    found = everyone.agg(pl.col(start).min()).sort(own)
    return found.with_columns(pl.col(start).min().over(recipe.cohort_columns or pl.lit(0)))
