"""The metrics that a training can aim at, and by which its models and versions are then compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from stagewise.arrays import Floats, Ints
from stagewise.evaluation.metrics import Estimate, auc_gain, average_precision_gain, log_loss_gain
from stagewise.risks import auc, average_precision, log_loss

Metric = Literal["auc", "log_loss", "average_precision"]


@dataclass(frozen=True)
class Aim:
    key: str  # of its cross-validated score, in a record, a run or a version's tags
    title: str
    measure: Callable[[Ints, Floats, Floats | None], float]
    gain: Callable[[Ints, Floats, Floats, Ints | None, Floats | None], Estimate]  # above 0 if the first risk is better
    useless: float  # the score of a model that knows nothing
    sign: int = 1  # -1 where less is better

    def merit(self, score: float) -> float:
        """Higher is better."""
        return self.sign * score


AIMS: dict[Metric, Aim] = {
    "auc": Aim("cv_auc", "AUC", auc, auc_gain, useless=0.5),
    "log_loss": Aim("cv_log_loss", "log loss", log_loss, log_loss_gain, useless=0.693, sign=-1),
    "average_precision": Aim(
        "cv_average_precision", "average precision", average_precision, average_precision_gain, useless=0.0
    ),
}


def cv_scores(labels: Ints, risk: Floats, weights: Floats | None) -> dict[Metric, float]:
    """By every metric, so that a model can serve a later training with another aim."""
    return {metric: aim.measure(labels, risk, weights) for metric, aim in AIMS.items()}
