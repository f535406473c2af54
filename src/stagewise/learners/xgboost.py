"""Depth-wise gradient boosting with XGBoost."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, NonNegativeFloat

from stagewise.arrays import Floats, Ints
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners._boosting import Booster
from stagewise.learners.base import FittedModel
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna
    import xgboost


@stored("xgboost")
@dataclass(frozen=True)
class XGBoostModel:
    levels: LevelOrder
    native: bytes

    @cached_property
    def _booster(self) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.native))

    def predict(self, rows: Matrix) -> Floats:
        return self._booster.inplace_predict(self.levels.transform(rows), validate_features=False).astype(float)


class XGBoost(Booster):
    requires: ClassVar[tuple[str, ...]] = ("xgboost",)
    fits_with: ClassVar[tuple[str, ...]] = ("xgboost", "xgboost-cpu")
    library: ClassVar[str] = "xgboost"

    depth: int = Field(4, ge=1, le=16)
    min_child_weight: NonNegativeFloat = 1.0

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        import xgboost

        levels, stopper = LevelOrder.fit(rows, labels), self._stopper(stopping)
        parameters = self._parameters(rows, seed)
        training = xgboost.QuantileDMatrix(
            levels.transform(rows), labels, weight=rows.weights, max_bin=parameters["max_bin"], nthread=1
        )
        # The booster caches its predictions for this matrix, so a round costs one tree.
        held_out = [xgboost.DMatrix(levels.transform(stopper.held_out.rows), nthread=1)] if stopper.held_out else []
        booster = xgboost.Booster(parameters, [training, *held_out])
        while not stopper.done:
            booster.update(training, stopper.round)
            stopper.report(booster.predict(held_out[0], validate_features=False) if held_out else None)
        return XGBoostModel(levels, bytes(booster[: stopper.best_round].save_raw()))

    def _parameters(self, rows: Matrix, seed: int) -> dict[str, Any]:
        return {
            "objective": "binary:logistic",
            "learning_rate": self.learning_rate,
            "max_depth": self.depth,
            "min_child_weight": self.min_child_weight,
            "lambda": self.l2,
            "subsample": self.row_share,
            "colsample_bytree": self._column_share(rows),
            "max_bin": self._bins(rows, when_narrow=512),
            "nthread": 1,
            "seed": seed,
        } | ({"monotone_constraints": tuple(rows.directions)} if rows.directions else {})

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return super().search_space(trial) | {
            "learning_rate": trial.suggest_float("learning_rate", 0.03, 0.12, log=True),
            "depth": trial.suggest_int("depth", 2, 6),
            "min_child_weight": trial.suggest_float("min_child_weight", 0.1, 20, log=True),
        }
