"""What the learners that are trained by mini-batches share."""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import DenseInputs, Scaling
from stagewise.features.matrix import Matrix
from stagewise.features.training import Weights, train
from stagewise.learners._linear import prior_log_odds
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping

USUAL_INPUTS = 150


class GradientLearner(Learner):
    patience: ClassVar[int] = 4

    epochs: PositiveInt = 60
    learning_rate: PositiveFloat = 0.005
    weight_decay: NonNegativeFloat = 0.5
    scaling: Scaling = "bins"

    def initial_weights(self, width: int, random: np.random.Generator) -> Weights:
        """The last of them is the output's bias."""
        raise NotImplementedError

    def logits(self, weights: Weights, inputs: Floats) -> Floats:
        raise NotImplementedError

    def gradients(
        self, weights: Weights, inputs: Floats, labels: Floats, counts: Floats, random: np.random.Generator
    ) -> Weights:
        """Of the mean log loss, in which each row is multiplied by its entry in `counts`."""
        raise NotImplementedError

    def model(self, inputs: DenseInputs, weights: Weights) -> FittedModel:
        raise NotImplementedError

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        random, inputs = np.random.default_rng(seed), DenseInputs.fit(rows, self.scaling)
        dense, targets = inputs.transform(rows), labels.astype(np.float32)
        counts = (rows.weights_or_ones / rows.weights_or_ones.mean()).astype(np.float32)
        stopper = stopping.stopper(self.epochs, self.patience)
        held_out = inputs.transform(stopper.held_out.rows) if stopper.held_out else None

        def gradients(weights: Weights, batch: Ints) -> Weights:
            return self.gradients(weights, dense.take(batch, axis=0), targets[batch], counts[batch], random)

        best = self.initial_weights(inputs.width, random)
        best[-1] += prior_log_odds(labels, rows.weights_or_ones)
        # Adam moves every weight about as far, so with more inputs one step moves a unit further.
        rate = self.learning_rate / max(inputs.width / USUAL_INPUTS, 1) ** 0.5
        epochs = train(best, gradients, len(rows), rate, self.weight_decay, random)
        while not stopper.done:
            weights = next(epochs)
            stopper.report(None if held_out is None else expit(self.logits(weights, held_out)))
            if stopper.best_round == stopper.round:
                best = weights
        # In float32, rounding depends on the size of the batch, by enough to tip a later stage's split.
        return self.model(inputs, [each.astype(np.float64) for each in best])
