"""The schema: what training worked out about the data. The recipe holds only what the user said."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from stagewise.config import Section
from stagewise.data.columns.spellings import BLANKS
from stagewise.notation import Format
from stagewise.recipe import ColumnType, Label, Recipe, Unit

Role = Literal[
    "feature", "id", "unused", "shown", "label", "key", "person", "cohort", "term", "time", "event", "item", "value",
    "weight", "link",
]  # fmt: skip
PEOPLE = "people"


class ColumnSchema(Section):
    type: ColumnType
    role: Role | None = None  # None until the people table is whole, and for good where no role is needed
    format: Format | None = None
    unit: Unit | None = None
    blank: list[str] = Field(default_factory=list)  # further words that mean blank
    not_blank: list[str] = Field(default_factory=list)
    why: str = ""

    @property
    def blanks(self) -> frozenset[str]:
        if not (self.blank or self.not_blank):
            return BLANKS
        values = {word.casefold() for word in self.not_blank}
        return frozenset(word for word in BLANKS if word.casefold() not in values).union(self.blank)

    def with_(self, **changes: object) -> "ColumnSchema":
        return self.model_copy(update=changes)


class FileSchema(Section):
    """How a training file was saved. Another export may differ."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    rows_above: int = 0  # titles and the header


class Schema(Section):
    columns: dict[str, dict[str, ColumnSchema]] = Field(default_factory=dict)  # by part of the recipe, then by name
    files: dict[str, FileSchema] = Field(default_factory=dict)  # by the recipe's name for them
    positive: list[str] = Field(default_factory=list)  # the label's values that mean at risk
    look_back: int | None = None  # where the log began too late for the recipe's
    counts_days: bool = False  # own cutoffs are day numbers
    has_timed_cutoffs: bool = False  # so that a cutoff at midnight is that moment, and not the whole day
    has_copied_logs: bool = False  # a person's rows are snapshots, each with its copy of the same events

    @cached_property
    def features(self) -> list[str]:
        """The people table's attributes."""
        return self.in_role("feature")

    @cached_property
    def identifiers(self) -> list[str]:
        return self.in_role("id")

    @cached_property
    def person(self) -> str | None:
        return next(iter(self.in_role("person")), None)

    def with_its_clock(self, recipe: Recipe) -> Recipe:
        return recipe.in_day_numbers() if self.counts_days else recipe

    def in_role(self, role: Role, part: str = PEOPLE) -> list[str]:
        return [name for name, column in self.columns.get(part, {}).items() if column.role == role]

    def settled(self, label: Label) -> Label:
        """The label with its positive values, whether they were stated or found."""
        return label.model_copy(update={"positive": self.positive or label.positive})
