"""Python's values as a column, with no digit lost."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from stagewise.data.columns.casting import text_of
from stagewise.errors import StagewiseError

Cell = bool | int | float | str | None


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers if all are, and no digit would be lost. Otherwise text."""
    kinds = set(map(type, values)) - {type(None)}
    if not kinds <= {str, int, float} or (int in kinds and str not in kinds and _largest(values) >= 2**63):
        values = [cell_of(value, name) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {float} or (kinds == {int, float} and _largest(values) < 2**53):
        return pl.Series(name, values, pl.Float64, strict=False).fill_nan(None)
    if len(kinds) == 1:
        return pl.Series(name, values)
    return pl.Series(name, [value if isinstance(value, str) else text_of(value) for value in values], pl.String)


def _largest(numbers: Sequence[Any]) -> int:
    return max((abs(each) for each in numbers if type(each) is int), default=0)


def cell_of(value: object, name: str) -> Cell:
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, np.number | np.bool_):
        return cell_of(value.item(), name)
    if isinstance(value, list | dict | tuple | set | np.ndarray):
        raise StagewiseError(f"Column {name!r} holds lists or objects. Give one number, date or text in each row.")
    return str(value)
