"""One file on its own, with no recipe: every column typed by its values."""

from pathlib import Path
from typing import Any

import polars as pl

from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.folder import Folder
from stagewise.data.tables.assembling import Tables
from stagewise.recipe import People, Recipe


def scan_table(path: Path, at_once: bool = False, **keys: Any) -> pl.LazyFrame:
    """Of a large file, only what a query needs is ever in memory. `keys` are those of a recipe's table."""
    recipe = Recipe(name="table", people=People.parse(keys))
    return Tables(recipe, Folder(path.parent, {None: path})).read(PEOPLE, recipe.people, at_once).lazy()


def read_table(path: Path, **keys: Any) -> pl.DataFrame:
    return scan_table(path, at_once=True, **keys).collect()
