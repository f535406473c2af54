"""A workbook's sheet as the text that its cells show, so that it reads like the same sheet saved as CSV."""

import contextlib
import datetime
import logging
import re
import zipfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from stagewise.data.files import layout as layouts
from stagewise.data.files.cells import Cells, FileOptions, without_filler
from stagewise.errors import StagewiseError, did_you_mean, listing

logger = logging.getLogger(__name__)

MAX_CELLS = 50_000_000  # from the first to the last that is used; each takes memory, filled or not
MAX_UNPACKED_BYTES = 2 << 30
_ROWS_FOR_FORMATS = 300
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_sheet(path: Path, options: FileOptions) -> Cells:
    import fastexcel

    try:
        is_xlsx = zipfile.is_zipfile(path) and _check_size(path)
        book = fastexcel.read_excel(path)
        sheet = _chosen(book, options.sheet, path.name)
        numbers = book.load_sheet(sheet.name, header_row=None, dtypes="float").to_polars()
        formats = _number_formats(path, sheet.name) if is_xlsx else {}
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise StagewiseError(f"{path.name} is damaged, has a password or is not a workbook. Save it again.") from error
    columns = zip(sheet.to_polars(), numbers, sheet.selected_columns, strict=True)
    grid = pl.DataFrame(
        [_as_shown(text, number, formats.get(each.absolute_index, [])) for text, number, each in columns]
    )
    layout = layouts.of_rows(grid.head(layouts.TOP_ROWS).rows(), options.header, path.name)
    cells = grid.slice(layout.rows_above).select(pl.nth(at).alias(name) for at, name in layout.names.items())
    return Cells(
        path.name, without_filler(cells, path.name, options.keeps_blank_rows), replace(layout, sheet=sheet.name)
    )


def _check_size(path: Path) -> bool:
    """Refuses what would not fit in memory. Returns whether the archive is an Excel workbook."""
    from openpyxl.utils import column_index_from_string

    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise StagewiseError(f"{path.name} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Save it as CSV.")
        sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
        for name in sheets:
            cells = _FILLED_CELL.findall(archive.read(name)) or [(b"A", b"1")]
            last_column = max({column.decode() for column, _ in cells}, key=column_index_from_string)
            if column_index_from_string(last_column) * (last_row := int(cells[-1][1])) > MAX_CELLS:
                raise StagewiseError(
                    f"A sheet of {path.name} reaches to column {last_column} and row {last_row:,}, and the limit is "
                    f"{MAX_CELLS:,} cells. Delete any stray value out there, or save the table as CSV."
                )
    return bool(sheets)


def _chosen(book: Any, wanted: str | None, source: str) -> Any:
    """By default the visible sheet with the most cells, since a workbook may open on its notes."""
    names = [name for name in book.sheet_names if wanted is None or name.casefold() == wanted.casefold()]
    if not names:
        hint = did_you_mean(str(wanted), book.sheet_names) or f" It has {listing(book.sheet_names)}."
        raise StagewiseError(f"{source} has no sheet {wanted!r}.{hint}")
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in names]
    sheet = max(sheets, key=lambda each: (each.visible == "visible" and each.height > 0, each.height * each.width))
    if len(sheets) > 1:
        logger.info("Reading the largest visible sheet of %s, %r. For another, name its `sheet`.", source, sheet.name)
    return sheet


def _number_formats(path: Path, sheet: str) -> dict[int, list[tuple[str, float]]]:
    """By column: the format and value of its first numbers. The quick reader does not see formats."""
    import openpyxl

    found = defaultdict(list)
    with (
        path.open("rb") as file,
        contextlib.closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        (rows := book[sheet]).reset_dimensions()
        for row in rows.iter_rows(max_row=_ROWS_FOR_FORMATS):
            for place, cell in enumerate(row):
                if isinstance(cell.value, int | float):
                    found[place].append((re.sub(r'"[^"]*"|\\.', "", cell.number_format), cell.value))
    return found


def _as_shown(text: pl.Series, number: pl.Series, formats: list[tuple[str, float]]) -> pl.Series:
    written = text.cast(pl.Float64, strict=False)
    is_number = written.is_not_null()
    if 2 * sum("%" in format for format, _ in formats) > len(formats):
        return ((100 * number).round_sig_figs(14).cast(pl.String) + "%").zip_with(is_number, text).alias(text.name)
    if formats and all(re.fullmatch("00+", format) for format, _ in formats):
        return text.str.zfill(len(formats[0][0])).zip_with(is_number, text)
    # As text, a number has only nine decimals. And past 2**53 its last digits are lost, which must show.
    is_inexact = (written != number) | ((number.abs() > 2**53) & any(abs(value) > 2**53 for _, value in formats))
    return _as_durations(number.cast(pl.String).zip_with(is_inexact.fill_null(False), text).alias(text.name))


def _as_durations(text: pl.Series) -> pl.Series:
    """A duration or a time of day is stored as a moment just after the calendar's first day."""
    if not text.str.contains(r"^(1899|1900)-").any():
        return text
    moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    if (moments.dt.year() > 1900).any():
        return text
    has_false_leap_day = moments >= datetime.datetime(1900, 3, 1)
    seconds = (moments - datetime.datetime(1899, 12, 31)).dt.total_seconds() + 86_400 * has_false_leap_day.cast(
        pl.Int64
    )
    hours, minutes, rest = (
        each.cast(pl.String).str.zfill(2) for each in (seconds // 3600, seconds // 60 % 60, seconds % 60)
    )
    return (hours + ":" + minutes + ":" + rest).fill_null(text)
