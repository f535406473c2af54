"""Nearest neighbours, in a space that is stretched along the columns that bear on the label."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import PositiveInt

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.dense import DenseInputs, Scaling, blocks
from stagewise.features.matrix import Matrix
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna

MAX_INPUTS = 256


@stored("neighbours")
@dataclass(frozen=True)
class NeighboursModel:
    inputs: DenseInputs
    projection: Floats
    points: Floats  # dimensions by remembered rows, the positive ones first
    half_lengths: Floats  # half of each point's squared length
    positives: int
    neighbours: int
    votes: Floats | None = None  # of each point, if the rows had weights

    def predict(self, rows: Matrix) -> Floats:
        return self.inputs.apply(self._vote, rows)

    def _vote(self, dense: Floats) -> Floats:
        places, risk = dense @ self.projection, np.empty(len(dense))
        base_rate = self._positive_share(np.ones((1, len(self.half_lengths)), bool), prior=0, prior_votes=0)
        for block in blocks(len(dense), len(self.half_lengths)):
            remoteness = self.half_lengths - places[block] @ self.points  # in the order of distance
            radius = np.partition(remoteness, self.neighbours - 1)[:, [self.neighbours - 1]]
            near = remoteness <= radius + 1e-9  # rows that tie with the last neighbour all vote
            risk[block] = self._positive_share(near, prior=base_rate, prior_votes=1)
        return risk

    def _positive_share(self, voters: Mask, prior: Floats | float, prior_votes: int) -> Floats:
        votes = voters if self.votes is None else voters * self.votes
        return (votes[:, : self.positives].sum(axis=1) + prior) / (votes.sum(axis=1) + prior_votes)


class Neighbours(Learner):
    neighbours: PositiveInt = 50
    dimensions: PositiveInt = 24
    max_rows: PositiveInt = 10_000  # remembered; scoring time grows with them
    scaling: Scaling = "rank"

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        inputs = DenseInputs.fit(rows, self.scaling)
        kept = np.random.default_rng(seed).permutation(len(rows))[: self.max_rows]
        kept = kept[np.argsort(labels[kept] == 0, kind="stable")]
        rows, labels = rows.take(kept), labels[kept]
        dense = inputs.transform(rows)
        projection = self._projection(dense, labels, rows.weights_or_ones)
        points = np.ascontiguousarray((dense @ projection).T)
        neighbours = min(self.neighbours, max(len(kept) // 4, 1))
        half_lengths = np.square(points).sum(axis=0) / 2
        return NeighboursModel(inputs, projection, points, half_lengths, int(labels.sum()), neighbours, rows.weights)

    def _projection(self, dense: Floats, labels: Ints, weights: Floats) -> Floats:
        """The main axes of the inputs, after each is weighted by the root of its correlation with the label."""
        spread = dense.std(axis=0) + 1e-6
        surprises = weights * (labels - np.average(labels, weights=weights))
        relevance = np.abs(surprises @ dense) / weights.sum() / spread
        chosen = np.argsort(-relevance, kind="stable")[:MAX_INPUTS]
        stretch = np.sqrt(relevance[chosen]) / np.maximum(spread[chosen], 0.5)  # a rare flag stays a short step
        stretched = dense[:, chosen] * stretch
        axes = np.linalg.eigh(stretched.T @ stretched).eigenvectors[:, -self.dimensions :]
        projection = np.zeros((dense.shape[1], axes.shape[1]))
        projection[chosen] = stretch[:, None] * axes
        return projection

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "neighbours": trial.suggest_int("neighbours", 10, 200, log=True),
            "dimensions": trial.suggest_int("dimensions", 4, 48, log=True),
        }
