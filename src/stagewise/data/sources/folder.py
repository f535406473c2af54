"""A recipe's files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.files.finding import find_file
from stagewise.data.files.json_records import is_json, with_the_same_fields
from stagewise.data.files.reading import read_cells
from stagewise.data.sources.base import Source
from stagewise.data.sources.needs import named_columns, needs_all, optional_fields
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.recipe import Recipe, Table


@dataclass(frozen=True)
class Folder(Source):
    path: Path
    given: Mapping[str | None, Path] = field(default_factory=dict)  # a file that stands for one of the recipe's
    recipe: Recipe | None = None
    _parsed: dict[tuple[Path, bool], Cells] = field(default_factory=dict)  # JSON, which several logs may share

    @classmethod
    def at(cls, path: Path, recipe: Recipe) -> Self:
        """A folder holds the recipe's files. A file stands for the recipe's first, and has the others beside it."""
        if not path.exists():
            hint = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
            raise StagewiseError(f"There is no file or folder {path}.{hint}")
        first = next(iter(recipe.logs.values())) if recipe.people_from_log else recipe.people
        if path.is_dir() and first.file is None:
            raise StagewiseError(f"{path} is a folder. Give one table, or a recipe that describes the folder's files.")
        return cls(path, {}, recipe) if path.is_dir() else cls(path.parent, {first.file: path}, recipe)

    def paths(self, table: Table) -> list[Path]:
        if table.file in self.given:
            return [self.given[table.file]]
        return find_file(self.path, table.file) if table.file else []

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        paths = self.paths(table)
        if not (self.recipe and paths and all(map(is_json, paths))):
            return [read_cells(path, options) for path in paths]
        options = replace(options, named=named_columns(self.recipe), needs_all=needs_all(self.recipe, table))
        for path in paths:
            if (path, options.needs_all) not in self._parsed:
                self._parsed[path, options.needs_all] = read_cells(path, options)
        return with_the_same_fields([self._parsed[path, options.needs_all] for path in paths], optional_fields(table))
