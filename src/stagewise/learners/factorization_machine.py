"""Rendle's factorization machine: a linear model plus every pair of inputs, weighted by a product of factors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PositiveInt
from scipy.special import expit

from stagewise.arrays import Floats
from stagewise.features.dense import DenseInputs
from stagewise.features.matrix import Matrix
from stagewise.features.training import Weights
from stagewise.learners._gradient import GradientLearner
from stagewise.learners.base import FittedModel
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna


@stored("factorization_machine")
@dataclass(frozen=True)
class FactorizationMachineModel:
    inputs: DenseInputs
    weights: Weights

    def predict(self, rows: Matrix) -> Floats:
        return expit(self.inputs.apply(lambda dense: _logits(self.weights, dense), rows))


class FactorizationMachine(GradientLearner):
    factors: PositiveInt = 8

    def initial_weights(self, width: int, random: np.random.Generator) -> Weights:
        return [random.normal(0, 0.01, (width, self.factors)), np.zeros((width, 1)), np.zeros(1)]

    def logits(self, weights: Weights, inputs: Floats) -> Floats:
        return _logits(weights, inputs)

    def gradients(
        self, weights: Weights, inputs: Floats, labels: Floats, counts: Floats, random: np.random.Generator
    ) -> Weights:
        factors = weights[0]
        error = ((expit(_logits(weights, inputs)) - labels) * counts / len(labels))[:, None]
        by_factor = inputs.T @ (error * (inputs @ factors)) - factors * (np.square(inputs).T @ error)
        return [by_factor, inputs.T @ error, error.sum(axis=0)]

    def model(self, inputs: DenseInputs, weights: Weights) -> FittedModel:
        return FactorizationMachineModel(inputs, weights)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "factors": trial.suggest_int("factors", 2, 32, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.001, 0.01, log=True),
            "weight_decay": trial.suggest_float("weight_decay", 0.01, 3, log=True),
        }


def _logits(weights: Weights, inputs: Floats) -> Floats:
    factors, linear, bias = weights
    # The sum over pairs is half of (the square of the sum, less the sum of squares).
    pairs = np.square(inputs @ factors).sum(axis=1) - np.square(inputs) @ np.square(factors).sum(axis=1)
    return bias + inputs @ linear[:, 0] + pairs / 2
