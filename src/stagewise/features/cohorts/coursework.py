"""Marks and deadlines against the cohort: ranks within each piece of work, and work that is missing."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.cohorts.catalogue import Catalogue
from stagewise.features.logs.axes import LogAxes
from stagewise.features.logs.feature import GRADEBOOK, Feature, Topic, ratio
from stagewise.features.logs.gradebook import latest_of
from stagewise.features.logs.groups import Groups
from stagewise.features.logs.items import Visits
from stagewise.features.logs.summary import LogSummary


def ranks_within_items(summary: LogSummary, column: str, rank: Floats, absent: Floats | None) -> Iterator[Feature]:
    """`rank` is each entry's among the cohort's values for its item, and `absent` each row's missing work."""
    what, by_row = f"{column} in {summary.axes.name}", Groups(summary.events.row, summary.rows)
    topic = Topic(what, GRADEBOOK, needs_cohort=True)
    yield topic.plain(f"mean rank of {what}, item by item", by_row.mean(rank))
    yield topic.plain(f"lowest rank of {what}, item by item", by_row.min(rank))
    yield topic.plain(f"rank of the latest {what} within its item", latest_of(by_row, rank, summary.events.age))
    if absent is None:
        return
    # Having no mark is bad where work was due and means nothing where none was. These two tell the cases apart,
    # which carries over to a course with other deadlines. Half a middling mark keeps the first from being blank.
    standing = (by_row.sum(rank) + 0.25) / (by_row.sum(~np.isnan(rank)) + absent + 0.5)
    worst = np.where(absent > 0, 0, np.nan_to_num(by_row.min(rank), nan=0.5))
    yield topic.plain(f"mean rank of {what}, with missing work as the lowest", standing)
    yield topic.plain(f"lowest rank of {what}, with missing work as the lowest", worst)


def missing(
    catalogue: Catalogue, is_listed: bool, axes: LogAxes, visits: Visits, entry: Ints, index: Ints
) -> Iterator[Feature]:
    """Work that was due and is not in the log, its count first. `entry` places the visits in the catalogue."""
    name = axes.name
    topic = Topic(f"missing {name}", GRADEBOOK, needs_cohort=not is_listed)
    handed_in = visits.table(np.ones(len(entry)), entry, len(catalogue.keys))

    def due_and_missing(amount: Floats | Mask) -> tuple[Floats, Floats]:
        due = catalogue.per_cohort(amount)[index[visits.rows]]
        return due, due - handed_in @ np.nan_to_num(amount.astype(np.float32))

    is_due = ~np.isnan(catalogue.due_age)
    due, absent = due_and_missing(is_due)
    weight_due, weight_absent = due_and_missing(catalogue.weight)
    yield topic.plain(f"{name} that was due and is missing", absent)
    yield topic.plain(f"share of the {name} due that is missing", ratio(absent, due, 0))
    yield topic.plain(f"weight of the missing {name}", weight_absent)
    by_share = due_and_missing(is_due * catalogue.share)[1]
    yield topic._replace(needs_cohort=True).plain(f"missing {name}, by how many of the cohort did it", by_share)
    yield topic.plain(f"days that missing {name} is overdue, summed", due_and_missing(catalogue.due_age)[1])
    yield topic.plain(f"weight of the {name} due so far", weight_due)
