"""Logistic regression with an L2 penalty, on the columns and optionally on the items that each row used."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PositiveFloat
from scipy.sparse import csr_array
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import DenseInputs, Scaling
from stagewise.features.matrix import Matrix
from stagewise.learners.base import Learner, Model
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    from optuna import Trial

MAX_STEPS = 100
ITEM_SCALE = 0.25  # items are many and each says little, so they are shrunk harder than columns


@stored("linear")
@dataclass(frozen=True)
class LinearModel:
    inputs: DenseInputs
    weights: Floats
    intercept: float
    item_weights: Floats | None = None

    def predict(self, rows: Matrix) -> Floats:
        logits = self.inputs.transform(rows) @ self.weights + self.intercept
        if self.item_weights is not None and rows.items is not None:
            logits += _item_inputs(rows.items) @ self.item_weights
        return expit(logits)


class Logistic(Learner):
    l2: PositiveFloat = 10.0
    scaling: Scaling = "bins"
    items: bool = False

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> Model:
        from scipy.optimize import minimize

        inputs = DenseInputs.fit(rows, self.scaling)
        dense, targets = inputs.transform(rows), labels.astype(np.float32)
        used = rows.items if self.items else None
        items = csr_array((len(rows), 0), dtype=np.float32) if used is None else _item_inputs(used)
        watch = stopping.watch(MAX_STEPS, patience=None)

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            intercept, weights, item_weights = np.split(point.astype(np.float32), [1, 1 + inputs.width])
            logits = dense @ weights + items @ item_weights + intercept
            errors = expit(logits) - targets
            loss = (np.logaddexp(0, logits) - targets * logits).sum(dtype=np.float64)
            gradient = np.concatenate([[errors.sum()], errors @ dense, errors @ items], dtype=np.float64)
            gradient[1:] += self.l2 * point[1:]
            return loss + self.l2 / 2 * point[1:] @ point[1:], gradient

        def after_step(_: Floats) -> None:
            watch.report()
            if watch.done:
                raise StopIteration

        start = np.zeros(1 + inputs.width + items.shape[1])
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", callback=after_step, tol=1e-6).x
        intercept, weights, item_weights = np.split(best, [1, 1 + inputs.width])
        return LinearModel(inputs, weights, float(intercept[0]), None if used is None else item_weights)

    @classmethod
    def search_space(cls, trial: "Trial") -> dict[str, Any]:
        return {
            "l2": trial.suggest_float("l2", 0.3, 1000, log=True),
            "scaling": trial.suggest_categorical("scaling", ["bins", "rank", "standard"]),
        }


def _item_inputs(items: csr_array) -> csr_array:
    amounts = ITEM_SCALE * np.sign(items.data) * np.log1p(np.abs(items.data))
    return csr_array((amounts.astype(np.float32), items.indices, items.indptr), shape=items.shape)
