"""Files as the request that a client would send for them."""

import copy
from dataclasses import replace

import numpy as np
import polars as pl

from stagewise.data.cutoff.elsewhere import SamePerson
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.schedule import work_of_cohorts
from stagewise.data.sources.request import AS_OF, needs_as_of, request_columns
from stagewise.data.tables.clock import date_of
from stagewise.data.tables.log import DUE, POSITION


def as_request(export, as_of=None):
    """Every row of the people table, ready for JSON, with nothing in it from after `as_of`."""
    export = copy.copy(export)
    export.timeline = replace(export.timeline, as_of=as_of)
    recipe, roster = export.timeline.recipe, export.timeline.roster
    names = dict.fromkeys([*request_columns(recipe), *roster.schema.features])
    rows = json_rows(roster.frame.select(roster.frame[name] for name in names if name in roster.frame.columns))
    if not (cutoffs := [cutoff for cutoff in export.cutoffs() if cutoff is not None]):
        return rows
    reached, same_person = export.reached(cutoffs), SamePerson.of(roster, recipe)
    # An enrolment that began earlier is seen further by the same person's later ones.
    horizon = same_person.latest(reached) if same_person else reached
    for row, day, leaves_later in zip(rows, reached, roster.left > horizon, strict=True):
        row |= {name: [] for name in recipe.logs}
        row |= {AS_OF: written_day(day, recipe)} if needs_as_of(recipe) or as_of is not None else {}
        row |= {recipe.people.left_at: None} if leaves_later else {}
    for name, source in export.timeline.logs.items():
        events = source.until(horizon).drop_nulls([POSITION, source.log.time]).select(POSITION, *source.log.columns)
        for event in json_rows(events.collect()):
            rows[event.pop(POSITION)][name].append(event)
        if source.work_set is not None and source.log.due != source.log.time:
            add_work_not_handed_in(rows, source, reached)
    return rows


def add_work_not_handed_in(rows, source, reached):
    log, recipe = source.log, source.clock.recipe
    work = work_of_cohorts(source, source.work_set, Rows.on([reached])).filter(pl.col("age") >= 0)
    by_cohort = work.partition_by("cohort", as_dict=True)
    for row, cohort, start in zip(rows, source.roster.cohort_codes, source.roster.start, strict=True):
        done = {str(event[log.object]) for event in row[source.name]}
        for each in by_cohort.get((cohort,), work.clear()).rows(named=True):
            if each["item"] not in done:
                due = written_day(each[DUE], recipe) if source.time.dated else each[DUE] - start
                event = {log.object: each["item"], log.due: due} | ({log.weight: each["weight"]} if log.weight else {})
                row[source.name].append(dict.fromkeys(log.columns) | event | {log.time: None})


def json_rows(frame):
    times = [pl.col(name).dt.to_string("iso:strict") for name, dtype in frame.schema.items() if dtype.is_temporal()]
    numbers = pl.selectors.float()
    return frame.with_columns(*times, pl.when(numbers.is_finite()).then(numbers)).to_dicts()


def written_day(day, recipe):
    return None if np.isnan(day) else date_of(day).isoformat() if recipe.on_calendar else int(day)
