"""Arithmetic on risks that every layer needs: their log odds, and how good they are.

`weights` says how much each row counts. Without it, all count the same.
"""

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.errors import StagewiseError


def log_odds(risk: Floats, least: float = 1e-5) -> Floats:
    """Risks are kept `least` away from 0 and 1, or a forest's flat answer would be an outlier that decides a blend.

    >>> log_odds(np.array([0.5, 1.0])).round(1).tolist()
    [0.0, 11.5]
    """
    clipped = np.clip(np.asarray(risk, dtype=np.float64), least, 1 - least)
    return np.log(clipped / (1 - clipped))


def auc(labels: Ints, risk: Floats, weights: Floats | None = None) -> float:
    """The chance that a positive row outranks a negative one, with a tie as half.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]))
    0.75
    """
    require_both_outcomes(labels)
    positive = labels == 1
    if weights is None:  # sorting values is several times quicker than ordering rows
        return float(share_below(np.sort(risk[positive]), np.sort(risk[~positive])).mean())
    return float(np.average(placements(labels, risk, weights)[positive], weights=weights[positive]))


def average_precision(labels: Ints, risk: Floats, weights: Floats | None = None) -> float:
    _, hits, false_alarms = flagged_by_threshold(labels, risk, weights)
    return float(np.diff(hits / hits[-1], prepend=0) @ (hits / (hits + false_alarms)))


def log_loss(labels: Ints, risk: Floats, weights: Floats | None = None) -> float:
    return float(np.average(row_losses(labels, risk), weights=weights))


def row_losses(labels: Ints, risk: Floats) -> Floats:
    """Each row's log loss, which stays finite for a risk of 0 or 1."""
    return -np.log(np.abs(risk - (1.0 - labels)) + 1e-12)


def placements(labels: Ints, risk: Floats, weights: Floats | None = None) -> Floats:
    """For each row, the share of the other class against which it is ranked rightly."""
    require_both_outcomes(labels)
    order, weights = np.argsort(risk), or_ones(weights, len(labels))
    positives, negatives = order[labels[order] == 1], order[labels[order] != 1]
    placed = np.empty(len(risk))
    placed[positives] = share_below(risk[positives], risk[negatives], weights[negatives])
    placed[negatives] = 1 - share_below(risk[negatives], risk[positives], weights[positives])
    return placed


def flagged_by_threshold(labels: Ints, risk: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Every distinct risk from the highest down, and the positive and the negative rows that reach it."""
    require_both_outcomes(labels)
    order = np.argsort(risk)[::-1]
    ends, counts = np.flatnonzero(np.append(np.diff(risk[order]) != 0, True)), or_ones(weights, len(labels))[order]
    hits, false_alarms = (np.cumsum(counts * side)[ends] for side in (labels[order], 1 - labels[order]))
    return risk[order][ends], hits, false_alarms


def has_both_outcomes(labels: Ints) -> bool:
    return 0 < int(np.count_nonzero(labels)) < len(labels)


def require_both_outcomes(labels: Ints) -> None:
    if not has_both_outcomes(labels):
        raise StagewiseError(
            f"Judging a ranking needs both outcomes, and {np.count_nonzero(labels):,} of these {len(labels):,} rows "
            "are positive. Check the label, or give more rows."
        )


def share_below(values: Floats, ordered: Floats, weights: Floats | None = None) -> Floats:
    """For each value, the share of `ordered` and its `weights` that lies below it, with a tie as half."""
    below = np.append(0, np.cumsum(or_ones(weights, len(ordered))))
    first, last = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return (below[first] + below[last]) / (2 * below[-1])


def or_ones(weights: Floats | None, rows: int) -> Floats:
    return np.ones(rows) if weights is None else weights


def weights_of(rows: Ints | Mask | slice, weights: Floats | None) -> Floats | None:
    return None if weights is None else weights[rows]


def in_rows(weights: Floats) -> Floats:
    """Scaled to add up to the number of equal rows that would say as much (Kish's effective sample size).

    Penalties and tests of significance count in rows, so this frees them from the user's scale.

    >>> in_rows(np.array([250.0, 250.0, 500.0])).round(2).tolist()
    [0.67, 0.67, 1.33]
    """
    shares = weights / weights.max()
    scaled = np.maximum(shares * (shares.sum() / np.square(shares).sum()), 1e-12)
    return scaled.astype(np.float32).astype(np.float64)  # rounded, so that every scale gives the very same numbers
