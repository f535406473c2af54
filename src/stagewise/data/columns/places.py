"""Categories and small whole numbers as places in an array, so that a long column needs no hashing."""

import numpy as np
import polars as pl

_LARGEST_PLACE = 2**22


def without_blanks(values: pl.Series) -> pl.Series:
    """Even with nothing to drop, Polars would run a query, and a wide table has thousands of columns."""
    return values.drop_nulls() if values.has_nulls() else values


def places_of(values: pl.Series) -> pl.Series | None:
    """A small number for each value, equal only for equal values, if the column's type holds such numbers."""
    if values.dtype == pl.String:
        return None
    numbers = values.to_physical()
    if not numbers.dtype.is_integer():
        return None
    least, largest = np.array([numbers.min() or 0, numbers.max() or 0])
    return numbers.cast(pl.UInt32) if least >= 0 and largest <= _LARGEST_PLACE else None


def distinct(values: pl.Series) -> pl.Series:
    """The values that occur, without blanks.

    >>> distinct(pl.Series([7, None, 2, 7])).to_list()
    [2, 7]
    """
    if (places := places_of(values)) is None:
        return without_blanks(values.unique())
    used = np.zeros(np.array(places.max() or 0) + 1, bool)
    for chunk in places.get_chunks():
        used[without_blanks(chunk).to_numpy().astype(np.intp)] = True
    found = pl.Series(values.name, np.flatnonzero(used), dtype=pl.UInt32)
    return found.cat.to(values.dtype) if isinstance(values.dtype, pl.Categorical) else found.cast(values.dtype)
