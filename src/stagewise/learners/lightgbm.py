"""Leaf-wise gradient boosting with LightGBM."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners._boosting import Booster
from stagewise.learners._small_trees import MAX_LEAVES, SmallTrees
from stagewise.learners.base import FittedModel
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna

_BLANK_LEFT, _SAW_BLANKS = 2, 8  # bits of a split's `decision_type`


@stored("lightgbm")
@dataclass(frozen=True)
class LightGBMModel:
    levels: LevelOrder
    trees: SmallTrees

    def predict(self, rows: Matrix) -> Floats:
        return expit(self.trees.total(self.levels.transform(rows)))


class LightGBM(Booster):
    fits_with: ClassVar[tuple[str, ...]] = ("lightgbm",)
    library: ClassVar[str] = "lightgbm"

    leaves: int = Field(12, ge=2, le=MAX_LEAVES)
    min_leaf_rows: PositiveInt = 20
    extra_trees: bool = False  # one random threshold per column, in place of the best

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        import lightgbm

        levels, stopper = LevelOrder.fit(rows, labels), self._stopper(stopping)
        parameters = self._parameters(rows, seed)
        training = lightgbm.Dataset(levels.transform(rows), labels, weight=rows.weights, params=parameters)
        booster = lightgbm.Booster(parameters, training)
        if stopper.held_out:
            held_out = training.create_valid(levels.transform(stopper.held_out.rows), params=parameters)
            booster.add_valid(held_out, "held out")

        def report(risk: Floats, _: lightgbm.Dataset) -> list[Any]:
            stopper.report(risk)
            return []

        while not stopper.done:
            booster.update()
            if stopper.held_out:
                booster.eval_valid(report)
            else:
                stopper.report()
        return LightGBMModel(levels, read_trees(booster.model_to_string(num_iteration=stopper.best_round)))

    def _parameters(self, rows: Matrix, seed: int) -> dict[str, Any]:
        return {
            "objective": "binary",
            "metric": "None",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": min(self.min_leaf_rows, max(len(rows) // 10, 1)),
            "extra_trees": self.extra_trees,
            "lambda_l2": self.l2,
            "bagging_fraction": self.row_share,
            "bagging_freq": 1,
            "feature_fraction": self._column_share(rows, effort=4 if self.extra_trees else 2),
            "max_bin": self._bins(rows, 63, 31) if self.extra_trees else self._bins(rows, when_narrow=1023),
            "monotone_constraints": rows.directions or [],
            "bin_construct_sample_cnt": 30_000,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": seed,
            "verbosity": -1,
        }

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return super().search_space(trial) | {
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.08, log=True),
            "leaves": trial.suggest_int("leaves", 4, 32, log=True),
            "min_leaf_rows": trial.suggest_int("min_leaf_rows", 3, 100, log=True),
        }


def read_trees(model_text: str) -> SmallTrees:
    """The trees of a model in LightGBM's text format, which must split on numbers only."""
    leaves = np.array(re.findall(r"\nnum_leaves=(\d+)", model_text), dtype=int)
    widest = max(leaves.max(), 2)

    def field(name: str, kind: type, fewer: int = 1) -> Any:
        padded = np.zeros((len(leaves), widest - fewer), kind)
        lines = re.findall(rf"\n{name}=(.*)", model_text)
        padded[np.arange(widest - fewer) < leaves[:, None] - fewer] = " ".join(lines).split()
        return padded

    thresholds, flags = field("threshold", float), field("decision_type", int)
    # A split that met no blank in training reads one as zero.
    blank_right = np.where(flags & _SAW_BLANKS, (flags & _BLANK_LEFT) == 0, thresholds < 0)
    children = field("left_child", int), field("right_child", int)
    return SmallTrees.build(
        field("split_feature", int), thresholds, blank_right, *children, field("leaf_value", float, 0)
    )
