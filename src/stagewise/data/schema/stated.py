"""What a recipe says of each column, outright or by the part that it gives it."""

from stagewise.data.columns.names import name_key
from stagewise.data.schema.model import PEOPLE, Role
from stagewise.data.sources.request import AS_OF
from stagewise.notation import Format
from stagewise.recipe import History, Join, Log, Recipe, StatedColumn, Table
from stagewise.recipe.sql import names_in


class Statements:
    """About the columns of one part of a recipe, under their names after `rename`."""

    def __init__(self, recipe: Recipe, part: str) -> None:
        table = recipe.parts[part]
        self.roles = _people_roles(recipe) if part == PEOPLE else _log_roles(recipe, table)
        self.links = {name for each in table.tables if isinstance(each, Join) for name in each.by}
        self.factors = {name for each in table.tables for factors in each.multiply.values() for name in factors}
        operands = [name for each in table.tables for name in each.operands]
        operands += table.feature_operands if isinstance(table, Log | History) else []
        operands += names_in(recipe.label.where) if recipe.label and part == f"logs.{recipe.label.log}" else []
        self.operands = set(operands)
        self.label = recipe.label
        self.has_attributes = part == PEOPLE or isinstance(table, History)
        self._stated = {name_key(name): column for name, column in recipe.columns.items()}
        self._formats: dict[str, Format] = {}
        for each in reversed(table.tables):
            renamed = {name_key(old): name_key(new) for old, new in each.rename.items()}
            self._formats |= {renamed.get(name_key(n), name_key(n)): format for n, format in each.written_as.items()}

    def about(self, name: str) -> StatedColumn:
        key = name_key(name)
        stated, format = self._stated.get(key, _NOTHING), self._formats.get(key)
        return stated.model_copy(update={"format": format}) if format and not stated.format else stated


_NOTHING = StatedColumn()


def _people_roles(recipe: Recipe) -> dict[str, Role]:
    """Of a column with several, the last counts."""
    people, label = recipe.people, recipe.label
    groups: dict[Role, list[str] | list[str | None]] = {
        "cohort": people.cohort,
        "id": recipe.identifiers or [],
        "unused": recipe.drop,
        "shown": recipe.show,
        "key": [name for name in people.key if name not in people.cohort],
        "weight": [people.weight],
        "term": [people.term],
        "person": [people.person_column],
        "time": [*people.times, recipe.cutoff_column, AS_OF if recipe.cutoff else None],
        "label": [label.column if label else None],
    }
    return {name: role for role, names in groups.items() for name in names if name}


def _log_roles(recipe: Recipe, table: Table) -> dict[str, Role]:
    people = recipe.people
    groups: dict[Role, list[str] | list[str | None]] = {"key": people.columns, "time": people.times}
    if isinstance(table, Log):
        log = table.long
        groups = {"event": log.event, "item": [log.object, log.parent], **groups}
        groups["value"] = [log.count, log.weight, *log.values, *table.marks]
        groups["time"] = [*people.times, *log.times, *(join.time for join in table.join)]
    elif isinstance(table, History):
        groups = {"key": [*people.key, *table.by], "time": [table.time, *(join.time for join in table.join)]}
    elif recipe.label:
        groups |= {"time": [*people.times, recipe.cutoff_column], "label": [recipe.label.column]}
    return {name: role for role, names in groups.items() for name in names if name}
