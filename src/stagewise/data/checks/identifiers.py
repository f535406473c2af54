"""Columns that name a row or a person instead of describing one."""

from collections.abc import Iterable

import polars as pl

from stagewise.data.columns.inference import as_meant
from stagewise.data.columns.places import without_blanks
from stagewise.data.columns.words import names_a_person, names_an_id

_ENOUGH_ROWS = 20
_NEARLY_ALL = 0.9


def find_identifiers(attributes: Iterable[pl.Series]) -> list[str]:
    return [column.name for column in attributes if _identifies(column)]


def _identifies(values: pl.Series) -> bool:
    dtype, is_named = values.dtype, names_an_id(values.name)
    if not (dtype.is_integer() or dtype in (pl.String, pl.Categorical) or (is_named and dtype.is_numeric())):
        return False
    values = without_blanks(values)
    if is_named:
        distinct = values.n_unique()
        return distinct > _NEARLY_ALL * len(values) or (names_a_person(values.name) and distinct >= _ENOUGH_ROWS)
    if len(values) < _ENOUGH_ROWS:
        return False
    if dtype.is_integer():
        return _is_counter(values)
    if (meant := as_meant(values)).dtype == dtype:
        return values.n_unique() > _NEARLY_ALL * len(values)
    is_whole = meant.dtype.is_float() and (meant % 1 == 0).all()
    return _identifies(meant.cast(pl.Int64, strict=False) if is_whole else meant)


def _is_counter(values: pl.Series) -> bool:
    """Whole numbers that never repeat, and fill their range or follow the rows. An amount does neither."""
    numbers = values.to_numpy()
    span = int(numbers.max()) - int(numbers.min()) + 1
    return len(values) <= span and (span <= 2 * len(values) or values.is_sorted()) and values.n_unique() == len(values)
