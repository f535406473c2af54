"""Data that no recipe describes yet, opened under one trial recipe after another."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from stagewise.data.databases.address import Address
from stagewise.data.drafting.first_rows import ROWS, FirstRows
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.files.finding import stem
from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.base import Source
from stagewise.data.sources.folder import Folder
from stagewise.data.sources.opening import Data, source_of
from stagewise.data.tables.assembling import Tables
from stagewise.recipe import People, Recipe


@dataclass(frozen=True)
class UnknownData:
    data: Data
    _already_read: dict[tuple[Path, str], Cells] = field(default_factory=dict)

    @property
    def is_one_table(self) -> bool:
        if isinstance(self.data, Path):
            return not self.data.is_dir()
        return bool(self.data.table) if isinstance(self.data, Address) else not isinstance(self.data, Mapping)

    @property
    def name(self) -> str:
        if isinstance(self.data, Path):
            return stem(self.data.resolve())
        return self.data.name if isinstance(self.data, Address) else "table"

    def under(self, recipe: Recipe) -> Source:
        source = source_of(self.data, recipe)
        return replace(source, already_read=self._already_read) if isinstance(source, Folder) else source

    def top(self, file: str | None, header: list[str] | None = None, rows: int = ROWS) -> pl.DataFrame:
        """A table's first rows, typed by their values."""
        recipe = Recipe(name="table", people=People(file=file, header=header))
        return Tables(recipe, FirstRows(self.under(recipe), rows)).read(PEOPLE, recipe.people).lazy().collect()

    def widths(self, pattern: str) -> set[int]:
        recipe = Recipe(name="table", people=People(file=pattern))
        return {cells.at_hand.width for cells in self.under(recipe).read(recipe.people, FileOptions())}
