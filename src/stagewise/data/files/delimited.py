"""Delimited text as cells. A large, plain file is read in batches, when it is needed."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from stagewise.data.files import layout as layouts
from stagewise.data.files.blocks import WHOLE_BYTES, blocks_of, opened
from stagewise.data.files.cells import Cells, FileOptions, is_blank, without_filler
from stagewise.data.files.layout import FileLayout
from stagewise.decoding import decode
from stagewise.errors import StagewiseError

SAMPLE_BYTES = 2 << 20
MAX_WHOLE_BYTES = 1 << 30  # of one that cannot be read in batches
_BATCH_ROWS = 250_000


def read_text(path: Path, options: FileOptions) -> Cells:
    blocks = blocks_of(path, _rest_of_row)
    first = next(blocks, b"")
    if len(first) < WHOLE_BYTES:
        return _at_once(first, options, path.name)
    if layout := _layout_if_plain(first, blocks if _may_have_quotes(path) else iter(()), options, path.name):
        return Cells(path.name, _in_batches(path, layout, options.keeps_blank_rows), layout)
    return _at_once(_whole(path), options, path.name)


def _may_have_quotes(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".gz" or any(b'"' in block for block in iter(lambda: file.read(1 << 18), b""))


def _at_once(content: bytes, options: FileOptions, source: str) -> Cells:
    text, encoding = decode(content, source, options.encoding, options.code_page)
    if "\n" not in text[:SAMPLE_BYTES].rstrip():
        text = text.replace("\r", "\n")
    if options.keeps_blank_rows:
        text = re.sub(r"(?m)^\r*\n", "", text)  # a row has separators, and an empty line is none
    layout = replace(layouts.of_text(text[:SAMPLE_BYTES], options.header, source), encoding=encoding)
    with _explained(source, layout, lambda: io.StringIO(text, newline="")):
        plain = text.rstrip("\r\n").encode()
        if layout.separator == " " or not _has_plain_quotes(plain, layout):
            csv.writer(rewritten := io.StringIO(), delimiter=str(layout.separator)).writerows(_rows(text, layout))
            plain = rewritten.getvalue().rstrip("\r\n").encode()
        cells = _scan(plain, layout).collect()
    return Cells(source, without_filler(cells, source, options.keeps_blank_rows), layout)


def _rows(text: str, layout: FileLayout) -> Iterator[list[str]]:
    end = "\0"  # a row of its own, unless a quote that is never closed has swallowed it
    *rows, last = layouts.rows_in(io.StringIO(f"{text}\n{end}", newline=""), str(layout.separator))
    is_short = layout.separator == " " and any(0 < len(row) < layout.width for row in rows[layout.rows_above :])
    if last != [end] or is_short:  # between spaces there is no telling which value is missing
        raise csv.Error
    yield from rows


def _has_plain_quotes(content: bytes, layout: FileLayout) -> bool:
    """Whether quotes stand only around whole cells, which is all that Polars reads rightly."""
    separator = re.escape(str(layout.separator)).replace("\\\t", r"\t")
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}\n]*)'
    text = pl.Series([content.decode(errors="replace")] if b'"' in content else [""])
    return bool(text.str.contains(rf"\A\x{{feff}}?(?:{cell}(?:{separator}|\r*\n))*{cell}\z").item())


def _layout_if_plain(first: bytes, others: Iterator[bytes], options: FileOptions, source: str) -> FileLayout | None:
    """Polars scans only UTF-8 with plain quotes."""
    head = first[: first.rfind(b"\n", 0, SAMPLE_BYTES) + 1]
    top = head.decode("utf-8-sig", "replace")
    if not head or b"\0" in head or not head.endswith(top.encode()) or (options.encoding or "utf-8").lower() != "utf-8":
        return None
    layout = replace(layouts.of_text(top, options.header, source), encoding="utf-8")
    is_plain = _has_plain_quotes(first, layout) and all(_has_plain_quotes(block, layout) for block in others)
    return layout if is_plain and layout.separator != " " else None


def _in_batches(path: Path, layout: FileLayout, keeps_blank_rows: bool) -> pl.LazyFrame:
    """A source of our own, so that a fault deep in the file is explained to whoever collects the query."""
    cells, names = _scan(path, layout), list(layout.names.values())

    def batches(
        wanted: list[str] | None, predicate: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = wanted or names
        needed = [name for name in names if name in wanted or name == names[0]]  # the first tells a blank row
        query = cells.select(pl.nth(names.index(name)) for name in needed)
        # Rows are filtered and counted here: in the query, a filter takes time in the square of the columns.
        left = sys.maxsize if rows is None else rows
        with _explained(path.name, layout, lambda: io.TextIOWrapper(opened(path), "utf-8", "replace", "")):
            for batch in query.collect_batches(chunk_size=min(left, _BATCH_ROWS) or 1):
                if not keeps_blank_rows and batch.to_series().has_nulls():  # otherwise no row is blank
                    batch = batch.filter(~is_blank())
                table = batch[wanted][:left]
                yield table if predicate is None else table.filter(predicate)
                if (left := left - table.height) <= 0:
                    return

    return register_io_source(batches, schema=dict.fromkeys(names, pl.String))


def _scan(content: Path | bytes, layout: FileLayout) -> pl.LazyFrame:
    cells = pl.scan_csv(
        content,
        has_header=False,
        separator=str(layout.separator),
        skip_lines=layout.lines_above,
        schema={f"column_{position}": pl.String for position in range(layout.width)},
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    return cells.select(pl.nth(position).alias(name) for position, name in layout.names.items())


def _rest_of_row(block: bytes, stream: IO[bytes]) -> bytes:
    rest, is_in_quotes = b"", b'"' in block and block.count(b'"') % 2 == 1
    while len(rest) < SAMPLE_BYTES and (line := stream.readline(SAMPLE_BYTES)):
        rest += line
        if not (is_in_quotes := is_in_quotes ^ (line.count(b'"') % 2 == 1)):
            break
    return rest


def _whole(path: Path) -> bytes:
    content = bytearray()
    for block in blocks_of(path, _rest_of_row):
        content += block
        if len(content) > MAX_WHOLE_BYTES:
            raise StagewiseError(
                f"{path.name} holds more than {MAX_WHOLE_BYTES >> 30} GB of text. A file this large must be UTF-8 "
                "with quotes only around whole values, or Parquet."
            )
    return bytes(content)


@contextmanager
def _explained(source: str, layout: FileLayout, reopened: Callable[[], IO[str]]) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError, csv.Error) as error:
        # Polars' own message quotes the row, which is a person's data.
        if "utf-8" in str(error).lower():
            raise StagewiseError(
                f"{source} starts as UTF-8 but does not go on so. Save it as UTF-8, or name its `encoding`."
            ) from None
        with reopened() as lines:
            raise StagewiseError(layouts.ragged(source, _first_bad_line(lines, layout))) from None
    except OSError as error:
        raise StagewiseError(f"Cannot read {source}: {error}") from error


def _first_bad_line(lines: IO[str], layout: FileLayout) -> int | None:
    reader, line = layouts.rows_in(lines, str(layout.separator), strict=True), 1
    least = layout.width if layout.separator == " " else 0
    try:
        for row in reader:
            if row and line > layout.lines_above and not least <= len(row) <= layout.width:
                return line
            line = reader.line_num + 1
    except csv.Error:
        return line
    return None
