"""The settings that the gradient boosters share."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from stagewise.features.matrix import Matrix
from stagewise.learners.base import Learner
from stagewise.learners.stopping import EarlyStopper, Stopping

if TYPE_CHECKING:
    import optuna

WIDE = 60  # columns
MAX_HASTENED_RATE = 0.3


class Booster(Learner):
    keeps_directions: ClassVar[bool] = True

    rounds: PositiveInt = 2000
    early_stopping: bool = True
    learning_rate: PositiveFloat = 0.05
    l2: NonNegativeFloat = 5.0
    row_share: float = Field(1.0, gt=0, le=1)
    column_share: float | None = Field(None, gt=0, le=1)  # unset: by the number of columns
    bins: int | None = Field(None, ge=2, le=4096)  # unset: by the number of columns

    def hastened(self, factor: float) -> Self:
        faster = max(min(self.learning_rate * factor, MAX_HASTENED_RATE), self.learning_rate)
        return self.model_copy(update={"learning_rate": faster}) if self.early_stopping else self

    def _stopper(self, stopping: Stopping) -> EarlyStopper:
        patience = int(min(max(2 / self.learning_rate, 15), 100))  # small steps need longer to show a trend
        return stopping.stopper(self.rounds, patience if self.early_stopping else None)

    def _column_share(self, rows: Matrix, effort: float = 2) -> float:
        return self.column_share or min(1.0, effort / len(rows.columns) ** 0.5)

    def _bins(self, rows: Matrix, when_narrow: int, when_wide: int = 63) -> int:
        return self.bins or (when_narrow if len(rows.columns) < WIDE else when_wide)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "l2": trial.suggest_float("l2", 0.3, 100, log=True),
            "row_share": trial.suggest_float("row_share", 0.6, 1.0, step=0.1),
            "column_share": trial.suggest_float("column_share", 0.1, 0.6, log=True),
        }
