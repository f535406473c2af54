"""The one reader: finds a user's files and gives their tables typed, with blanks null and text stripped."""

import glob
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import polars as pl

from stagewise.data.columns.habits import Habits
from stagewise.data.files.delimited import read_sheet, read_text, scan_text
from stagewise.data.files.frames import from_pandas
from stagewise.data.files.layout import fold, spelling
from stagewise.data.files.parquet import scan_parquet
from stagewise.errors import StagewiseError, did_you_mean

__all__ = ["find_file", "from_pandas", "match_columns", "read_table", "scan_table", "stem", "tables_in"]

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_PARQUET = (".parquet", ".pq")
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
EXTENSIONS = (*_PARQUET, ".csv", ".csv.gz", ".tsv", ".tsv.gz", *_SHEETS, ".txt", ".txt.gz")


def read_table(path: Path | str, header: Sequence[str] | None = None, day_first: bool | None = None) -> pl.DataFrame:
    """A whole table. `header` names the columns of a file that has none."""
    path = _existing(path)
    if path.suffix.lower() in _PARQUET:
        return scan_parquet(path, Habits(day_first), whole=True).collect()
    return (read_sheet if path.suffix.lower() in _SHEETS else read_text)(path, header, Habits(day_first))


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
    if path.suffix.lower() in _PARQUET:
        return scan_parquet(path, habits, whole=False)
    if path.suffix.lower() in _SHEETS:
        return read_sheet(path, header, habits).lazy()
    return scan_text(path, header, habits, repetitive)


def find_file(folder: Path | str, name: str) -> list[Path]:
    """The file called `name`, with or without its extension, or all that match it as a glob. Never empty."""
    folder = Path(folder)
    if not folder.is_dir():
        raise StagewiseError(f"{folder} is not a folder. Give the folder that holds {name!r}.")
    if (folder / name).is_file():
        return [folder / name]
    if glob.has_magic(name):
        matches = (Path(folder, each) for end in ("", ".*") for each in glob.glob(name + end, root_dir=folder))  # noqa: PTH207
        found = sorted({path for path in matches if _is_table(path)})
    else:
        wanted = folder / name
        found = [path for path in tables_in(wanted.parent) if fold(stem(path)) == fold(stem(wanted))]
    if not found:
        hint = did_you_mean(name, map(stem, tables_in(folder)))
        raise StagewiseError(f"{folder} has no table {name!r} (CSV, gzipped CSV, Parquet or xlsx).{hint}")
    # The same table in two formats would count every event twice, and one of them may be stale.
    seen: dict[Path, Path] = {}
    for path in found:
        if (twin := seen.setdefault(path.with_name(stem(path)), path)) != path:
            raise StagewiseError(f"{folder} has both {twin.name} and {path.name}. Remove one, or name one in full.")
    return found


def tables_in(folder: Path) -> list[Path]:
    return sorted(filter(_is_table, folder.iterdir())) if folder.is_dir() else []


def stem(path: Path) -> str:
    """The file's name without its extension, which may be double."""
    return next((path.name[: -len(end)] for end in EXTENSIONS if path.name.lower().endswith(end)), path.name)


def match_columns(frame: Frame, wanted: Iterable[str], source: str) -> Frame:
    """The frame with the `wanted` columns spelled that way, whatever their letter case and spaces were."""
    names = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    present, wanted = set(names), dict.fromkeys(wanted)
    if not (missing := [name for name in wanted if name not in present]):
        return frame
    spare = [name for name in names if name not in wanted]
    by_spelling = {spelling(name): name for name in reversed(spare)}
    renames = {}
    for name in missing:
        if spelling(name) not in by_spelling:
            raise StagewiseError(f"There is no column {name!r} in {source}.{did_you_mean(name, spare) or _list(names)}")
        renames[by_spelling.pop(spelling(name))] = name
    return frame.rename(renames)


def _list(names: list[str]) -> str:
    return f" Its columns are {', '.join(map(repr, names))}." if 0 < len(names) <= 12 else ""


def _is_table(path: Path) -> bool:
    # Spreadsheet programs and macOS leave hidden companions beside a file.
    return path.is_file() and stem(path) != path.name and not path.name.startswith((".", "~$"))


def _existing(path: Path | str) -> Path:
    path = Path(path)
    if path.is_dir():
        raise StagewiseError(f"{path} is a folder. Give one table, or a recipe that describes the folder's files.")
    if not path.exists():
        hint = did_you_mean(path.name, (each.name for each in tables_in(path.parent)))
        raise StagewiseError(f"There is no file {path}.{hint}")
    return path
