"""The one reader: any file that we read, as cells."""

from pathlib import Path

import polars as pl
import polars.selectors as cs

from stagewise.data.files.cells import Cells, FileOptions, typed_cells
from stagewise.data.files.delimited import read_text
from stagewise.data.files.finding import PARQUET, SHEETS, refuse_other_format, tables_in
from stagewise.data.files.json_records import is_json, read_json
from stagewise.data.files.workbooks import read_sheet
from stagewise.errors import StagewiseError, did_you_mean


def read_cells(path: Path, options: FileOptions | None = None) -> Cells:
    if path.is_dir():
        raise StagewiseError(f"{path} is a folder. Give one table, or a recipe that describes the folder's files.")
    if not path.exists():
        hint = did_you_mean(path.name, (each.name for each in tables_in(path.parent)))
        raise StagewiseError(f"There is no file {path}.{hint}")
    if path.suffix.lower() in PARQUET:
        return _read_parquet(path)
    if path.suffix.lower() in SHEETS:
        return read_sheet(path, options or FileOptions())
    refuse_other_format(path)
    if is_json(path):
        return read_json(path, options or FileOptions())
    return read_text(path, options or FileOptions())


def _read_parquet(path: Path) -> Cells:
    try:
        return typed_cells(pl.scan_parquet(path, glob=False).drop(cs.starts_with("__index_level_")), path.name)
    except (pl.exceptions.ComputeError, OSError) as error:
        raise StagewiseError(f"{path.name} is damaged or is not a Parquet file: {error}") from error
