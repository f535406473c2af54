"""The shipped recipe that describes a user's files, if one does."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from stagewise.config import CONF, read_document
from stagewise.data.drafting.first_rows import FirstRows
from stagewise.data.files.cells import FileOptions
from stagewise.data.schema.model import PEOPLE
from stagewise.data.tables.assembling import Tables
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

_ROWS = 2_000


def shipped_recipe_for(path: Path, source: FirstRows) -> Path | None:
    for file in sorted((CONF / "recipes").glob("*.yaml")):
        recipe = Recipe.parse(read_document(file, "recipe"))
        named = {table.file for table in recipe.tables if table.file}
        if (len(named) > 1 and not path.is_dir()) or (recipe.simulated and not (path / "SIMULATED.md").exists()):
            continue
        try:
            if _fits(recipe, replace(source, given={} if path.is_dir() else dict.fromkeys(named, path), rows=_ROWS)):
                return file
        except (StagewiseError, pl.exceptions.PolarsError):
            continue  # a file or a column is missing, or holds something else
    return None


def _fits(recipe: Recipe, source: FirstRows) -> bool:
    """Every file and column that it names is there, and each log names someone."""
    files = {table.file: source.paths(table) for table in recipe.tables}
    # A recipe that takes every file of a folder cannot do with a roster among them.
    widths = {source.cells(path, FileOptions()).at_hand.width for path in files.get("*", [])}
    if len(widths) > 1:
        return False
    tables, key = Tables(recipe, source), recipe.people.key
    wanted = {f"logs.{name}": [*key, *([] if log.marks else log.columns)] for name, log in recipe.logs.items()}
    if not recipe.people_from_log:
        wanted[PEOPLE] = recipe.people.columns
    if recipe.label and recipe.label.column:
        part = "label" if recipe.label.file else PEOPLE
        wanted[part] = [*wanted.get(part, key), recipe.label.column]
    return all(
        tables.load(part).lazy().select(list(dict.fromkeys(names))).drop_nulls(key).collect().height
        for part, names in wanted.items()
    )
