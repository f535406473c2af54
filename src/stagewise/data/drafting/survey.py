"""What the names and values in a user's files suggest about each column's part. Every answer is a guess."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

import polars as pl

from stagewise.data.columns.casting import as_text
from stagewise.data.columns.names import name_key, respell
from stagewise.data.files.finding import stem, tables_in
from stagewise.data.files.layout import NoHeaderError
from stagewise.data.schema.words import words_in
from stagewise.data.tables.single import scan_table
from stagewise.errors import StagewiseError

_ROWS = 300_000
_WIDEST_LABEL_FILE = 4  # a person, a cohort, a term and the outcome
_WHO = "student|user|username|customer|learner|person|member|client|account|enrol+ment|subscriber|employee"


class Role(Enum):
    """The words in the names of such columns, the most telling first."""

    PERSON = (rf"(id )?({_WHO}) ?(id|no|number|key)$", rf"^id ({_WHO})", rf"^({_WHO})$", "^id$")
    ID = ("id|object|item|(stock|product) code|sku|url",)
    COHORT = ("course ?(id)?|module|cohort|class id|section|programme",)
    TERM = ("term|semester|presentation$|intake|academic year",)
    OUTCOME = (
        "label|target|churn(ed)?|drop ?out|dropped",
        "result|outcome|final status|attrition|exited|^(class|y)$",
    )
    LABEL = (*OUTCOME, "total$|status$")
    TIME = ("time ?(stamp|created)?|datetime|date|day|submitted|created",)
    START = ("^(from|start|start ?date|starts at)$",)
    JOINED = ("joined|registration|registered|enrolled at|join date|sign(ed)? ?up",)
    LEFT = ("left|unregistration|withdrawal|withdrawn|cancelled|cancellation",)
    EVENT = ("event name|^event$", "activity|action|event type", "type|category|component")
    COUNT = ("clicks?|count|views",)
    VALUE = ("score|mark|grade|points|amount|price|quantity",)
    WEIGHT = ("weight",)
    DUE = ("due|deadline",)
    SHOW = ("^((first|last|full) )?name$|surname|e ?mail|phone|advis[eo]r",)
    AUDIT = ("gender|sex|race|ethnicity|disability",)
    STATUS = ("^((account|member(ship)?|subscription|current) )?status$",)
    STAFF = ("^role$",)

    def among(self, columns: Iterable[str], but: Collection[str | None] = ()) -> list[str]:
        words = {name: " ".join(words_in(name)) for name in columns if name not in but}
        found = (name for each in self.value for name in words if re.search(rf"\b({each})\b", words[name]))
        return list(dict.fromkeys(found))

    def first(self, columns: Iterable[str], but: Collection[str | None] = ()) -> str | None:
        return next(iter(self.among(columns, but)), None)


@dataclass(frozen=True)
class Sample:
    """The top of one table, or of the first of several files with the same columns."""

    file: str  # as a recipe names it
    rows: pl.DataFrame
    is_headerless: bool = False

    @property
    def source(self) -> dict[str, object]:
        """The keys by which a recipe reads it."""
        return {"file": self.file, "header": self.columns} if self.is_headerless else {"file": self.file}

    @property
    def columns(self) -> list[str]:
        return self.rows.columns

    @property
    def is_glob(self) -> bool:
        return "*" in self.file

    def is_unique(self, columns: list[str]) -> bool:
        if not columns or not set(columns) <= set(self.columns):
            return False
        return self.rows[columns].n_unique() == len(self.rows)

    def shared(self, columns: Collection[str]) -> list[str]:
        return [name for name in self.columns if name in columns]

    def days(self) -> list[str]:
        """The columns that could say when: dates, or numbers named like a day."""
        named = [name for name in Role.TIME.among(self.columns) if self.rows[name].dtype.is_numeric()]
        return [column.name for column in self.rows if column.dtype in (pl.Date, pl.Datetime)] + named

    def numbers(self) -> list[str]:
        return [column.name for column in self.rows if column.dtype.is_numeric()]

    def id_in_text(self) -> tuple[str, str] | None:
        """A column of sentences that name a person's id, and a pattern that finds it."""
        for column in self.rows.head(1000).select(pl.col(pl.String)):
            who = column.str.extract(rf"({_WHO})\D{{0,15}}\d+\W* \w").drop_nulls()
            if 2 * len(who) > len(column):
                return column.name, rf"{who.mode().sort()[0]}\D{{0,15}}(\d+)"
        return None


def survey(path: Path) -> tuple[list[Sample], list[str]]:
    """A sample of each table at `path`, and why the others could not be read."""
    if not path.is_dir():
        return [Sample(stem(path), _top(path))], []
    groups = {stem(file): file for file in tables_in(path)}
    groups |= {f"{each.name}/*": files[0] for each in sorted(path.iterdir()) if (files := tables_in(each))}
    samples, problems = {}, {}
    widths: dict[str, int] = {}  # of the files that may have no header
    for name, file in groups.items():
        try:
            samples[name] = Sample(name, _top(file))
        except StagewiseError as error:
            problems[name] = str(error)
            widths |= {name: error.width} if isinstance(error, NoHeaderError) else {}
    # A first row with a word in it passes for a header, but names no person.
    widths |= {name: each.rows.width for name, each in samples.items() if not Role.PERSON.among(each.columns)}
    named = [each for name, each in samples.items() if name not in widths]
    for name, width in widths.items():
        if 1 < width <= _WIDEST_LABEL_FILE and (rows := _as_labels(groups[name], width, named)) is not None:
            samples[name] = Sample(name, rows, is_headerless=True)
            problems.pop(name, None)
    if not samples:
        raise StagewiseError(
            " ".join(problems.values()) or f"{path} holds no table (CSV, gzipped CSV, Parquet or xlsx)."
        )
    return _as_globs(_spelt_alike(samples.values())), list(problems.values())


def _as_labels(file: Path, width: int, others: list[Sample]) -> pl.DataFrame | None:
    """The file as outcomes without a header, if all but one of its columns hold the key of another table."""
    try:
        rows = _top(file, header=[f"column {place}" for place in range(width)])
    except StagewiseError:  # it has columns without a name, too
        return None
    for other in others if rows.width == width and rows.height else ():
        keys = [name for role in (Role.PERSON, Role.COHORT, Role.TERM) for name in role.among(other.columns)]
        for outcome in reversed(rows.columns):
            names = {
                column.name: next((key for key in keys if _is_drawn_from(column, other.rows[key])), "")
                for column in rows.drop(outcome)
            }
            key = set(names.values()) - {""}
            if len(key) == width - 1 and Role.PERSON.among(key) and rows.drop(outcome).is_unique().all():
                return rows.rename(names | {outcome: "label"})
    return None


def _is_drawn_from(column: pl.Series, known: pl.Series) -> bool:
    """Its first value must be known too, or that is a header after all."""
    own, theirs = (each.to_frame().select(as_text(pl.first(), each.dtype)).to_series() for each in (column, known))
    is_known = own.is_in(theirs.unique().implode())
    return bool(is_known[0]) and 2 * is_known.sum() > min(len(own), theirs.n_unique())


def _spelt_alike(samples: Collection[Sample]) -> list[Sample]:
    """To a recipe, `Member No` and `member_no` are one column."""
    names = {name_key(name): name for each in samples for name in each.columns}
    return [replace(each, rows=respell(each.rows, names.values())) for each in samples]


def _as_globs(samples: Iterable[Sample]) -> list[Sample]:
    """Files with the same columns, whose names begin alike, are one table."""
    alike: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
    for each in samples:
        alike[re.split(r"[-_ .\d]", each.file)[0], *each.columns].append(each)
    return [each[0] if len(each) == 1 else replace(each[0], file=f"{key[0]}*") for key, each in alike.items()]


def _top(file: Path, header: list[str] | None = None) -> pl.DataFrame:
    return scan_table(file, header=header).head(_ROWS).collect()
