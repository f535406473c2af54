"""The people table's own columns as features. They come typed: numbers, categories, dates and free text."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from stagewise.arrays import Floats, Ints
from stagewise.data.columns.casting import text_of
from stagewise.data.columns.names import refuse_missing
from stagewise.data.columns.places import without_blanks
from stagewise.data.columns.prose import as_written, shared_terms, terms_used, word_counts
from stagewise.data.columns.spellings import BLANKS, MICROSECONDS_A_DAY, SPREADSHEET_1970, folded
from stagewise.data.schema.hidden_dates import means_never
from stagewise.features.logs.feature import row_blocks
from stagewise.features.matrix import Column, Matrix
from stagewise.storage import stored

logger = logging.getLogger(__name__)

Kind = Literal["number", "category", "date", "text"]

FEATURE_SET = "attributes"
MAX_LEVELS = 5_000  # the most frequent; the others count as unseen
_LARGEST = 1e15  # its square still fits in float32
_PLAIN = re.compile(r"[A-Za-z][\w-]*(?: [\w-]+)*", re.ASCII)
_FEW_ROWS = 16  # up to here, going value by value beats the fixed cost of each operation on a column


@stored("number attribute")
@dataclass(frozen=True)
class Number:
    name: str
    low: float  # far outside the training range, so that only a wild value is cut short
    high: float

    @property
    def columns(self) -> list[Column]:
        return [Column(self.name, self.name, FEATURE_SET, self.name)]

    def encode(self, values: pl.Series) -> Floats:
        return np.clip(_numbers(values), self.low, self.high)[:, None]

    def encode_one(self, value: object) -> list[float]:
        if value is None:
            return [math.nan]
        if isinstance(value, int | float) and self.low <= value <= self.high:
            return [value]
        return self.encode(pl.Series(self.name, [value]))[0].tolist()


@stored("category attribute")
@dataclass(frozen=True)
class Category:
    name: str
    levels: tuple[str, ...]  # most frequent first

    @property
    def columns(self) -> list[Column]:
        return [Column(self.name, self.name, FEATURE_SET, self.name, self.levels)]

    def encode(self, values: pl.Series) -> Floats:
        if (distinct := without_blanks(values.unique())).is_empty():
            return np.full((len(values), 1), np.nan)
        codes = pl.Series([self._codes.get(_identity(value)) for value in distinct.to_list()], dtype=pl.Float32)
        return values.replace_strict(distinct, codes, default=None).to_numpy()[:, None]

    def encode_one(self, value: object) -> list[float]:
        return [self._codes.get(_identity(value), math.nan)]

    @cached_property
    def _codes(self) -> dict[str | None, float]:
        exact = {_identity(level): float(code) for code, level in enumerate(self.levels)}
        # On its way through a spreadsheet or JSON, "007" may become 7 and true may become 1.
        as_digits = {"true": "1", "false": "0"} | {key: str(int(key)) for key in exact if key and key.isdecimal()}
        return {as_digits[key]: code for key, code in reversed(exact.items()) if key in as_digits} | exact


@stored("date attribute")
@dataclass(frozen=True)
class Date:
    name: str
    parts: tuple[str, ...]  # those that varied in training

    @property
    def columns(self) -> list[Column]:
        return [Column(f"{self.name} ({part})", f"{self.name} ({part})", FEATURE_SET, self.name) for part in self.parts]

    def encode(self, values: pl.Series) -> Floats:
        parts = _date_parts(values)
        return np.column_stack([parts[part] for part in self.parts])

    def encode_one(self, value: object) -> list[float]:
        return self.encode(pl.Series(self.name, [value]))[0].tolist()


@stored("text attribute")
@dataclass(frozen=True)
class Text:
    """Its column holds its length. Its words travel beside the columns, and each fold learns what they mean."""

    name: str
    terms: tuple[str, ...]

    @property
    def columns(self) -> list[Column]:
        label = f"{self.name} (number of words)"
        return [Column(self.name, label, FEATURE_SET, self.name, words=as_written(self.terms))]

    def encode(self, values: pl.Series) -> Floats:
        return word_counts(values).astype(float)[:, None]

    def encode_one(self, value: object) -> list[float]:
        return self.encode(pl.Series(self.name, [value]))[0].tolist()

    def words(self, values: pl.Series) -> csr_array:
        return terms_used(values, self._known)

    @cached_property
    def _known(self) -> pl.Enum:
        return pl.Enum(self.terms)


Encoder = Number | Category | Date | Text
_KINDS: dict[type, Kind] = {Number: "number", Category: "category", Date: "date", Text: "text"}


@stored("attributes")
@dataclass(frozen=True)
class Attributes:
    """
    >>> table = pl.DataFrame({"age": [19, 40, 23, 31], "mode": ["Day", "Evening"] * 2, "year": 1})
    >>> new = pl.DataFrame({"mode": ["EVENING", "Online"], "age": [21, None]})
    >>> Attributes.fit(table).transform(new).values.tolist()
    [[21.0, 1.0], [nan, nan]]
    """

    sources: tuple[Encoder, ...]

    @classmethod
    def fit(
        cls, frame: pl.DataFrame, persons: Ints | None = None, texts: Collection[str] = (), writers: Ints | None = None
    ) -> Self:
        """`persons` counts those who have a level, and `writers` those who use a word in one of the `texts`."""
        fitted = {each.name: _fit_text(each, writers) if each.name in texts else _fit(each, persons) for each in frame}
        if flat := [name for name, source in fitted.items() if source is None]:
            logger.info("Left out %d column(s) that tell no two people apart: %s.", len(flat), ", ".join(flat[:10]))
        return cls(tuple(source for source in fitted.values() if source))

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The columns that scoring needs."""
        return {source.name: _KINDS[type(source)] for source in self.sources}

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(column for source in self.sources for column in source.columns)

    def transform(self, frame: pl.DataFrame) -> Matrix:
        refuse_missing(dict.fromkeys(frame.columns), self.kinds, "the data")
        values = np.empty((frame.height, len(self.columns)), np.float32)
        if frame.height <= _FEW_ROWS:
            for index, row in enumerate(frame.rows(named=True)):
                values[index] = [each for source in self.sources for each in source.encode_one(row[source.name])]
        elif self.sources:
            by_column = np.vstack([each.encode(frame[each.name]).T.astype(np.float32) for each in self.sources])
            for rows in row_blocks(frame.height):
                values[rows] = by_column[:, rows].T
        words = {each.name: each.words(frame[each.name]) for each in self.sources if isinstance(each, Text)}
        return Matrix(values, self.columns, words=words)


def _fit(values: pl.Series, persons: Ints | None) -> Encoder | None:
    if values.dtype in (pl.Date, pl.Datetime):
        parts = tuple(part for part, each in _date_parts(values).items() if len(np.unique(each[~np.isnan(each)])) > 1)
        return Date(values.name, parts) if parts else None
    if values.dtype.is_numeric():
        numbers = _numbers(values)
        ends = np.clip([end.reduce(numbers, initial=np.nan) for end in (np.fmin, np.fmax)], -_LARGEST, _LARGEST)
        if np.isnan(ends[0]) or not _varies(ends[0] < ends[1], int(np.isnan(numbers).sum())):
            return None
        margin = 10 * float(np.abs(ends).max()) + 1
        return Number(values.name, max(-margin, -_LARGEST), min(margin, _LARGEST))
    return _fit_category(values, persons)


def _fit_text(values: pl.Series, writers: Ints | None) -> Encoder | None:
    terms = shared_terms(values, writers)
    return Text(values.name, terms) if terms and values.n_unique() > 1 else None


def _fit_category(values: pl.Series, persons: Ints | None) -> Category | None:
    """A level that only one person has is never stored: it would name them, and teach nothing about others."""
    rows = pl.DataFrame(
        {"value": values.cast(pl.String), "person": np.arange(len(values)) if persons is None else persons}
    )
    found = rows.drop_nulls().group_by("value").agg(pl.len(), least=pl.min("person"), most=pl.max("person"))
    counts: Counter[str] = Counter()
    spelling, people = dict[str, str](), defaultdict[str, set[int]](set)
    for value, count, *ends in found.sort("len", "value", descending=[True, False]).iter_rows():
        if (key := _identity(value)) is not None:
            counts[key] += count
            spelling.setdefault(key, value)
            people[key].update(ends)
    shared = Counter({key: count for key, count in counts.items() if len(people[key]) > 1})
    if not shared or not _varies(len(shared) > 1, len(values) - shared.total()):
        return None
    return Category(values.name, tuple(text_of(spelling[key]) or key for key, _ in shared.most_common(MAX_LEVELS)))


def _varies(has_two_values: bool, blanks: int) -> bool:
    """One value and blanks is a tick box, unless the blank is a single slip."""
    return has_two_values or blanks > 1


def _identity(value: object) -> str | None:
    """Equal for values that are one category."""
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value not in BLANKS:
        return value.lower()  # what the rest comes to, in a third of the time
    if (text := text_of(value)) is None:
        return None
    if "." in text and text.replace(".", "", 1).removeprefix("-").isdecimal():
        return repr(float(text))
    return folded(text)


def _numbers(values: pl.Series) -> Floats:
    numbers = values.cast(pl.Float64, strict=False).to_numpy()  # a cohort's number may be sent as text
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _date_parts(values: pl.Series) -> dict[str, Floats]:
    moments = values.cast(pl.Datetime("us"), strict=False).to_numpy().astype("datetime64[us]")
    day, time = np.divmod(moments.astype(np.int64), MICROSECONDS_A_DAY)
    blank = np.where(np.isnat(moments) | means_never(day + SPREADSHEET_1970), np.nan, 0)
    return {
        "days since 1970": day + blank,
        "month": moments.astype("datetime64[M]").astype(np.int64) % 12 + 1 + blank,
        "weekday": (day + 3) % 7 + blank,
        "hour": 24 * time / MICROSECONDS_A_DAY + blank,
    }
