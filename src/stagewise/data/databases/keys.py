"""What a database declares of its tables: which columns identify a row, and which point to another table's."""

from dataclasses import dataclass

import sqlalchemy as sa

from stagewise.data.databases.address import Address
from stagewise.data.databases.connecting import reading
from stagewise.data.databases.relations import LIST_MARK, table_names

TableColumn = tuple[str, str]


@dataclass(frozen=True)
class Keys:
    primary: dict[str, list[str]]  # for each table and view, but for the lists that `predict` wrote
    foreign: dict[TableColumn, TableColumn]


def declared_keys(address: Address) -> Keys:
    with reading(address) as connection:
        inspector = sa.inspect(connection)
        primary = {table: key["constrained_columns"] for (_, table), key in inspector.get_multi_pk_constraint().items()}
        lists = {
            table
            for (_, table), indexes in inspector.get_multi_indexes().items()
            if any(LIST_MARK.match(index["name"] or "") for index in indexes)
        }
        foreign = {
            (table, own): (key["referred_table"], theirs)
            for (_, table), keys in inspector.get_multi_foreign_keys().items()
            for key in keys
            for own, theirs in zip(key["constrained_columns"], key["referred_columns"], strict=False)
            if key["referred_table"] != table and key["referred_schema"] is None
        }
        return Keys({name: primary.get(name, []) for name in table_names(connection) if name not in lists}, foreign)
