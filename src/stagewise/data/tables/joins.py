"""Tables that add columns to another: by id, or by id and time."""

import logging

import numpy as np
import polars as pl

from stagewise.data.columns.ids import comparable, refuse_near_misses
from stagewise.data.columns.names import require, respell
from stagewise.data.tables.clock import moments
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import Join, Table

logger = logging.getLogger(__name__)

_WHEN, _PLACE = "__when", "__place"


def describe(table: Table) -> str:
    return table.file or ("the query" if table.query else "the table")


def join_onto(frame: pl.LazyFrame, lookup: pl.LazyFrame, join: Join, check: bool) -> pl.LazyFrame:
    """Add the lookup's columns to each row. Where both have a column, the frame's own is kept."""
    own = frame.collect_schema()
    if join.columns and set(join.columns) <= set(own) and not check:
        return frame
    lookup, by, added = _matched(frame, lookup, join)
    theirs = lookup.collect_schema()
    left, right = comparable(by, own, theirs)
    rows = lookup.select(*right, *added).drop_nulls(by).unique(maintain_order=True).collect()
    if repeats := rows.height - rows.select(by).n_unique():
        raise StagewiseError(
            f"Joining {describe(join)} by {listing(by)} would multiply rows: {repeats:,} of its rows repeat another's "
            f"{listing(by)} with different values. Name all the columns that identify a row under `by`, "
            "or describe a table of events under `logs`."
        )
    if not check:
        _refuse_lost_zeros(frame, rows, by, join, own, theirs)
    elif len(keys := frame.select(left).collect()):
        _count_unmatched(_unmatched(keys, rows, join), keys, describe(join))
    return frame.with_columns(left).join(rows.lazy(), on=by, how="left", maintain_order="left")


def _count_unmatched(unmatched: int, keys: pl.DataFrame, file: str) -> None:
    if unmatched == keys.height:
        raise StagewiseError(
            f"No row of {file} matches anyone by {listing(keys.columns)}. Check that both tables hold the same ids, "
            "or name the columns to match under `by`."
        )
    if unmatched:
        logger.warning("%s people have no row in %s, so its columns are blank for them.", f"{unmatched:,}", file)


def join_as_of(frame: pl.LazyFrame, time: str, lookup: pl.LazyFrame, join: Join) -> pl.LazyFrame:
    """Add to each row the columns of the lookup's latest row up to its own time."""
    frame = frame.drop(set(join.columns) - {time, *join.by}, strict=False)  # undated, they would be today's
    own, since = frame.collect_schema(), str(join.time)
    lookup, by, added = _matched(frame, lookup, join)
    theirs = require(lookup, [since], describe(join))
    if (
        require(frame, [time], f"the table that {describe(join)} joins")[time].is_temporal()
        != theirs[since].is_temporal()
    ):
        raise StagewiseError(f"Write {time!r} and the {since!r} of {describe(join)} both as dates or as day numbers.")
    left, right = comparable(by, own, theirs)
    lookup = lookup.select(*right, *added, moments(since, theirs[since]).alias(_WHEN))
    rows = lookup.drop_nulls([*by, _WHEN]).sort(_WHEN, maintain_order=True).collect()
    _refuse_lost_zeros(frame, rows, by, join, own, theirs)
    frame = frame.with_columns(*left, moments(time, own[time]).fill_null(-np.inf).alias(_WHEN))
    joined = frame.with_row_index(_PLACE).sort(_WHEN).join_asof(rows.lazy(), on=_WHEN, by=by, check_sortedness=False)
    return joined.sort(_PLACE).drop(_PLACE, _WHEN)


def _matched(frame: pl.LazyFrame, lookup: pl.LazyFrame, join: Join) -> tuple[pl.LazyFrame, list[str], list[str]]:
    """The lookup in the frame's spelling, the columns to match, and those to add."""
    own = frame.collect_schema()
    lookup = respell(lookup, own)
    names = [name for name in lookup.collect_schema() if name != join.time]
    by = join.by or [name for name in names if name in own and name not in join.columns]
    if not by:
        raise StagewiseError(
            f"{describe(join)} has no column in common with the table it joins. Use `rename` to give one."
        )
    require(frame, by, f"the table that {describe(join)} joins")
    require(lookup, [*by, *join.columns], describe(join))
    return lookup, by, [name for name in join.columns or names if name not in own]


def _unmatched(keys: pl.DataFrame, rows: pl.DataFrame, join: Join) -> int:
    unmatched = keys.join(rows, on=keys.columns, how="anti")
    refuse_near_misses(unmatched, rows, describe(join), "the table that it joins")
    return unmatched.height


def _refuse_lost_zeros(
    frame: pl.LazyFrame, rows: pl.DataFrame, by: list[str], join: Join, own: pl.Schema, theirs: pl.Schema
) -> None:
    """A log is too long to check as a matter of course, but numbers against text is the mark of lost zeros."""
    if any(own[name].is_numeric() != theirs[name].is_numeric() for name in by):
        keys = frame.select(by).unique().select(comparable(by, own, theirs)[0])
        _unmatched(keys.collect(engine="streaming"), rows, join)
