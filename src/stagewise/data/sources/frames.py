"""A pandas frame as the people table."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from stagewise.data.columns.casting import text_of
from stagewise.data.columns.names import usable_names
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.sources.base import Source
from stagewise.data.sources.folder import Folder
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe, Table

Cell = bool | int | float | str | None
_SOURCE = "the data"


@dataclass(frozen=True)
class Frame(Source):
    """Any table that is joined to it is a file in the current folder."""

    frame: pd.DataFrame
    recipe: Recipe

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        if self.recipe.logs:
            raise StagewiseError(
                f"The recipe {self.recipe.name!r} has logs, so its data is a folder or a file, not a DataFrame. "
                "Save the tables and give their path."
            )
        if table is self.recipe.people:
            return [Cells(_SOURCE, from_pandas(self.frame))]
        return Folder(Path()).read(table, options)


def from_pandas(frame: pd.DataFrame) -> pl.DataFrame:
    """Every row, in order. The index is left out."""
    names = usable_names([str(name) for name in frame.columns.tolist()], _SOURCE)
    if len(frame) == 1:  # a request, for which taking the frame apart by column would be most of the time
        row = dict(zip(names, map(_cell, frame.to_numpy(dtype=object)[0].tolist(), names), strict=True))
        return pl.from_dicts([row], schema_overrides={name: pl.String for name in names if row[name] is None})
    return pl.DataFrame([_column(name, series) for name, (_, series) in zip(names, frame.items(), strict=True)])


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers if all are, and no digit would be lost. Otherwise text."""
    kinds = set(map(type, values)) - {type(None)}
    if not kinds <= {str, int, float} or (int in kinds and str not in kinds and _largest(values) >= 2**63):
        values = [_cell(value, name) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {float} or (kinds == {int, float} and _largest(values) < 2**53):
        return pl.Series(name, values, pl.Float64, strict=False).fill_nan(None)
    if len(kinds) == 1:
        return pl.Series(name, values)
    return pl.Series(name, [value if isinstance(value, str) else text_of(value) for value in values], pl.String)


def _largest(numbers: Sequence[Any]) -> int:
    return max((abs(each) for each in numbers if type(each) is int), default=0)


def _column(name: str, series: pd.Series) -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return pl.Series(name, series.to_numpy(), nan_to_null=True)
    if isinstance(series.dtype, pd.StringDtype):
        return pl.Series(name, series).cast(pl.String)
    if series.dtype.kind == "M":
        moments = pl.Series(name, series.to_numpy(dtype="datetime64[us]"))
        return moments.dt.replace_time_zone("UTC") if series.dt.tz else moments
    return column_of(name, series.astype(object).tolist())


def _cell(value: object, name: str) -> Cell:
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, np.number | np.bool_):
        return _cell(value.item(), name)
    if isinstance(value, list | dict | tuple | set | np.ndarray):
        raise StagewiseError(f"Column {name!r} holds lists or objects. Give one number, date or text in each row.")
    return str(value)
