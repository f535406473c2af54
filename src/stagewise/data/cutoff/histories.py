"""Each history as it stood at each row's cutoff: its values, how long they had held and how often they had changed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.columns.casting import texts_of
from stagewise.data.columns.ids import comparable, refuse_near_misses
from stagewise.data.columns.names import refuse_missing
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.seen import Spans
from stagewise.data.tables.history import HistoryTable
from stagewise.data.tables.log import MOMENT, POSITION
from stagewise.data.tables.own_features import AGE, ORDER, ROW, by_window, summed_up, term_of
from stagewise.data.tables.roster import Roster

_OWNER = "__owner"


def histories_at(
    histories: Sequence[HistoryTable], roster: Roster, rows: Rows, days_seen: int | None, only_values: bool = False
) -> Iterator[pl.Series]:
    links = {name for each in histories for name in each.by}
    known = {name: roster.frame[name].gather(rows.position) for name in links & set(roster.frame.columns)}
    for table in histories:
        entries, (whose, owners) = table.entries, _owners(table, known, rows)
        when = entries[MOMENT].to_numpy()
        cutoffs = rows.moment - (0 if table.is_dated else roster.start[rows.position] * MICROSECONDS_A_DAY)
        spans = Spans.of(whose, when, owners, cutoffs, days_seen)
        latest = pl.Series(spans.stop - 1).set(pl.Series(spans.stop == spans.first), None)
        for name, label in table.labels.items():
            values = entries[name].gather(spans.order)
            yield values.gather(latest).alias(label)
            if not only_values:
                yield from _changes(values.alias(label), whose[spans.order], when[spans.order], spans, latest, cutoffs)
        for days, features in () if only_values else by_window(table.history.features, days_seen):
            row, entry = Spans.of(whose, when, owners, cutoffs, days).pairs()
            seen = entries[list(map(term_of, features))][entry].with_columns(
                pl.Series(ROW, row), pl.Series(AGE, _days_between(when[entry], cutoffs[row])), pl.Series(ORDER, entry)
            )
            yield from summed_up(seen, features, len(rows))
        for name in links & set(entries.columns) - {*table.by, *roster.key}:
            known[name] = entries[name].gather(spans.order).gather(latest)


def labels_of(name: str) -> list[str]:
    return [name, f"days since {name} changed", f"changes of {name}"]


def _owners(table: HistoryTable, known: Mapping[str, pl.Series], rows: Rows) -> tuple[Ints, Ints]:
    """Equal codes for an entry and the rows whose it is."""
    entries, by, source = table.entries, table.by, f"the history {table.name!r}"
    if POSITION in entries.columns:
        return entries[POSITION].to_numpy(), rows.position
    refuse_missing(known, by, f"the people table, or in a history before {table.name!r}")
    people = pl.DataFrame([known[name] for name in by])
    left, right = comparable(by, entries.schema, people.schema)
    theirs, ours = entries.select(left), people.select(right)
    if not all(each.is_numeric() for each in theirs.dtypes):
        refuse_near_misses(theirs.unique().join(ours, on=by, how="anti"), ours, source.capitalize(), "the people table")
    codes = theirs.drop_nulls().unique().with_row_index(_OWNER)
    whose, owners = (each.join(codes, on=by, how="left", maintain_order="left")[_OWNER] for each in (theirs, ours))
    return whose.fill_null(len(codes)).to_numpy(), owners.fill_null(len(codes) + 1).to_numpy()


def _changes(
    values: pl.Series, whose: Ints, when: Floats, spans: Spans, latest: pl.Series, cutoffs: Floats
) -> Iterator[pl.Series]:
    """An entry that repeats the value before it is no change, and nor is someone's first."""
    same = texts_of(values).str.to_lowercase() if values.dtype == pl.String else values
    is_first = np.diff(whose.astype(np.int64), prepend=-1) != 0
    is_new = same.ne_missing(same.shift()).to_numpy() | is_first
    began = pl.Series(when[np.maximum.accumulate(np.arange(len(when)) * is_new)]).gather(latest).to_numpy()
    changes = np.append(0, np.cumsum(is_new & ~is_first))
    _, held_for, changed = labels_of(values.name)
    yield pl.Series(held_for, _days_between(began, cutoffs), nan_to_null=True)
    yield pl.Series(changed, changes[spans.stop] - changes[spans.start], pl.Float64)


def _days_between(earlier: Floats, later: Floats) -> Floats:
    return later // MICROSECONDS_A_DAY - earlier // MICROSECONDS_A_DAY
