"""A recipe's tables and queries in a database."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import polars as pl
import sqlalchemy as sa

from stagewise.data.columns.names import name_key
from stagewise.data.databases.address import Address
from stagewise.data.databases.connecting import reading
from stagewise.data.databases.days import Span, fetch_span
from stagewise.data.databases.fetching import fetch
from stagewise.data.databases.relations import Relation, find_tables, table_names
from stagewise.data.dataset import Cutoff
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.sources.base import Source
from stagewise.data.sources.needs import first_table, needed_among
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import Log, Recipe, Table

_DAYS_COMPARED = 70  # the checks hold the days that a model sees against the eight weeks before them
_DAYS_AFTER = 90  # enough to tell a holiday from the end of a log, or of a course


@dataclass(frozen=True)
class Database(Source):
    """The address's own table stands for the recipe's first."""

    address: Address
    recipe: Recipe
    as_of: Cutoff = None
    _fetched: dict[tuple[str, int | None], list[Cells]] = field(default_factory=dict)

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        if (key := (repr(table), options.first_rows)) not in self._fetched:
            with reading(self.address, "the query" if table.query else table.file or "the table") as connection:
                self._fetched[key] = [
                    Cells(each.name, self._rows(connection, each, table, options.first_rows).cast({pl.Null: pl.String}))
                    for each in self._relations(connection, table)
                ]
        return self._fetched.pop(key) if isinstance(table, Log) else self._fetched[key]

    def places(self, table: Table) -> set[Hashable]:
        with reading(self.address) as connection:
            return {table.query or each.name for each in self._relations(connection, table)}

    def _relations(self, connection: sa.Connection, table: Table) -> list[Relation]:
        is_first = table.origin == first_table(self.recipe).origin
        if name := self.address.table if is_first and self.address.table else table.file:
            return find_tables(connection, name, self.address.place)
        if table.query:
            return [Relation.of_query(table.query)]
        if len(names := table_names(connection)) != 1:
            raise StagewiseError(
                f"{self.address.place} has {listing(names) or 'no tables'}. Name the table to read after the URL, as "
                "in URL#customers, or give a recipe."
            )
        return [Relation.of_table(names[0], None)]

    def _rows(self, connection: sa.Connection, relation: Relation, table: Table, most: int | None) -> pl.DataFrame:
        def columns_of(other: Table) -> list[str]:
            return [name for each in self._relations(connection, other) for name in each.columns(connection)]

        present = relation.columns(connection)
        columns = needed_among(present, self.recipe, table, columns_of)
        if isinstance(table, Log) and (span := self._span(table)):
            own = {name_key(name): name for name in columns}
            if (time := own.get(name_key(str(table.time)))) and (who := self._who(table, own, time)):
                return fetch_span(connection, relation, columns, time, who, span)
        statement = relation.select(*([] if columns == present else map(sa.column, columns)))
        return fetch(connection, statement.limit(most), relation.name)

    def _span(self, log: Log) -> Span | None:
        """Only where the list and the findings come out as from the whole log."""
        recipe = self.recipe
        if not self.address.only_the_present or recipe.own_cutoff or log.marks or log.due:
            return None
        is_dated_by_the_log = recipe.people_from_log and recipe.people.starts_at
        is_time_reshaped = log.time in {*_shaping_columns(log), *recipe.people.columns}
        if is_dated_by_the_log or is_time_reshaped or not all(join.by and not join.time for join in log.join):
            return None
        # Only its whole log tells a cohort that has finished from one whose events are missing.
        needed = recipe.days_needed if recipe.dated and not recipe.cohort_columns else None
        before = needed and needed + max(needed, _DAYS_COMPARED) + 7
        return None if before is None and self.as_of is None else Span(self.as_of, before, _DAYS_AFTER)

    def _who(self, log: Log, own: Mapping[str, str], time: str) -> list[str]:
        """The columns that decide whose event a row is, and whether it is kept."""
        describing = {*log.columns, *log.feature_operands} - _shaping_columns(log) - {*self.recipe.people.columns}
        return [name for key, name in own.items() if name != time and key not in map(name_key, describing)]


def _shaping_columns(log: Log) -> set[str]:
    """Those that the recipe's steps read or make."""
    names = {*log.operands, *log.formulas, *log.rename, *log.rename.values(), *log.extract, *filter(None, [log.split])}
    return names | {each.column for each in log.extract.values()} | {name for join in log.join for name in join.by}
