"""Which of the people table's columns are features. Each that is not says why, and how to keep it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import polars as pl

from stagewise.data.schema.identifiers import is_free_text, repeated_person, why_it_identifies
from stagewise.data.schema.model import PEOPLE, ColumnSchema
from stagewise.data.schema.stated import Statements
from stagewise.data.schema.types import LONG_NUMBERS, NESTED
from stagewise.data.schema.words import names_a_person
from stagewise.errors import listing
from stagewise.recipe import Recipe

logger = logging.getLogger(__name__)

_LATE, _UNDATED = "dates that may lie after the cutoff", "marks without a date"
_FOLLOWING = "figures that follow the log past the cutoff"
_LEAKS = (_LATE, _UNDATED, _FOLLOWING)
_FREE_TEXT, _STATED = "free text", "as the recipe says"
_REPEATS = "it repeats, and its rows have much else in common"


def with_roles(
    columns: Mapping[str, ColumnSchema],
    people: pl.DataFrame,
    recipe: Recipe,
    is_late: Callable[[pl.Series], bool],
    undated_marks: Collection[str],
    following_the_log: Callable[[list[pl.Series]], Collection[str]],
) -> dict[str, ColumnSchema]:
    statements, person = Statements(recipe, PEOPLE), recipe.people.person_column
    has_repeats = person is not None and person in people.columns and people[person].n_unique() < people.height
    first_rows = people[str(person)].is_first_distinct() if has_repeats else None
    trusted = {*recipe.known_in_time, *recipe.people.cohort, *recipe.audit}

    def decided(values: pl.Series, column: ColumnSchema) -> ColumnSchema:
        name, stated = values.name, statements.about(values.name)
        if column.role not in (None, "cohort"):
            return column
        if (role := stated.role or stated.type) in ("id", "unused"):
            return column.with_(role=role, why=_STATED)
        if column.why == NESTED:
            return column.with_(role="unused")
        is_grouping = name in (*recipe.people.cohort, *recipe.audit)
        if column.type == "text" or (not (is_grouping or stated.type) and is_free_text(values)):
            column = column.with_(type="text", why=_STATED if stated.type else _FREE_TEXT)
        elif name not in trusted and not (stated.type or stated.role):
            if column.why == LONG_NUMBERS:
                return column.with_(role="id")
            if column.type != "date" and not column.unit and (why := why_it_identifies(values, first_rows)):
                return column.with_(type="id", role="id", format=_format_of_ids(values), blank=[], why=why)
        if name not in trusted and (name in undated_marks or is_late(values)):
            return column.with_(role="unused", why=_UNDATED if name in undated_marks else _LATE)
        return column.with_(role="feature")

    found = {values.name: decided(values, columns[values.name]) for values in people}
    if len(recipe.people.key) == 1 and not recipe.people.person:
        ids = (name for name, column in found.items() if column.role == "id" and names_a_person(name))
        if own := next((name for name in ids if people[name].drop_nulls().is_duplicated().any()), None):
            logger.info("Rows with the same %r count as one person's, and stay in one fold.", own)
            found |= {name: column.with_(role="key") for name, column in found.items() if column.role == "person"}
            found[own] = found[own].with_(role="person", why="it repeats, and its name says that it names a person")
    trusted |= {name for name, column in found.items() if column.type == "text"}
    open_to_doubt = [name for name, column in found.items() if column.role == "feature" and name not in trusted]
    if not any(column.role == "person" for column in found.values()):
        candidates = [name for name, column in found.items() if column.role == "id"] + [
            name for name in open_to_doubt if not statements.about(name).type
        ]
        if own := repeated_person([people[name] for name in candidates], [people[name] for name in open_to_doubt]):
            logger.info("Rows with the same %r count as one person's, and stay in one fold.", own)
            found[own] = found[own].with_(type="id", role="person", blank=[], why=_REPEATS)
    for name in following_the_log([people[name] for name in open_to_doubt if found[name].role == "feature"]):
        found[name] = found[name].with_(role="unused", why=_FOLLOWING)
    return found


def tell_what_is_left_out(columns: Mapping[str, ColumnSchema]) -> None:
    by_reason = defaultdict(list)
    for name, column in columns.items():
        if way := how_to_keep(name, column):
            by_reason[column.role, column.why].append((name, way))
    for (role, why), found in by_reason.items():
        what, level = f"they identify someone ({why})" if role == "id" else f"they hold {why}", logging.INFO
        level = logging.WARNING if why in _LEAKS else level
        logger.log(
            level, "Not features, since %s: %s. To keep one: %s", what, listing(n for n, _ in found), found[0][1]
        )


def how_to_keep(name: str, column: ColumnSchema) -> str | None:
    """For a column that a guess has left out."""
    if column.why in _LEAKS:
        return f'--set "known_in_time=[{name!r}]", if it is known in advance'
    if column.role == "id" and column.why != _STATED:
        return f'--set "columns={{{name!r}: {"number" if column.format == "whole numbers" else "category"}}}"'
    return None


def _format_of_ids(values: pl.Series) -> str:
    return "whole numbers" if values.dtype.is_numeric() else "text"
