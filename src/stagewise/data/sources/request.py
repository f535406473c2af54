"""Requests to the server: one row for each enrolment, with a list of events for each log."""

import datetime
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import polars as pl

from stagewise.data.columns.names import name_key, refuse_missing
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.sources.base import Source
from stagewise.data.sources.frames import column_of, from_pandas
from stagewise.errors import StagewiseError, did_you_mean, listing
from stagewise.recipe import History, Log, Recipe, Table
from stagewise.recipe.sql import names_in

MAX_EVENTS = 1_000_000
POSITION = "__position"  # of an event's row in the people table
IS_FILTERED = "__is_filtered"  # the event lacks what `where` reads, so its sender has seen to that
AS_OF = "as_of"  # an optional column: the last day that a row's events cover

_EXAMPLE_START = datetime.date(2024, 1, 1)


@dataclass(frozen=True)
class Request(Source):
    is_request: ClassVar[bool] = True

    frame: pd.DataFrame
    recipe: Recipe
    history_fields: Mapping[str, list[str]] = field(default_factory=dict)  # those that the model reads

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        sent = {name_key(str(name)): name for name in self.frame.columns}
        lists_of: dict[str, Log | History] = {**self.recipe.logs, **self.recipe.histories}
        if absent := [name for name in lists_of if name_key(name) not in sent]:
            refuse_missing(list(map(str, sent.values())), absent, "the request")
        for name, own in lists_of.items():
            if table is own:
                if (lists := self.frame[sent[name_key(name)]].to_numpy(object)).ndim > 1:
                    raise StagewiseError(f"The request has two columns named {name!r}. Send each column once.")
                return [Cells(f"the events in {name!r}", _events(name, own, self._fields(name, own), lists.tolist()))]
        nested = [sent[name_key(name)] for name in lists_of]
        people = from_pandas(self.frame.drop(columns=nested) if nested else self.frame)
        if (left_at := self.recipe.people.left_at) and name_key(left_at) not in sent:
            people = pl.DataFrame([*people, pl.Series(left_at, [None] * len(self.frame))])
        return [Cells("the request", people)]

    def _fields(self, name: str, table: Log | History) -> list[str]:
        own = table.columns if isinstance(table, Log) else [table.time, *self.history_fields.get(name, ())]
        return list(dict.fromkeys([*own, *table.feature_operands]))


def request_columns(recipe: Recipe) -> list[str]:
    """What a request holds besides the attributes."""
    return [*recipe.needed_people_columns, *([AS_OF] if needs_as_of(recipe) else []), *recipe.logs, *recipe.histories]


def needs_as_of(recipe: Recipe) -> bool:
    """A model with one fixed day of the course needs no telling how far the course has got."""
    if recipe.own_cutoff:
        return not recipe.cutoff_column
    return recipe.dated or recipe.cutoff == "weekly" or (isinstance(recipe.cutoff, list) and len(recipe.cutoff) > 1)


def example_request(recipe: Recipe) -> dict[str, Any]:
    """A made-up row that the model scores."""
    first = recipe.cutoff[0] if isinstance(recipe.cutoff, list) and isinstance(recipe.cutoff[0], int) else 6

    def when(offset: int) -> int | str:
        return (_EXAMPLE_START + datetime.timedelta(offset)).isoformat() if recipe.on_calendar else offset

    def event(log: Log) -> dict[str, Any]:
        times = dict.fromkeys(log.times, when(first))
        numbers = dict.fromkeys(filter(None, [log.count, log.weight, *log.values]), 1.0)
        return dict.fromkeys(log.feature_operands) | dict.fromkeys(log.columns, "example") | numbers | times

    people = recipe.people
    row = {people.joined_at: when(min(first, 0)), people.starts_at: when(0), people.left_at: None, AS_OF: when(first)}
    if own := recipe.own_cutoff:
        row |= {own.column: when(first), AS_OF: when(first + 1 + (own.after_joining or 0))}
    events = {name: [event(log.long)] for name, log in recipe.logs.items()}
    events |= {name: [] for name in recipe.histories}
    return {name: (row | events).get(name, "example") for name in request_columns(recipe)}


def _events(name: str, log: Log | History, needed: list[str], cells: Sequence[Any]) -> pl.DataFrame:
    lists = [_event_list(name, cell) for cell in cells]
    if (total := sum(map(len, lists))) > MAX_EVENTS:
        raise StagewiseError(
            f"A request may hold {MAX_EVENTS:,} events in {name!r}, and this one has {total:,}. "
            "Send fewer people at a time, or score files with `stagewise predict`."
        )
    events = [event for each in lists for event in each]
    if not all(isinstance(event, dict) for event in events):
        raise StagewiseError(f"Each event in {name!r} must be an object with the fields {', '.join(needed)}.")
    by_key = {name_key(column): column for column in [*log.operands, *needed]}
    own_name = {sent: by_key.get(name_key(str(sent)), sent) for sent in set().union(*events)}
    if any(sent != own for sent, own in own_name.items()):  # as in a file, letter case and spaces do not matter
        events = [{own_name[sent]: value for sent, value in event.items()} | event for event in events]
    fields, tested = (_fields_behind(each, log, set(own_name.values())) for each in (needed, names_in(*log.conditions)))
    vital = [log.time, log.count, *log.event[:1]] if isinstance(log, Log) else [log.time]
    shapes = [{own_name.get(sent, sent) for sent in shape} for shape in set(map(tuple, events))]
    _refuse_misnamed(name, fields, vital, [each - ({*tested} - {*fields}) for each in shapes])
    position = np.repeat(np.arange(len(lists), dtype=np.uint32), [len(each) for each in lists])
    columns = [pl.Series(POSITION, position)]
    if tested and any(shape.issuperset(tested) for shape in shapes):
        columns.append(pl.Series(IS_FILTERED, [not event.keys() >= set(tested) for event in events]))
        fields = list(dict.fromkeys([*fields, *tested]))
    return pl.DataFrame([*(column_of(each, [event.get(each) for event in events]) for each in fields), *columns])


def _fields_behind(columns: Sequence[str], table: Table, sent: Collection[str]) -> list[str]:
    """A derived column that was not sent is made here, of its operands."""
    fields = dict.fromkeys(columns)
    for name, sql in reversed(table.formulas.items()):
        if name in fields and (name not in sent or name in names_in(sql)) and sent:
            del fields[name]
            fields |= dict.fromkeys(names_in(sql))
    return list(fields)


def _refuse_misnamed(name: str, fields: list[str], vital: Sequence[str | None], shapes: list[set[Any]]) -> None:
    """An event may leave out a blank field. But not while it has one that no event has beside that field."""
    for column in fields if shapes else ():
        lacking, having = ([shape for shape in shapes if (column in shape) is wanted] for wanted in (False, True))
        strangers = sorted(map(str, set().union(*lacking) - set().union(fields, *having)))
        if strangers or (not having and column in vital):
            hint = did_you_mean(column, strangers) or f" They have {listing(strangers)}." * bool(strangers)
            raise StagewiseError(f"Events in {name!r} have no field {column!r}.{hint} For a blank, send null.")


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
