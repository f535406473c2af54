"""The work that was due by the cutoff, for each cohort."""

import numpy as np
import polars as pl

from stagewise.data.columns.casting import as_text
from stagewise.data.columns.ids import loosely
from stagewise.data.cutoff.events import in_view
from stagewise.data.cutoff.rows import Rows
from stagewise.data.dataset import Schedule
from stagewise.data.tables.log import DAY, DUE, POSITION, WEIGHT, EventLog

_COHORT, _CUTOFF = "__cohort", "__cutoff"


def schedule_at(source: EventLog, entries: pl.DataFrame, rows: Rows) -> Schedule | None:
    """From the table that lists the work; without one, from what anyone in the cohort had handed in by the cutoff."""
    log, roster = source.log, source.roster
    if not (log.due and log.object) or isinstance(source.frame, pl.DataFrame):
        return None
    members = pl.DataFrame(
        {POSITION: rows.position.astype(np.uint32), _COHORT: roster.cohort_codes[rows.position], _CUTOFF: rows.day}
    )
    if source.work_set is None:
        work = entries.join(members, on=POSITION).filter(pl.col(DAY) <= pl.col(_CUTOFF))
    else:
        work = _of_each_cohort(source, source.work_set, members.unique(_COHORT, keep="last", maintain_order=True))
    due = (
        work.select(
            _COHORT,
            item=as_text(pl.col(log.object), work.schema[log.object]),
            age=pl.col(_CUTOFF) - pl.col(DUE),
            weight=pl.col(WEIGHT) if WEIGHT in work.columns else pl.lit(None, pl.Float32),
        )
        .drop_nulls(["item", "age"])
        .group_by(_COHORT, "item")
        .max()
        .sort(_COHORT, "item")
    )
    due = due.filter(in_view(due["age"], source.clock.recipe.days_seen))
    return Schedule(
        cohort=[roster.cohort_names[code] for code in due[_COHORT]],
        item=due["item"].to_list(),
        due_age=due["age"].cast(pl.Float32).to_numpy(),
        weight=due["weight"].cast(pl.Float32).to_numpy() if log.weight else None,
    )


def _of_each_cohort(source: EventLog, work_set: pl.DataFrame, one_of_each: pl.DataFrame) -> pl.DataFrame:
    """The work that was set for each cohort, matched on those cohort columns that its table has."""
    log, roster, position = source.log, source.roster, one_of_each[POSITION]
    shared = [name for name in source.clock.recipe.cohort_columns if name in work_set.columns]
    left, right = ([loosely(name, table.schema[name]) for name in shared] for table in (roster.frame, work_set))
    cohorts = roster.frame[position].select(*left, roster.start_column[position], *one_of_each)
    listed = work_set.with_columns(right)
    work = cohorts.join(listed, on=shared) if shared else cohorts.join(listed, how="cross")
    work = work.with_columns(source.clock.time(work_set, str(log.due)).day.alias(DUE))
    if log.weight and log.weight in work_set.columns:
        work = work.with_columns(pl.col(log.weight).cast(pl.Float64).alias(WEIGHT))
    return work
