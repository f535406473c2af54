"""What training works out from the data, written into the recipe so that scoring never has to."""

import logging
from typing import TypeVar

from stagewise.data.checks.identifiers import find_identifiers
from stagewise.data.checks.leaks import after_cutoff, undated_marks
from stagewise.data.columns.names import require
from stagewise.data.columns.words import names_a_person
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.files.tables import Files, describe
from stagewise.data.sources.labels import outcomes, positive_classes
from stagewise.data.sources.roster import attribute_columns
from stagewise.errors import listing
from stagewise.recipe import Recipe, Table

logger = logging.getLogger(__name__)

AnyTable = TypeVar("AnyTable", bound=Table)


def resolve(timeline: Timeline, files: Files) -> Recipe:
    """The recipe with its positive class, identifiers, late columns and spellings. With `identifiers`, it is final."""
    recipe, people, label = timeline.recipe, timeline.roster.frame, timeline.recipe.label
    if label and label.column and label.below is None and (recipe.identifiers is None or not label.positive):
        positive = positive_classes(outcomes(recipe, label, people, files), label.positive)
        recipe = recipe.model_copy(update={"label": label.model_copy(update={"positive": positive})})
    if recipe.identifiers is not None:
        return recipe
    named = [*recipe.people.columns, *recipe.audit, *recipe.drop, *recipe.known_in_time]
    require(people, named, describe(recipe.people))
    if absent := [name for name in recipe.show if name not in people.columns]:
        logger.warning("`show` names %s, which the people table does not have.", listing(absent))
    trusted = {*recipe.known_in_time, *recipe.people.cohort, *recipe.audit}
    attributes = [people[name] for name in attribute_columns(recipe, people) if name not in trusted]
    if identifiers := find_identifiers(attributes):
        logger.info("Not features, since they identify a row or a person: %s.", listing(identifiers))
    persons = [name for name in identifiers if names_a_person(name) and people[name].drop_nulls().is_duplicated().any()]
    if persons and len(recipe.people.key) == 1 and not recipe.people.person:
        logger.info("Rows with the same %r count as one person's, and stay in one fold.", persons[0])
        recipe = recipe.model_copy(update={"people": recipe.people.model_copy(update={"person": persons[0]})})
    marks = undated_marks(recipe, files)
    if late := [column.name for column in attributes if column.name in marks or after_cutoff(column, timeline)]:
        logger.warning(
            "Not features, since they hold undated marks, or dates that may be after the cutoff: %s. "
            "If one is known in advance, list it under `known_in_time`.",
            listing(late),
        )
    found = {
        "identifiers": identifiers,
        "drop": [*recipe.drop, *late],
        "people": _as_read(recipe.people, files),
        "logs": {name: _as_read(log, files) for name, log in recipe.logs.items()},
    }
    return recipe.model_copy(update=found)


def _as_read(table: AnyTable, files: Files) -> AnyTable:
    written_as = dict(sorted((files.seen.get(table.file, {}) | table.written_as).items()))
    return table.model_copy(update={"written_as": written_as, "join": [_as_read(join, files) for join in table.join]})
