"""Logistic regression with an L2 penalty, on the columns and optionally on the items that each row used."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import PositiveFloat
from scipy.sparse import csr_array
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import DenseInputs, Scaling
from stagewise.features.matrix import Matrix
from stagewise.learners._linear import LinearModel, item_inputs, log_losses, prior_log_odds
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping

if TYPE_CHECKING:
    import optuna

MAX_STEPS = 100


class Logistic(Learner):
    keeps_directions: ClassVar[bool] = True
    varies_by_seed: ClassVar[bool] = False

    l2: PositiveFloat = 20.0
    scaling: Scaling = "bins"
    items: bool = False

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        from scipy.optimize import Bounds, minimize

        inputs = DenseInputs.fit(rows, self.scaling)
        dense, targets = inputs.transform(rows), labels.astype(np.float32)
        counts = rows.weights_or_ones.astype(np.float32)
        used = rows.items if self.items else None
        items = csr_array((len(rows), 0), dtype=np.float32) if used is None else item_inputs(used)
        stopper = stopping.stopper(MAX_STEPS, patience=None)

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            intercept, weights, item_weights = np.split(point.astype(np.float32), [1, 1 + inputs.width])
            logits = dense @ weights + items @ item_weights + intercept
            errors = counts * (expit(logits) - targets)
            loss = (counts * log_losses(logits, targets)).sum(dtype=np.float64)
            gradient = np.concatenate([[errors.sum()], errors @ dense, errors @ items], dtype=np.float64)
            gradient[1:] += self.l2 * point[1:]
            return loss + self.l2 / 2 * point[1:] @ point[1:], gradient

        def after_step(_: Floats) -> None:
            stopper.report()
            if stopper.done:
                raise StopIteration

        start = np.zeros(1 + inputs.width + items.shape[1])
        start[0] = prior_log_odds(labels, rows.weights_or_ones)
        bounds = None
        if rows.directions:
            signs = np.pad(inputs.directions(rows.directions), (1, items.shape[1]))
            bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
        best = minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, callback=after_step, tol=1e-6
        ).x
        intercept, weights, item_weights = np.split(best, [1, 1 + inputs.width])
        return LinearModel(inputs, weights, float(intercept[0]), None if used is None else item_weights)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {"l2": trial.suggest_float("l2", 0.3, 1000, log=True)}
