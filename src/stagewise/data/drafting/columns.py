"""The schema, written into a draft: each attribute's type as training would guess it, and why."""

from collections import Counter

from stagewise.data.columns.names import name_key
from stagewise.data.drafting.lines import indented, line, remark
from stagewise.data.export import Export
from stagewise.data.schema.model import PEOPLE, ColumnSchema
from stagewise.data.schema.stated import Statements
from stagewise.data.sources.base import Source
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe


def columns_block(recipe: Recipe, source: Source) -> list[str]:
    if recipe.people_from_log:
        return []
    try:
        schema = Export(recipe, source).schema_so_far
    except StagewiseError as error:
        return [remark(f"TODO: as drafted, the files cannot be read. {error}")]
    statements = Statements(recipe, PEOPLE)
    uses = Counter(name_key(name) for part in schema.columns.values() for name in part)
    # A type that is stated here would also hold for a log's column of the same name.
    lines = [
        "# " * (uses[name_key(name)] > 1) + line(name, _stated(column), _why(column))
        for name, column in schema.columns[PEOPLE].items()
        if name not in statements.roles and name not in statements.links
    ]
    if all(each.startswith("#") for each in lines):
        return []
    return [
        "# CHECK: each is a number, category, date, id or text. Write `unused` to leave one out.",
        "columns:",
        *indented(lines),
    ]


def _stated(column: ColumnSchema) -> object:
    """A column that is said to hold dates is not searched for words that mean blank."""
    return {"type": "date", "blank": column.blank} if column.type == "date" and column.blank else column.type


def _why(column: ColumnSchema) -> str:
    return column.why if column.role == "feature" else f"not a feature: {column.why}"
