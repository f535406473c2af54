"""From a recipe's tables to the people and the logs' queries. Only small tables are read here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.names import require
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.request import POSITION
from stagewise.data.tables.activity import Activity
from stagewise.data.tables.assembling import WHOLE_DAY, Tables
from stagewise.data.tables.clock import Clock
from stagewise.data.tables.expressions import has_operands, with_condition
from stagewise.data.tables.joins import describe
from stagewise.data.tables.log import OUTCOME, EventLog
from stagewise.data.tables.overlap import FILE, without_overlap
from stagewise.data.tables.own_features import term_of, with_terms
from stagewise.data.tables.roster import Roster
from stagewise.recipe import Log, Recipe

_FIRST = "__first"  # the time of a person's first event
Frame = pl.DataFrame | pl.LazyFrame


def open_tables(tables: Tables) -> tuple[Recipe, Roster, dict[str, EventLog]]:
    """Also the recipe again, now that the data has shown whether own cutoffs are dates."""
    recipe, is_request = tables.recipe, tables.source.is_request
    people = None if recipe.people_from_log and not is_request else _people_table(tables)
    frames = {name: _log_frame(tables, name, log) for name, log in recipe.logs.items()}
    if recipe.own_cutoff and tables.is_training and _counts_days(recipe, people, frames):
        recipe = recipe.in_day_numbers()
    clock = Clock(recipe)
    frames = {name: _each_event_once(frame, name, clock) for name, frame in frames.items()}
    if people is None:
        people = _completed(_people_in(next(iter(frames.values())).lazy(), recipe), tables)
    elif is_request and recipe.people_from_log:
        people = _with_first_events(people, _in_memory(next(iter(frames.values()))), recipe)
    roster = _roster(tables, recipe, people)
    logs = {}
    for name, log in recipe.logs.items():
        frame = frames[name]
        if isinstance(frame, pl.DataFrame):
            frame = frame.with_columns(roster.start_column.gather(frame[POSITION]))
        work_set = None if is_request else _work_set(tables, name, log)
        logs[name] = EventLog(name, log.long, frame, roster, clock, work_set)
    return recipe, roster, logs


def _people_table(tables: Tables) -> pl.DataFrame:
    if tables.source.is_request:
        return _in_memory(tables.load(PEOPLE))
    return _completed(_in_memory(tables.read(PEOPLE, tables.recipe.people, at_once=True)), tables)


def _completed(people: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    stated = tables.recipe.people
    if stated.join or stated.formulas or stated.conditions or stated.merge:
        people = tables.complete(people.lazy(), PEOPLE, stated, check_joins=True).collect()
    tables.guess(PEOPLE, [people.drop(_FIRST, strict=False)])  # the columns that no file of its own held
    return people


def _counts_days(recipe: Recipe, people: pl.DataFrame | None, frames: Mapping[str, Frame]) -> bool:
    if people is not None and (name := recipe.cutoff_column or recipe.people.joined_at):
        return not require(people, [name], describe(recipe.people))[name].is_temporal()
    name, log = next(iter(recipe.logs.items()))
    return not frames[name].collect_schema()[str(log.long.time)].is_temporal()


def _roster(tables: Tables, recipe: Recipe, people: pl.DataFrame) -> Roster:
    clock, source = Clock(recipe), "the request" if tables.source.is_request else describe(recipe.people)
    roster = Roster.of(people.drop(_FIRST, WHOLE_DAY, strict=False), recipe, source)

    def for_each_row(time: pl.Expr) -> Floats:
        return people.with_columns(roster.start_column).select(time.cast(pl.Float64)).to_series().to_numpy()

    if _FIRST in people.columns and not recipe.people.joined_at:  # before their first event, nobody knew of them
        roster = replace(roster, joined=for_each_row(clock.time(people, _FIRST).day))
    if not (own := recipe.own_cutoff):
        return roster
    name = own.column or recipe.people.joined_at or _FIRST
    is_timed = tables.has_timed_cutoffs(people, name)
    moment = for_each_row(clock.moment(people, name, ~pl.col(WHOLE_DAY) & is_timed if own.column else is_timed))
    if recipe.people.left_at:
        roster = replace(roster, left_at=for_each_row(clock.moment(people, recipe.people.left_at)))
    return replace(roster, cutoff=moment + (own.after_joining or 0) * MICROSECONDS_A_DAY)


def _with_first_events(people: pl.DataFrame, events: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    first = events.group_by(POSITION).agg(pl.min(str(next(iter(recipe.logs.values())).long.time)).alias(_FIRST))
    return people.with_row_index(POSITION).join(first, on=POSITION, how="left", maintain_order="left").drop(POSITION)


def _in_memory(frame: Frame) -> pl.DataFrame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def _log_frame(tables: Tables, name: str, log: Log) -> Frame:
    """With what each event adds to the user's own features, and in files to the label."""
    part, key, label = f"logs.{name}", tables.recipe.people.key, tables.recipe.label
    frame, columns, source = tables.load(part), tables.columns[part], f"the log {name!r}"
    if tables.source.is_request:
        return with_terms(frame.lazy(), log.features, columns, source).collect() if log.features else frame
    if log.marks:
        frame = _one_row_per_mark(frame.lazy(), log, key)
    else:
        require(frame, [*key, *log.columns], describe(log) + " or the tables joined to it" * bool(log.join))
    frame = with_terms(frame.lazy(), log.features, columns, source)
    if label and label.log == name and label.where and (tables.is_training or has_operands(frame, label.where)):
        return with_condition(frame, OUTCOME, label.where, columns, source)
    return frame


def _each_event_once(frame: Frame, name: str, clock: Clock) -> Frame:
    if FILE not in frame.collect_schema():
        return frame
    log, key = clock.recipe.logs[name], clock.recipe.people.key
    columns = list(dict.fromkeys([*key, *log.columns, *map(term_of, log.features)]))
    return without_overlap(frame.lazy(), clock.time(frame, str(log.time)).written, columns, name)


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
    for join in (each for each in log.join if log.due and not each.time):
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
