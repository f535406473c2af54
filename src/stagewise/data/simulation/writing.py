"""Simulated tables as JSON Lines, or as an SQLite database."""

import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

_SQL_TYPES: dict[type[pl.DataType], type[sa.types.TypeEngine[Any]]] = {
    pl.Float64: sa.Float,
    pl.String: sa.Text,
    pl.Datetime: sa.DateTime,
    pl.Date: sa.Date,
}


def as_json(document: Mapping[str, Any]) -> pl.Expr:
    """One line for each row. The document nests dicts and lists, and its leaves are expressions or constants.

    >>> pl.DataFrame({"a": [1]}).select(as_json({"x": [{"y": pl.col("a")}], "z": "a"})).item()
    '{"x":[{"y":1}],"z":"a"}'
    """
    return _nested(document).struct.json_encode().alias("line")


def write_json_lines(lines: pl.DataFrame, folder: Path, pattern: str) -> None:
    """Each `line` into the gzipped file whose name has its `part` in place of the pattern's star."""
    for earlier in folder.glob(pattern):  # it would be read with the new ones
        earlier.unlink()
    for (part,), own in lines.partition_by("part", as_dict=True).items():
        path = folder / pattern.replace("*", part)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress("\n".join([*own["line"], ""]).encode(), compresslevel=1, mtime=0))


def write_database(path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    """A table's first column is its primary key, and a column that is named like an earlier table's refers to it."""
    path.unlink(missing_ok=True)
    engine, metadata = sa.create_engine(sa.URL.create("sqlite", database=str(path))), sa.MetaData()
    keys: dict[str, sa.Column[Any]] = {}
    with engine.begin() as connection:
        for name, frame in tables.items():
            key, *others = (
                sa.Column(column, _SQL_TYPES.get(type(dtype), sa.Integer)) for column, dtype in frame.schema.items()
            )
            references = [sa.ForeignKeyConstraint([each], [keys[each.name]]) for each in others if each.name in keys]
            table = sa.Table(name, metadata, key, *others, sa.PrimaryKeyConstraint(key), *references)
            table.create(connection)
            keys[key.name] = key
            for batch in frame.iter_slices():
                connection.execute(table.insert(), batch.to_dicts())
    engine.dispose()


def _nested(value: Any) -> pl.Expr:
    if isinstance(value, Mapping):
        return pl.struct(_nested(each).alias(name) for name, each in value.items())
    if isinstance(value, list):
        return pl.concat_list(map(_nested, value))
    return value if isinstance(value, pl.Expr) else pl.lit(value)
