"""Ridge regression with a Gaussian kernel: exact up to `landmarks` rows, and Nyström's approximation beyond."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import DenseInputs, Scaling, blocks
from stagewise.features.matrix import Matrix
from stagewise.learners._linear import platt_scale
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna

CALIBRATION_ROWS = 4000


@stored("gaussian_kernel")
@dataclass(frozen=True)
class Kernel:
    landmarks: Floats
    lengths: Floats  # each landmark's squared length
    gamma: float

    def __call__(self, dense: Floats) -> Floats:
        """Rows by landmarks."""
        exponent = 2 * dense @ self.landmarks.T
        exponent -= self.lengths
        exponent -= np.square(dense, dtype=float).sum(axis=1, keepdims=True)
        exponent *= self.gamma
        return np.exp(exponent, out=exponent)


@stored("kernel_ridge")
@dataclass(frozen=True)
class KernelRidgeModel:
    inputs: DenseInputs
    kernel: Kernel
    weights: Floats
    intercept: float

    def predict(self, rows: Matrix) -> Floats:
        return expit(self.inputs.apply(lambda dense: self.kernel(dense) @ self.weights, rows) + self.intercept)


class KernelRidge(Learner):
    l2: PositiveFloat = 1.0
    gamma: PositiveFloat = 0.5  # in units of one over the inputs' total variance
    landmarks: int = Field(500, ge=1, le=5000)
    scaling: Scaling = "bins"

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        inputs, order = DenseInputs.fit(rows, self.scaling), np.random.default_rng(seed).permutation(len(rows))
        dense, labels, counts = inputs.transform(rows)[order], labels[order], rows.weights_or_ones[order]
        targets, landmarks = labels - np.average(labels, weights=counts), dense[: self.landmarks].astype(float)
        variance = float(landmarks.var(axis=0).sum()) or 1.0
        kernel = Kernel(landmarks, np.square(landmarks).sum(axis=1), self.gamma / variance)

        # The small diagonal keeps the system solvable when landmarks coincide.
        system = self.l2 * kernel(landmarks) + 1e-9 * len(rows) * np.eye(len(landmarks))
        moments = np.zeros(len(landmarks))
        for block in blocks(len(rows), 1, 1024):
            similarity, roots = kernel(dense[block]), np.sqrt(counts[block])
            similarity *= roots[:, None]
            system += similarity.T @ similarity
            moments += (roots * targets[block]) @ similarity
        inverse = np.linalg.inv(system)
        weights = inverse @ moments

        # Scores become probabilities by how they do on rows left out, which ridge regression gives in closed form.
        some = slice(CALIBRATION_ROWS)
        similarity = kernel(dense[some])
        leverage = (counts[some] * ((similarity @ inverse) * similarity).sum(axis=1)).clip(max=0.999)
        left_out = (similarity @ weights - leverage * targets[some]) / (1 - leverage)
        slope, intercept = platt_scale(left_out, labels[some], counts[some])
        return KernelRidgeModel(inputs, kernel, slope * weights, intercept)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "l2": trial.suggest_float("l2", 0.03, 30, log=True),
            "gamma": trial.suggest_float("gamma", 0.05, 2, log=True),
        }
