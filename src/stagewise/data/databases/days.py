"""Fetching only some days of a log, whichever way its column writes a time."""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa

from stagewise.data.databases.fetching import fetch, stacked
from stagewise.data.databases.relations import Relation

Day = int | datetime.date

_EPOCH, _A_DAY = datetime.date(1970, 1, 1), datetime.timedelta(1)
_SECONDS = range(10**8, 10**10)  # 1973 to 2286
_DAY_NUMBERS = range(-9999, 10_000)
_STRAY_SHARE = 0.05  # far more than the misdated events after a log's real end can be


@dataclass(frozen=True)
class Span:
    """The days that count. Without `as_of`, they lead up to the log's end."""

    as_of: Day | None
    before: int | None  # None for all
    after: int


@dataclass(frozen=True)
class _Scale:
    day_of: Callable[[Any], Any]
    value_of: Callable[[Any], Any]
    one_day: Any = _A_DAY


def fetch_span(
    connection: sa.Connection, log: Relation, columns: Sequence[str], time: str, who: Sequence[str], span: Span
) -> pl.DataFrame:
    """The span's events and the undated. Beyond each of its ends, one event for each `who` shows that they exist."""
    moment: sa.ColumnClause = sa.column(time)
    everything = log.select(*map(sa.column, columns))
    least, most = connection.execute(log.select(sa.func.min(moment), sa.func.max(moment))).one()
    scale = _scale_of(least, most)
    if scale is None or (span.as_of is not None and isinstance(span.as_of, int) != isinstance(scale.one_day, int)):
        return fetch(connection, everything, log.name)

    def stand_ins(is_outside: sa.ColumnElement[bool], nearest: sa.ColumnElement) -> pl.DataFrame:
        people = fetch(connection, log.select(*map(sa.column, who)).where(is_outside).distinct(), log.name)
        return people.join(fetch(connection, log.select(nearest.label(time)).where(is_outside), log.name), how="cross")

    earlier, later, bounds = [], [], []
    present = span.as_of if span.as_of is not None else _near_the_end(connection, log, moment, scale)
    if span.before is not None and present is not None:
        bounds.append(moment >= (first := scale.value_of(present - span.before * scale.one_day)))
        earlier.append(stand_ins(moment < first, sa.func.max(moment)))
    if span.as_of is not None:
        bounds.append(moment <= (last := scale.value_of(span.as_of + span.after * scale.one_day)))
        later.append(stand_ins(moment > last, sa.func.min(moment)))
    inside = fetch(connection, everything.where(sa.and_(sa.true(), *bounds) | moment.is_(None)), log.name)
    if inside.is_empty():  # then the checks must be able to say where the log does lie
        return fetch(connection, everything, log.name)
    return stacked([inside.clear(), *earlier, inside, *later])


def _near_the_end(connection: sa.Connection, log: Relation, moment: sa.ColumnClause, scale: _Scale) -> Any:
    """A day on or before the log's real end. Its latest time may be a stray."""
    if isinstance(scale.one_day, int):
        return None
    is_past = moment < scale.value_of(datetime.date.today())
    count = connection.scalar(log.select(sa.func.count()).where(is_past)) or 0
    latest_first = log.select(moment).where(is_past).order_by(moment.desc())
    found = connection.scalar(latest_first.offset(int(_STRAY_SHARE * count)).limit(1))
    return None if found is None else scale.day_of(found)


def _scale_of(*extremes: Any) -> _Scale | None:
    """None unless the database is sure to sort the column's values in order of time."""
    if all(isinstance(each, datetime.date) for each in extremes):
        return _Scale(lambda value: datetime.date(value.year, value.month, value.day), lambda day: day)
    if all(isinstance(each, str) and re.match(r"\d{4}-\d\d-\d\d", each) for each in extremes):
        return _Scale(lambda value: datetime.date.fromisoformat(value[:10]), str)
    if not all(type(each) is int for each in extremes):
        return None
    if all(each in _DAY_NUMBERS for each in extremes):
        return _Scale(int, int, 1)
    for per_second in (1, 1000):
        if all(each // per_second in _SECONDS for each in extremes):
            return _since_1970(86_400 * per_second)
    return None


def _since_1970(per_day: int) -> _Scale:
    return _Scale(lambda value: _EPOCH + value // per_day * _A_DAY, lambda day: (day - _EPOCH).days * per_day)
