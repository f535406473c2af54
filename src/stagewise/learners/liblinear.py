"""Logistic regression as LIBLINEAR fits it."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import PositiveFloat

from stagewise.arrays import Ints
from stagewise.features.dense import DenseInputs, Scaling
from stagewise.features.matrix import Matrix
from stagewise.learners._linear import LinearModel
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping

if TYPE_CHECKING:
    import optuna


class Liblinear(Learner):
    fits_with: ClassVar[tuple[str, ...]] = ("scikit-learn",)

    cost: PositiveFloat = 1.0
    loss: Literal["l2_primal", "l2_dual", "l1"] = "l2_primal"
    tolerance: PositiveFloat = 0.001
    scaling: Scaling = "standard"

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        from sklearn.linear_model import LogisticRegression

        inputs = DenseInputs.fit(rows, self.scaling)
        fitted = LogisticRegression(
            solver="liblinear",
            C=self.cost,
            l1_ratio=float(self.loss == "l1"),
            dual=self.loss == "l2_dual",
            tol=self.tolerance,
            max_iter=1000,  # LIBLINEAR's own limit
            random_state=seed,
        ).fit(inputs.transform(rows), labels, sample_weight=rows.weights)
        return LinearModel(inputs, fitted.coef_[0].astype(float), float(fitted.intercept_[0]))

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "cost": trial.suggest_float("cost", 0.003, 3, log=True),
            "loss": trial.suggest_categorical("loss", ["l2_primal", "l1"]),
            "tolerance": trial.suggest_float("tolerance", 0.001, 0.03, log=True),
        }
