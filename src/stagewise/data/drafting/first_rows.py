"""A source that gives only as much of each table as a draft needs."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import polars as pl

from stagewise.data.drafting.hints import Hint
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.sources.base import Source
from stagewise.recipe import Join, People, Table

ROWS = 300_000
_AT_EACH_END = 100


@dataclass(frozen=True)
class FirstRows(Source):
    """The first rows of a table's first file. Of JSON, where a small file lacks many fields, of its first files."""

    whole: Source
    rows: int = ROWS
    has_all_people: bool = False  # the people table and the joined ones are then whole

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        if self.has_all_people and isinstance(table, People | Join):
            return self.whole.read(table, options)
        files = self.whole.read(table, replace(options, first_rows=self.rows))
        rows = pl.concat([each.frame.lazy() for each in files], how="diagonal_relaxed")
        return [replace(files[0], frame=rows.select(_telling(files[0].at_hand.columns)).head(self.rows).collect())]

    def places(self, table: Table) -> set[Hashable]:
        return self.whole.places(table)


def _telling(columns: list[str]) -> list[str]:
    """Of a very wide table, the ends, where ids and outcomes stand, and the columns whose names hint at them."""
    middle = columns[_AT_EACH_END:-_AT_EACH_END]
    skipped = set(middle).difference(*(hint.among(middle) for hint in Hint))
    return [name for name in columns if name not in skipped]
