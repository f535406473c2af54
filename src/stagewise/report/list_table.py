"""The adviser's list as a table of a database: written whole or not at all, and only over an earlier list."""

import secrets
from collections.abc import Iterable

import polars as pl
import sqlalchemy as sa

from stagewise.data.databases.address import Address
from stagewise.data.databases.connecting import reading, writing
from stagewise.data.databases.fetching import BATCH_ROWS
from stagewise.data.databases.relations import Relation, in_schema, table_names
from stagewise.errors import StagewiseError
from stagewise.hashing import fingerprint

_COMMITS_EACH_DEFINITION = ("mysql", "mariadb")
_NAME_KEPT = 15  # characters of a column's name that fit in any database, which may cut off the rest


def check_list_table(address: Address) -> None:
    """Refuse a table that is not ours to replace. Cheap, so that it can come before the scoring."""
    if not address.file or address.file.is_file():
        with reading(address) as connection:
            _earlier_list(connection, *in_schema(connection, str(address.table)))


def write_list_table(rows: pl.DataFrame, address: Address) -> None:
    rows = rows.with_columns(pl.selectors.float().fill_nan(None))
    with writing(address, f"the table {address.table!r}") as connection:
        name, schema = in_schema(connection, str(address.table))
        earlier = _earlier_list(connection, name, schema)
        table = _table(earlier.name if earlier is not None else name, schema, rows)
        if earlier is not None and _kinds(earlier) == _kinds(table):  # its grants and views stay
            connection.execute(table.delete())
            _insert(connection, table, rows)
        elif connection.dialect.name in _COMMITS_EACH_DEFINITION:
            _swap_in(connection, table, rows, replaces=earlier is not None)
        else:
            table.drop(connection, checkfirst=True)
            table.create(connection)
            _insert(connection, table, rows)


def _earlier_list(connection: sa.Connection, name: str, schema: str | None) -> sa.Table | None:
    """An index marks a list as ours, for as long as nobody renames the table or adds a column to it."""
    names = table_names(connection, schema)
    if not (found := name if name in names else next((each for each in names if each.lower() == name.lower()), None)):
        return None
    table = sa.Table(found, sa.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False)
    mark = _mark(found, table.columns.keys())
    if not any(str(index.name).startswith(mark) for index in table.indexes):
        raise StagewiseError(
            f"The table {Relation.of_table(found, schema).name!r} is not a list as Stagewise wrote it, so it is not "
            "replaced. Give --out another table, as URL#NAME."
        )
    return table


def _mark(table: str, columns: Iterable[str]) -> str:
    return f"stagewise_{fingerprint(table.lower(), [name[:_NAME_KEPT] for name in columns])[:10]}_"


def _table(name: str, schema: str | None, rows: pl.DataFrame) -> sa.Table:
    columns = [sa.Column(column, _type(dtype)) for column, dtype in rows.schema.items()]
    index = sa.Index(_mark(name, rows.columns) + secrets.token_hex(4), "risk")
    return sa.Table(name, sa.MetaData(), *columns, index, schema=schema)


def _type(dtype: pl.DataType) -> sa.types.TypeEngine:
    if dtype.is_numeric():
        return sa.BigInteger() if dtype.is_integer() else sa.Double()
    if dtype in (pl.Date, pl.Datetime):
        return sa.Date() if dtype == pl.Date else sa.DateTime()
    return sa.Boolean() if dtype == pl.Boolean else sa.Text()


def _kinds(table: sa.Table) -> list[tuple[str, type | None]]:
    kinds = (sa.Boolean, sa.Integer, sa.Float, sa.Date, sa.DateTime)
    return [(each.name, next((kind for kind in kinds if isinstance(each.type, kind)), None)) for each in table.columns]


def _insert(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame) -> None:
    for batch in rows.iter_slices(BATCH_ROWS):
        connection.execute(table.insert(), batch.to_dicts())


def _swap_in(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame, replaces: bool) -> None:
    """Where a transaction cannot undo CREATE or DROP, a draft is filled, and one statement puts it in place."""
    draft, old = (table.to_metadata(sa.MetaData(), name=f"stagewise_draft_{secrets.token_hex(8)}") for _ in range(2))
    moves = [(table, old), (draft, table)] if replaces else [(draft, table)]
    quoted = connection.dialect.identifier_preparer.format_table
    try:
        draft.create(connection)
        _insert(connection, draft, rows)
        connection.exec_driver_sql("RENAME TABLE " + ", ".join(f"{quoted(a)} TO {quoted(b)}" for a, b in moves))
    finally:
        for each in (draft, old):
            each.drop(connection, checkfirst=True)
