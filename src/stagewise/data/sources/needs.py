"""How little of a table a recipe can do with, for sources that pay for each column."""

import glob

from stagewise.recipe import Join, Recipe, Table


def named_columns(recipe: Recipe) -> frozenset[str]:
    names = set(recipe.mentioned_columns)
    for table in recipe.tables:
        others = [each for names in table.also_called.values() for each in names if isinstance(each, str)]
        names |= {*table.written_as, *others, *filter(None, [table.split])}
    return frozenset(names)


def has_attributes(recipe: Recipe, table: Table) -> bool:
    """Whether its columns count though nothing names them. Those of a log, and of what it joins, do not."""
    is_of_a_log = any(table is each for log in recipe.logs.values() for each in log.tables)
    return not is_of_a_log and not (isinstance(table, Join) and table.columns)


def finds_by_pattern(table: Table) -> bool:
    others = (each for names in table.also_called.values() for each in names)
    return any(isinstance(each, int) or glob.has_magic(each) for each in others)


def joined_unnamed(recipe: Recipe, table: Table) -> list[Table]:
    """The tables that it may be matched with by whichever columns they share."""
    family = next((part.tables for part in recipe.parts.values() if any(table is each for each in part.tables)), [])
    has_bare_join = any(isinstance(each, Join) and not each.by for each in family)
    return [each for each in family if each is not table and each.origin] if has_bare_join else []


def needs_all(recipe: Recipe, table: Table) -> bool:
    """Whether the named columns may be too few."""
    return has_attributes(recipe, table) or finds_by_pattern(table) or bool(joined_unnamed(recipe, table))


def optional_fields(table: Table) -> list[str]:
    """The nested fields that its expressions read, and that can come from nowhere but its own rows."""
    if not all(join.columns for join in table.join):
        return []
    made = {*table.rename.values(), *table.also_called, *table.extract, *table.formulas}
    made |= {name for join in table.join for name in join.columns}
    return [name for name in table.operands if "." in name and name not in made]
