"""The logistic model tree (Landwehr, Hall and Frank 2005).

LogitBoost fits a linear model at each node, starting from its parent's. The tree is grown by information gain, then
pruned by cost and complexity, at a price per leaf that cross-validation chooses.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import entr, expit

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import DenseInputs, Scaling
from stagewise.features.matrix import Matrix
from stagewise.learners._linear import log_losses, prior_log_odds
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna

PRUNING_FOLDS = 3
LEAF_PRICES = (np.inf, *(2.0 ** np.arange(9, 0, -1)))  # in summed log loss; the simplest tree first
MIN_LEAF_ROWS = 15
SPLIT_SAMPLE_ROWS = 4000
MAX_RESPONSE = 3.0  # LogitBoost's cap on the working response


@stored("model_tree_node")
@dataclass(frozen=True)
class Node:
    weights: Floats
    intercept: float
    loss: float  # of this node's own model on its training rows
    column: int = 0
    threshold: float = 0.0
    children: tuple["Node", ...] = ()

    def logits(self, dense: Floats) -> Floats:
        if not self.children or not len(dense):
            return dense @ self.weights + self.intercept
        logits, right = np.empty(len(dense)), dense[:, self.column] > self.threshold
        for child, side in zip(self.children, (~right, right), strict=True):
            logits[side] = child.logits(dense[side])
        return logits

    def pruned(self, price: float) -> "Node":
        """The subtree with the least loss plus `price` for each leaf."""
        branch = replace(self, children=tuple(child.pruned(price) for child in self.children))
        return branch if branch._cost(price) < self.loss + price else replace(self, children=())

    def _cost(self, price: float) -> float:
        return sum(child._cost(price) for child in self.children) if self.children else self.loss + price


@stored("model_tree")
@dataclass(frozen=True)
class ModelTreeModel:
    inputs: DenseInputs
    root: Node

    def predict(self, rows: Matrix) -> Floats:
        return expit(self.inputs.apply(self.root.logits, rows))


class ModelTree(Learner):
    iterations: PositiveInt = 30  # of LogitBoost, at each node
    depth: int = Field(3, ge=0, le=12)
    scaling: Scaling = "standard"

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        inputs, order = DenseInputs.fit(rows, self.scaling), np.random.default_rng(seed).permutation(len(rows))
        dense, labels, counts = inputs.transform(rows)[order], labels[order], rows.weights_or_ones[order]
        start = Node(np.zeros(inputs.width), prior_log_odds(labels, counts), np.inf)
        losses = np.empty((len(LEAF_PRICES), len(rows)))
        for fold in range(PRUNING_FOLDS):
            held = np.arange(len(rows)) % PRUNING_FOLDS == fold
            tree, held_dense = self._grow(start, dense[~held], labels[~held], counts[~held], self.depth), dense[held]
            losses[:, held] = [log_losses(tree.pruned(each).logits(held_dense), labels[held]) for each in LEAF_PRICES]
        losses *= counts
        excess = losses - losses[losses.mean(axis=1).argmin()]
        price = LEAF_PRICES[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / len(rows) ** 0.5)]
        depth = 0 if price == np.inf else self.depth
        return ModelTreeModel(inputs, self._grow(start, dense, labels, counts, depth).pruned(price))

    def _grow(self, parent: Node, dense: Floats, labels: Ints, counts: Floats, depth: int) -> Node:
        node = logit_boost(parent, dense, labels, counts, self.iterations)
        some = slice(SPLIT_SAMPLE_ROWS)
        split = _best_split(dense[some], labels[some], counts[some]) if depth else None
        if split is None:
            return node
        column, threshold = split
        right = dense[:, column] > threshold
        children = tuple(
            self._grow(node, dense[side], labels[side], counts[side], depth - 1) for side in (~right, right)
        )
        return replace(node, column=column, threshold=threshold, children=children)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {"iterations": trial.suggest_int("iterations", 5, 80, log=True)}


def logit_boost(start: Node, dense: Floats, labels: Ints, counts: Floats, iterations: int) -> Node:
    """Go on from a linear model. Each iteration adds the one-column regression that best fits the working response."""
    weights, intercept, centre = start.weights.copy(), start.intercept, dense.mean(axis=0)
    logits, targets = (dense @ weights + intercept).astype(np.float32), labels.astype(np.float32)
    centred = np.ascontiguousarray((dense - centre).T)
    squares, counts = np.square(centred), counts.astype(np.float32)
    for _ in range(iterations if len(weights) else 0):
        risk = expit(logits)
        errors = targets - risk
        row_weights = np.maximum(np.maximum(risk * (1 - risk), np.abs(errors) / MAX_RESPONSE), 1e-6)
        row_weights, errors = counts * row_weights, counts * errors
        total, error = row_weights.sum(), errors.sum()
        means = centred @ row_weights / total
        covariances = centred @ errors - means * error
        variances = np.maximum(squares @ row_weights - total * np.square(means), 1e-4 * total)
        best = np.argmax(np.square(covariances) / variances)
        slope = covariances[best] / variances[best]
        shift = error / total - slope * means[best]
        logits += slope * centred[best] + shift
        weights[best] += slope
        intercept += float(shift - slope * centre[best])
    return Node(weights, intercept, float((counts * log_losses(logits, targets)).sum()))


def _best_split(dense: Floats, labels: Ints, weights: Floats) -> tuple[int, float] | None:
    """The column and threshold with the most information gain, if any leaves enough rows on both sides."""
    count, positives = len(labels), int(labels.sum())
    if count < 2 * MIN_LEAF_ROWS or positives in (0, count) or not dense.size:
        return None
    order = np.argsort(dense.T, axis=1)
    sizes = np.unique(np.linspace(MIN_LEAF_ROWS, count - MIN_LEAF_ROWS, 256).astype(np.intp))
    ordered = np.take_along_axis(dense.T, order, axis=1)
    thresholds = ordered[:, sizes - 1]
    # Rows that tie with a threshold go left with it.
    left = np.array([each.searchsorted(points, "right") for each, points in zip(ordered, thresholds, strict=True)])
    running = [(weights * side)[order].cumsum(axis=1) for side in (labels, 1 - labels)]
    on_left = [np.take_along_axis(each, left - 1, axis=1) for each in running]
    on_right = [each[:, -1:] - part for each, part in zip(running, on_left, strict=True)]
    entropy = _entropy(*on_left) + _entropy(*on_right)
    entropy[count - left < MIN_LEAF_ROWS] = np.inf
    best = np.unravel_index(entropy.argmin(), entropy.shape)
    return None if entropy[best] == np.inf else (int(best[0]), float(thresholds[best]))


def _entropy(positives: Floats, negatives: Floats) -> Floats:
    return entr(positives) + entr(negatives) - entr(positives + negatives)
