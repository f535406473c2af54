"""Rows that belong in one fold, though no id says so. Apart, a model would be scored on what it has memorised."""

import logging
from itertools import combinations

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stagewise.arrays import Ints
from stagewise.data.dataset import Dataset
from stagewise.data.tables.roster import person_codes

logger = logging.getLogger(__name__)

_ENOUGH = 20
_MOST_COLUMNS, _MOST_IN_COMMON = 40, 0.6
_BY_CHANCE = 0.05  # copies that a row may be expected to have
_MOST_ROWS_EACH = 50


def fold_groups(dataset: Dataset) -> Ints:
    """Each row's person, with the persons of such rows made one."""
    persons = np.arange(len(dataset)) if dataset.persons is None else dataset.persons
    assert dataset.labels is not None
    if dataset.logs or not dataset.attributes.width:  # a log ties each row to a person of its own
        return persons
    found = {"are copies of others, or nearly": _copies(dataset.attributes, dataset.labels)}
    if dataset.persons is None:
        found |= {
            f"share their {column.name!r} and their outcome": _by_telltale(column, dataset.labels)
            for column in dataset.attributes
            if column.name not in dataset.texts  # a stock phrase may well go with one outcome
        }
    links = {why: groups for why, groups in found.items() if groups is not None}
    if not links:
        return persons
    why, groups = next(iter(links.items()))
    logger.info("%s rows %s, and stay in one fold with them.", f"{len(groups) - len(np.unique(groups)):,}", why)
    return _joined([*links.values(), persons])


def _copies(attributes: pl.DataFrame, labels: Ints) -> Ints | None:
    """Rows with too much in common for chance. Where columns have few values, equal rows are different people."""
    by_detail = sorted(attributes, key=lambda column: -column.head(10_000).n_unique())[:_MOST_COLUMNS]
    hashes = np.array([column.hash(seed).to_numpy() for seed, column in enumerate(by_detail)])
    # Only rows that are equal in all columns, in the more detailed ones, or in two of the most detailed are compared.
    blocks = [
        hashes,
        hashes[: (len(hashes) + 1) // 2],
        *(hashes[list(two)] for two in combinations(range(len(hashes[:4])), 2)),
    ]
    a, b = np.hstack([_neighbours(block.sum(axis=0)) for block in blocks])
    is_alike = sum(column[a] == column[b] for column in hashes) >= _MOST_IN_COMMON * len(hashes)
    if len(a := a[is_alike]) < max(_ENOUGH, len(labels) / 100):
        return None
    b, chance = b[is_alike], np.full(len(a), np.log(len(labels)))
    for column in hashes:
        counts = pl.DataFrame({"value": column}).select(pl.len().over("value")).to_numpy()[a, 0]
        chance += np.log(counts / len(labels)) * (column[a] == column[b])
    a, b = a[chance < np.log(_BY_CHANCE)], b[chance < np.log(_BY_CHANCE)]
    # Rows that are merely alike differ in their outcome far more often than copies do.
    if len(np.unique(a)) < max(_ENOUGH, len(labels) / 100) or (labels[a] != labels[b]).mean() > 0.3 * labels.var():
        return None
    groups = _linked(a, b, len(labels))
    return groups if np.bincount(groups).max() <= max(_MOST_ROWS_EACH, len(labels) / 20) else None


def _neighbours(keys: Ints) -> Ints:
    """Two rows of places: each row, and the next with the same key."""
    order = np.argsort(keys)
    return np.array([order[:-1], order[1:]])[:, keys[order[:-1]] == keys[order[1:]]]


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
    return _linked(np.tile(rows, len(firsts)), np.concatenate(firsts), len(rows))


def _linked(a: Ints, b: Ints, rows: int) -> Ints:
    return connected_components(coo_array((np.ones(len(a)), (a, b)), (rows, rows)), directed=False)[1].astype(np.int64)
