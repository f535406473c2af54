"""What a recipe says of any table: where it is, and the steps that put it in shape."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

import polars as pl
from pydantic import BeforeValidator, Field, StrictInt, field_validator, model_validator

from stagewise.config import Section
from stagewise.notation import Format, Names, Text, listed
from stagewise.recipe.sql import Sql, names_in, quoted, text


class Extract(Section):
    """The part of a column's text that the first group of a regular expression matches."""

    column: str = Field(alias="from")
    pattern: str

    @field_validator("pattern")
    @classmethod
    def _check(cls, pattern: str) -> str:
        try:
            pl.Series([""]).str.contains(pattern)
        except pl.exceptions.ComputeError as error:
            raise ValueError(str(error)) from None
        if "(" not in pattern:
            raise ValueError("put the part to keep in parentheses")
        return pattern


class Merge(Section):
    """Rows that agree under `by` become one, which has only the columns named here."""

    by: Annotated[Names, Field(min_length=1)]
    earliest: Names = Field(default_factory=list)
    latest: Names = Field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [*self.by, *self.earliest, *self.latest]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("name each column once")
        return self


class Table(Section):
    """A table, or several files of one layout, and the steps that put it in shape. They run in this order."""

    file: str | None = None  # a name, with or without its ending, or a glob; in a database, a table
    query: str | None = None  # in place of `file`, in a database
    header: list[str] | None = None  # the columns' names, for a file that has none
    encoding: str | None = None
    sheet: str | None = None  # of a workbook; by default the largest visible one
    day_first: bool | None = None
    written_as: dict[str, Format] = Field(default_factory=dict)  # by column, for values that cannot tell
    file_name_as: str | None = None  # a new column that holds each file's name
    # For a column that the file lacks: its other names or patterns, or its place counted from 1. The first that fits.
    also_called: dict[str, Annotated[list[StrictInt | Text], BeforeValidator(listed)]] = Field(default_factory=dict)
    rename: dict[str, str] = Field(default_factory=dict)
    extract: dict[str, Extract] = Field(default_factory=dict)
    split: str | None = None  # a column that lists several values, with spaces between: one row for each
    join: Annotated[list["Join"], BeforeValidator(listed)] = Field(default_factory=list)
    multiply: dict[str, list[str]] = Field(default_factory=dict)
    only: dict[str, Names] = Field(default_factory=dict)  # keeps the rows that have one of these values
    derive: dict[str, Sql] = Field(default_factory=dict)
    where: Sql | None = None
    merge: Merge | None = None

    @property
    def origin(self) -> str | None:
        """Its file or its query."""
        return self.file or self.query

    @property
    def formulas(self) -> dict[str, str]:
        """`derive`, and `multiply` in the same form."""
        return {name: " * ".join(map(quoted, factors)) for name, factors in self.multiply.items()} | self.derive

    @property
    def conditions(self) -> list[str]:
        """`where`, and `only` in the same form."""
        only = [f"{quoted(name)} in ({', '.join(map(text, values))})" for name, values in self.only.items()]
        return [*only, *filter(None, [self.where])]

    def sources_of(self, columns: Iterable[str]) -> set[str]:
        """These columns, and all that they are derived from."""
        found = set(columns)
        for name, sql in reversed(self.formulas.items()):
            found |= set(names_in(sql)) if name in found else set()
        return found

    @property
    def operands(self) -> list[str]:
        """The columns that its expressions and its merge read."""
        return [*names_in(*self.formulas.values(), *self.conditions), *(self.merge.columns if self.merge else ())]

    @property
    def tables(self) -> list["Table"]:
        """This table and all that are joined to it."""
        return [self, *(table for join in self.join for table in join.tables)]

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.file and self.query:
            raise ValueError("give `file` or `query`, not both")
        return self


class Join(Table):
    """A table that adds columns to another, never rows."""

    by: Names = Field(default_factory=list)  # by default the columns that both have
    columns: Names = Field(default_factory=list)  # by default all
    optional: bool = False  # it need not have a row for anyone
    time: str | None = None  # from when each of its rows holds

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_name(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.origin:
            raise ValueError("name the table under `file`")
        if self.time and self.merge:
            raise ValueError("`merge` would let a later row change an earlier one, so it excludes `time`")
        return self


Table.model_rebuild()
