"""Which of the people table's columns may be features. It is decided once, in training, with all the tables at hand."""

import logging
from functools import partial

from stagewise.data.columns.names import require
from stagewise.data.cutoff.histories import labels_of
from stagewise.data.cutoff.late_columns import after_cutoff, following_the_log
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.schema.model import PEOPLE
from stagewise.data.schema.roles import how_to_keep, tell_what_is_left_out, with_roles
from stagewise.data.tables.assembling import Tables
from stagewise.data.tables.joins import describe
from stagewise.errors import StagewiseError, did_you_mean, listing

logger = logging.getLogger(__name__)


def decide_roles(tables: Tables, timeline: Timeline) -> None:
    recipe, people, columns = timeline.recipe, timeline.roster.frame, tables.columns[PEOPLE]
    if not tables.source.is_request:
        _check_names(tables, timeline)
    is_late = partial(after_cutoff, timeline=timeline)
    following = partial(following_the_log, timeline=timeline) if not tables.source.is_request else lambda _: ()
    columns |= with_roles(columns, people, recipe, is_late, _undated_marks(tables), following)
    for name, why in _barred(tables, timeline).items():
        if name in columns and columns[name].role == "feature":
            columns[name] = columns[name].with_(role="unused", why=why)
            logger.info("%r is no feature, since %s.", name, why)
    tell_what_is_left_out(columns)


def _barred(tables: Tables, timeline: Timeline) -> dict[str, str]:
    """Columns that would bring back what is kept out elsewhere, each with the reason."""
    recipe, columns, label = timeline.recipe, tables.columns[PEOPLE], timeline.recipe.label
    outcome = recipe.people.sources_of([label.column]) if label and label.column and not label.origin else set()
    barred = dict.fromkeys(outcome, "the label is made of it")
    late = {
        name
        for name, each in columns.items()
        if each.role == "unused" and "known_in_time" in str(how_to_keep(name, each))
    }
    dated = {name for each in timeline.histories for name in each.labels.values()}
    for name in recipe.people.formulas:
        sources = recipe.people.sources_of([name]) - set(recipe.known_in_time)
        if found := sorted(sources & {*outcome, *late, *dated, recipe.people.left_at}):
            barred[name] = f"it is made of {found[0]!r}, which may tell the future"
    barred = {name: why for name, why in barred.items() if name not in recipe.known_in_time}
    return barred | dict.fromkeys(dated, "a history has it")


def _check_names(tables: Tables, timeline: Timeline) -> None:
    recipe, people = timeline.recipe, timeline.roster.frame
    dated = {name for each in timeline.histories for name in each.entries.columns}
    named = [name for name in (*recipe.drop, *recipe.known_in_time) if name not in dated]
    require(people, [*recipe.people.columns, *recipe.audit, *named], describe(recipe.people))
    if absent := [name for name in recipe.show if name not in people.columns]:
        logger.warning("`show` names %s, which the people table does not have.", listing(absent))
    known = {name for part in tables.columns.values() for name in part}
    for name in recipe.columns.keys() - known - {recipe.label and recipe.label.column}:
        logger.warning("`columns` names %r, which no table has.%s", name, did_you_mean(name, known))
    made = [label for each in timeline.histories for name in each.labels.values() for label in labels_of(name)]
    for label in set(recipe.feature_labels) & {*people.columns, *made}:
        raise StagewiseError(f"The feature {label!r} has the name of a column. Give it another.")


def _undated_marks(tables: Tables) -> set[str]:
    """The columns that reach the people table from a grade sheet, where they have no date."""
    recipe, places = tables.recipe, tables.source.places
    sheets = {each for log in recipe.logs.values() if log.marks for each in places(log)}
    joined = (table for table in recipe.people.tables if sheets and sheets & places(table))
    return {name for table in joined for name in tables.read(PEOPLE, table).collect_schema()}
