"""The recipe: a description of the user's data, of who is predicted and of what counts as being at risk."""

from stagewise.recipe.parts import Aggregate, History, Label, Log, People
from stagewise.recipe.tables import Join, Merge, Table
from stagewise.recipe.whole import ColumnType, OwnCutoff, Recipe, StatedColumn, Unit

__all__ = [
    "Aggregate", "ColumnType", "History", "Join", "Label", "Log", "Merge", "OwnCutoff", "People", "Recipe",
    "StatedColumn", "Table", "Unit",
]  # fmt: skip
