"""A source that reads each file once, and gives only as much of it as a draft needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from stagewise.data.drafting.hints import Hint
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.files.reading import read_cells
from stagewise.data.sources.folder import Folder
from stagewise.recipe import Join, People, Table

_AT_EACH_END = 100


@dataclass(frozen=True)
class FirstRows(Folder):
    """The first rows of a table's first file."""

    rows: int = 300_000
    has_all_people: bool = False  # the people table and the joined ones are then whole
    already_read: dict[tuple[Path, str], Cells] = field(default_factory=dict)

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        if self.has_all_people and isinstance(table, People | Join):
            return [self.cells(path, options) for path in self.paths(table)]
        cells = self.cells(self.paths(table)[0], options)
        return [
            replace(cells, frame=cells.frame.lazy().select(_telling(cells.at_hand.columns)).head(self.rows).collect())
        ]

    def cells(self, path: Path, options: FileOptions) -> Cells:
        if (key := (path, repr(options))) not in self.already_read:
            self.already_read[key] = read_cells(path, options)
        return self.already_read[key]


def _telling(columns: list[str]) -> list[str]:
    """Of a very wide table, the ends, where ids and outcomes stand, and the columns whose names hint at them."""
    middle = columns[_AT_EACH_END:-_AT_EACH_END]
    skipped = set(middle).difference(*(hint.among(middle) for hint in Hint))
    return [name for name in columns if name not in skipped]
