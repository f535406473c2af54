"""The parts of a recipe: the people, the label, the logs and the histories."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from stagewise.config import Section
from stagewise.notation import Day, Days, Names, Text, Windows, listed
from stagewise.recipe.sql import Sql, names_in
from stagewise.recipe.tables import Join, Table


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
    weight: str | None = None  # how much each row counts in training; not needed for scoring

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
    by_value: bool = False  # also give each positive value's share of the risk
    inactive_for: Windows | None = None
    leaves_within: Windows | None = None
    log: str | None = None  # an event of this log, which meets `where`...
    within: Windows | None = None
    happens: bool = True  # ...happens in these days after the cutoff, or does not

    @property
    def windows(self) -> list[int]:
        """How many days after the cutoff decide the label, shortest first; none if a column does."""
        return list(listed(self.inactive_for or self.leaves_within or self.within or []))

    @property
    def window(self) -> int:
        """The one that `risk` is of."""
        return min(self.windows, default=0)

    @property
    def reads_logs(self) -> bool:
        return bool(self.inactive_for or self.log)

    @property
    def is_of_an_absence(self) -> bool:
        """Then the risk falls as the window grows."""
        return bool(self.inactive_for) or not self.happens

    @property
    def parts(self) -> list[str]:
        """The columns that are given beside `risk`."""
        names = self.positive if self.by_value else [f"{days}d" for days in self.windows]
        return [f"risk_{name}" for name in names] if len(names) > 1 else []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.column, self.inactive_for, self.leaves_within, self.log))) != 1:
            raise ValueError("give exactly one of `column` (--target), `inactive_for`, `leaves_within` and `log`")
        if bool(self.log) != bool(self.within) or not (self.log or self.happens):
            raise ValueError("`log` and `within` need each other, and `happens` needs both")
        if self.by_value and len(self.positive) < 2:
            raise ValueError("`by_value` needs several values under `positive`")
        if self.where and not (self.log or self.origin):
            raise ValueError("`where` needs `log` or `file`. To leave people out, put it under `people`")
        if bool(self.positive) + (self.below is not None) > bool(self.column):
            raise ValueError("`positive` and `below` each need `column`, and exclude each other")
        return self


class Aggregate(Section):
    """A feature of the user's own: one figure from a person's entries up to the cutoff."""

    count: Sql | None = None  # the entries in which this is not blank; `true` for all
    sum: Sql | None = None
    mean: Sql | None = None
    min: Sql | None = None
    max: Sql | None = None
    std: Sql | None = None
    distinct: Sql | None = None
    latest: Sql | None = None
    days_since: Sql | None = None  # the latest entry in which this is not blank
    where: Sql | None = None
    last: Annotated[Days, Field(gt=0)] | None = None  # by default the look-back

    @cached_property
    def how(self) -> str:
        return next(name for name, given in self if given is not None)

    @property
    def of(self) -> str:
        return str(getattr(self, self.how))

    @field_validator("count", "days_since", mode="before")
    @classmethod
    def _accept_a_star(cls, given: Any) -> Any:
        return True if given == "*" else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        ways = [name for name in type(self).model_fields if name not in ("where", "last")]
        if sum(getattr(self, name) is not None for name in ways) != 1:
            raise ValueError(f"give exactly one of {', '.join(ways)}")
        return self


class Entries(Table):
    """A table whose rows have a time."""

    time: str | None = None
    features: dict[Text, Aggregate] = Field(default_factory=dict)  # by their labels

    @property
    def feature_operands(self) -> list[str]:
        return names_in(*(sql for each in self.features.values() for sql in (each.of, each.where)))

    @model_validator(mode="after")
    def _refuse_merge(self) -> Self:
        if self.merge:
            raise ValueError("`merge` would let a later entry change an earlier one. It is for the people, or a join")
        return self


class History(Entries):
    """Attributes that change. A row sees the latest entry up to its cutoff."""

    time: str
    by: Names = Field(default_factory=list)  # whose entry it is; by default the people's key
    columns: Names | None = None  # by default all

    @classmethod
    def of(cls, join: Join) -> Self:
        shared = {name: given for name, given in join if name in cls.model_fields}
        return cls.model_validate(shared | {"columns": join.columns or None})


class Log(Entries):
    """Things that people did, one row each; or with `marks`, a grade sheet with one column for each piece of work."""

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
        if not self.marks:
            return self
        return Log(time="day", object="item", values=["mark"], known_after=0, due="day", features=self.features)

    @property
    def known_at_once(self) -> set[str]:
        """The columns that are known when the event happens. With a delay, any other waits for its values."""
        return set(filter(None, [self.time, *self.categories, self.count, self.weight, self.due]))

    @property
    def has_delay(self) -> bool:
        return bool(self.known_at or self.known_after)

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
        read_at_once = self.sources_of([*self.known_at_once, *names_in(*self.conditions)])
        late = self.sources_of([*self.values, *filter(None, [self.known_at])]) - self.known_at_once
        if self.has_delay and (early := sorted(read_at_once & late)):
            raise ValueError(
                f"{early[0]!r} is released after its event, so it cannot decide whether that event counts or what "
                "it is. Use it under `features`, which wait for it"
            )
        if self.marks and any(join.time for join in self.join):
            raise ValueError("a grade sheet has no `time` by which to join a dated table")
        if len({type(day) for day in self.marks.values()}) > 1:
            raise ValueError("`marks` takes day numbers or dates, not both")
        return self
