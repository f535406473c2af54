"""Requests to the server: one row for each enrolment, with a list of events for each log."""

import datetime
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.casting import text_of
from stagewise.data.clock import Clock, date_of
from stagewise.data.logs import POSITION
from stagewise.data.people import Roster
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.recipe import Log, Recipe

AS_OF = "as_of"  # an optional column: the last day that a row's events cover
MAX_EVENTS = 1_000_000

_EXAMPLE_START = datetime.date(2024, 1, 1)

Kind = Literal["text", "number", "time", "events"]


def request_columns(recipe: Recipe) -> dict[str, Kind]:
    """What a request holds besides the attributes. A time is a day number or a date, as in the files."""
    people = recipe.people
    names = people.columns if recipe.cutoff else [*people.key, *people.cohort]
    columns: dict[str, Kind] = {name: "time" if name in people.times else "text" for name in names}
    if needs_as_of(recipe):
        columns[AS_OF] = "time"
    return columns | dict.fromkeys(recipe.logs, "events")


def needs_as_of(recipe: Recipe) -> bool:
    """A model with one fixed day of the course needs no telling how far the course has got."""
    return recipe.dated or recipe.cutoff == "weekly" or len(recipe.cutoff or ()) > 1


def example_request(recipe: Recipe) -> dict[str, Any]:
    """A made-up row that the model scores."""
    first = recipe.cutoff[0] if isinstance(recipe.cutoff, list) and isinstance(recipe.cutoff[0], int) else 6

    def when(offset: int) -> int | str:
        return (_EXAMPLE_START + datetime.timedelta(offset)).isoformat() if recipe.on_calendar else offset

    def event(log: Log) -> dict[str, Any]:
        times = dict.fromkeys(log.times, when(first))
        numbers = dict.fromkeys(filter(None, [log.count, log.weight, *log.values]), 1.0)
        return dict.fromkeys(log.columns, "example") | numbers | times

    people = recipe.people
    row = {people.joined_at: when(min(first, 0)), people.starts_at: when(0), people.left_at: None, AS_OF: when(first)}
    events = {name: [event(log.long)] for name, log in recipe.logs.items()}
    return {name: (row | events).get(name, "example") for name in request_columns(recipe)}


def read_events(name: str, log: Log, cells: Sequence[Any], roster: Roster, zone: str) -> pl.DataFrame:
    """A request's column of event lists, as one table."""
    lists = [_event_list(name, cell) for cell in cells]
    if (total := sum(map(len, lists))) > MAX_EVENTS:
        raise StagewiseError(
            f"A request may hold {MAX_EVENTS:,} events in {name!r}, and this one has {total:,}. "
            "Send fewer people at a time, or score files with `stagewise predict`."
        )
    events = [event for each in lists for event in each]
    if not all(isinstance(event, dict) for event in events):
        raise StagewiseError(f"Each event in {name!r} must be an object with the fields {', '.join(log.columns)}.")
    fields = set().union(*events)
    for column in log.columns if events else ():
        hint = "" if column in fields else did_you_mean(column, set(map(str, fields)) - set(log.columns))
        if hint or (column not in fields and column in (log.time, log.count, *log.event[:1])):
            raise StagewiseError(f"The events in {name!r} have no field {column!r}.{hint}")
    position = np.repeat(np.arange(len(lists), dtype=np.uint32), [len(each) for each in lists])
    columns = [_column(name, column, [event.get(column) for event in events]) for column in log.columns]
    columns = [_iso_times(column, zone) if column.name in log.times else column for column in columns]
    return pl.DataFrame([*columns, pl.Series(POSITION, position), roster.start_column.gather(position)])


def reached_in_request(recipe: Recipe, roster: Roster, cutoffs: Sequence[int | datetime.date]) -> Floats:
    """The day that each row has got to. It is never guessed from events, since silence is what the model looks for."""
    clock, reached = Clock(recipe), np.full(len(roster), np.nan)
    if AS_OF in roster.frame.columns:
        day = clock.time(roster.frame, AS_OF).day.cast(pl.Float64)
        reached = roster.frame.with_columns(roster.start_column).select(day).to_series().to_numpy()
    if not (unstated := np.isnan(reached)).any():
        return reached
    if len(cutoffs) == 1 and not recipe.dated:
        return np.where(unstated, clock.days(cutoffs[0], roster.start), reached)
    if not recipe.on_calendar:
        raise StagewiseError(f"This model has several cutoffs, so give {AS_OF!r}: the last day that the events cover.")
    return np.where(unstated, clock.yesterday(), reached)


def as_json_rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    times = [pl.col(name).dt.to_string("iso:strict") for name, dtype in frame.schema.items() if dtype.is_temporal()]
    numbers = pl.selectors.float()
    return frame.with_columns(*times, pl.when(numbers.is_finite()).then(numbers)).to_dicts()


def written_day(day: float, recipe: Recipe) -> int | str | None:
    return None if np.isnan(day) else date_of(day).isoformat() if recipe.on_calendar else int(day)


def _event_list(name: str, cell: Any) -> Sequence[Any]:
    if isinstance(cell, str):  # in a CSV request
        try:
            cell = json.loads(cell or "[]")
        except (json.JSONDecodeError, RecursionError):
            raise StagewiseError(f"Column {name!r} must hold a list of events, but its text is not JSON.") from None
    if cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell)):
        return []
    if not isinstance(cell, list | tuple | np.ndarray):
        raise StagewiseError(f"Column {name!r} must hold a list of events for each row; send [] for none.")
    return list(cell)


def _column(log: str, name: str, values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(each, Mapping | list | tuple | np.ndarray) for each in types):
        raise StagewiseError(f"The field {name!r} of an event in {log!r} must be one number or text.")
    if types == {float} or (types <= {int, float} and all(abs(each) < 2**53 for each in values if each)):
        return pl.Series(name, values, pl.Int64 if types == {int} else pl.Float64, strict=False).fill_nan(None)
    if types == {str}:
        return pl.Series(name, values, pl.String)
    return pl.Series(name, [None if value is pd.NaT else text_of(value) for value in values], pl.String)


def _iso_times(column: pl.Series, zone: str) -> pl.Series:
    """ISO times, the usual kind in JSON, read at once. Any other spelling takes the slower way that files take."""
    if column.dtype != pl.String:
        return column
    try:
        times = [datetime.datetime.fromisoformat(text) if text else None for text in column.to_list()]
        local = [
            time.astimezone(ZoneInfo(zone)).replace(tzinfo=None) if time and time.tzinfo else time for time in times
        ]
    except (ValueError, OverflowError):
        return column
    return pl.Series(column.name, local, pl.Datetime)
