"""A statement's rows as a frame. They come in batches, so that only one batch is ever held as Python's objects."""

import datetime
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from operator import itemgetter
from typing import Any

import polars as pl
import pyarrow as pa
import sqlalchemy as sa

from stagewise.data.columns.names import usable_names
from stagewise.data.columns.values import column_of

BATCH_ROWS = 10_000
_LONGEST_ID = 32  # bytes


def fetch(connection: sa.Connection, statement: sa.Select, source: str) -> pl.DataFrame:
    with connection.execute(statement, execution_options={"yield_per": BATCH_ROWS}) as result, _collector_paused():
        names = usable_names(list(result.keys()), source)
        batches = [
            pl.DataFrame([_column(name, list(map(itemgetter(place), rows))) for place, name in enumerate(names)])
            for rows in result.partitions()
        ]
    return stacked([pl.DataFrame(schema=dict.fromkeys(names, pl.Null)), *batches])


def stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """SQLite lets each value have its own type, and a column may be blank in one part."""
    return pl.concat(parts, how="diagonal_relaxed", rechunk=True)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of short-lived rows would set off full collections, which find nothing and take most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _column(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:
        return pl.Series(name, values, pl.Null)
    if kinds in ({datetime.date}, {datetime.datetime}, {datetime.timedelta}):
        has_a_zone = any(getattr(each, "tzinfo", None) for each in islice(filter(None, values), 1))
        return pl.Series(name, pa.array(values, pa.timestamp("us", "UTC") if has_a_zone else None))
    if kinds == {Decimal}:  # as text, 12.500 could be taken for thousands
        values = [None if each is None else _number(each) for each in values]
    if kinds & {dict, list}:  # as in Parquet, such a column is left out unless the recipe asks for it
        return pl.Series(name, [None if each is None else b"" for each in values], pl.Binary)
    if kinds <= {bytes, memoryview}:  # a short one is an id
        return pl.Series(
            name, [each.hex() if each and len(each) <= _LONGEST_ID else None for each in values], pl.String
        )
    return column_of(name, values)


def _number(value: Decimal) -> int | float:
    return int(value) if value.is_finite() and value == int(value) else float(value)
