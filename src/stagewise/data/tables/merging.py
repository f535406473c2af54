"""Rows that describe the same thing, such as a student's sections of one course, as one row."""

import polars as pl

from stagewise.data.columns.names import require
from stagewise.errors import StagewiseError
from stagewise.recipe import Merge


def merged(frame: pl.LazyFrame, merge: Merge, source: str) -> pl.LazyFrame:
    """Under `latest`, a blank is a time that has not come yet.

    >>> spells = pl.LazyFrame({"id": [1, 1, 2, 2], "joined": [0, 5, 3, 1], "left": [5, None, 9, 3], "clicks": 7})
    >>> merged(spells, Merge(by=["id"], earliest=["joined"], latest=["left"]), "spells").collect().rows()
    [(1, 0, None), (2, 1, 9)]
    """
    dtypes = require(frame, merge.columns, source)
    for name in (*merge.earliest, *merge.latest):
        is_time = dtypes[name].is_temporal() or dtypes[name].is_numeric()
        if not is_time and frame.select(pl.col(name).count()).collect().item():
            raise StagewiseError(f"Column {name!r} of {source} is named under `merge`, so it must hold dates or days.")
    latest = (pl.when(~pl.col(name).has_nulls()).then(pl.max(name)) for name in merge.latest)
    notes = [name for name in dtypes if name.startswith("__")]  # that reading made of a row
    return frame.group_by(*merge.by, *notes, maintain_order=True).agg(pl.col(merge.earliest).min(), *latest)
