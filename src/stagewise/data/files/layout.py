"""Where the table is in a sheet or a text file: its separator, its header and the names of its columns."""

import csv
import io
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from stagewise.data.columns.names import clean_name, name_key, usable_names
from stagewise.data.columns.spellings import DECIMAL_POINT
from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

TOP_ROWS = 50
_SEPARATORS = "\t;|, "  # a tie goes to the one that is least likely to be part of a value


class NoHeaderError(StagewiseError):
    """The first row holds only numbers."""

    width: int


@dataclass(frozen=True)
class FileLayout:
    names: dict[int, str]  # by position; a column without a name is left out
    width: int
    rows_above: int  # titles and the header
    lines_above: int = 0  # more than the rows if a cell holds a line break
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def of_text(text: str, header: Sequence[str] | None, source: str) -> FileLayout:
    # csv.Sniffer gives up on a file with a title, so each separator is tried on the top rows.
    def top(separator: str) -> list[tuple[list[str], int]]:
        reader = rows_in(io.StringIO(text), separator)
        try:
            return [(row, reader.line_num) for row in islice(reader, TOP_ROWS)]
        except csv.Error:
            return []

    tops = {separator: top(separator) for separator in _SEPARATORS}
    separator = max(tops, key=lambda each: _regularity([row for row, _ in tops[each]], each))
    rows = [row for row, _ in tops[separator]]
    layout = of_rows(_with_row_names_unnamed(rows, text, separator), header, source)
    lines = tops[separator][layout.rows_above - 1][1] if layout.rows_above else 0
    return replace(layout, lines_above=lines, separator=separator)


def rows_in(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Python's reader takes a quote inside a cell, and a space before one, as people mean them."""
    cleaned = (line.strip() + "\n" for line in lines) if separator == " " else lines
    return csv.reader(cleaned, delimiter=separator, skipinitialspace=True, strict=strict)


def of_rows(rows: Sequence[Sequence[str | None]], header: Sequence[str] | None, source: str) -> FileLayout:
    cells = [[clean_name(cell or "") for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in cells]
    if not any(filled):
        raise StagewiseError(f"{source} is empty, or is not a table.")
    # A title fills few of the columns. A header may leave out the first, above a saved index.
    widths = [width for width, count in Counter(map(len, cells)).items() if count > 1 and width > 1]
    most = min(max(filled), max(widths, default=max(filled)))  # one overlong row does not set the width
    start = next(
        index
        for index, (row, count) in enumerate(zip(cells, filled, strict=True))
        if 3 * count > 2 * most or (count and count == most - 1 and not row[0])
    )
    names = cells[start]
    if header is None:
        if all(DECIMAL_POINT.pattern.match(name) for name in names if name) and names[:3] != ["0", "1", "2"]:
            error = NoHeaderError(
                f"{source} has no header. Add a line that names its columns, or list them under `header` in a recipe."
            )
            error.width = most
            raise error
        if start and filled[start - 1] == most - 1 > 1 and any(DECIMAL_POINT.pattern.match(name) for name in names):
            raise StagewiseError(ragged(source, start + 1))  # what looked like a title is the header
        if longer := [place for place, row in enumerate(cells) if place > start and any(row[len(names) :])]:
            raise StagewiseError(ragged(source, longer[0] + 1))
        return FileLayout(_named(names, source), max(map(len, cells[start:])), start + 1)
    if set(map(name_key, header)) <= set(map(name_key, names)):
        return FileLayout(_named(names, source), len(names), start + 1)
    if not most <= len(header) <= len(names):
        raise StagewiseError(f"{source} has {most} columns, but its header is given as {list(header)}.")
    return FileLayout(dict(enumerate(header)), len(names), start)


def ragged(source: str, line: int | None) -> str:
    return (
        f"{f'Line {line:,} of {source}' if line else source} has more or fewer values than the header has names, "
        "or a quote that is not closed. Put values that hold the separator in double quotes."
    )


def _with_row_names_unnamed(rows: list[list[str]], text: str, separator: str) -> list[list[str]]:
    """R writes a name before each row, and none above them. A stray comma in each row must not pass for that."""
    header, *body = [row for row in rows if row] or [[]]
    is_one_short = body and {len(row) for row in body} == {len(header) + 1} and any(row[-1].strip() for row in body)
    if is_one_short and len({row[0] for row in body}) == len(body):
        is_counted = separator != "," and [row[0] for row in body] == [str(n + 1) for n in range(len(body))]
        if is_counted or all(line.startswith('"') for line in text.splitlines()[:2]):
            return [["", *header], *rows[1:]]
    return rows


def _named(names: list[str], source: str) -> dict[int, str]:
    positions = [position for position, name in enumerate(names) if name]
    if unnamed := positions[-1] + 1 - len(positions):
        logger.info("Left out %d column(s) without a name in %s.", unnamed, source)
    return dict(zip(positions, usable_names([names[each] for each in positions], source), strict=True))


def _regularity(rows: list[list[str]], separator: str) -> float:
    """How many rows share a width of two or more. Spaces are in so many values that they come last."""
    count = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    if separator != " ":
        return count
    is_a_table = 10 * count >= 8 * sum(map(bool, rows)) and len(next(filter(None, rows), [])) > 1
    return 1.5 * (count > 1 and is_a_table) or -1
