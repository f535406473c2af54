"""How little of a table a recipe can do with, for sources that pay for each column."""

import difflib
import glob
from collections.abc import Callable, Iterable, Sequence

from stagewise.data.columns.names import name_key
from stagewise.recipe import Join, Label, Log, Recipe, Table


def first_table(recipe: Recipe) -> Table:
    """The one that a single file, frame or database table stands for."""
    return next(iter(recipe.logs.values())) if recipe.people_from_log else recipe.people


def named_columns(recipe: Recipe) -> frozenset[str]:
    names = set(recipe.mentioned_columns)
    for table in recipe.tables:
        others = [each for names in table.also_called.values() for each in names if isinstance(each, str)]
        names |= {*table.written_as, *table.rename.values(), *table.extract, *table.formulas, *others}
        names |= set(filter(None, [table.split, table.file_name_as]))
    return frozenset(names)


def needed_among(
    columns: Sequence[str], recipe: Recipe, table: Table, columns_of: Callable[[Table], Iterable[str]]
) -> list[str]:
    if _has_attributes(recipe, table) or _finds_by_pattern(table):
        return list(columns)
    shared = (name for other in _joined_unnamed(recipe, table) for name in columns_of(other))
    wanted, present = set(map(name_key, [*named_columns(recipe), *shared])), list(map(name_key, columns))
    if isinstance(table, Log) and not (table.join or table.rename or table.extract or table.formulas):
        for name in {*map(name_key, [*recipe.people.key, *table.columns])} - set(present):
            wanted.update(difflib.get_close_matches(name, present, 1))  # for the error to suggest
    return [name for name in columns if name_key(name) in wanted] or list(columns[:1])


def needs_all(recipe: Recipe, table: Table) -> bool:
    """Whether the named columns may be too few, where the other tables' columns are not known."""
    return _has_attributes(recipe, table) or _finds_by_pattern(table) or bool(_joined_unnamed(recipe, table))


def optional_fields(table: Table) -> list[str]:
    """The nested fields that its expressions read, and that can come from nowhere but its own rows."""
    if not all(join.columns for join in table.join):
        return []
    made = {*table.rename.values(), *table.also_called, *table.extract, *table.formulas}
    made |= {name for join in table.join for name in join.columns}
    return [name for name in table.operands if "." in name and name not in made]


def _has_attributes(recipe: Recipe, table: Table) -> bool:
    """Whether its columns count though nothing names them. Those of a log or a label, and of what it joins, do not."""
    return not isinstance(_part_of(recipe, table), Log | Label) and not (isinstance(table, Join) and table.columns)


def _finds_by_pattern(table: Table) -> bool:
    others = (each for names in table.also_called.values() for each in names)
    return any(isinstance(each, int) or glob.has_magic(each) for each in others)


def _joined_unnamed(recipe: Recipe, table: Table) -> list[Table]:
    """The tables that it may be matched with by whichever columns they share."""
    family = _part_of(recipe, table).tables
    has_bare_join = any(isinstance(each, Join) and not each.by for each in family)
    return [each for each in family if each is not table and each.origin] if has_bare_join else []


def _part_of(recipe: Recipe, table: Table) -> Table:
    return next((part for part in recipe.parts.values() if any(table is each for each in part.tables)), table)
