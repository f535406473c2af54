"""From a recipe and the user's files to the people table and the logs' queries. Only small tables are read here."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import polars as pl

from stagewise.data.columns.casting import as_datetime, as_number
from stagewise.data.columns.names import require, respell
from stagewise.data.files.frames import from_pandas
from stagewise.data.files.tables import Files, describe
from stagewise.data.sources.clock import Clock
from stagewise.data.sources.log import LogSource
from stagewise.data.sources.roster import Roster
from stagewise.errors import StagewiseError, did_you_mean, listing
from stagewise.recipe import Log, Recipe

logger = logging.getLogger(__name__)


def open_files(recipe: Recipe, source: Path | pd.DataFrame) -> tuple[Roster, dict[str, LogSource], Files]:
    if isinstance(source, pd.DataFrame) and recipe.logs:
        raise StagewiseError(
            f"The recipe {recipe.name!r} has logs, so its data is a folder or a file, not a DataFrame. "
            "Save the tables and give their path."
        )
    files = Files(Path(), recipe) if isinstance(source, pd.DataFrame) else _locate(recipe, Path(source))
    frames = {name: _log_frame(recipe, log, files) for name, log in recipe.logs.items()}
    if isinstance(source, pd.DataFrame):
        table = respell(from_pandas(source, files.habits(recipe.people)), recipe.columns)
    elif recipe.people_from_log:
        table = _people_in(next(iter(frames.values())), recipe).collect(engine="streaming")
    else:
        table = files.read(recipe.people).collect()
    frame = files.complete(table.lazy(), recipe.people, check_joins=True).collect()
    roster, clock = Roster.of(frame, recipe, describe(recipe.people)), Clock(recipe)
    logs = {
        name: LogSource(name, log.long, frames[name], roster, clock, _plan(log, files))
        for name, log in recipe.logs.items()
    }
    return roster, logs, files


def _locate(recipe: Recipe, source: Path) -> Files:
    """A folder holds the recipe's files. A file stands for the recipe's first, and has the others beside it."""
    if not source.exists():
        hint = did_you_mean(source.name, (each.name for each in source.parent.glob("*")))
        raise StagewiseError(f"There is no file or folder {source}.{hint}")
    first = next(iter(recipe.logs.values())) if recipe.people_from_log else recipe.people
    if source.is_dir() and first.file is None:
        raise StagewiseError(f"{source} is a folder. Give one table, or a recipe that describes the folder's files.")
    if source.is_dir():
        return Files(source, recipe)
    return Files(source.parent, recipe, {first.file: source})


def _log_frame(recipe: Recipe, log: Log, files: Files) -> pl.LazyFrame:
    key = recipe.people.key
    frame = files.load(log, repetitive=set(log.categories) - set(recipe.people.columns))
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
        sheet.select(*key, day=pl.lit(day), item=pl.lit(name), mark=as_number(pl.col(name), schema[name]))
        for name, day in log.marks.items()
        if name in schema
    ]
    return pl.concat(parts).filter(pl.col("mark").is_finite()).collect().lazy()


def _plan(log: Log, files: Files) -> pl.DataFrame | None:
    """The table that lists the work: a joined one also knows of work that nobody has handed in."""
    if log.marks:
        return pl.DataFrame({"item": list(log.marks), "day": list(log.marks.values())})
    for join in log.join if log.due else ():
        table = files.load(join)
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
    found = everyone.agg(as_datetime(pl.col(start), schema[start], recipe.time_zone).min()).sort(own)
    return found.with_columns(pl.col(start).min().over(recipe.cohort_columns or pl.lit(0)))
