"""A recipe's files."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.files.finding import find_file
from stagewise.data.files.json_records import is_json, with_the_same_fields
from stagewise.data.files.reading import read_cells
from stagewise.data.sources.base import NEEDS_A_DATABASE, Source
from stagewise.data.sources.needs import first_table, named_columns, needs_all, optional_fields
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.recipe import Recipe, Table


@dataclass(frozen=True)
class Folder(Source):
    path: Path
    given: Mapping[str | None, Path] = field(default_factory=dict)  # a file that stands for one of the recipe's
    recipe: Recipe | None = None
    already_read: dict[tuple[Path, str], Cells] = field(default_factory=dict)

    @classmethod
    def at(cls, path: Path, recipe: Recipe) -> Self:
        """A folder holds the recipe's files. A file stands for the recipe's first, and has the others beside it."""
        if not path.exists():
            hint = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
            raise StagewiseError(f"There is no file or folder {path}.{hint}")
        first = first_table(recipe)
        if path.is_dir() and first.origin is None:
            raise StagewiseError(f"{path} is a folder. Give one table, or a recipe that describes the folder's files.")
        return cls(path, {}, recipe) if path.is_dir() else cls(path.parent, {first.origin: path}, recipe)

    def paths(self, table: Table) -> list[Path]:
        if table.origin in self.given:
            return [self.given[table.origin]]
        if table.query:
            raise StagewiseError(NEEDS_A_DATABASE)
        return find_file(self.path, table.file) if table.file else []

    def places(self, table: Table) -> set[Hashable]:
        return {path.resolve() for path in self.paths(table)}

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        paths = self.paths(table)
        if self.recipe and paths and all(map(is_json, paths)):
            options = replace(options, named=named_columns(self.recipe), needs_all=needs_all(self.recipe, table))
            return with_the_same_fields(list(self._once(paths, options)), optional_fields(table))
        if options.first_rows:
            return list(self._once(paths[:1], replace(options, first_rows=None)))
        return [self.already_read.get((path, repr(options))) or read_cells(path, options) for path in paths]

    def _once(self, paths: list[Path], options: FileOptions) -> Iterator[Cells]:
        """Several logs may share a JSON file, and a draft tries several recipes."""
        rows = 0
        for path in paths:
            if (key := (path, repr(options))) not in self.already_read:
                self.already_read[key] = read_cells(path, options)
            yield self.already_read[key]
            if options.first_rows and (rows := rows + self.already_read[key].at_hand.height) >= options.first_rows:
                return
