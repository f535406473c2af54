"""One text for a value, whatever type it arrived in, so that ids and categories can be compared."""

import datetime
import re

import numpy as np
import polars as pl

from stagewise.data.columns.spellings import tidy, tidy_value

DataType = pl.DataType | type[pl.DataType]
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
        in_utc = column.dt.convert_time_zone("UTC") if getattr(dtype, "time_zone", None) else column
        return in_utc.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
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
    return text.lower() if text.lower() in ("true", "false") else whole[1] if (whole := _WHOLE.match(text)) else text


def texts_of(values: pl.Series) -> pl.Series:
    """`as_text` for a column in memory."""
    return values.to_frame().select(as_text(pl.first(), values.dtype)).to_series()


def _canonical_text(text: pl.Series) -> pl.Series:
    # A log has few distinct values and they are usually canonical already, so only those are looked at.
    distinct = text.unique().drop_nulls()
    if len(distinct) > 1000:
        suspect = pl.first().str.contains(r"(?i)^(true|false)$|\.0+$") | tidy(pl.first()).ne_missing(pl.first())
        distinct = distinct.to_frame().filter(suspect).to_series()
    changes = {old: new for old in distinct if (new := text_of(old)) != old}
    return text.replace(changes) if changes else text
