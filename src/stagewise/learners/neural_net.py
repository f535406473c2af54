"""A fully connected net with ReLU units and dropout."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import expit

from stagewise.arrays import Floats
from stagewise.features.dense import DenseInputs
from stagewise.features.matrix import Matrix
from stagewise.features.network import Network
from stagewise.features.training import Weights
from stagewise.learners._gradient import GradientLearner
from stagewise.learners.base import FittedModel
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna


@stored("neural_net")
@dataclass(frozen=True)
class NeuralNetModel:
    inputs: DenseInputs
    network: Network
    weights: Weights

    def predict(self, rows: Matrix) -> Floats:
        return expit(self.inputs.apply(lambda dense: self.network.forward(self.weights, dense)[-1][:, 0], rows))


class NeuralNet(GradientLearner):
    width: PositiveInt = 128  # of the first hidden layer; each next one has half as many units
    layers: int = Field(2, ge=1, le=6)
    dropout: float = Field(0.3, ge=0, le=0.9)

    @property
    def _network(self) -> Network:
        return Network((True,) * self.layers + (False,))

    def initial_weights(self, width: int, random: np.random.Generator) -> Weights:
        hidden = [max(self.width >> layer, 1) for layer in range(self.layers)]
        return self._network.initial_weights([width, *hidden, 1], random)

    def logits(self, weights: Weights, inputs: Floats) -> Floats:
        return self._network.forward(weights, inputs)[-1][:, 0]

    def gradients(
        self, weights: Weights, inputs: Floats, labels: Floats, counts: Floats, random: np.random.Generator
    ) -> Weights:
        outputs = self._network.forward(weights, inputs, self.dropout, random)
        error = (expit(outputs[-1]) - labels[:, None]) * counts[:, None] / len(labels)
        return self._network.backward(weights, outputs, error, self.dropout)

    def model(self, inputs: DenseInputs, weights: Weights) -> FittedModel:
        return NeuralNetModel(inputs, self._network, weights)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "width": trial.suggest_int("width", 64, 192, step=32),
            "layers": trial.suggest_int("layers", 1, 3),
            "dropout": trial.suggest_float("dropout", 0.1, 0.6),
            "learning_rate": trial.suggest_float("learning_rate", 0.001, 0.01, log=True),
            "weight_decay": trial.suggest_float("weight_decay", 0.01, 2, log=True),
        }
