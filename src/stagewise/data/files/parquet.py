"""Parquet files, whose types are trusted, but whose text may still hold dates and blanks."""

from functools import partial
from pathlib import Path

import polars as pl
import polars.selectors as cs

from stagewise.data.columns.habits import Habits
from stagewise.data.columns.inference import infer_from_top, typed
from stagewise.data.columns.names import usable_names
from stagewise.data.columns.spellings import tidy
from stagewise.errors import StagewiseError

WHOLE_ROWS = 1_000_000  # a file up to this length is typed from all of its values
_SAMPLE_ROWS = 20_000


def scan_parquet(path: Path, habits: Habits, whole: bool) -> pl.LazyFrame:
    try:
        table = pl.scan_parquet(path, glob=False).drop(cs.starts_with("__index_level_"))
        names = table.collect_schema().names()
        clean = usable_names(names, path.name)
        table = table.rename({old: new for old, new in zip(names, clean, strict=True) if old != new}).with_columns(
            (cs.categorical() | cs.enum()).cast(pl.String),
            cs.decimal().cast(pl.Float64),
            cs.float().fill_nan(None),
        )
        if whole or table.select(pl.len()).collect().item() <= WHOLE_ROWS:
            return typed(table.collect(), path.name, habits).lazy()
        top = table.select(cs.string()).head(_SAMPLE_ROWS).collect()
        readings = infer_from_top(table.select(cs.string()), _SAMPLE_ROWS, path.name, habits) if top.width else {}
    except (pl.exceptions.ComputeError, OSError) as error:
        raise StagewiseError(f"{path.name} is damaged or is not a Parquet file: {error}") from error

    def convert(text: pl.Series) -> pl.Expr:
        column = cs.by_name(text.name).as_expr()
        if reading := readings.get(text.name):
            parse = partial(reading.extend, source=path.name)
            return column.map_batches(parse, reading.parsed.dtype, is_elementwise=True)
        return tidy(column)

    return table.with_columns(map(convert, top))
