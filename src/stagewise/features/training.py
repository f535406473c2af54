"""The one trainer behind the neural net, the factorization machine and the autoencoders."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stagewise.arrays import Floats, Ints

Weights = list[Floats]
Gradients = Callable[[Weights, Ints], Weights]  # of the mean loss over a batch of row numbers

STEPS_PER_EPOCH = 48  # where the limits on a batch allow
MIN_BATCH, MAX_BATCH = 16, 512
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.99


def train(
    start: Weights, gradients: Gradients, rows: int, rate: float, decay: float, random: np.random.Generator
) -> Iterator[Weights]:
    """Run mini-batch AdamW in float32 without end. After each epoch, yield a running average of the weights.

    The average settles as a falling learning rate would, but is good at whichever epoch the caller stops.
    """
    flat = _flatten(start)
    weights, average = _shaped_like(start, flat), flat.copy()
    mean, square = np.zeros_like(flat), np.zeros_like(flat)
    kept = _flatten([np.full(each.shape, 1 - rate * decay if each.ndim > 1 else 1) for each in start])  # biases stay
    batches = -(-rows // int(np.clip(rows // STEPS_PER_EPOCH, MIN_BATCH, MAX_BATCH)))
    steps = itertools.count(1)
    while True:
        for batch, step in zip(np.array_split(random.permutation(rows), batches), steps, strict=False):
            gradient = _flatten(gradients(weights, batch))
            gradient += 1e-12  # keeps the moments of a dead unit from sinking into slow denormal numbers
            _move_towards(mean, gradient, 1 - MOMENTUM)
            _move_towards(square, np.square(gradient, out=gradient), 1 - SQUARE_MOMENTUM)
            change = np.sqrt(square, out=gradient)
            change += 1e-8
            np.divide(mean, change, out=change)
            change *= rate * (1 - SQUARE_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
            flat *= kept
            flat -= change
            _move_towards(average, flat, 4 / (step + 3))
        yield _shaped_like(start, average.copy())


def _move_towards(running: Floats, latest: Floats, share: float) -> None:
    running -= latest
    running *= 1 - share
    running += latest


def _flatten(arrays: Sequence[Floats]) -> Floats:
    return np.concatenate([each.ravel() for each in arrays], dtype=np.float32)


def _shaped_like(arrays: Weights, flat: Floats) -> Weights:
    parts = np.split(flat, np.cumsum([each.size for each in arrays])[:-1])
    return [part.reshape(each.shape) for part, each in zip(parts, arrays, strict=True)]
