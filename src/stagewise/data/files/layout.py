"""Where the table is in a sheet or a text file: its separator, its header and the names of its columns."""

import csv
import io
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from stagewise.data.columns.names import clean_name, name_key, usable_names
from stagewise.data.columns.spellings import DECIMAL_POINT
from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

TOP_ROWS = 50
_SEPARATORS = "\t;|,"  # a tie goes to the one that is least likely to be part of a value


class NoHeaderError(StagewiseError):
    """The first row holds only numbers."""

    width: int


@dataclass(frozen=True)
class Layout:
    names: dict[int, str]  # by position; a column without a name is left out
    width: int
    rows_above: int  # titles and the header
    lines_above: int = 0  # more than the rows if a cell holds a line break
    separator: str = ","


def of_text(text: str, header: Sequence[str] | None, source: str) -> Layout:
    # csv.Sniffer gives up on a file with a title, so each separator is tried on the top rows.
    def top(separator: str) -> list[tuple[list[str], int]]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            return [(row, reader.line_num) for row in islice(reader, TOP_ROWS)]
        except csv.Error:
            return []

    tops = {separator: top(separator) for separator in _SEPARATORS}
    separator = max(tops, key=lambda each: _regularity([row for row, _ in tops[each]]))
    layout = of_rows([row for row, _ in tops[separator]], header, source)
    lines = tops[separator][layout.rows_above - 1][1] if layout.rows_above else 0
    return Layout(layout.names, layout.width, layout.rows_above, lines, separator)


def of_rows(rows: Sequence[Sequence[str | None]], header: Sequence[str] | None, source: str) -> Layout:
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
        if any(any(row[len(names) :]) for row in cells[start:]):
            raise StagewiseError(ragged(source))
        return Layout(_named(names, source), max(map(len, cells[start:])), start + 1)
    if set(map(name_key, header)) <= set(map(name_key, names)):
        return Layout(_named(names, source), len(names), start + 1)
    if not most <= len(header) <= len(names):
        raise StagewiseError(f"{source} has {most} columns, but its header is given as {list(header)}.")
    return Layout(dict(enumerate(header)), len(names), start)


def ragged(source: str) -> str:
    return (
        f"{source} has a row with more values than the header has names, or a quote that is not closed. "
        "Put values that hold the separator in double quotes."
    )


def _named(names: list[str], source: str) -> dict[int, str]:
    positions = [position for position, name in enumerate(names) if name]
    if unnamed := positions[-1] + 1 - len(positions):
        logger.info("Left out %d column(s) without a name in %s.", unnamed, source)
    return dict(zip(positions, usable_names([names[each] for each in positions], source), strict=True))


def _regularity(rows: list[list[str]]) -> int:
    """How many rows share a width of two or more."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
