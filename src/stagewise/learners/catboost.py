"""Gradient boosting of symmetric trees with CatBoost."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import catboost
import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix
from stagewise.learners._boosting import Booster
from stagewise.learners.base import Model
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored

if TYPE_CHECKING:
    from optuna import Trial

ROUNDS_PER_CALL = 150


@stored("catboost")
@dataclass(frozen=True)
class CatBoostModel:
    levels: LevelOrder
    native: bytes

    @cached_property
    def _booster(self) -> catboost.CatBoost:
        return catboost.CatBoost().load_model(blob=self.native)

    def predict(self, rows: Matrix) -> Floats:
        return expit(self._booster.predict(self.levels.transform(rows), thread_count=1))


class CatBoost(Booster):
    requires: ClassVar[tuple[str, ...]] = ("catboost",)

    learning_rate: PositiveFloat = 0.08
    depth: int = Field(6, ge=1, le=10)

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> Model:
        levels, watch = LevelOrder.fit(rows, labels), self._watch(stopping)
        training = catboost.Pool(levels.transform(rows), labels, thread_count=1)
        held_out = catboost.Pool(levels.transform(watch.held_out.rows), thread_count=1) if watch.held_out else None
        fitted, held_out_logits, parts = np.zeros(len(rows)), np.zeros(1), []
        while not watch.done:
            training.set_baseline(fitted)
            part = catboost.CatBoost(self._parameters(rows, seed + len(parts))).fit(training)
            parts.append(part)
            fitted = fitted + part.predict(levels.transform(rows), thread_count=1)
            before = held_out_logits
            for logits in part.staged_predict(held_out, thread_count=1) if held_out else [None] * ROUNDS_PER_CALL:
                if logits is not None:
                    held_out_logits = before + logits
                watch.report(None if logits is None else expit(held_out_logits))
                if watch.done:
                    break
        whole = catboost.sum_models(parts)
        whole.shrink(watch.best_round)
        return CatBoostModel(levels, bytes(whole._serialize_model()))

    def _parameters(self, rows: Matrix, seed: int) -> dict[str, Any]:
        return {
            "loss_function": "Logloss",
            "iterations": ROUNDS_PER_CALL,
            "learning_rate": self.learning_rate,
            "depth": self.depth,
            "l2_leaf_reg": self.l2,
            "bootstrap_type": "Bernoulli",
            "subsample": self.row_share,
            "rsm": self._column_share(rows),
            "border_count": self._bins(rows, when_narrow=254),
            "boosting_type": "Plain",
            "leaf_estimation_iterations": 1,
            "thread_count": 1,
            "random_seed": seed,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }

    @classmethod
    def search_space(cls, trial: "Trial") -> dict[str, Any]:
        return super().search_space(trial) | {
            "learning_rate": trial.suggest_float("learning_rate", 0.04, 0.15, log=True),
            "depth": trial.suggest_int("depth", 3, 7),
        }
