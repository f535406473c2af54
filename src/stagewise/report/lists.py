"""The adviser's list, in the format that its file name asks for."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from stagewise.arrays import Floats
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.report.files import whole_file
from stagewise.report.spreadsheets import inert_text, write_csv, write_xlsx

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


def write_list(
    table: pl.DataFrame,
    path: Path,
    *,
    title: str = "Risk list",
    cohort: Sequence[str] = (),
    activity: Floats | None = None,
    simulated: bool = False,
) -> None:
    """Write a table that has `risk` and `at_risk`, and may have `rank`, `change` and `reason_1` onwards.

    The other arguments are for the page: the columns that make a cohort, and rows by periods of activity, oldest first.
    """
    check_list_path(path, table.height)
    with whole_file(path) as draft:
        match path.suffix.lower():
            case ".csv":
                write_csv(table, draft)
            case ".parquet":
                table.write_parquet(draft)
            case ".xlsx":
                write_xlsx(table, draft)
            case ".html":
                from stagewise.report.list_page import render_list

                draft.write_text(render_list(table, title, cohort, activity, simulated), encoding="utf-8")


def with_change(table: pl.DataFrame, previous: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Add `change`: the risk now less the risk in an earlier list, and blank for a row that was not in it."""
    for name in (*keys, "risk"):
        if name not in previous.columns:
            raise StagewiseError(
                f"The previous list has no column {name!r}.{did_you_mean(name, previous.columns)} "
                "Give a list that this model wrote."
            )
    # Keys are compared as a CSV file holds them, so that the earlier list may come from any format.
    as_written = [inert_text(pl.col(key).cast(pl.String)) for key in keys]
    before = previous.select(*as_written, pl.col("risk").cast(pl.Float64, strict=False)).unique(keys, keep="last")
    matched = table.select(as_written).join(before, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return table.with_columns(change=table["risk"] - matched["risk"])
