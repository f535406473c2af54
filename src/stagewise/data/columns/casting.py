"""One canonical form each for text, numbers and times, whatever type a column arrived in."""

import datetime
import logging
import re

import numpy as np
import polars as pl

from stagewise.data.columns.inference import ColumnError, Reading, resolve
from stagewise.data.columns.spellings import (
    BOOLEANS,
    DAY_FIRST,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    MOMENT,
    MONTH_FIRST,
    tidy,
    tidy_value,
)

logger = logging.getLogger(__name__)

DataType = pl.DataType | type[pl.DataType]
SPREADSHEET_1970 = 25_569  # its day number
_SPREADSHEET_DAYS = (10_000, 80_000)
_WHOLE = re.compile(r"^(-?\d+)\.0+$")


def as_text(column: pl.Expr, dtype: DataType) -> pl.Expr:
    """Text in which 7, 7.0 and "7" agree, as do True and "TRUE". Other letter case and leading zeros are kept."""
    if dtype.is_integer() or dtype in (pl.Boolean, pl.Date, pl.Null):
        return column.cast(pl.String)
    if dtype.is_numeric():
        number = column.cast(pl.String).cast(pl.Float64).fill_nan(None)
        whole = number.cast(pl.Int64, strict=False)
        return pl.when(whole == number).then(whole.cast(pl.String)).otherwise(number.cast(pl.String))
    if dtype == pl.Datetime:
        return as_datetime(column, dtype).dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return column.cast(pl.String).map_batches(_canonical_text, pl.String, is_elementwise=True)


def text_of(value: object) -> str | None:
    """`as_text` for one value.

    >>> text_of(7.0), text_of(" 7.0"), text_of("007"), text_of(True), text_of("n/a")
    ('7', '7', '007', 'true', None)
    """
    if isinstance(value, (float, np.floating)) and value.is_integer() and abs(float(value)) < 2**63:
        return str(int(value))
    if isinstance(value, datetime.datetime):
        value = value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(value).removesuffix(" 00:00:00")
    if value is None or (text := tidy_value(str(value))) is None:
        return None
    return text.lower() if BOOLEANS.pattern.match(text) else whole[1] if (whole := _WHOLE.match(text)) else text


def as_number(column: pl.Expr, dtype: DataType) -> pl.Expr:
    """Float64, with null for a blank or NaN. A stray word is a blank too, and is counted in a warning."""
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        number = column.cast(pl.Float64)
        return number.fill_nan(None) if dtype.is_float() else number
    return tidy(column.cast(pl.String)).map_batches(numbers_in, pl.Float64, is_elementwise=True)


def numbers_in(text: pl.Series) -> pl.Series:
    """`as_number` for tidy text."""
    numbers = DECIMAL_POINT.parse(text)
    if numbers.null_count() > text.null_count():
        numbers = numbers.fill_null(DECIMAL_COMMA.parse(text)).fill_null(BOOLEANS.parse(text).cast(pl.Float64))
    if strays := numbers.null_count() - text.null_count():
        logger.warning("%d value(s) in column %r are not numbers, and count as blank.", strays, text.name)
    return numbers


def as_datetime(column: pl.Expr, dtype: DataType, zone: str = "UTC") -> pl.Expr:
    """Times on the clock of `zone`, which moves only those that carry a zone or count from 1970.

    A number is 20240131 or 20240131133000, a spreadsheet's day number, or else time since 1970 in the unit that its
    size suggests. Text that is no date is refused.
    """
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.dt.convert_time_zone(zone).dt.replace_time_zone(None).cast(MOMENT)
    if dtype in (pl.Datetime, pl.Date, pl.Null):
        return column.cast(MOMENT)
    if dtype.is_numeric():
        return column.cast(pl.Float64).map_batches(
            lambda each: moments_in_numbers(each, zone), MOMENT, is_elementwise=True
        )
    return tidy(column.cast(pl.String)).map_batches(lambda each: moments_in(each, zone), MOMENT, is_elementwise=True)


def moments_in(text: pl.Series, zone: str = "UTC", lenient: bool = False) -> pl.Series:
    """`as_datetime` for tidy text. If lenient, a stray word is a blank, as it is among numbers."""
    moments = _on_clock(
        resolve([Reading(each, text, each.parse(text)) for each in (DAY_FIRST, MONTH_FIRST)]).parsed, zone
    )
    if moments.null_count() > text.null_count():
        moments = moments.fill_null(moments_in_numbers(text.cast(pl.Float64, strict=False), zone))
    if strays := moments.null_count() - text.null_count():
        if not lenient:
            raise ColumnError(
                f"Column {text.name!r} must hold dates, but has values that are not. "
                "Write them as YYYY-MM-DD or YYYY-MM-DD HH:MM:SS, or leave them blank."
            )
        logger.warning("%d value(s) in column %r are not dates, and count as blank.", strays, text.name)
    return moments


def moments_in_numbers(numbers: pl.Series, zone: str = "UTC") -> pl.Series:
    """`as_datetime` for floats."""
    size = pl.first().abs()
    scale = pl.when(size < 1e11).then(1e6).when(size < 1e14).then(1e3).when(size < 1e17).then(1.0).otherwise(1e-3)
    since_1970 = (pl.first() * pl.when(size < 1e19).then(scale)).round().cast(pl.Int64, strict=False)
    moments = _on_clock(numbers.to_frame().select(since_1970.cast(pl.Datetime("us", "UTC"))).to_series(), zone)
    if (is_serial := numbers.is_between(*_SPREADSHEET_DAYS)).any():
        seconds = ((numbers - SPREADSHEET_1970) * 86_400).round().cast(pl.Int64, strict=False)
        moments = (seconds * 1_000_000).cast(MOMENT).zip_with(is_serial, moments)
    for written, scale_of_day in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 10**6)):
        if (fits := numbers.is_between(1900_01_01 * scale_of_day, 2101_00_00 * scale_of_day)).any():
            digits = numbers.cast(pl.Int64, strict=False).cast(pl.String)
            moments = digits.str.to_datetime(written, time_unit="us", strict=False).zip_with(fits, moments)
    return moments


def _on_clock(moments: pl.Series, zone: str) -> pl.Series:
    return moments if moments.dtype == MOMENT else moments.dt.convert_time_zone(zone).dt.replace_time_zone(None)


def _canonical_text(text: pl.Series) -> pl.Series:
    # A log has few distinct values and they are usually canonical already, so only those are looked at.
    distinct = text.unique().drop_nulls()
    if len(distinct) > 1000:
        suspect = pl.first().str.contains(r"(?i)^(true|false)$|\.0+$") | tidy(pl.first()).ne_missing(pl.first())
        distinct = distinct.to_frame().filter(suspect).to_series()
    changes = {old: new for old in distinct if (new := text_of(old)) != old}
    return text.replace(changes) if changes else text
