"""What random forests and extra trees share: scikit-learn grows the trees, and plain arrays score them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import blocks
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners._small_trees import split_inputs, split_thresholds
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna

TREES_PER_BATCH = 10
MAX_TREE_ROWS = 30_000  # past this, more rows help a forest through different trees, not bigger ones
STEPS_BETWEEN_SWEEPS = 4


@stored("forest")
@dataclass(frozen=True)
class ForestModel:
    """The nodes of all trees, end to end. A leaf is its own child."""

    levels: LevelOrder
    roots: Ints
    columns: Ints  # of `split_inputs`
    thresholds: Floats
    children: Ints  # nodes by (left, right)
    rates: Floats

    @classmethod
    def of(cls, levels: LevelOrder, trees: list[Any]) -> Self:
        """From the `tree_` of scikit-learn regressors."""

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.stack([joined("children_left"), joined("children_right")], axis=1)
        itself = np.arange(len(children))[:, None]
        return cls(
            levels,
            roots.astype(np.int32),
            (joined("feature").clip(0) + trees[0].n_features * (joined("missing_go_to_left") == 0)).astype(np.int32),
            split_thresholds(joined("threshold")),
            np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
            joined("value").ravel().astype(np.float32),
        )

    def predict(self, rows: Matrix) -> Floats:
        values, totals = self.levels.transform(rows), np.zeros(len(rows))
        for block in blocks(len(rows), 1, 2048):
            inputs = split_inputs(values[block])
            for trees in blocks(len(self.roots), len(inputs), 2**16):
                totals[block] += self._walk(inputs, self.roots[trees])
        return totals / len(self.roots)

    def _walk(self, inputs: Floats, roots: Ints) -> Floats:
        """Each row's sum of leaf rates. All pairs of row and tree step down together, and are swept up at leaves."""
        count, width = inputs.shape
        nodes, starts = np.repeat(roots, count), np.tile(np.arange(count) * width, len(roots))
        totals = np.zeros(count)
        while len(nodes):
            for _ in range(STEPS_BETWEEN_SWEEPS):
                parents = nodes.astype(np.intp)
                right = inputs.take(starts + self.columns.take(parents)) > self.thresholds.take(parents)
                nodes = self.children.take(2 * parents + right)
            arrived, walking = np.flatnonzero(nodes == parents), np.flatnonzero(nodes != parents)
            totals += np.bincount(starts[arrived] // width, self.rates[nodes[arrived]], count)
            nodes, starts = nodes[walking], starts[walking]
        return totals


class Forest(Learner):
    fits_with: ClassVar[tuple[str, ...]] = ("scikit-learn",)
    keeps_directions: ClassVar[bool] = True
    random_thresholds: ClassVar[bool]

    trees: PositiveInt = 100
    min_leaf_rows: PositiveInt = 10
    split_columns: PositiveInt | None = None  # tried at each split; unset: by the number of columns

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

        levels, stopper = LevelOrder.fit(rows, labels), stopping.stopper(self.trees, patience=None)
        values, width = np.asfortranarray(levels.transform(rows)), len(rows.columns)
        # A random threshold is cheaper and weaker than the best one, so more columns get a try.
        usual_columns = round(width**0.5 * (2 if self.random_thresholds else 1))
        bootstrap = len(rows) > MAX_TREE_ROWS or not self.random_thresholds
        # On labels of 0 and 1, squared error ranks splits as Gini impurity does.
        forest = (ExtraTreesRegressor if self.random_thresholds else RandomForestRegressor)(
            min_samples_leaf=min(self.min_leaf_rows, max(len(rows) // 20, 1)),
            max_features=min(self.split_columns or usual_columns, width),
            bootstrap=bootstrap,
            max_samples=min(len(rows), MAX_TREE_ROWS) if bootstrap else None,
            monotonic_cst=rows.directions,
            warm_start=True,
            random_state=seed,
        )
        while not stopper.done:
            size = min(stopper.round + TREES_PER_BATCH, stopper.limit)
            forest.set_params(n_estimators=size).fit(values, labels, sample_weight=rows.weights)
            while stopper.round < size:
                stopper.report()
        return ForestModel.of(levels, [each.tree_ for each in forest.estimators_])

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "min_leaf_rows": trial.suggest_int("min_leaf_rows", 3, 50, log=True),
            "split_columns": trial.suggest_int("split_columns", 2, 32 if cls.random_thresholds else 16, log=True),
        }
