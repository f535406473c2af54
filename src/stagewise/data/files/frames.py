"""pandas frames, as callers and requests bring them, typed like the tables in files."""

import datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from stagewise.data.columns.casting import text_of
from stagewise.data.columns.habits import Habits
from stagewise.data.columns.inference import infer, may_be_typed, with_readings
from stagewise.data.columns.names import usable_names
from stagewise.data.columns.spellings import tidy_value
from stagewise.errors import StagewiseError

if TYPE_CHECKING:
    import pandas as pd

Cell = bool | int | float | str | None
_SOURCE = "the data"


def from_pandas(frame: "pd.DataFrame", habits: Habits | None = None) -> pl.DataFrame:
    """A typed table with every row of `frame`, in order. The index is left out."""
    names = usable_names([str(name) for name in frame.columns.tolist()], _SOURCE)
    if len(frame) == 1:  # a request, for which taking the frame apart by column would be most of the time
        row = dict(zip(names, map(_cell, frame.to_numpy(dtype=object)[0].tolist(), names), strict=True))
        table = pl.from_dicts([row], schema_overrides={name: pl.String for name in names if row[name] is None})
        text = [table[name] for name, cell in row.items() if isinstance(cell, str) and may_be_typed(cell)]
    else:
        table = pl.DataFrame([_column(name, series) for name, (_, series) in zip(names, frame.items(), strict=True)])
        text = [column for column in table if column.dtype == pl.String]
    return with_readings(table, infer(text, _SOURCE, habits))


def _column(name: str, series: "pd.Series") -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return pl.Series(name, series.to_numpy(), nan_to_null=True)
    if series.dtype.kind == "M":
        moments = pl.Series(name, series.to_numpy(dtype="datetime64[us]"))
        return moments.dt.replace_time_zone("UTC") if series.dt.tz else moments
    cells = [_cell(value, name) for value in series.astype(object).tolist()]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if len(kinds) == 1:
        return pl.Series(name, cells)
    return pl.Series(name, [cell if isinstance(cell, str) else text_of(cell) for cell in cells], pl.String)


def _cell(value: object, name: str) -> Cell:
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if isinstance(value, str | datetime.date):
        return tidy_value(str(value))
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, np.number | np.bool_):
        return _cell(value.item(), name)
    if isinstance(value, list | dict | tuple | set | np.ndarray):
        raise StagewiseError(f"Column {name!r} holds lists or objects. Give one number, date or text in each row.")
    return text_of(value)
