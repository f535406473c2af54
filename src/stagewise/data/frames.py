"""pandas frames, as callers and requests bring them, typed like the tables in files."""

import datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from stagewise.data.casting import text_of
from stagewise.data.inference import infer
from stagewise.data.layout import check_width, clean_name, distinct_names
from stagewise.data.spellings import tidy_value
from stagewise.errors import StagewiseError

if TYPE_CHECKING:
    import pandas as pd

_SOURCE = "the data"
_FEW_ROWS = 16  # up to here, taking a frame apart by column costs more than its values do
_DTYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}


def from_pandas(frame: "pd.DataFrame", day_first: bool | None = None) -> pl.DataFrame:
    """A typed table with every row of `frame`, in order. The index is left out."""
    check_width(frame.shape[1], _SOURCE)
    names = distinct_names([clean_name(str(name)) for name in frame.columns.tolist()], _SOURCE)
    if 0 < len(frame) <= _FEW_ROWS:
        # Stacking integers with floats would round long ids; asking for objects keeps each as it is.
        columns = list(map(_from_values, names, frame.to_numpy(dtype=object).T.tolist()))
    else:
        columns = [_from_series(name, series) for name, (_, series) in zip(names, frame.items(), strict=True)]
    readings = infer((column for column in columns if column.dtype == pl.String), _SOURCE, day_first)
    pairs = zip(names, columns, strict=True)
    return pl.DataFrame([readings[name].column() if name in readings else column for name, column in pairs])


def _from_series(name: str, series: "pd.Series") -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return pl.Series(name, series.to_numpy(), nan_to_null=True)
    if series.dtype.kind == "M":
        moments = pl.Series(name, series.to_numpy(dtype="datetime64[us]"))
        return moments.dt.replace_time_zone("UTC") if series.dt.tz else moments
    return _from_values(name, series.to_numpy(dtype=object, na_value=None).tolist())


def _from_values(name: str, values: list) -> pl.Series:
    kinds = set(map(type, values))
    if float in kinds:
        values = [None if type(value) is float and value != value else value for value in values]
    kinds.discard(type(None))
    if len(kinds) == 1 and (dtype := _DTYPES.get(next(iter(kinds)))):
        try:
            return pl.Series(name, values, dtype)
        except (OverflowError, TypeError):  # an id too long for 64 bits
            pass
    if kinds & {list, dict, tuple, set, np.ndarray}:
        raise StagewiseError(f"Column {name!r} holds lists or objects. Give one number, date or text in each row.")
    texts = [tidy_value(str(value)) if isinstance(value, str | datetime.date) else text_of(value) for value in values]
    return pl.Series(name, texts, pl.String)
