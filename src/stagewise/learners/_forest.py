"""What random forests and extra trees share: scikit-learn grows them, and plain arrays score them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.dense import blocks
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners.base import Learner, Model
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    from optuna import Trial


@stored("forest")
@dataclass(frozen=True)
class ForestModel:
    levels: LevelOrder
    roots: Ints
    column: Ints
    threshold: Floats
    blank_right: Mask
    children: Ints
    value: Floats
    depth: int

    def predict(self, rows: Matrix) -> Floats:
        values, risk = self.levels.transform(rows), np.empty(len(rows))
        for block in blocks(len(rows), len(self.roots)):
            nodes = np.tile(self.roots, (len(values[block]), 1))
            for _ in range(self.depth):
                seen = np.take_along_axis(values[block], self.column[nodes], axis=1)
                right = np.where(np.isnan(seen), self.blank_right[nodes], seen > self.threshold[nodes])
                nodes = self.children[nodes, right.view(np.uint8)]
            risk[block] = self.value[nodes].mean(axis=1)
        return risk


class Forest(Learner):
    random_thresholds: ClassVar[bool]

    trees: PositiveInt = 100
    min_leaf_rows: PositiveInt = 10

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> Model:
        from sklearn.tree import ExtraTreeRegressor

        levels, watch = LevelOrder.fit(rows, labels), stopping.watch(self.trees, patience=None)
        values, trees = levels.transform(rows), []
        while not watch.done:
            tree = ExtraTreeRegressor(
                min_samples_leaf=self.min_leaf_rows, max_features="sqrt", random_state=seed + watch.round
            )
            trees.append(tree.fit(values, labels).tree_)
            watch.report()
        roots = np.cumsum([0] + [t.node_count for t in trees])[:-1]
        children = [
            np.where(
                t.children_left[:, None] < 0,
                np.arange(t.node_count)[:, None],
                np.stack([t.children_left, t.children_right], 1),
            )
            + r
            for t, r in zip(trees, roots, strict=True)
        ]
        join = np.concatenate
        return ForestModel(
            levels,
            roots,
            join([t.feature.clip(0) for t in trees]),
            join([t.threshold for t in trees]),
            join([t.missing_go_to_left == 0 for t in trees]),
            join(children),
            join([t.value[:, 0, 0] for t in trees]),
            max(t.max_depth for t in trees),
        )

    @classmethod
    def search_space(cls, trial: "Trial") -> dict[str, Any]:
        return {"min_leaf_rows": trial.suggest_int("min_leaf_rows", 3, 50, log=True)}
