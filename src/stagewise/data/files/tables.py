"""The tables that a recipe describes, as lazy frames: found, read, joined and filtered."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from stagewise.data.columns.casting import as_number, as_text
from stagewise.data.columns.habits import Habits
from stagewise.data.columns.ids import comparable, refuse_near_misses
from stagewise.data.columns.names import require, respell
from stagewise.data.columns.spellings import folded
from stagewise.data.files.finding import find_file, stem
from stagewise.data.files.reading import scan_table
from stagewise.errors import StagewiseError, listing
from stagewise.notation import Form
from stagewise.recipe import Join, Recipe, Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Files:
    """Where a recipe's files are."""

    folder: Path
    recipe: Recipe
    given: Mapping[str | None, Path] = field(default_factory=dict)  # a file that stands for one of the recipe's
    seen: dict[str | None, dict[str, Form]] = field(default_factory=dict)  # how each file read so far is written

    def paths(self, table: Table) -> list[Path]:
        if table.file in self.given:
            return [self.given[table.file]]
        return find_file(self.folder, table.file) if table.file else []

    def habits(self, table: Table) -> Habits:
        return replace(Habits.of_file(self.recipe, table), seen=self.seen.setdefault(table.file, {}))

    def load(self, table: Table, repetitive: Collection[str] = ()) -> pl.LazyFrame:
        """Text in the `repetitive` columns becomes categories at once, which halves the time of a join."""
        frame = self.read(table, repetitive)
        texts = [name for name, dtype in frame.collect_schema().items() if name in repetitive and dtype == pl.String]
        return self.complete(frame.cast(dict.fromkeys(texts, pl.Categorical)), table, repetitive)

    def read(self, table: Table, repetitive: Collection[str] = ()) -> pl.LazyFrame:
        """The table's own files, before any join."""
        paths = self.paths(table)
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
            is_kept = partial(_is_one_of, names=set(map(folded, values)))
            frame = frame.filter(as_text(pl.col(column), dtype).map_batches(is_kept, pl.Boolean, is_elementwise=True))
        return frame

    def _read_file(self, path: Path, table: Table, repetitive: Collection[str]) -> pl.LazyFrame:
        frame = respell(scan_table(path, table.header, self.habits(table), repetitive), self.recipe.columns)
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
    # A log is too long to check as a matter of course, but numbers against text is the mark of lost zeros.
    if check or any(own[name].is_numeric() != theirs[name].is_numeric() for name in by):
        keys = (frame.select(left) if check else frame.select(by).unique().select(left)).collect(engine="streaming")
        unmatched = keys.join(rows, on=by, how="anti")
        refuse_near_misses(unmatched, rows, join.file, "the table that it joins")
        if check and keys.height:
            _count_unmatched(unmatched.height, keys, join.file)
    return frame.with_columns(left).join(rows.lazy(), on=by, how="left", maintain_order="left")


def _is_one_of(text: pl.Series, names: Collection[str]) -> pl.Series:
    return text.is_in([each for each in text.drop_nulls().unique() if folded(each) in names])


def _count_unmatched(unmatched: int, keys: pl.DataFrame, file: str) -> None:
    if unmatched == keys.height:
        raise StagewiseError(
            f"No row of {file} matches anyone by {listing(keys.columns)}. Check that both tables hold the same ids, "
            "or name the columns to match under `by`."
        )
    if unmatched:
        logger.warning("%s people have no row in %s, so its columns are blank for them.", f"{unmatched:,}", file)
