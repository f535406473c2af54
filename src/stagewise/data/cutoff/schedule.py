"""The work that was due by the cutoff, for each cohort."""

import numpy as np
import polars as pl

from stagewise.data.columns.casting import as_text
from stagewise.data.columns.codes import encode
from stagewise.data.columns.ids import loosely
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.seen import in_view
from stagewise.data.dataset import Schedule
from stagewise.data.tables.log import DAY, DUE, POSITION, WEIGHT, EventLog

_COHORT, _CUTOFF = "__cohort", "__cutoff"


def schedule_at(source: EventLog, entries: pl.DataFrame, rows: Rows, days_seen: int | None) -> Schedule | None:
    """From the table that lists the work; without one, from what anyone in the cohort had handed in by the cutoff."""
    log, roster = source.log, source.roster
    if not (log.due and log.object):
        return None
    if isinstance(source.frame, pl.DataFrame):
        return _sent(source, source.frame, rows, days_seen)
    if source.work_set is None:
        handed_in = entries.join(_members(source, rows), on=POSITION).filter(pl.col(DAY) <= pl.col(_CUTOFF))
        work = _described(source, handed_in)
    else:
        work = work_of_cohorts(source, source.work_set, rows)
    due = work.drop_nulls(["item", "age"]).group_by("cohort", "item").max().sort("cohort", "item")
    if source.work_set is not None and _moves(source):
        return _for_each_row(source, due, rows, days_seen)
    due = due.filter(in_view(due["age"], days_seen))
    return Schedule(
        cohort=[roster.cohort_names[code] for code in due["cohort"]],
        item=due["item"].to_list(),
        due_age=due["age"].cast(pl.Float32).to_numpy(),
        weight=due["weight"].cast(pl.Float32).to_numpy() if log.weight else None,
        is_listed=source.work_set is not None,
    )


def work_of_cohorts(source: EventLog, work_set: pl.DataFrame, rows: Rows) -> pl.DataFrame:
    """All the work that was set for the rows' cohorts, matched on those cohort columns that its table has."""
    log, roster = source.log, source.roster
    one_of_each = _members(source, rows).sort(_CUTOFF).unique(_COHORT, keep="last", maintain_order=True)
    position = one_of_each[POSITION]
    shared = [name for name in source.clock.recipe.cohort_columns if name in work_set.columns]
    left, right = ([loosely(name, table.schema[name]) for name in shared] for table in (roster.frame, work_set))
    cohorts = roster.frame[position].select(*left, roster.start_column[position], *one_of_each)
    listed = work_set.with_columns(right)
    work = cohorts.join(listed, on=shared) if shared else cohorts.join(listed, how="cross")
    work = work.with_columns(source.clock.time(work_set, str(log.due)).day.alias(DUE))
    if log.weight and log.weight in work_set.columns:
        work = work.with_columns(pl.col(log.weight).cast(pl.Float64).alias(WEIGHT))
    return _described(source, work)


def _moves(source: EventLog) -> bool:
    return source.clock.recipe.dated or source.clock.recipe.own_cutoff is not None


def _for_each_row(source: EventLog, work: pl.DataFrame, rows: Rows, days_seen: int | None) -> Schedule:
    members = _members(source, rows).with_columns(whole_day=rows.whole_day).with_row_index("row")
    due = members.join(work, left_on=_COHORT, right_on="cohort", maintain_order="left_right")
    due = due.with_columns(age=pl.col(_CUTOFF) - pl.col(DUE))
    due = due.filter(in_view(due["age"], days_seen), pl.col(DUE) <= pl.col("whole_day"))
    age, weight = (due[name].cast(pl.Float32).to_numpy() for name in ("age", "weight"))
    row = due["row"].cast(pl.Int64).to_numpy()
    return Schedule([], due["item"].to_list(), age, weight if source.log.weight else None, True, row, moves=True)


def _sent(source: EventLog, events: pl.DataFrame, rows: Rows, days_seen: int | None) -> Schedule:
    """The work that a request names, with a time if it was handed in and otherwise without."""
    log, row_of = source.log, np.full(len(source.roster), -1)
    row_of[rows.position] = np.arange(len(rows))
    row = row_of[events[POSITION].to_numpy()]
    due = events.select(source.clock.time(events, str(log.due)).day).to_series().cast(pl.Float32)
    age = pl.Series(rows.day[row], dtype=pl.Float32) - due
    has_passed = in_view(age, days_seen) & (due <= pl.Series(rows.whole_day[row]))
    is_due = (has_passed & events[str(log.object)].is_not_null()).fill_null(False).to_numpy() & (row >= 0)
    items = encode(events[str(log.object)].filter(is_due))
    weight = events[log.weight].cast(pl.Float32).to_numpy()[is_due] if log.weight else None
    return Schedule(
        [],
        [items.levels[code] for code in items.codes],
        age.to_numpy()[is_due],
        weight,
        True,
        row[is_due],
        _moves(source),
    )


def _members(source: EventLog, rows: Rows) -> pl.DataFrame:
    cohort = source.roster.cohort_codes[rows.position]
    return pl.DataFrame({POSITION: rows.position.astype(np.uint32), _COHORT: cohort, _CUTOFF: rows.day})


def _described(source: EventLog, work: pl.DataFrame) -> pl.DataFrame:
    log = source.log
    return work.select(
        DUE,
        cohort=_COHORT,
        item=as_text(pl.col(str(log.object)), work.schema[str(log.object)]),
        kind=pl.col(log.event[0]).cast(pl.String) if set(log.event[:1]) & set(work.columns) else pl.lit(""),
        age=pl.col(_CUTOFF) - pl.col(DUE),
        weight=pl.col(WEIGHT) if WEIGHT in work.columns else pl.lit(None, pl.Float32),
    )
