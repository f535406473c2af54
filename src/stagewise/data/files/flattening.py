"""Nested objects as a table of text, with a column for each path, such as `actor.account.name` or `parent.0.id`."""

import contextlib
import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import polars as pl
from pydantic_core import from_json, to_json

from stagewise.data.columns.names import MAX_COLUMNS, clean_name, name_key
from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

Record = dict[str, Any]

# Beyond these, a field is read only if the recipe names it.
MAX_ITEMS = 3  # of a list
MAX_KEYS = 200  # of a nested object, in all rows together; with more, its keys are data, such as the ids of questions
_BATCH_ROWS = 50_000
_ROW = "__row"  # a blank column, so that a batch without any value still has its rows


def flattened(records: Iterable[Record], named: Collection[str], needs_all: bool, source: str) -> pl.DataFrame:
    """
    >>> flattened([{"a": {"b": 1}}, {"a": '{"b": 2}', "c": [True]}], ["a.b", "c.0"], False, "").to_dicts()
    [{'a.b': '1', 'c.0': None}, {'a.b': '2', 'c.0': 'true'}]
    """
    return _Flattener(named, needs_all, source).table(iter(records))


@dataclass(slots=True)
class _Field:
    """What to do with the values at one path. It is worked out once, and looked up for each row."""

    path: str
    is_named: bool = False
    is_read: bool = False
    is_entered: bool = True
    inner: dict[str | int, "_Field | None"] = field(default_factory=dict)


class _Flattener:
    def __init__(self, named: Collection[str], needs_all: bool, source: str) -> None:
        self._named, self._needs_all, self._source = set(map(name_key, named)), needs_all, source
        self._on_the_way = {name[:place] for name in self._named for place, sign in enumerate(name) if sign == "."}
        self._root = _Field("")
        self._crowded: list[_Field] = []
        self._values: dict[str, dict[int, str]] = {}  # of this batch: by path, then by row

    def table(self, records: Iterator[Record]) -> pl.DataFrame:
        batches = [pl.DataFrame()]
        while (batch := self._batch(islice(records, _BATCH_ROWS))) is not None:
            batches.append(batch)
        table = pl.concat(batches, how="diagonal", rechunk=True).drop(_ROW, strict=False)
        for each in self._crowded:
            logger.info("Left out %r of %s, whose keys differ from row to row.", each.path, self._source)
        inside = tuple(f"{each.path}." for each in self._crowded)
        return table.drop(each for each in table.columns if each.startswith(inside) and not self._is_named(each))

    def _batch(self, records: Iterable[Record]) -> pl.DataFrame | None:
        self._values, rows = {_ROW: {}}, 0
        for rows, record in enumerate(records, start=1):
            self._enter(self._root, record.items(), rows - 1)
        columns = [_column(path, values, rows) for path, values in self._values.items()]
        return pl.DataFrame(columns) if rows else None

    def _enter(self, outer: _Field, items: Iterable[tuple[Any, Any]], row: int) -> None:
        known = outer.inner
        for key, value in items:
            if (own := known[key] if key in known else self._meet(outer, key)) is None:
                continue
            kind = type(value)
            if own.is_read and (own.is_named or kind not in (dict, list)):
                self._keep(own.path, row, value)
            if own.is_entered:
                if kind is str and value.startswith(("{", "[")):  # as a browser's events in Open edX
                    with contextlib.suppress(ValueError):
                        kind = type(value := from_json(value))
                if kind is dict:
                    self._enter(own, value.items(), row)
                elif kind is list:
                    self._enter(own, enumerate(value), row)

    def _keep(self, path: str, row: int, value: Any) -> None:
        if (values := self._values.get(path)) is None:
            if len(self._values) > MAX_COLUMNS:
                raise StagewiseError(f"{self._source} has more than {MAX_COLUMNS:,} fields. Leave some out.")
            values = self._values[path] = {}
        if value is not None:
            values[row] = str(value) if type(value) in (str, int, float) else to_json(value).decode()

    def _meet(self, outer: _Field, key: str | int) -> _Field | None:
        path = clean_name(f"{outer.path}.{key}" if outer.path else str(key))
        is_named, leads_on = self._is_named(path), name_key(path) in self._on_the_way
        is_wanted = self._needs_all and (outer is self._root or outer.is_read) and bool(path)
        if isinstance(key, int):
            is_wanted &= key < MAX_ITEMS
        elif is_wanted and outer is not self._root and len(outer.inner) >= MAX_KEYS:
            self._crowded += [outer] if len(outer.inner) == MAX_KEYS else []
            is_wanted = False
        own = _Field(path, is_named, is_named or is_wanted, leads_on or is_wanted)
        return outer.inner.setdefault(key, own if own.is_read or own.is_entered else None)

    def _is_named(self, path: str) -> bool:
        return name_key(path) in self._named


def _column(name: str, values: dict[int, str], rows: int) -> pl.Series:
    filled = pl.Series(name, list(values.values()), pl.String)
    return filled if len(values) == rows else filled.clear(rows).scatter(list(values), filled)
