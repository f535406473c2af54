"""Fully connected layers, forwards and backwards. Weights alternate: matrix, bias, matrix, bias."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stagewise.arrays import Floats
from stagewise.features.training import Weights
from stagewise.storage import stored


@stored("network")
@dataclass(frozen=True)
class Network:
    rectified: tuple[bool, ...]  # for each layer: ReLU, or linear

    def initial_weights(self, sizes: Sequence[int], random: np.random.Generator) -> Weights:
        weights: Weights = []
        for (inputs, outputs), rectified in zip(pairwise(sizes), self.rectified, strict=True):
            spread = ((1.0 if rectified else 0.3) / max(inputs, 1)) ** 0.5
            weights += [random.normal(0, spread, (inputs, outputs)), np.zeros(outputs)]
        return weights

    def forward(
        self, weights: Weights, inputs: Floats, dropout: float = 0.0, random: np.random.Generator | None = None
    ) -> list[Floats]:
        """The inputs, then each layer's output, for as many layers as there are weights."""
        outputs = [inputs]
        for matrix, bias, rectified in zip(weights[::2], weights[1::2], self.rectified, strict=False):
            output = outputs[-1] @ matrix
            output += bias
            if rectified:
                np.maximum(output, 0, out=output)
                if dropout and random:
                    # Raw bytes are several times cheaper to draw than floats.
                    draws = random.bit_generator.random_raw(output.size // 8 + 1).view(np.uint8)[: output.size]
                    output *= draws.reshape(output.shape) >= round(256 * dropout)
                    output *= 1 / (1 - dropout)
            outputs.append(output)
        return outputs

    def backward(self, weights: Weights, outputs: list[Floats], error: Floats, dropout: float = 0.0) -> Weights:
        """The gradient of each weight, given `forward`'s outputs and the gradient of the last, linear one."""
        gradients: Weights = []
        for layer in reversed(range(len(self.rectified))):
            gradients[:0] = outputs[layer].T @ error, error.sum(axis=0)
            if layer:
                error = np.dot(error, weights[2 * layer].T)
                if self.rectified[layer - 1]:
                    error *= outputs[layer] > 0
                    error *= 1 / (1 - dropout)
        return gradients
