"""Frames of pandas or Polars, under the names that a recipe gives its files."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import polars as pl

from stagewise.data.columns.names import usable_names
from stagewise.data.columns.values import cell_of, column_of
from stagewise.data.files.cells import Cells, FileOptions, typed_cells
from stagewise.data.files.finding import tables_named
from stagewise.data.sources.base import NEEDS_A_DATABASE, Source
from stagewise.data.sources.folder import Folder
from stagewise.data.sources.needs import first_table, needed_among
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import Recipe, Table

AnyFrame: TypeAlias = pd.DataFrame | pl.DataFrame | pl.LazyFrame
_SOURCE = "the data"


@dataclass(frozen=True)
class Frames(Source):
    frames: Mapping[str, AnyFrame]
    recipe: Recipe

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        return [self._cells(name, table) for name in self._names(table)]

    def places(self, table: Table) -> set[Hashable]:
        return {id(self.frames[name]) for name in self._names(table)}

    def _names(self, table: Table) -> list[str]:
        if table.query:
            raise StagewiseError(NEEDS_A_DATABASE)
        if table.file:
            return tables_named(table.file, list(self.frames), "The data")
        if len(self.frames) != 1:
            raise StagewiseError(f"The data has {listing(self.frames)}. Give one frame, or a recipe that names them.")
        return list(self.frames)

    def _cells(self, name: str, table: Table) -> Cells:
        def columns_of(other: Table) -> list[str]:
            return [column for each in self._names(other) for column in _columns(self.frames[each])]

        frame = self.frames[name]
        needed = needed_among(columns := _columns(frame), self.recipe, table, columns_of)
        if isinstance(frame, pd.DataFrame):
            return _cells_of(frame.loc[:, np.isin(columns, needed)], name)
        return _cells_of(frame.drop(set(columns) - set(needed)), name)


@dataclass(frozen=True)
class Frame(Source):
    """One frame as the recipe's first table. Any table that is joined to it is a file in the current folder."""

    frame: AnyFrame
    recipe: Recipe

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        if any(log.origin != first_table(self.recipe).origin for log in self.recipe.logs.values()):
            raise StagewiseError(
                f"The recipe {self.recipe.name!r} has logs, so its data is a folder, a database or a dict with a frame "
                "for each table, not a DataFrame."
            )
        if table.origin == first_table(self.recipe).origin:
            return [_cells_of(self.frame, _SOURCE)]
        return Folder(Path(), recipe=self.recipe).read(table, options)


def _columns(frame: AnyFrame) -> list[str]:
    return list(map(str, frame.columns if isinstance(frame, pd.DataFrame) else frame.collect_schema()))


def _cells_of(frame: AnyFrame, source: str) -> Cells:
    return Cells(source, from_pandas(frame)) if isinstance(frame, pd.DataFrame) else typed_cells(frame, source)


def from_pandas(frame: pd.DataFrame) -> pl.DataFrame:
    """Every row, in order. The index is left out."""
    names = usable_names([str(name) for name in frame.columns.tolist()], _SOURCE)
    if len(frame) == 1:  # a request, for which taking the frame apart by column would be most of the time
        row = dict(zip(names, map(cell_of, frame.to_numpy(dtype=object)[0].tolist(), names), strict=True))
        return pl.from_dicts([row], schema_overrides={name: pl.String for name in names if row[name] is None})
    return pl.DataFrame([_column(name, series) for name, (_, series) in zip(names, frame.items(), strict=True)])


def _column(name: str, series: pd.Series) -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return pl.Series(name, series.to_numpy(), nan_to_null=True)
    if isinstance(series.dtype, pd.StringDtype):
        return pl.Series(name, series).cast(pl.String)
    if isinstance(series.dtype, pd.CategoricalDtype) and len(levels := series.cat.categories):
        return _column(name, levels.to_series()).gather(pl.Series(series.cat.codes.to_numpy()).replace(-1, None))
    if series.dtype.kind == "M":
        moments = pl.Series(name, series.to_numpy(dtype="datetime64[us]"))
        return moments.dt.replace_time_zone("UTC") if series.dt.tz else moments
    return column_of(name, series.astype(object).tolist())
