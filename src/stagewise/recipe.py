"""The recipe: a description of the user's files, of who is predicted and of what counts as being at risk."""

import datetime
import zoneinfo
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field, PositiveInt, StrictInt, field_validator, model_validator

from stagewise.config import Section
from stagewise.errors import did_you_mean
from stagewise.notation import Closures, Day, Days, Format, Names, Text, listed, parse_day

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


class Extract(Section):
    """The part of a column's text that the first group of a regular expression matches."""

    column: str = Field(alias="from")
    pattern: str

    @field_validator("pattern")
    @classmethod
    def _check(cls, pattern: str) -> str:
        try:
            pl.Series([""]).str.contains(pattern)
        except pl.exceptions.ComputeError as error:
            raise ValueError(str(error)) from None
        if "(" not in pattern:
            raise ValueError("put the part to keep in parentheses")
        return pattern


class Table(Section):
    """One file, or several of one layout, and the steps that put it in shape. They run in this order."""

    file: str | None = None  # a name, with or without its ending, or a glob
    header: list[str] | None = None  # the columns' names, for a file that has none
    encoding: str | None = None
    sheet: str | None = None  # of a workbook; by default the largest visible one
    day_first: bool | None = None
    written_as: dict[str, Format] = Field(default_factory=dict)  # by column, for values that cannot tell
    file_name_as: str | None = None  # a new column that holds each file's name
    # For a column that the file lacks: its other names or patterns, or its place counted from 1. The first that fits.
    also_called: dict[str, Annotated[list[StrictInt | Text], BeforeValidator(listed)]] = Field(default_factory=dict)
    rename: dict[str, str] = Field(default_factory=dict)
    extract: dict[str, Extract] = Field(default_factory=dict)
    split: str | None = None  # a column that lists several values, with spaces between: one row for each
    join: Annotated[list["Join"], BeforeValidator(listed)] = Field(default_factory=list)
    multiply: dict[str, list[str]] = Field(default_factory=dict)
    only: dict[str, Names] = Field(default_factory=dict)  # keeps the rows that have one of these values

    @property
    def tables(self) -> list["Table"]:
        """This table and all that are joined to it."""
        return [self, *(table for join in self.join for table in join.tables)]


class Join(Table):
    """A table that adds columns to another, never rows."""

    file: str
    by: Names = Field(default_factory=list)  # by default the columns that both have
    columns: Names = Field(default_factory=list)  # by default all

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_name(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given


class People(Table):
    """One row per prediction. With no file it is the plain table itself, or everyone in the first log."""

    key: Names = Field(default_factory=list)
    person: str | None = None  # never on both sides of a fold
    cohort: Names = Field(default_factory=list)
    term: str | None = None
    terms: Names = Field(default_factory=list)  # earliest first, where their names do not tell
    starts_at: str | None = None  # the date of the cohort's day 0
    joined_at: str | None = None
    left_at: str | None = None

    @property
    def person_column(self) -> str | None:
        """As stated, or else the one key column that names neither cohort nor term."""
        rest = [column for column in self.key if column not in (*self.cohort, self.term)]
        return self.person or (rest[0] if len(rest) == 1 else None)

    @property
    def times(self) -> list[str]:
        return list(filter(None, [self.starts_at, self.joined_at, self.left_at]))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self.key, self.person, *self.cohort, self.term, *self.times])))


class Label(Table):
    """What counts as being at risk. Its `file`, if it has one, is not needed for scoring."""

    column: str | None = None
    positive: Names = Field(default_factory=list)
    below: float | None = None
    inactive_for: Days | None = None
    leaves_within: Days | None = None

    @property
    def window(self) -> int:
        """How many days after the cutoff decide the label; 0 if a column does."""
        return self.inactive_for or self.leaves_within or 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.column, self.inactive_for, self.leaves_within))) != 1:
            raise ValueError("give exactly one of `column` (--target), `inactive_for` and `leaves_within`")
        if bool(self.positive) + (self.below is not None) > bool(self.column):
            raise ValueError("`positive` and `below` each need `column`, and exclude each other")
        return self


class Log(Table):
    """Things that people did, one row each; or with `marks`, a grade sheet with one column for each piece of work."""

    time: str | None = None
    event: Names = Field(default_factory=list)  # the type, then further columns such as a source
    same_as: dict[Text, Text] = Field(default_factory=dict)  # other spellings of an event type
    object: str | None = None
    parent: str | None = None  # of the object
    released: str | None = None  # when the object became available
    count: str | None = None
    values: Names = Field(default_factory=list)  # marks or amounts
    known_at: str | None = None  # when the values were released...
    known_after: Days | None = None  # ...or how long after the event
    weight: str | None = None
    due: str | None = None
    marks: dict[str, Day] = Field(default_factory=dict)  # for each column, the day its marks were released

    @property
    def long(self) -> "Log":
        """The log with one row for each event, which for a grade sheet is one row for each mark."""
        return Log(time="day", object="item", values=["mark"], known_after=0, due="day") if self.marks else self

    @property
    def categories(self) -> list[str]:
        return list(filter(None, [*self.event, self.object, self.parent]))

    @property
    def times(self) -> list[str]:
        return list(filter(None, [self.time, self.released, self.known_at, self.due]))

    @property
    def columns(self) -> list[str]:
        """What each event holds, apart from the person's key."""
        log = self.long
        numbers = filter(None, [log.count, *log.values, log.weight])
        return list(dict.fromkeys([*log.times, *log.categories, *numbers]))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.time) == bool(self.marks):
            raise ValueError("give either `time`, the column that dates each event, or `marks` for a grade sheet")
        if self.values and (self.known_at is None) == (self.known_after is None):
            raise ValueError(
                "a value counts from its release, so give either `known_at` (a column) or `known_after` "
                "(days after the event; 0 if it is known at once)"
            )
        if (self.due or self.parent or self.released) and not self.object:
            raise ValueError("`due`, `parent` and `released` describe an item, so name its column under `object`")
        if len({type(day) for day in self.marks.values()}) > 1:
            raise ValueError("`marks` takes day numbers or dates, not both")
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
    cutoff: list[int | datetime.date] | Literal["weekly", "latest"] | None = None
    snapshots: PositiveInt = 4  # at most so many past cutoffs, for `cutoff: latest`
    look_back: Days | None = None
    time_zone: str = "UTC"  # where days begin and end, for times that carry a zone or count from 1970
    closed: Closures = Field(default_factory=list)  # when the logs are rightly empty
    logs: dict[str, Log] = Field(default_factory=dict)
    audit: Names = Field(default_factory=list)
    show: Names = Field(default_factory=list)
    drop: Names = Field(default_factory=list)
    known_in_time: Names = Field(default_factory=list)
    identifiers: Names | None = None  # the same as `id` under `columns`
    columns: dict[Text, StatedColumn] = Field(default_factory=dict)

    @property
    def dated(self) -> bool:
        """Whether cutoffs are dates, so that the model scores the present rather than a fixed day of the course."""
        return self.cutoff == "latest" or (isinstance(self.cutoff, list) and isinstance(self.cutoff[0], datetime.date))

    @property
    def on_calendar(self) -> bool:
        """Whether every day has a date, so that different cohorts can be compared."""
        return self.dated or self.people.starts_at is not None

    @property
    def window(self) -> int:
        return self.label.window if self.label else 0

    @property
    def days_seen(self) -> int | None:
        """How far back features look. Churn always has a limit, or counts would grow from snapshot to snapshot."""
        return self.look_back or (3 * self.window if self.dated and self.window else None)

    @property
    def cohort_columns(self) -> list[str]:
        """A course in another term is another cohort: its statistics come from another time."""
        people = self.people
        return list(dict.fromkeys([*people.cohort, *([people.term] if people.term and self.logs else [])]))

    @property
    def needed_people_columns(self) -> list[str]:
        """What even scoring cannot do without. That of a plain table needs neither its person nor its time."""
        people = self.people
        return people.columns if self.cutoff else list(dict.fromkeys([*people.key, *people.cohort]))

    @property
    def people_from_log(self) -> bool:
        return bool(self.logs) and self.people.file is None

    @property
    def parts(self) -> dict[str, Table]:
        """The tables that are read in their own right, under the keys that describe them."""
        label = {"label": self.label} if self.label and self.label.file else {}
        return {"people": self.people, **label, **{f"logs.{name}": log for name, log in self.logs.items()}}

    @property
    def tables(self) -> list[Table]:
        return [table for part in self.parts.values() for table in part.tables]

    @property
    def mentioned_columns(self) -> list[str]:
        names = [*self.people.columns, *self.audit, *self.show, *self.drop, *self.known_in_time]
        names += [*(self.identifiers or ()), *self.columns]
        names += [self.label.column] if self.label and self.label.column else []
        for log in self.logs.values():
            names += log.marks or log.columns
        for table in self.tables:
            names += [
                *table.rename,
                *table.also_called,
                *table.only,
                *(extract.column for extract in table.extract.values()),
            ]
            names += [factor for factors in table.multiply.values() for factor in factors]
            names += [*table.by, *table.columns] if isinstance(table, Join) else []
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
        days = {parse_day(each) for each in listed(given)}
        if len({type(day) for day in days}) != 1:
            raise ValueError("give day numbers or dates, not both; or `weekly`, or `latest`")
        return sorted(days)

    @model_validator(mode="after")
    def _check(self) -> Self:
        people = self.people
        if self.logs and not people.key:
            raise ValueError("`people.key` must name the columns that tie each event to a person")
        if unnamed := [name for name, log in self.logs.items() if not log.file]:
            raise ValueError(f"`logs.{unnamed[0]}.file` must name the log's file")
        if self.cutoff is None and (self.logs or self.window or people.joined_at or people.left_at):
            raise ValueError("`cutoff` must say which day is the last one that the model may see")
        if self.cutoff is not None and not (self.logs or people.joined_at or people.left_at):
            raise ValueError("`cutoff` needs `logs`, `people.joined_at` or `people.left_at`; a plain table has none")
        if not self.logs and (self.cutoff == "weekly" or (self.label and self.label.inactive_for)):
            raise ValueError("`cutoff: weekly` and `label.inactive_for` need `logs`")
        if self.label and self.label.leaves_within and not people.left_at:
            raise ValueError("`label.leaves_within` needs `people.left_at`")
        if self.cutoff == "latest" and self.label and not self.window:
            raise ValueError("`cutoff: latest` needs `label.inactive_for` or `label.leaves_within`")
        return self


Table.model_rebuild()
