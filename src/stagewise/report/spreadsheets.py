"""CSV and Excel files in which text from the data can never run as a formula."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

logger = logging.getLogger(__name__)

FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
PLAIN_NUMBER_OR_DASH = r"^([+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?|-+)$"
EXCEL_EXACT_BELOW, EXCEL_LONGEST_TEXT = 10**15, 32_767
TEXT = cs.string(include_categorical=True) | cs.enum()


def inert_text(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before whatever a spreadsheet would take for a formula.

    >>> pl.DataFrame({"a": ["=SUM(A1)", "-12.5", "A-1"]}).select(inert_text(pl.col("a")))["a"].to_list()
    ["'=SUM(A1)", '-12.5', 'A-1']
    """
    runs = text.str.contains(FORMULA_START) & ~text.str.contains(PLAIN_NUMBER_OR_DASH)
    return pl.when(~runs).then(text).otherwise("'" + text)


def write_csv(table: pl.DataFrame, path: Path) -> None:
    headers = pl.DataFrame({"name": table.columns}).select(inert_text(pl.col("name")))["name"]
    inert = table.with_columns(inert_text(pl.col(name).cast(pl.String)) for name in table.select(TEXT).columns)
    inert.rename(dict(zip(table.columns, headers, strict=True))).write_csv(path)


def write_xlsx(table: pl.DataFrame, path: Path, formats: Mapping[str, str]) -> None:
    """`formats` gives some columns their number format."""
    from xlsxwriter import Workbook

    table = table.with_columns(_for_excel(column) for column in table)
    options = {"default_date_format": "yyyy-mm-dd", "remove_timezone": True, "nan_inf_to_errors": True}
    with path.open("wb") as file, Workbook(file, options) as book:
        sheet = book.add_worksheet("List")
        sheet.add_write_handler(str, _write_text)
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True, "bottom": 1}))
        for index, column in enumerate(table):
            style = book.add_format({"num_format": formats[column.name]}) if column.name in formats else None
            sheet.set_column(index, index, _width(column))
            sheet.write_column(1, index, column.to_list(), style)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.height, table.width - 1)


def _for_excel(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype == pl.String and (column.str.len_chars() > EXCEL_LONGEST_TEXT).any():
        logger.warning(
            "A cell holds at most %s characters, so longer text in %r is cut.", f"{EXCEL_LONGEST_TEXT:,}", column.name
        )
        return column.str.head(EXCEL_LONGEST_TEXT)
    # Excel keeps 15 digits of a number, which would turn a long id into someone else's.
    too_long = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= EXCEL_EXACT_BELOW).any()
    return column.cast(pl.String) if too_long else column


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    # XlsxWriter would copy text of this shape into the file as raw XML, but escapes it when given in pieces.
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, "<", "r", text[2:])
    return sheet.write_string(row, column, text, style)


def _width(column: pl.Series) -> int:
    longest = 8 if column.dtype.is_float() else max(map(len, map(str, column.head(200))), default=0)
    return min(max(longest, len(column.name)) + 4, 70)
