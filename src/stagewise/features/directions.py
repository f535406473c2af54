"""What `monotone` means for each column: which may move the risk only one way, and which no model may see."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stagewise.data.columns.names import name_key
from stagewise.data.cutoff.histories import labels_of
from stagewise.errors import StagewiseError, did_you_mean, listing
from stagewise.features.attributes import FEATURE_SET
from stagewise.features.cohorts.standing import labels_from
from stagewise.features.logs.feature import Topic
from stagewise.features.matrix import Column
from stagewise.recipe import Recipe
from stagewise.recipe.sql import names_in

logger = logging.getLogger(__name__)

Direction = Literal["up", "down"]


def directed(columns: Sequence[Column], monotone: Mapping[str, Direction], recipe: Recipe) -> tuple[Column, ...]:
    """A measure and its rank move together, and share a direction. All else that is made from it is withheld."""
    signs: dict[str, int] = {}
    dependents: set[str] = set()
    for name, direction in monotone.items():
        column, sign = _named(name, columns, recipe), 1 if direction == "up" else -1
        for label in _moving_with(column, columns):
            if signs.setdefault(label, sign) != sign:
                raise StagewiseError(f"`monotone` gives {label!r} both directions. Keep one.")
        if column.feature_set == FEATURE_SET:
            dependents |= {column.topic, *_made_from(column.topic, recipe)}

    def marked(column: Column) -> Column:
        is_dependent = column.feature_set == FEATURE_SET and name_key(column.topic) in map(name_key, dependents)
        return replace(
            column, direction=signs.get(column.label, 0), is_withheld=is_dependent and column.label not in signs
        )

    found = tuple(map(marked, columns))
    if withheld := [column.label for column in found if column.is_withheld]:
        logger.info("Not features, since they are made from a `monotone` column: %s.", listing(withheld))
    return found


def _named(name: str, columns: Sequence[Column], recipe: Recipe) -> Column:
    matches = [each for each in columns if each.label == name]
    matches += [each for each in columns if name_key(each.label) == name_key(name)]
    parts = [each for each in columns if each.feature_set == FEATURE_SET and name_key(each.topic) == name_key(name)]
    if not (matches or parts):
        hint = did_you_mean(name, [each.label for each in columns]) or " `stagewise features` shows them all."
        raise StagewiseError(f"`monotone` names {name!r}, which is no feature.{hint}")
    if not matches or matches[0].levels is not None or matches[0].words:
        raise StagewiseError(
            f"`monotone` needs a number, and {name!r} is a category, a date or text. `derive` a number from it."
        )
    if recipe.logs and matches[0].label in recipe.cohort_columns:
        raise StagewiseError(f"`monotone` cannot hold for {name!r}: it says with whom a person is compared.")
    return matches[0]


def _moving_with(column: Column, columns: Sequence[Column]) -> set[str]:
    """The labels of one measure, as it is and within the cohort."""
    topic, nobody = Topic("", ""), np.empty(0)
    forms = (
        labels_from([topic.ranked(each.label, nobody), topic.standardised(each.label, nobody)]) for each in columns
    )
    return {label for labels in forms if column.label in labels for label in labels}


def _made_from(attribute: str, recipe: Recipe) -> set[str]:
    """The attributes that may change when only this one's value does."""
    formulas = [(name, names_in(sql)) for table in recipe.people.tables for name, sql in table.formulas.items()]
    formulas += [(name, [part.column]) for table in recipe.people.tables for name, part in table.extract.items()]
    for table, history in recipe.histories.items():
        own = [(name, names_in(sql)) for name, sql in history.formulas.items()]
        own += [(label, names_in(each.of, each.where)) for label, each in history.features.items()]
        for name, operands in own:  # a history's column may be labelled with its table
            formulas += [
                (label, [*operands, *(f"{each} in {table}" for each in operands)])
                for label in (name, f"{name} in {table}")
            ]
    found = {attribute}
    for _ in formulas:  # one may read another, in any table
        found |= {name for name, operands in formulas if {*map(name_key, operands)} & {*map(name_key, found)}}
    return {label for name in found for label in labels_of(name)}
