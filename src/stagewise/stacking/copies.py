"""Rows that belong in one fold, though no id says so. Apart, a model would be scored on what it has memorised."""

import logging

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stagewise.arrays import Ints
from stagewise.data.dataset import Dataset
from stagewise.data.tables.roster import person_codes

logger = logging.getLogger(__name__)

_ENOUGH = 20
_BY_CHANCE = 0.05  # copies that a row may be expected to have
_MOST_ROWS_EACH = 50


def fold_groups(dataset: Dataset) -> Ints:
    """Each row's person, with the persons of such rows made one."""
    persons = np.arange(len(dataset)) if dataset.persons is None else dataset.persons
    assert dataset.labels is not None
    if dataset.logs or not dataset.attributes.width:  # a log ties each row to a person of its own
        return persons
    found = {"are copies of others": _copies(dataset.attributes)}
    if dataset.persons is None:
        found |= {
            f"share their {column.name!r} and their outcome": _by_telltale(column, dataset.labels)
            for column in dataset.attributes
        }
    links = {why: groups for why, groups in found.items() if groups is not None}
    if not links:
        return persons
    why, groups = next(iter(links.items()))
    logger.info("%s rows %s, and stay in one fold with them.", f"{len(groups) - len(np.unique(groups)):,}", why)
    return _joined([*links.values(), persons])


def _copies(attributes: pl.DataFrame) -> Ints | None:
    """Where columns have few values, equal rows are many different people."""
    hashes = attributes.hash_rows()
    if (is_repeated := hashes.is_duplicated()).sum() < max(_ENOUGH, len(hashes) / 50):
        return None
    chance = attributes.select(pl.sum_horizontal((pl.len().over(name) / pl.len()).log() for name in attributes.columns))
    is_copy = (is_repeated & (chance.to_series() + np.log(len(hashes)) < np.log(_BY_CHANCE))).to_numpy()
    if is_copy.sum() < max(_ENOUGH, len(hashes) / 50):
        return None
    return np.where(is_copy, hashes.rank("dense").to_numpy(), len(hashes) + 1 + np.arange(len(hashes)))


def _by_telltale(column: pl.Series, labels: Ints) -> Ints | None:
    """Such as a birthday or an entry mark: rows with one value share their outcome, and rows with the next do not."""
    if not max(_ENOUGH, len(column) / _MOST_ROWS_EACH) <= column.n_unique() <= 0.8 * column.count():
        return None
    groups = person_codes(column)
    order = np.argsort(groups, kind="stable")
    is_same, agrees = np.diff(groups[order]) == 0, np.diff(labels[order]) == 0
    if is_same.sum() < _ENOUGH or np.count_nonzero(~agrees[~is_same]) < 10:
        return None
    return groups if (~agrees[is_same]).mean() < 0.25 * (~agrees[~is_same]).mean() else None


def _joined(groupings: list[Ints]) -> Ints:
    rows = np.arange(len(groupings[0]))
    firsts = [first[place] for _, first, place in (np.unique(each, True, True) for each in groupings)]
    links = coo_array(
        (np.ones(len(rows) * len(firsts)), (np.tile(rows, len(firsts)), np.concatenate(firsts))), (len(rows),) * 2
    )
    return connected_components(links, directed=False)[1].astype(np.int64)
