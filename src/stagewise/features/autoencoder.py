"""Denoising autoencoders, whose hidden layers become columns. They never see a label."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt

from stagewise.arrays import Ints
from stagewise.config import Section
from stagewise.features.dense import DenseInputs, blocks
from stagewise.features.matrix import Column, Matrix
from stagewise.features.network import Network
from stagewise.features.training import Weights, train
from stagewise.storage import stored

LEARNING_RATE = 0.001


class AutoencoderSettings(Section):
    kind: Literal["deep_stack", "bottleneck"]
    width: PositiveInt = 1000
    code: PositiveInt = 30  # the bottleneck's size
    epochs: PositiveInt = 5
    noise: float = Field(0.15, ge=0, lt=1)  # the share of a row's inputs that is swapped for another row's


@stored("autoencoder")
@dataclass(frozen=True)
class Autoencoder:
    kind: str
    inputs: DenseInputs
    network: Network
    weights: Weights
    feature_layers: tuple[int, ...]  # counted from 1

    @classmethod
    def fit(cls, rows: Matrix, settings: AutoencoderSettings, seed: int) -> Self:
        random, inputs = np.random.default_rng(seed), DenseInputs.fit(rows, "rank")
        dense, width = inputs.transform(rows), settings.width
        feature_layers: tuple[int, ...]
        if settings.kind == "deep_stack":
            hidden, network, feature_layers = [width] * 3, Network((True, True, True, False)), (1, 2, 3)
        else:
            hidden = [width, width, settings.code, width, width]
            network, feature_layers = Network((True, True, False, True, True, False)), (3,)

        def gradients(weights: Weights, batch: Ints) -> Weights:
            clean, others = dense[batch], dense[random.integers(len(dense), size=len(batch))]
            noisy = np.where(random.random(clean.shape, np.float32) < settings.noise, others, clean)
            outputs = network.forward(weights, noisy)
            return network.backward(weights, outputs, (outputs[-1] - clean) / len(batch))

        start = network.initial_weights([inputs.width, *hidden, inputs.width], random)
        epochs = train(start, gradients, len(rows), LEARNING_RATE, 0.0, random)
        return cls(settings.kind, inputs, network, next(islice(epochs, settings.epochs - 1, None)), feature_layers)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        count = sum(len(self.weights[2 * layer - 1]) for layer in self.feature_layers)
        return tuple(
            Column(f"{self.kind}_{unit}", f"learned pattern {unit}", self.kind, "learned patterns")
            for unit in range(1, count + 1)
        )

    def transform(self, rows: Matrix) -> Matrix:
        """Only the new columns."""
        values = np.empty((len(rows), len(self.columns)), np.float32)
        for block in blocks(len(rows), 1, 1024):
            outputs = self.network.forward(
                self._encoder, self.inputs.transform(Matrix(rows.values[block], rows.columns))
            )
            np.concatenate([outputs[layer] for layer in self.feature_layers], axis=1, out=values[block])
        return Matrix(values, self.columns)

    @cached_property
    def _encoder(self) -> Weights:
        # In float32, rounding depends on the size of the batch, by enough to tip a tree's split.
        return [each.astype(np.float64) for each in self.weights[: 2 * self.feature_layers[-1]]]
