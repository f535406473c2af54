"""The one reader: a file's table typed, with blanks null and text stripped."""

from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from stagewise.data.columns.habits import Habits
from stagewise.data.files.delimited import read_sheet, read_text, scan_text
from stagewise.data.files.finding import PARQUET, SHEETS, tables_in
from stagewise.data.files.parquet import scan_parquet
from stagewise.errors import StagewiseError, did_you_mean


def read_table(path: Path | str, header: Sequence[str] | None = None, day_first: bool | None = None) -> pl.DataFrame:
    """A whole table. `header` names the columns of a file that has none."""
    path = _existing(path)
    if path.suffix.lower() in PARQUET:
        return scan_parquet(path, Habits(day_first), whole=True).collect()
    return (read_sheet if path.suffix.lower() in SHEETS else read_text)(path, header, Habits(day_first))


def scan_table(
    path: Path | str,
    header: Sequence[str] | None = None,
    habits: Habits | None = None,
    repetitive: Collection[str] = (),
) -> pl.LazyFrame:
    """Like `read_table`, but of a large Parquet or UTF-8 file only what a query needs is ever in memory.

    Text in the `repetitive` columns may come as categories, where that is quicker.
    """
    path, habits = _existing(path), habits or Habits()
    if path.suffix.lower() in PARQUET:
        return scan_parquet(path, habits, whole=False)
    if path.suffix.lower() in SHEETS:
        return read_sheet(path, header, habits).lazy()
    return scan_text(path, header, habits, repetitive)


def _existing(path: Path | str) -> Path:
    path = Path(path)
    if path.is_dir():
        raise StagewiseError(f"{path} is a folder. Give one table, or a recipe that describes the folder's files.")
    if not path.exists():
        hint = did_you_mean(path.name, (each.name for each in tables_in(path.parent)))
        raise StagewiseError(f"There is no file {path}.{hint}")
    return path
