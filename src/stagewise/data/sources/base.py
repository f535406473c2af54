"""What every source does."""

from collections.abc import Hashable
from typing import ClassVar

from stagewise.data.files.cells import Cells, FileOptions
from stagewise.recipe import Table

NEEDS_A_DATABASE = "The recipe has a `query`, so its data is a database. Give its URL."


class Source:
    """Yields named, untyped tables."""

    # A request comes joined and filtered, ties each event to its row, and has a sender who never sees a warning.
    is_request: ClassVar[bool] = False

    def read(self, table: Table, options: FileOptions) -> list[Cells]:
        """The cells of one of the recipe's tables; for a glob, of each file."""
        raise NotImplementedError

    def places(self, table: Table) -> set[Hashable]:
        """Where its rows lie. Two of a recipe's tables that have a place in common read the same rows."""
        return {table.origin}
