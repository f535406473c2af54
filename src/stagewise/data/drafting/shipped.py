"""The shipped recipe that describes a user's files, if one does."""

from pathlib import Path

import polars as pl

from stagewise.config import CONF, read_document
from stagewise.data.drafting.first_rows import FirstRows
from stagewise.data.drafting.unknown_data import UnknownData
from stagewise.data.schema.model import PEOPLE
from stagewise.data.tables.assembling import Tables
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

_ROWS = 20_000


def shipped_recipe_for(unknown: UnknownData) -> Path | None:
    is_simulated = isinstance(unknown.data, Path) and (unknown.data / "SIMULATED.md").exists()
    for file in sorted((CONF / "recipes").glob("*.yaml")):
        recipe = Recipe.parse(read_document(file, "recipe"))
        named = {table.origin for table in recipe.tables if table.origin}
        if (len(named) > 1 and unknown.is_one_table) or (recipe.simulated and not is_simulated):
            continue
        try:
            fits = _fits(recipe, FirstRows(unknown.under(recipe), _ROWS))
            # A recipe that takes every file of a folder cannot do with a roster among them.
            if fits and ("*" not in named or len(unknown.widths("*")) == 1):
                return file
        except (StagewiseError, pl.exceptions.PolarsError):
            continue  # a file or a column is missing, or holds something else
    return None


def _fits(recipe: Recipe, source: FirstRows) -> bool:
    """Every file and column that it names is there, and each log names someone."""
    for table in (each for each in recipe.tables if each.origin):
        source.places(table)  # which refuses a missing one before any is read
    tables, key = Tables(recipe, source), recipe.people.key
    wanted = {f"logs.{name}": [*key, *([] if log.marks else log.columns)] for name, log in recipe.logs.items()}
    if not recipe.people_from_log:
        wanted[PEOPLE] = recipe.people.columns
    if recipe.label and recipe.label.column:
        part = "label" if recipe.label.origin else PEOPLE
        wanted[part] = [*wanted.get(part, key), recipe.label.column]
    return all(
        tables.load(part).lazy().select(list(dict.fromkeys(names))).drop_nulls(key).collect().height
        for part, names in wanted.items()
    )
