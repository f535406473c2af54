"""The list as files, in the format that their name asks for. All of them are written, or none."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from stagewise.errors import StagewiseError, did_you_mean
from stagewise.report.adviser_folder import AdviserFolder
from stagewise.report.files import whole_file
from stagewise.report.risk_list import RiskList
from stagewise.report.spreadsheets import write_csv, write_xlsx

MAX_ROWS = {".csv": None, ".parquet": None, ".xlsx": 1_048_575, ".html": 100_000}


def check_list_path(path: Path, rows: int = 0) -> None:
    """Refuse a list that could not be written. Cheap, so that it can come before the scoring."""
    suffix = path.suffix.lower()
    if suffix not in MAX_ROWS:
        raise StagewiseError(
            f"The list's file name must end in one of {', '.join(MAX_ROWS)}; got {path.name!r}."
            f"{did_you_mean(suffix, MAX_ROWS)}"
        )
    if (limit := MAX_ROWS[suffix]) and rows > limit:
        raise StagewiseError(f"A {suffix} list may hold {limit:,} rows, and this has {rows:,}. Use .csv or .parquet.")
    if path.is_dir():
        raise StagewiseError(f"Cannot write {path}: it is a folder. Choose another path.")


def record_path(out: Path) -> Path:
    """The file that says who is held back. A page never does, so it gets one beside it."""
    return out.with_name(f"{out.stem}-control.csv") if out.suffix.lower() == ".html" else out


def files_of(listed: RiskList, out: Path) -> dict[Path, RiskList]:
    """The main list, and all that go with it."""
    files = {out: listed.for_advisers(), record_path(out): listed} if listed.has_control else {out: listed}
    if column := listed.legend.split_by:
        paths = AdviserFolder(out, column).paths(listed.owners)
        files |= {paths[owner]: own for owner, own in listed.by_owner()}
    return files


def write_lists(files: Mapping[Path, RiskList]) -> None:
    for path, listed in files.items():
        check_list_path(path, listed.rows.height)
    with ExitStack() as drafts:
        for path, listed in files.items():
            _write(listed, drafts.enter_context(whole_file(path)))


def _write(listed: RiskList, path: Path) -> None:
    match path.suffix.lower():
        case ".csv":
            write_csv(listed.table, path)
        case ".parquet":
            listed.table.write_parquet(path)
        case ".xlsx":
            formats = {"change": "+0.0%;-0.0%;0.0%", "value_at_risk": "#,##0.00"}
            formats |= dict.fromkeys(["risk", *listed.further_risks], "0.0%")
            write_xlsx(listed.table, path, {name: formats[name] for name in formats.keys() & listed.own_columns})
        case ".html":
            from stagewise.report.list_page import render_list

            path.write_text(render_list(listed), encoding="utf-8")
