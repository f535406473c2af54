"""The check for a column that gives the outcome away. Its model would look good and be of no use."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from stagewise.arrays import Ints, Mask
from stagewise.data.checks.findings import Fault
from stagewise.data.columns.prose import shared_terms, terms_used
from stagewise.data.dataset import Dataset
from stagewise.errors import listing
from stagewise.recipe import Recipe
from stagewise.risks import auc

_GIVEAWAY_AUC = 0.98
_FEWEST_ROWS = 30  # in fewer, chance can look like a leak
_FEWEST_LEAVERS = 10
# How many of them one value must mark, and nobody else. A fair category, such as a season pass, may all leave in time.
_SHARE_OF_AT_RISK, _SHARE_OF_LEAVERS = 0.25, 0.9
_FEW_VALUES = 50
_PURE, _BY_CHANCE = 0.995, 1e-4
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 20_000, 500


def giveaways(dataset: Dataset, recipe: Recipe, leavers: Mask) -> Iterator[Fault]:
    """`leavers` marks the rows that have left since the cutoff."""
    assert dataset.labels is not None
    suspects = [column for column in dataset.attributes if column.name not in recipe.known_in_time]
    persons = np.arange(len(dataset)) if dataset.persons is None else dataset.persons
    found = {"the label": _giveaways(suspects, dataset.texts, dataset.labels, persons, _SHARE_OF_AT_RISK)}
    if leavers.any():
        found[repr(recipe.people.left_at)] = _current_statuses(suspects, dataset.texts, leavers, persons)
    for what, leaks in found.items():
        if leaks:
            yield Fault(
                f"Column {listing(leaks)} all but gives {what} away, so it was probably filled in after the outcome. "
                f'Leave it out with --set "drop={[*recipe.drop, *leaks]}". If it really is known when you predict, '
                "list it under `known_in_time` instead."
            )


def _current_statuses(suspects: list[pl.Series], texts: Collection[str], leavers: Mask, persons: Ints) -> list[str]:
    """These also mark those who left after the label's window, so the label alone would not show them up."""
    # With several rows of one person, anything unique to them, such as a birthday, would pass for one.
    rows = np.unique(persons, return_index=True)[1]
    has_left = leavers[rows].astype(np.int8)
    if np.bincount(has_left, minlength=2).min() < _FEWEST_LEAVERS:
        return []
    return _giveaways([column[rows] for column in suspects], texts, has_left, rows, _SHARE_OF_LEAVERS)


def _giveaways(
    suspects: list[pl.Series], texts: Collection[str], labels: Ints, persons: Ints, least_share: float
) -> list[str]:
    if not suspects or len(labels) < _FEWEST_ROWS:
        return []
    # A giveaway shows in any large sample.
    share = max(_ENOUGH_ROWS / len(labels), _ENOUGH_OF_A_CLASS / np.bincount(labels).min())
    sample = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < share)
    labels, persons = labels[sample], persons[sample]
    columns = (
        _verdicts(each, labels, persons) if each.name in texts else each for each in pl.DataFrame(suspects)[sample]
    )
    return [each.name for each in columns if _gives_away(each, labels, least_share)]


def _verdicts(texts: pl.Series, labels: Ints, persons: Ints) -> pl.Series:
    """A text as a number: 1 if it has a word that only cases have, -1 for one that only the others have, or else 0.

    Such words are found among one half of the people and looked for in the other, where a find by chance fails.
    """
    words, verdicts = terms_used(texts, pl.Enum(shared_terms(texts, persons))), np.zeros(len(texts))
    distinct, person = np.unique(persons, return_inverse=True)
    is_first = (np.random.default_rng(1).random(len(distinct)) < 0.5)[person]
    for seen in (is_first, ~is_first):
        users = seen @ words
        for sign, side in ((1, labels == 1), (-1, labels == 0)):
            is_certain = ((seen & side) @ words >= _PURE * users) & (side.mean() ** users < _BY_CHANCE)
            verdicts[~seen] += sign * (words @ is_certain > 0)[~seen]
    return pl.Series(texts.name, verdicts).set(texts.is_null(), None)


def _gives_away(column: pl.Series, labels: Ints, least_share: float) -> bool:
    if column.null_count() == len(column):
        return False
    is_number, is_ordered = column.dtype.is_numeric(), column.dtype.is_numeric() or column.dtype.is_temporal()
    numbers = (column if is_number else column.rank("dense")).cast(pl.Float64).to_numpy()
    blank = np.isnan(numbers)
    if is_ordered:
        ends = [np.where(blank, end, numbers) for end in (-np.inf, np.inf)] if blank.any() else [numbers]
        if any(abs(auc(labels, each) - 0.5) >= _GIVEAWAY_AUC - 0.5 for each in ends):
            return True
    # A leaving date or reason is filled in for only some of them, but for nobody else.
    if blank.any() and _groups_give_away(blank.astype(np.intp), labels, _SHARE_OF_AT_RISK):
        return True
    if len(levels := np.unique(numbers)) > _FEW_VALUES and is_number:
        return False
    return _groups_give_away(np.searchsorted(levels, numbers), labels, least_share)


def _groups_give_away(groups: Ints, labels: Ints, least_share: float) -> bool:
    sizes, positives, rate = np.bincount(groups), np.bincount(groups, labels), labels.mean()
    is_large = (positives >= least_share * labels.sum()) & (sizes * np.log(rate) < np.log(1e-9))
    certain = is_large & (positives >= _PURE * sizes)
    # Each row is judged by the rest of its group, or a column of unique values would predict perfectly.
    others = (positives[groups] - labels + rate) / sizes[groups]
    return bool(certain.any()) or auc(labels, others) >= _GIVEAWAY_AUC
