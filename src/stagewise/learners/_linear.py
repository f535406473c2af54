"""The linear model on the scale of log odds, and its smallest cases."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import DenseInputs
from stagewise.features.matrix import Matrix
from stagewise.storage import stored

ITEM_SCALE = 0.35  # items are many and each says little, so they are shrunk harder than columns


@stored("linear")
@dataclass(frozen=True)
class LinearModel:
    inputs: DenseInputs
    weights: Floats
    intercept: float
    item_weights: Floats | None = None

    def predict(self, rows: Matrix) -> Floats:
        logits = self.inputs.apply(lambda dense: dense @ self.weights, rows) + self.intercept
        if self.item_weights is not None and rows.items is not None:
            logits += item_inputs(rows.items) @ self.item_weights
        return expit(logits)


def item_inputs(items: csr_array) -> csr_array:
    amounts = ITEM_SCALE * np.sign(items.data) * np.log1p(np.abs(items.data))
    return csr_array((amounts.astype(np.float32), items.indices, items.indptr), shape=items.shape)


def prior_log_odds(labels: Ints, weights: Floats) -> float:
    """Of the positive class; finite even if it is absent."""
    negatives, positives = np.bincount(labels, weights, 2)
    return float(np.log((positives + 0.5) / (negatives + 0.5)))


def log_losses(logits: Floats, labels: Ints | Floats) -> Floats:
    return np.maximum(logits, 0) - labels * logits + np.log1p(np.exp(-np.abs(logits)))


def platt_scale(scores: Floats, labels: Ints, weights: Floats) -> tuple[float, float]:
    """The positive slope and the intercept that turn scores into log odds."""
    from scipy.optimize import minimize

    mean, spread = scores.mean(), scores.std() + 1e-12
    design = np.stack([(scores - mean) / spread, np.ones(len(scores))], axis=1)
    negatives, positives = np.bincount(labels, weights, 2)
    targets, total = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2)), weights.sum()

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        logits = design @ line
        loss = (weights * log_losses(logits, targets)).sum()
        return loss / total, (weights * (expit(logits) - targets)) @ design / total

    slope, intercept = minimize(
        loss_and_gradient, [1, prior_log_odds(labels, weights)], jac=True, bounds=[(0.01, 20), (-20, 20)]
    ).x
    return float(slope / spread), float(intercept - slope * mean / spread)
