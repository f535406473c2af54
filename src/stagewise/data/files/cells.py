"""A table as its source holds it: named columns, with no meaning given to any value."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import polars.selectors as cs

from stagewise.data.columns.names import usable_names
from stagewise.data.files.layout import TOP_ROWS, FileLayout

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 20_000
WHOLE_ROWS = 1_000_000  # a Parquet file or a lazy frame up to this length is read at once
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum")


@dataclass(frozen=True)
class FileOptions:
    header: Sequence[str] | None = None  # the columns' names, for a file that has none
    encoding: str | None = None
    code_page: str | None = None  # that training met
    sheet: str | None = None
    keeps_blank_rows: bool = False
    named: frozenset[str] = frozenset()  # the columns that the recipe speaks of...
    needs_all: bool = True  # ...and whether it has a use for the others
    first_rows: int | None = None  # if no more are needed


@dataclass(frozen=True)
class Cells:
    """Text, or the types that Parquet or a frame came with."""

    source: str  # for messages
    frame: pl.DataFrame | pl.LazyFrame  # lazy if it is too large to hold
    layout: FileLayout | None = None

    @cached_property
    def at_hand(self) -> pl.DataFrame:
        """All rows, or of a large table the first."""
        return self.frame if isinstance(self.frame, pl.DataFrame) else self.frame.head(SAMPLE_ROWS).collect()


def typed_cells(frame: pl.DataFrame | pl.LazyFrame, source: str) -> Cells:
    names = frame.collect_schema().names()
    clean = usable_names(names, source)
    table = (
        frame.lazy()
        .rename({old: new for old, new in zip(names, clean, strict=True) if old != new})
        .with_columns(
            (cs.categorical() | cs.enum() | cs.decimal() | cs.time() | cs.by_dtype(pl.Null)).cast(pl.String),
            cs.float().fill_nan(None),
        )
    )
    is_at_hand = isinstance(frame, pl.DataFrame) or table.select(pl.len()).collect().item() <= WHOLE_ROWS
    return Cells(source, table.collect() if is_at_hand else table)


def is_blank() -> pl.Expr:
    return pl.all_horizontal(pl.all().fill_null("").is_in(["", "-"]))


def without_filler(cells: pl.DataFrame, source: str, keeps_blank_rows: bool) -> pl.DataFrame:
    """Without blank rows, a row of totals, or the header again where exports were pasted together."""
    cells = cells.select(pl.all().str.strip_chars())
    is_header = pl.all_horizontal(pl.nth(at).eq_missing(name) for at, name in enumerate(cells.columns[:5]))
    is_filler = is_blank().reverse().cum_min().reverse() if keeps_blank_rows else is_blank()  # or only those at the end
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
