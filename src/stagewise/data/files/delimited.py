"""Delimited text and spreadsheets as typed tables. A large text file is read in batches, when it is needed."""

import csv
import gzip
import io
import logging
import re
import sys
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from stagewise.data.columns.habits import Habits
from stagewise.data.columns.inference import Reading, infer_from_top, typed
from stagewise.data.columns.spellings import tidied
from stagewise.data.files import layout as layouts
from stagewise.data.files.layout import TOP_ROWS, Layout
from stagewise.decoding import decode
from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

WHOLE_BYTES = 32 << 20  # a file up to this size is typed from all of its values
SAMPLE_BYTES = 2 << 20
_BATCH_ROWS = 250_000
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum")


def read_text(path: Path, header: Sequence[str] | None, habits: Habits) -> pl.DataFrame:
    text = decode(_read_bytes(path), path.name)
    if "\n" not in text[:SAMPLE_BYTES].rstrip():
        text = text.replace("\r", "\n")
    if habits.keeps_blank_rows:
        text = re.sub(r"(?m)^\r*\n", "", text)  # a row has separators, and an empty line is none
    layout = layouts.of_text(text[:SAMPLE_BYTES], header, path.name)
    with _explained(path.name):
        if f'{layout.separator} "' in text[:SAMPLE_BYTES]:  # Polars sees a quote only at the very start of a cell
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=layout.separator, skipinitialspace=True)
            csv.writer(rewritten := io.StringIO(), delimiter=layout.separator).writerows(rows)
            text = rewritten.getvalue()
        cells = _cells(text.rstrip("\r\n").encode(), layout).collect()
    return typed(_without_filler(cells, path.name, habits.keeps_blank_rows), path.name, habits, layout.separator)


def read_sheet(path: Path, header: Sequence[str] | None, habits: Habits) -> pl.DataFrame:
    """The sheet with the most cells, since a workbook may open on its notes."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
        sheet = max(sheets, key=lambda each: each.height * each.width)
        grid = sheet.to_polars()
    except fastexcel.FastExcelError as error:
        raise StagewiseError(f"{path.name} is damaged, has a password or is not a workbook. Save it again.") from error
    if len(sheets) > 1:
        logger.info("Reading the largest sheet of %s, %r.", path.name, sheet.name)
    layout = layouts.of_rows(grid.head(TOP_ROWS).rows(), header, path.name)
    cells = grid.slice(layout.rows_above).select(pl.nth(at).alias(name) for at, name in layout.names.items())
    return typed(_without_filler(cells, path.name, habits.keeps_blank_rows), path.name, habits)


def scan_text(path: Path, header: Sequence[str] | None, habits: Habits, repetitive: Collection[str]) -> pl.LazyFrame:
    head = _read_bytes(path, WHOLE_BYTES)
    if len(head) < WHOLE_BYTES:
        return read_text(path, header, habits).lazy()
    head = head[: head.rfind(b"\n", 0, SAMPLE_BYTES) + 1]
    if not head or b"\0" in head or not head.endswith((top := head.decode("utf-8-sig", "replace")).encode()):
        return read_text(path, header, habits).lazy()  # Polars scans only UTF-8
    layout = layouts.of_text(top, header, path.name)
    cells = _cells(path, layout)
    with _explained(path.name):
        readings = infer_from_top(cells, head.count(b"\n"), path.name, habits, layout.separator)
    return _typed_in_batches(cells, readings, repetitive, path.name, habits.keeps_blank_rows)


def _typed_in_batches(
    cells: pl.LazyFrame, readings: dict[str, Reading], repetitive: Collection[str], source: str, keep_blanks: bool
) -> pl.LazyFrame:
    """A source of our own, so that a fault deep in the file is explained to whoever collects the query."""
    names = cells.collect_schema().names()
    schema: dict[str, pl.DataType] = {name: pl.Categorical() if name in repetitive else pl.String() for name in names}
    schema |= {name: reading.parsed.dtype for name, reading in readings.items()}

    def converted(text: pl.Series) -> pl.Series:
        reading = readings.get(text.name)
        return reading.extend(text, source) if reading else tidied(text.cast(schema[text.name]))

    def batches(
        wanted: list[str] | None, predicate: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = wanted or names
        needed = [name for name in names if name in wanted or name == names[0]]  # the first tells a blank row
        query = cells.select(pl.nth(names.index(name)) for name in needed)
        # Rows are filtered and counted here: in the query, a filter takes time in the square of the columns.
        left = sys.maxsize if rows is None else rows
        with _explained(source):
            for batch in query.collect_batches(chunk_size=min(left, _BATCH_ROWS) or 1):
                table = pl.DataFrame([converted(batch[name]) for name in wanted])
                if not keep_blanks and all(column.has_nulls() for column in table):  # otherwise no row is blank
                    table = table.filter(~batch.select(_is_blank()).to_series())
                yield table[:left] if predicate is None else table[:left].filter(predicate)
                if (left := left - table.height) <= 0:
                    return

    return register_io_source(batches, schema=schema)


def _cells(content: Path | bytes, layout: Layout) -> pl.LazyFrame:
    cells = pl.scan_csv(
        content,
        has_header=False,
        separator=layout.separator,
        skip_lines=layout.lines_above,
        schema={f"column_{position}": pl.String for position in range(layout.width)},
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    return cells.select(pl.nth(position).alias(name) for position, name in layout.names.items())


def _is_blank() -> pl.Expr:
    return pl.all_horizontal(pl.all().fill_null("").is_in(["", "-"]))


def _without_filler(cells: pl.DataFrame, source: str, keep_blanks: bool) -> pl.DataFrame:
    """Without blank rows, a row of totals, or the header again where exports were pasted together."""
    cells = cells.select(pl.all().str.strip_chars())
    is_header = pl.all_horizontal(pl.nth(at).eq_missing(name) for at, name in enumerate(cells.columns[:5]))
    is_filler = _is_blank().reverse().cum_min().reverse() if keep_blanks else _is_blank()  # or only those at the end
    rows = cells.filter(~is_filler & ~is_header)
    if rows.is_empty():
        return cells  # one person about whom nothing is known can still be scored
    if len(rows) < len(cells):
        logger.info("Skipped %d blank rows or repeated headers in %s.", len(cells) - len(rows), source)
    first = next((cell for cell in rows.row(-1) if cell), "")
    if _TOTAL.fullmatch(first) and len(rows) > 2 and not any(first in row for row in rows[-TOP_ROWS:-1].rows()):
        logger.warning("Skipped the last row of %s, which holds totals.", source)
        return rows[:-1]
    return rows


def _read_bytes(path: Path, size: int = -1) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            return stream.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise StagewiseError(f"Cannot read {path}: {error}") from error


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError, csv.Error) as error:
        # Polars' own message quotes the row, which is a person's data.
        if "utf-8" in str(error).lower():
            raise StagewiseError(f"{source} starts as UTF-8 but does not go on so. Save it as UTF-8.") from None
        raise StagewiseError(layouts.ragged(source)) from None
    except OSError as error:
        raise StagewiseError(f"Cannot read {source}: {error}") from error
