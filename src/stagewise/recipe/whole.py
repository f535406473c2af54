"""A whole recipe, and what follows from its parts together."""

import datetime
import zoneinfo
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from stagewise.config import Section
from stagewise.errors import did_you_mean
from stagewise.notation import Closures, Days, Format, Names, Text, listed, parse_day
from stagewise.recipe.parts import History, Label, Log, People
from stagewise.recipe.sql import names_in
from stagewise.recipe.tables import Join, Table

ColumnType = Literal["number", "category", "date", "time", "id", "text"]
Unit = Literal["%", "fraction", "seconds", "as in the cell"]


class StatedColumn(Section):
    """What the user says of a column, in place of a guess. A bare word is its type, or `unused`."""

    type: ColumnType | None = None
    role: Literal["feature", "id", "unused"] | None = None
    format: Format | None = None
    unit: Unit | None = None
    blank: Names = Field(default_factory=list)  # further words that mean blank
    not_blank: Names = Field(default_factory=list)  # words such as None that are values here

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_word(cls, given: Any) -> Any:
        return {"role" if given in ("feature", "unused") else "type": given} if isinstance(given, str) else given


class OwnCutoff(Section):
    """Each row has its own day or moment."""

    column: str | None = None
    after_joining: Days | None = None
    day_numbers: bool = Field(False, exclude=True)  # the schema's to say

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.column is None) == (self.after_joining is None):
            raise ValueError("give either `column` or `after_joining`")
        return self


class Recipe(Section):
    """
    >>> Recipe.parse({"name": "students", "label": {"column": "Target", "positive": "Dropout"}}).label.positive
    ['Dropout']
    """

    name: str
    simulated: bool = False
    people: People = People()
    label: Label | None = None
    cutoff: list[int | datetime.date] | Literal["weekly", "latest"] | OwnCutoff | None = None
    snapshots: PositiveInt = 4  # at most so many past cutoffs, for `cutoff: latest`
    look_back: Days | None = None
    time_zone: str = "UTC"  # where days begin and end, for times that carry a zone or count from 1970
    closed: Closures = Field(default_factory=list)  # when the logs are rightly empty
    logs: dict[str, Log] = Field(default_factory=dict)
    history: dict[str, History] = Field(default_factory=dict)
    audit: Names = Field(default_factory=list)
    show: Names = Field(default_factory=list)
    drop: Names = Field(default_factory=list)
    known_in_time: Names = Field(default_factory=list)
    identifiers: Names | None = None  # the same as `id` under `columns`
    columns: dict[Text, StatedColumn] = Field(default_factory=dict)

    def in_day_numbers(self) -> Self:
        """For own cutoffs that the data has shown to be day numbers."""
        assert self.own_cutoff
        return self.model_copy(update={"cutoff": self.own_cutoff.model_copy(update={"day_numbers": True})})

    @property
    def own_cutoff(self) -> OwnCutoff | None:
        return self.cutoff if isinstance(self.cutoff, OwnCutoff) else None

    @property
    def cutoff_column(self) -> str | None:
        return self.own_cutoff.column if self.own_cutoff else None

    @property
    def row_key(self) -> list[str]:
        """The columns that tell one row of the people table from another."""
        return [*self.people.key, *filter(None, [self.cutoff_column])]

    @property
    def dated(self) -> bool:
        """Whether cutoffs are dates, and not days of the course."""
        if self.own_cutoff:
            return not self.own_cutoff.day_numbers
        return self.cutoff == "latest" or (isinstance(self.cutoff, list) and isinstance(self.cutoff[0], datetime.date))

    @property
    def on_calendar(self) -> bool:
        """Whether every day has a date, so that different cohorts can be compared."""
        return self.dated or self.people.starts_at is not None

    @property
    def window(self) -> int:
        return self.label.window if self.label else 0

    @property
    def longest_window(self) -> int:
        return max(self.label.windows, default=0) if self.label else 0

    @property
    def days_ahead(self) -> int:
        """That the label reads of the logs."""
        return self.longest_window if self.label and self.label.reads_logs else 0

    @property
    def days_seen(self) -> int | None:
        """How far back features look. Churn always has a limit, or counts would grow from snapshot to snapshot."""
        moves = self.dated and not (self.own_cutoff and self.own_cutoff.after_joining is not None)
        return self.look_back or (3 * self.longest_window if moves and self.window else None)

    @property
    def days_needed(self) -> int | None:
        """How far back any feature looks in a log, the user's own included."""
        windows = [each.last or 0 for log in self.logs.values() for each in log.features.values()]
        return self.days_seen and max([self.days_seen, *windows])

    @property
    def cohort_columns(self) -> list[str]:
        """A course in another term is another cohort: its statistics come from another time."""
        people = self.people
        return list(dict.fromkeys([*people.cohort, *([people.term] if people.term and self.logs else [])]))

    @property
    def needed_people_columns(self) -> list[str]:
        """What even scoring cannot do without. That of a plain table needs neither its person nor its time."""
        people = self.people
        return list(dict.fromkeys([*self.row_key, *(people.columns if self.cutoff else people.cohort)]))

    @property
    def people_from_log(self) -> bool:
        return bool(self.logs) and self.people.origin is None

    @property
    def parts(self) -> dict[str, Table]:
        """The tables that are read in their own right, under the keys that describe them."""
        label = {"label": self.label} if self.label and self.label.origin else {}
        logs = {f"logs.{name}": log for name, log in self.logs.items()}
        histories = {f"history.{name}": history for name, history in self.histories.items()}
        return {"people": self.people, **label, **logs, **histories}

    @cached_property
    def histories(self) -> dict[str, History]:
        """`history`, and then each dated table that is joined to the people."""
        joins = {each.file or f"query {place + 1}": each for place, each in enumerate(self.people.join) if each.time}
        return self.history | {name: History.of(join) for name, join in joins.items()}

    @property
    def feature_labels(self) -> list[str]:
        return [label for table in (*self.logs.values(), *self.history.values()) for label in table.features]

    @property
    def tables(self) -> list[Table]:
        return [table for part in self.parts.values() for table in part.tables]

    @property
    def mentioned_columns(self) -> list[str]:
        names = [*self.row_key, *self.people.columns, *self.audit, *self.show, *self.drop, *self.known_in_time]
        names += [*(self.identifiers or ()), *self.columns]
        names += [self.label.column] if self.label and self.label.column else []
        names += [*filter(None, [self.people.weight]), *names_in(self.label.where if self.label else None)]
        for log in self.logs.values():
            names += [*(log.marks or log.columns), *log.feature_operands]
        for history in self.history.values():
            names += [history.time, *history.by, *(history.columns or ()), *history.feature_operands]
        for table in self.tables:
            names += [
                *table.rename,
                *table.also_called,
                *table.operands,
                *(extract.column for extract in table.extract.values()),
            ]
            names += [*table.by, *table.columns, *filter(None, [table.time])] if isinstance(table, Join) else []
        return list(dict.fromkeys(names))

    @field_validator("time_zone")
    @classmethod
    def _check_zone(cls, zone: str) -> str:
        if zone not in (zones := zoneinfo.available_timezones()):
            raise ValueError(f"there is no time zone {zone!r}.{did_you_mean(zone, zones)}")
        return zone

    @field_validator("cutoff", mode="before")
    @classmethod
    def _read_cutoff(cls, given: Any) -> Any:
        if given in (None, "weekly", "latest"):
            return given
        if isinstance(given, dict):
            return OwnCutoff.parse(given)
        days = {parse_day(each) for each in listed(given)}
        if len({type(day) for day in days}) != 1:
            raise ValueError("give day numbers or dates, not both; or `weekly`, or `latest`")
        return sorted(days)

    @model_validator(mode="after")
    def _check(self) -> Self:
        people = self.people
        if (self.logs or self.histories or self.own_cutoff) and not people.key:
            raise ValueError("`people.key` must name the columns that say whose row or event it is")
        if unnamed := [name for name, table in self.parts.items() if not table.origin and table is not people]:
            raise ValueError(f"`{unnamed[0]}.file` must name its file")
        if self.cutoff is None and (self.logs or self.histories or self.window or people.joined_at or people.left_at):
            raise ValueError("`cutoff` must say which day is the last one that the model may see")
        has_dates = self.logs or self.histories or people.joined_at or people.left_at or self.cutoff_column
        if self.cutoff is not None and not has_dates:
            raise ValueError("`cutoff` needs `logs`, `history`, `people.joined_at` or `people.left_at`")
        if not self.logs and (self.cutoff == "weekly" or (self.label and self.label.inactive_for)):
            raise ValueError("`cutoff: weekly` and `label.inactive_for` need `logs`")
        if self.label and self.label.leaves_within and not people.left_at:
            raise ValueError("`label.leaves_within` needs `people.left_at`")
        if self.cutoff == "latest" and self.label and not self.window:
            raise ValueError("`cutoff: latest` needs a label with a window, such as `inactive_for`")
        return self

    @model_validator(mode="after")
    def _check_own_cutoff(self) -> Self:
        if self.cutoff_column and self.people_from_log:
            raise ValueError("`cutoff.column` is a column of the people table, so name that under `people.file`")
        if self.cutoff_column in self.people.key:
            raise ValueError(f"leave {self.cutoff_column!r} out of `people.key`, which ties events to a person")
        if self.own_cutoff and not (self.cutoff_column or self.people.joined_at or self.people_from_log):
            raise ValueError("`cutoff.after_joining` needs `people.joined_at`, or people that are taken from a log")
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.label and self.label.log and self.label.log not in self.logs:
            raise ValueError(f"there is no log {self.label.log!r}.{did_you_mean(self.label.log, self.logs)}")
        for what, names in (("features", self.feature_labels), ("logs or histories", [*self.logs, *self.histories])):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two {what} are called {twice[0]!r}")
        may_be_dated = [id(join) for name, part in self.parts.items() if name != "label" for join in part.join]
        if any(isinstance(each, Join) and each.time and id(each) not in may_be_dated for each in self.tables):
            raise ValueError("a table with a `time` is joined directly to the people, a log or a history")
        return self
