"""Checks before training, for data that would give a model that looks good and is of no use."""

import numpy as np
import polars as pl

from stagewise.arrays import Ints, Mask
from stagewise.data.columns.inference import as_meant
from stagewise.data.columns.places import without_blanks
from stagewise.data.columns.words import names_a_person, names_an_id
from stagewise.data.dataset import Dataset
from stagewise.errors import StagewiseError, listing
from stagewise.evaluation.metrics import auc
from stagewise.recipe import Recipe

_GIVEAWAY_AUC = 0.98
_FEWEST_ROWS = 30  # in fewer, chance can look like a leak
_FEWEST_LEAVERS = 10
_FEW_VALUES = 50
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 20_000, 500


def screen(dataset: Dataset, recipe: Recipe, leavers: Mask | None = None) -> None:
    """Refuse one class only, a person's id that repeats unannounced, and a column that gives the future away."""
    labels = dataset.labels
    if labels is None or len(np.unique(labels)) < 2:
        which = "nobody" if labels is None or not labels.any() else "everybody"
        raise StagewiseError(
            f"Of the {len(dataset):,} rows to learn from, {which} is at risk, and training needs both classes. "
            "Check --positive, or the recipe's `label` and `cutoff`."
        )
    suspects = [as_meant(column) for column in dataset.attributes if column.name not in recipe.known_in_time]
    if recipe.people.person_column is None:
        identifiers = [column for column in dataset.keys if column.name in (recipe.identifiers or ())]
        for column in [*identifiers, *suspects]:
            if column.name not in recipe.people.cohort and _is_repeated_person(column, dataset.attributes):
                raise StagewiseError(
                    f"Column {column.name!r} looks like a person's id, and it repeats. With one person on both sides "
                    f"of a fold, the model would seem better than it is. Add --person {column.name!r} "
                    "(`people.person`). If it is a fair category, list it under `known_in_time`."
                )
    _refuse_giveaways(suspects, labels, "the label", recipe)
    # A current status marks those who left after the label's window too, so the label alone would not show it up.
    if leavers is not None and min(leavers.sum(), (~leavers).sum()) >= _FEWEST_LEAVERS:
        _refuse_giveaways(suspects, leavers.astype(np.int8), repr(recipe.people.left_at), recipe)


def _refuse_giveaways(suspects: list[pl.Series], labels: Ints, what: str, recipe: Recipe) -> None:
    # A giveaway shows in any large sample.
    share = max(_ENOUGH_ROWS / len(labels), _ENOUGH_OF_A_CLASS / np.bincount(labels).min())
    sample = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < share)
    leaks = (
        [each.name for each in pl.DataFrame(suspects)[sample] if _gives_away(each, labels[sample])] if suspects else []
    )
    if leaks and len(labels) >= _FEWEST_ROWS:
        raise StagewiseError(
            f"Column {listing(leaks)} all but gives {what} away, so it was probably filled in after the outcome. "
            f'Leave it out with --set "drop={[*recipe.drop, *leaks]}". If it really is known when you predict, '
            "list it under `known_in_time` instead."
        )


def _is_repeated_person(column: pl.Series, attributes: pl.DataFrame) -> bool:
    """By its name; or, for any other id, because most columns that vary never do so within one of its values."""
    if column.dtype != pl.String and not names_an_id(column.name):
        return False
    values = without_blanks(column)
    if (distinct := values.n_unique()) == len(values) or distinct < 20:
        return False
    if names_a_person(column.name):
        return True
    if not (names_an_id(column.name) or distinct > len(values) / 10):
        return False
    repeats = column.is_duplicated() & column.is_not_null()
    groups = column.filter(repeats)
    varied = [each for each in attributes.drop(column.name, strict=False).filter(repeats) if each.n_unique() > 1]
    if (count := groups.n_unique()) < 20 or len(varied) < 3:
        return False
    fixed = sum(pl.DataFrame([groups, each]).n_unique() == count for each in varied)
    return fixed >= 2 and fixed > len(varied) / 2


def _gives_away(column: pl.Series, labels: Ints) -> bool:
    if column.null_count() == len(column):
        return False
    is_number, is_ordered = column.dtype.is_numeric(), column.dtype.is_numeric() or column.dtype.is_temporal()
    numbers = (column if is_number else column.rank("dense")).cast(pl.Float64).to_numpy()
    blank = np.isnan(numbers)
    if is_ordered:
        ends = [np.where(blank, end, numbers) for end in (-np.inf, np.inf)] if blank.any() else [numbers]
        if any(abs(auc(labels, each) - 0.5) >= _GIVEAWAY_AUC - 0.5 for each in ends):
            return True
    groupings: list[Ints] = [blank.astype(np.intp)] if blank.any() else []
    if len(levels := np.unique(numbers)) <= _FEW_VALUES or not is_number:
        groupings.append(np.searchsorted(levels, numbers))
    return any(_groups_give_away(groups, labels) for groups in groupings)


def _groups_give_away(groups: Ints, labels: Ints) -> bool:
    sizes, positives, rate = np.bincount(groups), np.bincount(groups, labels), labels.mean()
    # A leaving date is filled in for only some of those at risk, but for nobody else.
    certain = (positives >= 0.995 * sizes) & (positives >= 0.25 * labels.sum()) & (sizes * np.log(rate) < np.log(1e-9))
    # Each row is judged by the rest of its group, or a column of unique values would predict perfectly.
    others = (positives[groups] - labels + rate) / sizes[groups]
    return bool(certain.any()) or auc(labels, others) >= _GIVEAWAY_AUC
