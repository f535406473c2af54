"""A log as it stood at each row's cutoff: its events, and the user's own features of them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.columns.codes import encode
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.seen import Seen
from stagewise.data.dataset import Coded, Events
from stagewise.data.tables.log import COUNT, DAY, DUE, KNOWN, KNOWN_MOMENT, MOMENT, RELEASED, SECOND, WEIGHT, EventLog
from stagewise.data.tables.own_features import AGE, ORDER, ROW, by_window, summed_up, term_of
from stagewise.data.threads import in_threads
from stagewise.recipe import Log
from stagewise.recipe.sql import names_in


def events_at(entries: pl.DataFrame, source: EventLog, rows: Rows, days_seen: int | None) -> Events:
    log, seen = source.log, Seen.of(entries, source, rows, days_seen)

    def numbers(name: str) -> Floats:
        """One at a time, so that a large log is never in memory twice."""
        array = seen.take(entries[name]).cast(pl.Float32).to_numpy(writable=True)
        array[np.isinf(array)] = np.nan
        return array

    def age_of(name: str) -> Floats:
        days = rows.day.astype(np.float32)[seen.row]
        days -= numbers(name)
        return days

    def where(is_known: Mask | None, values: Floats) -> Floats:
        if is_known is not None:
            np.copyto(values, np.nan, where=~is_known)
        return values

    def coded(name: str) -> Coded:
        return encode(seen.take(entries[name]), name in log.event, log.same_as if name in log.event[:1] else None)

    codes = dict(zip(log.categories, in_threads(coded, log.categories, len(seen.row)), strict=True))
    is_released = _released(entries, log, rows, seen)
    second = seen.take(entries[SECOND]).to_numpy() if SECOND in entries.columns else None
    return Events(
        row=seen.row,
        age=seen.age,
        second=second if second is not None and second.any() else None,
        count=np.nan_to_num(numbers(COUNT), nan=1, copy=False) if log.count else None,
        kinds={name: codes[name] for name in log.event},
        item=codes[log.object] if log.object else None,
        parent=codes[log.parent] if log.parent else None,
        # A release after the cutoff had not happened yet, even if someone saw the item early.
        release_age=where(numbers(RELEASED) <= rows.whole_day[seen.row], age_of(RELEASED)) if log.released else None,
        values={name: where(is_released, numbers(name)) for name in log.values},
        weight=numbers(WEIGHT) if log.weight else None,
        due_age=age_of(DUE) if log.due else None,
    )


def own_features_at(entries: pl.DataFrame, source: EventLog, rows: Rows, days_seen: int | None) -> Iterator[pl.Series]:
    log = source.log
    for days, features in by_window(log.features, days_seen):
        terms = [term_of(label) for label in features]
        counting = entries.filter(pl.any_horizontal(pl.col(terms).is_not_null()))
        seen = Seen.of(counting, source, rows, days)
        order = counting[DAY].cast(pl.Int64) * 86_400 + counting.get_column(SECOND, default=0)
        table = pl.DataFrame({ROW: seen.row, AGE: seen.age, ORDER: seen.take(order)})
        table = table.with_columns(seen.take(counting[term]) for term in terms)
        if (is_released := _released(counting, log, rows, seen)) is not None:
            waiting = [
                name for name, each in features.items() if set(names_in(each.of, each.where)) - log.known_at_once
            ]
            table = table.with_columns(pl.when(pl.Series(is_released)).then(term_of(name)) for name in waiting)
        yield from summed_up(table, features, len(rows))


def _released(entries: pl.DataFrame, log: Log, rows: Rows, seen: Seen) -> Mask | None:
    """Whose values were known by the row's cutoff. None if all were."""
    if not log.has_delay:
        return None
    if rows.moments is None:
        known, cutoff = entries[KNOWN] if log.known_at else entries[DAY] + log.known_after, rows.day
        return seen.take(known).to_numpy() <= cutoff[seen.row]
    known = entries[KNOWN_MOMENT] if log.known_at else entries[MOMENT] + (log.known_after or 0) * MICROSECONDS_A_DAY
    return seen.take(known).to_numpy() <= rows.moments[seen.row]
