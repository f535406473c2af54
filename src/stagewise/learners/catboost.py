"""Gradient boosting of symmetric trees with CatBoost."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.errors import StagewiseError
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners._boosting import Booster
from stagewise.learners.base import FittedModel
from stagewise.learners.stopping import EarlyStopper, Stopping
from stagewise.risks import weights_of
from stagewise.storage import stored

if TYPE_CHECKING:
    import catboost
    import optuna


@stored("catboost")
@dataclass(frozen=True)
class CatBoostModel:
    levels: LevelOrder
    native: bytes

    @cached_property
    def _booster(self) -> "catboost.CatBoost":
        import catboost

        return catboost.CatBoost().load_model(blob=self.native)

    def predict(self, rows: Matrix) -> Floats:
        return expit(self._booster.predict(self.levels.transform(rows), thread_count=1))


@dataclass(frozen=True)
class _Reporter:
    """The callback that passes CatBoost's mean losses on to the stopper."""

    stopper: EarlyStopper
    sizes: list[float]  # of the halves, by weight

    def after_iteration(self, info: Any) -> bool:
        means = (scores["Logloss"][-1] for name, scores in sorted(info.metrics.items()) if name != "learn")
        self.stopper.report_losses([size * next(means) if size else 0.0 for size in self.sizes])
        return not self.stopper.done


class CatBoost(Booster):
    requires: ClassVar[tuple[str, ...]] = ("catboost",)
    fits_with: ClassVar[tuple[str, ...]] = ("catboost",)
    library: ClassVar[str] = "catboost"

    learning_rate: PositiveFloat = 0.08
    depth: int = Field(6, ge=1, le=10)

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        import catboost

        levels, stopper = LevelOrder.fit(rows, labels), self._stopper(stopping)
        values = levels.transform(rows)
        if not (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
            raise StagewiseError("CatBoost needs at least one column whose values differ between rows.")
        booster = catboost.CatBoost(self._parameters(rows, seed) | {"iterations": stopper.limit})
        if held_out := stopper.held_out:
            held_values = levels.transform(held_out.rows)
            halves = [
                catboost.Pool(held_values[half], held_out.labels[half], weight=weights_of(half, held_out.rows.weights))
                for half in held_out.halves
                if len(half)
            ]
            reporter = _Reporter(stopper, [held_out.rows.weights_or_ones[half].sum() for half in held_out.halves])
            booster.fit(values, labels, sample_weight=rows.weights, eval_set=halves, callbacks=[reporter])
            stopper.collect(lambda round: expit(booster.predict(held_values, ntree_end=round, thread_count=1)))
        else:
            booster.fit(values, labels, sample_weight=rows.weights, callbacks=[_Reporter(stopper, [])])
        booster.shrink(stopper.best_round)
        with tempfile.TemporaryDirectory() as folder:
            booster.save_model(path := Path(folder, "model"))
            return CatBoostModel(levels, path.read_bytes())

    def _parameters(self, rows: Matrix, seed: int) -> dict[str, Any]:
        # With constraints CatBoost would shrink earlier trees, and a round's prediction could not be had again.
        directed = {"monotone_constraints": rows.directions, "model_shrink_rate": 0} if rows.directions else {}
        return directed | {
            "loss_function": "Logloss",
            "use_best_model": False,
            "learning_rate": self.learning_rate,
            "depth": self.depth,
            "l2_leaf_reg": self.l2,
            "bootstrap_type": "Bernoulli",
            "subsample": self.row_share,
            "rsm": self._column_share(rows),
            "border_count": self._bins(rows, when_narrow=254, when_wide=32),
            "boosting_type": "Plain",
            "leaf_estimation_iterations": 1,
            "thread_count": 1,
            "random_seed": seed,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return super().search_space(trial) | {
            "learning_rate": trial.suggest_float("learning_rate", 0.04, 0.15, log=True),
            "depth": trial.suggest_int("depth", 3, 7),
        }
