"""From a recipe's tables to the people and the logs' queries. Only small tables are read here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stagewise.data.columns.names import require
from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.request import POSITION
from stagewise.data.tables.activity import Activity
from stagewise.data.tables.assembling import Tables, describe
from stagewise.data.tables.clock import Clock
from stagewise.data.tables.log import EventLog
from stagewise.data.tables.overlap import FILE, without_overlap
from stagewise.data.tables.roster import Roster
from stagewise.recipe import Log, Recipe

_FIRST = "__first"  # the time of a person's first event


def open_tables(tables: Tables) -> tuple[Roster, dict[str, EventLog]]:
    recipe, clock = tables.recipe, Clock(tables.recipe)
    if tables.source.is_request:
        roster = Roster.of(_in_memory(tables.load(PEOPLE)), recipe, "the request")
        events = {name: _in_memory(tables.load(f"logs.{name}")) for name in recipe.logs}
        events = {name: each.with_columns(roster.start_column.gather(each[POSITION])) for name, each in events.items()}
        if recipe.people_from_log and not recipe.people.joined_at:
            (name, log), joined = next(iter(recipe.logs.items())), np.full(len(roster), np.nan)
            days = events[name].select(clock.time(events[name], str(log.long.time)).day.cast(pl.Float64))
            np.fmin.at(joined, events[name][POSITION].to_numpy(), days.to_series().to_numpy())
            roster = replace(roster, joined=joined)
        return roster, {
            name: EventLog(name, log.long, events[name], roster, clock) for name, log in recipe.logs.items()
        }

    frames = {name: _log_frame(tables, name, log) for name, log in recipe.logs.items()}
    if recipe.people_from_log:
        people = _people_in(next(iter(frames.values())), recipe)
    else:
        people = _in_memory(tables.read(PEOPLE, recipe.people, at_once=True))
    if recipe.people.join or recipe.people.formulas or recipe.people.conditions:
        people = tables.complete(people.lazy(), PEOPLE, recipe.people, check_joins=True).collect()
    first_day, people = people.get_column(_FIRST, default=None), people.drop(_FIRST, strict=False)
    tables.guess(PEOPLE, [people])  # the columns that no file of its own held
    roster = Roster.of(people, recipe, describe(recipe.people))
    if first_day is not None and not recipe.people.joined_at:  # before their first event, nobody knew of them
        day = clock.time(first_day.to_frame(), _FIRST).day.cast(pl.Float64)
        roster = replace(roster, joined=pl.DataFrame([first_day, roster.start_column]).select(day).to_numpy()[:, 0])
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
    require(frame, [*key, *log.columns], f"{describe(log)} or the tables joined to it" if log.join else describe(log))
    if FILE not in frame.collect_schema():
        return frame
    day = Clock(tables.recipe).time(frame, str(log.time)).written
    return without_overlap(frame, day, list(dict.fromkeys([*key, *log.columns])), name)


def _one_row_per_mark(sheet: pl.LazyFrame, log: Log, key: Sequence[str]) -> pl.LazyFrame:
    schema = require(sheet, key, describe(log))
    if not log.marks.keys() & set(schema):  # an export made during the term lacks only the later columns
        require(sheet, log.marks, describe(log))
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


def _people_in(log: pl.LazyFrame, recipe: Recipe) -> pl.DataFrame:
    """Everyone who appears in a log. If their start is one of its columns, it is the day their cohort got going."""
    people, schema, time = recipe.people, log.collect_schema(), next(iter(recipe.logs.values())).long.time
    own = [name for name in people.columns if name in schema and name != people.starts_at]
    start = pl.col(str(people.starts_at)) if people.starts_at in schema else None
    starts = (
        [start.cast(pl.Date) if schema[str(people.starts_at)].is_temporal() else start] if start is not None else []
    )
    found = log.drop_nulls(people.key).group_by(*own, *starts).agg(pl.min(str(time)).alias(_FIRST))
    days = found.collect(engine="streaming")
    if start is None:
        return days.sort(own)

    def opening(dates: pl.Series) -> pl.Series:
        numbers = dates.drop_nulls().to_physical().to_numpy()
        return pl.Series([Activity.of(numbers).opening_day() if len(numbers) else None]).cast(dates.dtype)

    opened = start.map_batches(opening, days.schema[str(people.starts_at)], returns_scalar=True)
    days = days.with_columns(opened.over(recipe.cohort_columns or pl.lit(0)))
    return days.group_by(own).min().sort(own)
