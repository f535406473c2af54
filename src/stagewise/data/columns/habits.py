"""What is known of a table before it is read, so that a value's meaning does not hang on the rows around it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from stagewise.data.columns.names import name_key
from stagewise.notation import Form
from stagewise.recipe import Recipe, Table


@dataclass(frozen=True)
class Habits:
    """Columns go by their `name_key`."""

    day_first: bool | None = None
    ids: Collection[str] = ()  # whole numbers or text, but never decimals: 1.1 is not 1.10
    trained: Mapping[str, Form] = field(default_factory=dict)
    keeps_blank_rows: bool = False
    seen: dict[str, Form] = field(default_factory=dict)  # reading fills this in, for training to store

    @classmethod
    def of_file(cls, recipe: Recipe, table: Table) -> Self:
        ids = _keys(recipe.ids)
        ids |= _keys(old for old, new in table.rename.items() if name_key(new) in ids)
        trained = {name_key(name): form for name, form in table.written_as.items()}
        # With no key, only its place tells whose score is whose.
        by_place = table is recipe.people and not recipe.people.key and recipe.identifiers is not None
        return cls(table.day_first, ids, trained, keeps_blank_rows=by_place)

    @classmethod
    def of_request(cls, recipe: Recipe, table: Table) -> Self:
        """A request has the table's columns as they are after renaming and joins."""
        trained: dict[str, Form] = {}
        for part in reversed(table.tables):
            renamed = {name_key(old): name_key(new) for old, new in part.rename.items()}
            trained |= {renamed.get(name_key(name), name_key(name)): form for name, form in part.written_as.items()}
        return cls(table.day_first, _keys(recipe.ids), trained)


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(name_key, names))
