"""Downloads of one log that cover the same days. Inside one file identical rows may be real, and they all stay."""

import logging
from collections.abc import Sequence

import polars as pl

logger = logging.getLogger(__name__)

FILE = "__file"
_DAY, _ROW, _TURN = "__on", "__row", "__turn"
_NEARLY_ALL, _FEWEST_ROWS = 0.9, 10


def without_overlap(log: pl.LazyFrame, day: pl.Expr, columns: Sequence[str], name: str) -> pl.LazyFrame:
    """Each event once, if on the days that a file shares with others, they hold nearly all of its rows too."""
    daily = log.group_by(day.alias(_DAY)).agg(is_shared=pl.col(FILE).min() != pl.col(FILE).max())
    shared = daily.filter("is_shared").collect(engine="streaming")[_DAY]
    if shared.is_empty():
        return log
    is_shared, row = day.is_in(shared.implode()).fill_null(False), pl.struct(columns).hash().alias(_ROW)
    rows = log.filter(is_shared).select(FILE, row).collect(engine="streaming")
    rows = rows.with_columns(is_copy=pl.col(FILE).min().over(_ROW) != pl.col(FILE).max().over(_ROW))
    files = rows.group_by(FILE).agg(copies=pl.sum("is_copy"), share=pl.mean("is_copy"))
    if files.filter(pl.col("copies") >= _FEWEST_ROWS, pl.col("share") >= _NEARLY_ALL).is_empty():
        return log
    # A row counts as often as the one file that has it most often.
    turn = pl.int_range(pl.len()).over(FILE, row).alias(_TURN)
    once = log.filter(is_shared).filter(pl.struct(row, turn).is_first_distinct()).collect()
    logger.info("Log %r: its files overlap, so %s repeated rows count once.", name, f"{rows.height - once.height:,}")
    return pl.concat([log.filter(~is_shared), once.lazy()])
