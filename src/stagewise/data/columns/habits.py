"""What is known of a table before it is read, so that a value's meaning does not hang on the rows around it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from stagewise.data.files.layout import spelling
from stagewise.notation import Form
from stagewise.recipe import Recipe, Table


@dataclass(frozen=True)
class Habits:
    """Columns go by the `spelling` of their names."""

    day_first: bool | None = None
    ids: Collection[str] = ()  # whole numbers or text, but never decimals: 1.1 is not 1.10
    trained: Mapping[str, Form] = field(default_factory=dict)
    keeps_blank_rows: bool = False
    seen: dict[str, Form] = field(default_factory=dict)  # reading fills this in, for training to store

    @classmethod
    def of_file(cls, recipe: Recipe, table: Table) -> Self:
        ids = _spelled(recipe.ids)
        ids |= _spelled(old for old, new in table.rename.items() if spelling(new) in ids)
        trained = {spelling(name): form for name, form in table.written_as.items()}
        # With no key, only its place tells whose score is whose.
        by_place = table is recipe.people and not recipe.people.key and recipe.identifiers is not None
        return cls(table.day_first, ids, trained, keeps_blank_rows=by_place)

    @classmethod
    def of_request(cls, recipe: Recipe, table: Table) -> Self:
        """A request has the table's columns as they are after renaming and joins."""
        trained: dict[str, Form] = {}
        for part in reversed(table.tables):
            renamed = {spelling(old): spelling(new) for old, new in part.rename.items()}
            trained |= {renamed.get(spelling(name), spelling(name)): form for name, form in part.written_as.items()}
        return cls(table.day_first, _spelled(recipe.ids), trained)


def _spelled(names: Iterable[str]) -> set[str]:
    return set(map(spelling, names))
