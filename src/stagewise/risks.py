"""Arithmetic on risks that every layer needs: their log odds, and how well they rank."""

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.errors import StagewiseError


def log_odds(risk: Floats, least: float = 1e-5) -> Floats:
    """Risks are kept `least` away from 0 and 1, or a forest's flat answer would be an outlier that decides a blend.

    >>> log_odds(np.array([0.5, 1.0])).round(1).tolist()
    [0.0, 11.5]
    """
    clipped = np.clip(np.asarray(risk, dtype=np.float64), least, 1 - least)
    return np.log(clipped / (1 - clipped))


def auc(labels: Ints, risk: Floats) -> float:
    """The chance that a positive row outranks a negative one, with a tie as half.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]))
    0.75
    """
    require_both_outcomes(labels)
    positive = labels == 1
    return float(share_below(np.sort(risk[positive]), np.sort(risk[~positive])).mean())


def has_both_outcomes(labels: Ints) -> bool:
    return 0 < int(np.count_nonzero(labels)) < len(labels)


def require_both_outcomes(labels: Ints) -> None:
    if not has_both_outcomes(labels):
        raise StagewiseError(
            f"Judging a ranking needs both outcomes, and {np.count_nonzero(labels):,} of these {len(labels):,} rows "
            "are positive. Check the label, or give more rows."
        )


def share_below(values: Floats, ordered: Floats) -> Floats:
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))
