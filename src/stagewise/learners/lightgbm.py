"""Leaf-wise gradient boosting with LightGBM."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import lightgbm
from pydantic import Field, PositiveInt

from stagewise.arrays import Floats, Ints
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners._boosting import Booster
from stagewise.learners.base import Model
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    from optuna import Trial


@stored("lightgbm")
@dataclass(frozen=True)
class LightGBMModel:
    levels: LevelOrder
    native: bytes

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.native.decode())

    def predict(self, rows: Matrix) -> Floats:
        return self._booster.predict(self.levels.transform(rows), num_threads=1)  # type: ignore[return-value]


class LightGBM(Booster):
    requires: ClassVar[tuple[str, ...]] = ("lightgbm",)

    leaves: int = Field(12, ge=2, le=1024)
    min_leaf_rows: PositiveInt = 20
    extra_trees: bool = False  # one random threshold per column, in place of the best

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> Model:
        levels, watch = LevelOrder.fit(rows, labels), self._watch(stopping)
        parameters = self._parameters(rows, seed)
        training = lightgbm.Dataset(levels.transform(rows), labels, params=parameters)
        booster = lightgbm.Booster(parameters, training)
        if watch.held_out:
            held_out = training.create_valid(levels.transform(watch.held_out.rows), params=parameters)
            booster.add_valid(held_out, "held out")

        def report(risk: Floats, _: lightgbm.Dataset) -> list[Any]:
            watch.report(risk)
            return []

        while not watch.done:
            booster.update()
            if watch.held_out:
                booster.eval_valid(report)
            else:
                watch.report()
        return LightGBMModel(levels, booster.model_to_string(num_iteration=watch.best_round).encode())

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
            "feature_fraction": self._column_share(rows),
            "max_bin": self._bins(rows, when_narrow=1023),
            "bin_construct_sample_cnt": 30_000,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": seed,
            "verbosity": -1,
        }

    @classmethod
    def search_space(cls, trial: "Trial") -> dict[str, Any]:
        return super().search_space(trial) | {
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.08, log=True),
            "leaves": trial.suggest_int("leaves", 4, 32, log=True),
            "min_leaf_rows": trial.suggest_int("min_leaf_rows", 3, 100, log=True),
            "extra_trees": trial.suggest_categorical("extra_trees", [False, True]),
        }
