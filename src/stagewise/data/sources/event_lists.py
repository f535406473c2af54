"""A request's lists of events, as the table that a log file would give."""

import datetime
import json
from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl

from stagewise.data.columns.casting import text_of
from stagewise.data.columns.habits import Habits
from stagewise.data.columns.inference import typed
from stagewise.data.columns.names import name_key
from stagewise.data.sources.log import POSITION
from stagewise.data.sources.roster import Roster
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.recipe import Recipe

MAX_EVENTS = 1_000_000


def read_events(name: str, recipe: Recipe, cells: Sequence[Any], roster: Roster) -> pl.DataFrame:
    log, zone = recipe.logs[name].long, recipe.time_zone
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
    if renames := _renames(fields, log.columns):
        events = [{own: event[sent] for sent, own in renames.items() if sent in event} | event for event in events]
        fields.update(renames.values())
    for column in log.columns if events else ():
        hint = "" if column in fields else did_you_mean(column, set(map(str, fields)) - set(log.columns))
        if hint or (column not in fields and column in (log.time, log.count, *log.event[:1])):
            raise StagewiseError(f"The events in {name!r} have no field {column!r}.{hint}")
    position = np.repeat(np.arange(len(lists), dtype=np.uint32), [len(each) for each in lists])
    columns = [_column(name, column, [event.get(column) for event in events]) for column in log.columns]
    columns = [_iso_times(column, zone) if column.name in log.times else column for column in columns]
    if texts := [column for column in columns if column.dtype == pl.String and column.name not in log.categories]:
        read = typed(pl.DataFrame(texts), f"the events in {name!r}", Habits.of_request(recipe, recipe.logs[name]))
        columns = [read.get_column(column.name, default=column) for column in columns]
    return pl.DataFrame([*columns, pl.Series(POSITION, position), roster.start_column.gather(position)])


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


def _renames(fields: set[Any], names: Sequence[str]) -> dict[Any, str]:
    """As in a file, letter case and spaces do not matter."""
    by_key = {name_key(name): name for name in names}
    return {sent: name for sent in fields.difference(names) if (name := by_key.get(name_key(str(sent))))}


def _column(log: str, name: str, values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(each, Mapping | list | tuple | np.ndarray) for each in types):
        raise StagewiseError(f"The field {name!r} of an event in {log!r} must be one number or text.")
    if types == {float} or (types <= {int, float} and max(map(abs, filter(None, values)), default=0) < 2**53):
        numbers = pl.Series(name, values, pl.Int64 if types == {int} else pl.Float64, strict=False)
        return numbers.fill_nan(None) if float in types else numbers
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
