"""The one converter: cells to typed columns, as the schema says. A value fits, or its column is named.

It decides only how this file was saved: its decimal mark and the order of its dates.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import polars as pl

from stagewise.data.columns.casting import texts_of
from stagewise.data.columns.places import distinct, without_blanks
from stagewise.data.columns.spellings import (
    DAY_FIRST,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    DURATION,
    MICROSECONDS_A_DAY,
    MOMENT,
    MONTH_FIRST,
    Spelling,
    moments_in_numbers,
    on_clock,
    tidied,
)
from stagewise.data.files.cells import Cells
from stagewise.data.schema.hidden_dates import means_never
from stagewise.data.schema.model import ColumnSchema
from stagewise.errors import StagewiseError
from stagewise.notation import Format

logger = logging.getLogger(__name__)

Conversion = Callable[[pl.Series], pl.Series]
Rivals = tuple[Spelling, Spelling]

_NUMBERS, _DATES = (DECIMAL_POINT, DECIMAL_COMMA), (DAY_FIRST, MONTH_FIRST)
_LARGEST_DAY_NUMBER = 20_000  # a larger one is a date in disguise
_TOO_MANY_STRAYS = 5  # if they are also most of the column
_ROUNDED_ID = r"^\d([.,]\d+)?[eE]\+\d\d$"


class ColumnError(StagewiseError):
    """May be raised inside a query, where Polars builds it again with the query's text after the message."""

    def __init__(self, message: str) -> None:
        super().__init__(message.partition("\n")[0])


@dataclass
class Converter:
    cells: Cells
    columns: Mapping[str, ColumnSchema]  # any other is left as it is
    zone: str = "UTC"
    day_first: bool | None = None
    is_strict: bool = False  # refuses a stray word, which is otherwise a blank and a warning
    keeps_ids_as_text: bool = False
    formats: dict[str, Format] = field(default_factory=dict)  # as found in this table
    _warned_of: set[str] = field(default_factory=set)

    def converted(self) -> pl.DataFrame | pl.LazyFrame:
        frame, top = self.cells.frame, self.cells.at_hand
        wanted = [name for name, dtype in top.schema.items() if self._needs_work(name, dtype)]
        conversions = {name: self._conversion(top[name], self.columns[name]) for name in wanted}
        if isinstance(frame, pl.DataFrame):
            return frame.with_columns(_as_dates_if_whole(convert(frame[name])) for name, convert in conversions.items())
        return frame.with_columns(
            pl.col(name).map_batches(convert, convert(top[name]).dtype, is_elementwise=True)
            for name, convert in conversions.items()
        )

    @property
    def _is_large(self) -> bool:
        return isinstance(self.cells.frame, pl.LazyFrame)

    def _needs_work(self, name: str, dtype: pl.DataType) -> bool:
        """What is of its type already is left alone, so that a query on it can skip most of a Parquet file."""
        if (column := self.columns.get(name)) is None:
            return False
        match column.type:
            case "number":
                return not dtype.is_numeric() or column.unit == "%"
            case "id":
                return dtype == pl.String or dtype.is_float()
            case "category":
                return dtype == pl.String or column.role not in ("event", "label")
            case "text":
                return dtype == pl.String
            case "time" if dtype.is_numeric() and self._holds_day_numbers(self.cells.at_hand[name]):
                self.formats[name] = "day numbers"
                return False
        return not (dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None))

    def _conversion(self, values: pl.Series, column: ColumnSchema) -> Conversion:
        """Chosen once, so that all batches of a large file are read alike."""
        is_text = values.dtype == pl.String
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
            raise ColumnError(f"Column {values.name!r} holds lists or objects. Drop it, or give one value in each row.")
        match column.type:
            case "id":
                return self._ids(values, column)
            case "category" | "text":
                return partial(self._texts, column=column)
            case "number":
                spelling = (
                    DURATION if column.unit == "seconds" else self._spelling(values, _NUMBERS) if is_text else None
                )
                return partial(self._numbers, column=column, spelling=spelling)
            case "time" if self._holds_day_numbers(values):
                self.formats[values.name] = "day numbers"
                return partial(
                    self._numbers, column=column, spelling=self._spelling(values, _NUMBERS) if is_text else None
                )
        return partial(self._moments, column=column, spelling=self._spelling(values, _DATES) if is_text else None)

    def _texts(self, values: pl.Series, column: ColumnSchema) -> pl.Series:
        if values.dtype != pl.String:
            return texts_of(values)
        return tidied(
            values.cast(pl.Categorical) if self._is_large and column.role in ("event", "item") else values,
            column.blanks,
        )

    def _ids(self, values: pl.Series, column: ColumnSchema) -> Conversion:
        """As whole numbers where that loses nothing, since they join faster. Otherwise as text."""
        if values.dtype.is_float():
            return partial(self._floats_as_ids, column=column)
        # In a large file, a value further down may not be a number.
        may_be_whole = not (
            self.keeps_ids_as_text or column.format == "text" or (self._is_large and column.role in ("item", None))
        )
        if may_be_whole and (whole := _whole_numbers(values, column)) is not None and whole.count():
            self.formats[values.name] = "whole numbers"
            return partial(self._whole_ids, column=column) if self._is_large else lambda _: whole
        if column.role not in ("unused", "shown", None) and values.str.contains(_ROUNDED_ID).any():
            raise self._lost_digits(values.name)
        if may_be_whole and values.count():
            self.formats[values.name] = "text"
        return partial(self._texts, column=column)

    def _whole_ids(self, values: pl.Series, column: ColumnSchema) -> pl.Series:
        if (whole := _whole_numbers(values, column)) is None:
            raise ColumnError(
                f"Column {values.name!r} of {self.cells.source} starts with whole numbers, but later has other ids or "
                f'leading zeros. To read them as text, add --set "columns={{{values.name!r}: {{format: text}}}}".'
            )
        return whole

    def _floats_as_ids(self, values: pl.Series, column: ColumnSchema) -> pl.Series:
        if (values.abs() >= 2**53).any() and column.role not in ("unused", None):
            raise self._lost_digits(values.name)
        is_whole = not self._is_large and (values % 1 == 0).all() and (values.abs() < 2**53).all()
        return values.cast(pl.Int64) if is_whole else values

    def _lost_digits(self, name: str) -> ColumnError:
        return ColumnError(
            f"The ids in column {name!r} of {self.cells.source} have been rounded, as a spreadsheet or a column of "
            "floats does to long numbers. Give them as text."
        )

    def _numbers(self, values: pl.Series, column: ColumnSchema, spelling: Spelling | None) -> pl.Series:
        if values.dtype in (pl.Date, pl.Datetime):
            raise ColumnError(f"Column {values.name!r} must hold numbers, but holds dates.")
        if values.dtype == pl.Duration:
            return values.dt.total_seconds(fractional=True)
        if values.dtype != pl.String or spelling is None:
            return self._in_its_unit(values if values.dtype.is_numeric() else values.cast(pl.Float64), None, column)
        if spelling is not DECIMAL_COMMA:
            for dtype in [pl.Float64] if self._is_large else [pl.Int64, pl.Float64]:
                if (plain := values.cast(dtype, strict=False)).null_count() == values.null_count():
                    return self._in_its_unit(plain.fill_nan(None) if dtype == pl.Float64 else plain, None, column)
        text = tidied(values, column.blanks)
        numbers = spelling.parse(text)
        if numbers.null_count() > text.null_count():  # what only another spelling can read is unmistakable
            truth = text.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
            numbers = numbers.fill_null(DECIMAL_POINT.parse(text)).fill_null(DECIMAL_COMMA.parse(text)).fill_null(truth)
        if self._keeps_text(text, numbers, column, "day numbers" if column.type == "time" else "numbers"):
            return text
        return self._in_its_unit(numbers, text, column)

    def _in_its_unit(self, numbers: pl.Series, text: pl.Series | None, column: ColumnSchema) -> pl.Series:
        """85% is 85, or 0.85 where training had fractions."""
        if column.unit in (None, "seconds"):
            return numbers
        has_sign = None if text is None else text.str.contains("%", literal=True)
        if has_sign is not None and has_sign.any():
            is_sheet = self.cells.layout is not None and self.cells.layout.sheet is not None
            is_fraction = column.unit == "fraction" or (column.unit == "as in the cell" and is_sheet)
            return (numbers / 100).zip_with(has_sign, numbers) if is_fraction else numbers
        if column.unit == "%" and (numbers.abs() <= 1).all() and (numbers % 1 != 0).any():
            raise ColumnError(
                f"Column {numbers.name!r} held percentages in training, and in {self.cells.source} looks like "
                "fractions. Write 85% or 85, not 0.85."
            )
        return numbers

    def _holds_day_numbers(self, values: pl.Series) -> bool:
        """A time is a date, or a count of days from the cohort's start."""
        if values.dtype in (pl.Date, pl.Datetime):
            return False
        if self._is_large and not values.count():
            values = self._all_values(values.name)
        examples = without_blanks(values).head(100)
        if examples.dtype == pl.String:
            examples = DECIMAL_POINT.parse(examples).fill_null(DECIMAL_COMMA.parse(examples))
        sizes = [abs(each) for each in examples.cast(pl.Float64) if each is not None and each == each]
        return max(sizes) <= _LARGEST_DAY_NUMBER if sizes else False

    def _moments(self, values: pl.Series, column: ColumnSchema, spelling: Spelling | None) -> pl.Series:
        zone = self.zone if column.type == "time" else "UTC"
        if values.dtype == pl.Datetime:
            return on_clock(values, zone)
        if spelling is None:
            if values.count():
                self.formats[values.name] = "dates as numbers"
            return _moments_in(values.cast(pl.Float64), column, zone)
        if (moments := spelling.parse(values, zone)).null_count() == values.null_count():
            return moments
        text = tidied(values, column.blanks)
        moments = spelling.parse(text, zone)
        if moments.null_count() == text.null_count():
            return moments
        rival = MONTH_FIRST if spelling is DAY_FIRST else DAY_FIRST
        if rival.parse(text.filter(moments.is_null())).count():
            raise ColumnError(
                f"Column {values.name!r} of {self.cells.source} has dates with the day first and dates with the month "
                "first, or goes against `day_first`. Write them as YYYY-MM-DD."
            )
        numbers = DECIMAL_POINT.parse(text).fill_null(DECIMAL_COMMA.parse(text))
        if self._keeps_text(text, moments.cast(pl.Float64).fill_null(numbers), column, "dates"):
            return text
        return moments.fill_null(_moments_in(numbers, column, zone))

    def _keeps_text(self, text: pl.Series, parsed: pl.Series, column: ColumnSchema, kind: str) -> bool:
        """Deals with the values that do not fit. A column that is only passed on keeps them."""
        if not (strays := parsed.null_count() - text.null_count()):
            return False
        if column.role in ("shown", "term", "key") and not self._is_large:
            return True
        where = f"column {text.name!r} of {self.cells.source}"
        if self.is_strict or column.type == "time" or (strays >= _TOO_MANY_STRAYS and 2 * strays > text.count()):
            row = "" if self._is_large else f", first in row {(parsed.is_null() & text.is_not_null()).arg_max() + 1:,}"  # type: ignore[operator]
            how = " Write a date as YYYY-MM-DD or YYYY-MM-DD HH:MM:SS." * (kind == "dates")
            blank = (
                "send null" if self.is_strict else "leave the cell empty, or list the word under `blank` in `columns`"
            )
            raise ColumnError(f"The {where} must hold {kind}, but has other values{row}.{how} For a blank, {blank}.")
        if text.name not in self._warned_of:
            self._warned_of.add(text.name)
            logger.warning(
                "%s value(s) in %s are not %s, and count as blank.", "Some" if self._is_large else strays, where, kind
            )
        return False

    def _spelling(self, text: pl.Series, rivals: Rivals) -> Spelling:
        """By the column's own values, or else by the first clue that points one way."""
        name = text.name
        fitting = _best_fitting(text, rivals)
        if (
            len(fitting) > 1 and rivals is _DATES and self._is_large
        ):  # a log in order of time may be slow to reach the 13th
            fitting = _best_fitting(self._all_values(name), rivals)
        if not fitting:
            stated = [each for each in rivals if each.format == self.columns[name].format]
            return (
                rivals[rivals is _DATES and self.day_first is False]
                if not stated or self.day_first is not None
                else stated[0]
            )
        chosen = fitting[0] if len(fitting) == 1 else self._by_clues(text, rivals)
        self.formats.setdefault(name, chosen.format)
        return chosen

    def _by_clues(self, text: pl.Series, rivals: Rivals) -> Spelling:
        trained = {name: column.format for name, column in self.columns.items()}
        stated = [] if self.day_first is None else [_DATES[not self.day_first].format]
        for clue in (
            lambda: stated,
            lambda: [format for name, format in self._telling.items() if trained.get(name) not in (None, format)],
            lambda: [trained[text.name]],
            lambda: self._telling.values(),
            trained.values,
        ):
            if len(told := [each for each in rivals if each.format in clue()]) == 1:
                return told[0]
        if rivals is _DATES:
            raise ColumnError(
                f"The dates in column {text.name!r} of {self.cells.source} can be read with the day first or with the "
                "month first. Write them as YYYY-MM-DD, or train with day_first set to true or false."
            )
        if not text.str.contains(",", literal=True).any():
            return DECIMAL_POINT
        is_decimal = self.cells.layout is not None and self.cells.layout.separator == ";"
        meaning = "a decimal comma" if is_decimal else "a thousands separator"
        logger.warning("In column %r of %s, a comma as in 1,234 is read as %s.", text.name, self.cells.source, meaning)
        return rivals[is_decimal]

    @cached_property
    def _telling(self) -> dict[str, Format]:
        """The columns whose values show how this file writes numbers or dates."""
        found = {}
        for text in self.cells.at_hand.select(pl.col(pl.String)):
            column, examples = self.columns.get(text.name), without_blanks(text).head(20).to_list()
            for rivals in () if column and column.role and column.type in ("id", "category") else (_NUMBERS, _DATES):
                is_of_the_kind = 2 * sum(any(r.pattern.match(each) for r in rivals) for each in examples) > len(
                    examples
                )
                if is_of_the_kind and len(fitting := _best_fitting(text, rivals)) == 1:
                    found[text.name] = fitting[0].format
        return found

    def _all_values(self, name: str) -> pl.Series:
        return self.cells.frame.lazy().select(pl.col(name).unique()).collect(engine="streaming").to_series()


def _best_fitting(text: pl.Series, rivals: Rivals) -> list[Spelling]:
    """None of them if they read the text alike, and both if they read it differently and equally well."""
    if rivals is _DATES:
        if text.str.contains(r"^\s*\d{4}").all():
            return []
    elif not text.str.contains(",", literal=True).any():
        examples = without_blanks(text).head(20).to_list()
        if any(
            "." in each and DECIMAL_POINT.pattern.match(each) and not DECIMAL_COMMA.pattern.match(each)
            for each in examples
        ):
            return [DECIMAL_POINT]
        if not text.str.contains(".", literal=True).any():
            return []
    written = tidied(distinct(text))
    readings = [each.parse(written) for each in rivals]
    if readings[0].equals(readings[1]):
        return []
    most = max(each.count() for each in readings)
    return [spelling for spelling, reading in zip(rivals, readings, strict=True) if reading.count() == most]


def _whole_numbers(text: pl.Series, column: ColumnSchema) -> pl.Series | None:
    """None if any value is something else, or would not be written the same again. 7.0 is 7."""
    if (whole := text.cast(pl.Int64, strict=False)).null_count() > text.null_count():
        text = tidied(text, column.blanks).str.replace(r"\.0+$", "")
        if (whole := text.cast(pl.Int64, strict=False)).null_count() > text.null_count():
            return None
    is_dressed = (text.str.starts_with("0") & (text.str.len_bytes() > 1)) | text.str.starts_with("+")
    return None if is_dressed.any() else whole


def _moments_in(numbers: pl.Series, column: ColumnSchema, zone: str) -> pl.Series:
    """Databases write 0 for a time that was never set, and an attribute has other such marks."""
    is_never = numbers == 0 if column.type == "time" else pl.Series(means_never(numbers.to_numpy()))
    return moments_in_numbers(numbers.set(is_never.fill_null(False), None), zone)


def _as_dates_if_whole(values: pl.Series) -> pl.Series:
    is_whole = values.dtype == MOMENT and not (values.to_physical() % MICROSECONDS_A_DAY).max()
    return values.cast(pl.Date) if is_whole else values
