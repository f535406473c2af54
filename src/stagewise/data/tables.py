"""The tables that a recipe describes, as lazy frames: found, read, joined and filtered."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from stagewise.data.casting import as_number, as_text
from stagewise.data.columns import comparable, listing, require, respell
from stagewise.data.reading import find_file, scan_table, stem
from stagewise.errors import StagewiseError
from stagewise.recipe import Join, Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Files:
    """Where a recipe's files are. `names` are the columns that it mentions, which a file may spell in any case."""

    folder: Path
    names: Sequence[str]
    given: Mapping[str | None, Path] = field(default_factory=dict)  # a file that stands for one of the recipe's

    def load(self, table: Table, repetitive: Collection[str] = ()) -> pl.LazyFrame:
        """Text in the `repetitive` columns becomes categories at once, which halves the time of a join."""
        frame = self.read(table, repetitive)
        texts = [name for name, dtype in frame.collect_schema().items() if name in repetitive and dtype == pl.String]
        return self.complete(frame.cast(dict.fromkeys(texts, pl.Categorical)), table, repetitive)

    def read(self, table: Table, repetitive: Collection[str] = ()) -> pl.LazyFrame:
        """The table's own files, before any join."""
        paths = [self.given[table.file]] if table.file in self.given else find_file(self.folder, str(table.file))
        if len(paths) == 1:
            return self._read_file(paths[0], table, repetitive)
        # One file's numbers can join another's text, but not its categories.
        return pl.concat([self._read_file(path, table, ()) for path in paths], how="diagonal_relaxed")

    def complete(
        self, frame: pl.LazyFrame, table: Table, repetitive: Collection[str] = (), check_joins: bool = False
    ) -> pl.LazyFrame:
        """The frame with the table's joins, products and filters. Checking reads it, so suits a small one."""
        for join in table.join:
            frame = join_onto(frame, self.load(join, repetitive), join, check_joins)
        for name, factors in table.multiply.items():
            schema = require(frame, factors, describe(table))
            product = pl.reduce(pl.Series.__mul__, [as_number(pl.col(each), schema[each]) for each in factors])
            frame = frame.with_columns(product.alias(name))
        for column, values in table.only.items():
            dtype = require(frame, [column], describe(table))[column]
            frame = frame.filter(
                as_text(pl.col(column), dtype).str.to_lowercase().is_in([each.lower() for each in values])
            )
        return frame

    def _read_file(self, path: Path, table: Table, repetitive: Collection[str]) -> pl.LazyFrame:
        frame = respell(scan_table(path, table.header, table.day_first, repetitive), self.names)
        if table.file_name_as:
            frame = frame.with_columns(pl.lit(stem(path)).alias(table.file_name_as))
        if table.rename:
            require(frame, table.rename, path.name)
            frame = frame.drop(set(table.rename.values()) - set(table.rename), strict=False).rename(table.rename)
        for name, extract in table.extract.items():
            text = as_text(pl.col(extract.column), require(frame, [extract.column], path.name)[extract.column])
            frame = frame.with_columns(text.str.extract(extract.pattern).alias(name))
        if table.split:
            text = as_text(pl.col(table.split), require(frame, [table.split], path.name)[table.split])
            frame = frame.with_columns(text.str.extract_all(r"\S+")).explode(table.split)
        return frame


def describe(table: Table) -> str:
    return table.file or "the table"


def join_onto(frame: pl.LazyFrame, lookup: pl.LazyFrame, join: Join, check: bool) -> pl.LazyFrame:
    """Add the lookup's columns to each row. Where both have a column, the frame's own is kept."""
    own = frame.collect_schema()
    lookup = respell(lookup, own)
    by = join.by or [name for name in lookup.collect_schema() if name in own and name not in join.columns]
    if not by:
        raise StagewiseError(f"{join.file} has no column in common with the table it joins. Use `rename` to give one.")
    require(frame, by, f"the table that {join.file} joins")
    theirs = require(lookup, [*by, *join.columns], join.file)
    added = [name for name in join.columns or theirs if name not in own]
    left, right = comparable(by, own, theirs)
    rows = lookup.select(*right, *added).drop_nulls(by).unique(maintain_order=True).collect()
    if repeats := rows.height - rows.select(by).n_unique():
        raise StagewiseError(
            f"Joining {join.file} by {listing(by)} would multiply rows: {repeats:,} of its rows repeat another's "
            f"{listing(by)} with different values. Name all the columns that identify a row under `by`, "
            "or describe a table of events under `logs`."
        )
    if check and not (keys := frame.select(left).collect()).is_empty():
        _count_unmatched(keys, rows, join.file)
    return frame.with_columns(left).join(rows.lazy(), on=by, how="left", maintain_order="left")


def _count_unmatched(keys: pl.DataFrame, lookup: pl.DataFrame, file: str) -> None:
    unmatched = keys.join(lookup, on=keys.columns, how="anti").height
    if unmatched == keys.height:
        raise StagewiseError(
            f"No row of {file} matches anyone by {listing(keys.columns)}. Check that both tables hold the same ids, "
            "or name the columns to match under `by`."
        )
    if unmatched:
        logger.warning("%s people have no row in %s, so its columns are blank for them.", f"{unmatched:,}", file)
