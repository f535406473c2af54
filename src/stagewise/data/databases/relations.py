"""A database's tables and views, and a user's query, as things to select from."""

import re
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from stagewise.data.columns.names import name_key
from stagewise.data.files.finding import tables_named
from stagewise.errors import StagewiseError

LIST_MARK = re.compile("stagewise_[0-9a-f]{10}_")  # how the name of the index on a list of ours begins
_QUOTED_OR_REMARK = re.compile(r"""'[^']*'|"[^"]*"|--\s[^\r\n]*""")
_DIFFERS_BY_DIALECT = re.compile(r"[\\$#`\[]|/\*|--\S")  # and may change where a quote ends


@dataclass(frozen=True)
class Relation:
    name: str  # for messages
    clause: sa.FromClause

    @classmethod
    def of_table(cls, name: str, schema: str | None) -> Self:
        return cls(f"{schema}.{name}" if schema else name, sa.table(name, schema=schema))

    @classmethod
    def of_query(cls, query: str) -> Self:
        """As a subquery, which only a SELECT can be. A second statement could end the read-only transaction."""
        query = query.strip().rstrip(";")
        if ";" in (query if _DIFFERS_BY_DIALECT.search(query) else _QUOTED_OR_REMARK.sub("", query)):
            raise StagewiseError("A `query` is one SELECT. Take the semicolon out of it.")
        return cls("the query", sa.text(query.replace(":", r"\:") + "\n").columns().subquery("query_"))

    def columns(self, connection: sa.Connection) -> list[str]:
        return list(connection.execute(self.select().where(sa.false())).keys())

    def select(self, *columns: sa.ColumnElement) -> sa.Select:
        return sa.select(*columns or [sa.literal_column("*")]).select_from(self.clause)


def table_names(connection: sa.Connection, schema: str | None = None) -> list[str]:
    """Views too."""
    inspector = sa.inspect(connection)
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    has_stored_views = connection.dialect.name in ("postgresql", "oracle")
    return sorted({*names, *(inspector.get_materialized_view_names(schema) if has_stored_views else ())})


def in_schema(connection: sa.Connection, name: str) -> tuple[str, str | None]:
    """The table's own name, and its schema if the name begins with one."""
    first, dot, rest = name.partition(".")
    schemas = sa.inspect(connection).get_schema_names() if dot else []
    schema = first if first in schemas else next((each for each in schemas if name_key(each) == name_key(first)), None)
    return (rest, schema) if schema else (name, None)


def find_tables(connection: sa.Connection, name: str, place: str) -> list[Relation]:
    """The table of this name, or all that match it as a glob. Never empty."""
    own, schema = in_schema(connection, name)
    where = f"The schema {schema!r} of {place}" if schema else place
    return [Relation.of_table(each, schema) for each in tables_named(own, table_names(connection, schema), where)]
