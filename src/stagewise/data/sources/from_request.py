"""Requests to the server: one row for each enrolment, with a list of events for each log."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.casting import text_of
from stagewise.data.columns.habits import Habits
from stagewise.data.columns.names import name_key, refuse_missing, respell
from stagewise.data.files.frames import from_pandas
from stagewise.data.sources.clock import Clock
from stagewise.data.sources.event_lists import read_events
from stagewise.data.sources.log import LogSource
from stagewise.data.sources.roster import Roster
from stagewise.errors import StagewiseError
from stagewise.recipe import Log, Recipe

AS_OF = "as_of"  # an optional column: the last day that a row's events cover

_EXAMPLE_START = datetime.date(2024, 1, 1)


def request_columns(recipe: Recipe) -> list[str]:
    """What a request holds besides the attributes."""
    return [*recipe.needed_people_columns, *([AS_OF] if needs_as_of(recipe) else []), *recipe.logs]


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


def open_request(recipe: Recipe, frame: pd.DataFrame) -> tuple[Roster, dict[str, LogSource]]:
    sent = {name_key(str(name)): name for name in frame.columns}
    if absent := [name for name in recipe.logs if name_key(name) not in sent]:
        refuse_missing(list(map(str, sent.values())), absent, "the request")
    described = recipe.people
    ids = [name for name in [*described.columns, *(recipe.identifiers or ())] if name not in described.times]
    cells = {
        name: frame[sent[name_key(name)]].to_numpy(object) for name in [*ids, *recipe.logs] if name_key(name) in sent
    }
    if any(each.ndim > 1 for each in cells.values()):
        raise StagewiseError("The request has two columns of one name. Send each column once.")
    # An id or cohort sent as text stays text, whatever it and the other rows' look like.
    texts = [name for name in ids if name in cells and any(isinstance(cell, str) for cell in cells[name])]
    others = frame.drop(columns=[sent[name_key(name)] for name in [*texts, *recipe.logs]])
    rest = from_pandas(others, Habits.of_request(recipe, described))
    columns = [
        *respell(rest, recipe.columns),
        *(pl.Series(name, [*map(text_of, cells[name])], pl.String) for name in texts),
    ]
    if described.left_at and name_key(described.left_at) not in sent:
        columns.append(pl.Series(described.left_at, [None] * len(frame)))
    roster, logs = Roster.of(pl.DataFrame(columns), recipe, "the request"), {}
    for name, log in recipe.logs.items():
        events = read_events(name, recipe, cells[name].tolist(), roster)
        logs[name] = LogSource(name, log.long, events, roster, Clock(recipe))
    return roster, logs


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
