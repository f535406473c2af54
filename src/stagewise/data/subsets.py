"""Some rows of a dataset, each with all that belongs to it."""

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from stagewise.arrays import Ints, Mask
from stagewise.data.columns.codes import take
from stagewise.data.dataset import Coded, Dataset, Elsewhere, Events, Schedule

_Part = TypeVar("_Part", bound=Dataset | Elsewhere | Events | Schedule)


def subset(people: Dataset, kept: Mask) -> Dataset:
    """It keeps no level that only the other rows have."""
    return _of_rows(people, kept)


def _of_rows(part: _Part, kept: Mask) -> _Part:
    row: Ints | None = getattr(part, "row", None)
    if isinstance(part, Schedule) and row is None:  # it is by cohort
        return part
    own = np.flatnonzero(kept if row is None else kept[row])

    def chosen(value: Any) -> Any:
        match value:
            case Events() | Elsewhere() | Schedule():
                return _of_rows(value, kept)
            case Coded():
                return take(value, own)
            case dict():
                return {name: chosen(each) for name, each in value.items()}
            case np.ndarray() | pl.Series() | pl.DataFrame() | list() if len(value):
                return [value[place] for place in own] if isinstance(value, list) else value[own]
        return value

    found = {each.name: chosen(getattr(part, each.name)) for each in fields(part)}
    if row is not None:
        found["row"] = (np.cumsum(kept) - 1).astype(row.dtype)[row[own]]
    return replace(part, **found)
