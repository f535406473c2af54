"""How a stack does on labelled rows that it was not trained on."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from stagewise.data.dataset import Cutoff, Dataset
from stagewise.errors import StagewiseError
from stagewise.evaluation import metrics
from stagewise.evaluation.audit import Group, audit
from stagewise.evaluation.flagging import Capacity
from stagewise.risks import average_precision, has_both_outcomes, log_loss, or_ones
from stagewise.stacking.scorer import Predictor

logger = logging.getLogger(__name__)


class TrainedOnError(StagewiseError):
    """None of the rows is new to the model."""

    is_whole_training_set: bool


@dataclass(frozen=True)
class PeriodResult:
    name: str
    rows: int
    auc: metrics.Estimate
    calibration_error: float


@dataclass(frozen=True)
class Evaluation:
    """A model's results at one cutoff."""

    days: str | None  # the rows' cutoffs, in words
    rows: int
    auc: metrics.Estimate
    measures: dict[str, float]
    groups: list[Group]
    challenger_gain: metrics.Estimate | None = None
    periods: Sequence[PeriodResult] = ()  # if there are several

    @property
    def as_metrics(self) -> dict[str, float]:
        gain = self.challenger_gain
        logged = self.measures | {"roc_auc": self.auc.value, "example_count": self.rows}  # MLflow's own names
        for name, estimate in ({"test_auc": self.auc} | ({"challenger_gain": gain} if gain else {})).items():
            logged |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        names = {re.sub(r"[^\w. -]", "_", each.name)[:200]: each for each in self.periods}
        return logged | {f"auc_in_{name}": each.auc.value for name, each in names.items()}


@dataclass(frozen=True)
class NewRows:
    """The scores and labels of the rows that a model was not trained on."""

    cutoff: Cutoff
    table: pl.DataFrame
    audited: pl.DataFrame | None
    periods: Sequence[str]  # earliest first
    parts: Sequence[str]  # the further risks

    @classmethod
    def scored_by(cls, predictor: Predictor, people: Dataset, whose: str = "the model") -> Self:
        scored = predictor.score(people)
        new = ~predictor.training_rows.among(scored.features)
        if not new.any():
            error = TrainedOnError(f"These are the rows that {whose} was trained on. Evaluate on newly labelled data.")
            error.is_whole_training_set = predictor.training_rows.are_all_in(scored.features)
            raise error
        if not new.all():
            logger.info("Left out %s rows that %s was trained on.", f"{np.count_nonzero(~new):,}", whose)
        persons = np.arange(len(people)) if people.persons is None else people.persons
        weights = or_ones(people.weights, len(people))
        rows = scored.table.with_columns(
            label=people.labels, weight=weights, person=persons, position=people.position, day=people.last_day
        )
        parts = {f"label of {name}": labels for name, labels in people.part_labels.items()}
        rows = rows.with_columns(period=people.periods.codes if people.periods else -1, **parts)
        audited, periods = None if people.audit is None else people.audit.filter(new), people.periods
        return cls(
            predictor.cutoff, rows.filter(new), audited, periods.levels if periods else (), list(people.part_labels)
        )

    def evaluate(self, top: Capacity | None, challenger_gain: metrics.Estimate | None = None) -> Evaluation:
        labels, risk, persons, weights = (self.table[name].to_numpy() for name in ("label", "risk", "person", "weight"))
        flagged = top.flag(risk, persons) if top else self.table["at_risk"].to_numpy()
        precision, recall = metrics.precision_recall(labels, flagged, weights)
        measures = {
            "average_precision": average_precision(labels, risk, weights),
            "log_loss": log_loss(labels, risk, weights),
            "brier_score": metrics.brier(labels, risk, weights),
            "calibration_error": metrics.calibration_error(labels, risk, weights),
            "flagged": int(flagged.sum()),
            "precision": precision,
            "recall": recall,
        }
        for name in self.parts:
            known = self.table.drop_nans(f"label of {name}").with_columns(label=f"label of {name}", risk=name)
            if result := _result(name, known):
                key = re.sub(r"[^\w. -]", "_", name)
                measures |= {f"{key}_auc": result.auc.value, f"{key}_calibration_error": result.calibration_error}
        results = [_result(name, self.table.filter(period=code)) for code, name in enumerate(self.periods)]
        periods = list(filter(None, results))
        groups = [] if self.audited is None else audit(self.audited, labels, risk, flagged, persons, weights)
        auc = metrics.auc_estimate(labels, risk, persons, weights)
        days = self.table["day"].drop_nulls().sort()
        span = " to ".join(
            dict.fromkeys(f"{'' if days.dtype.is_temporal() else 'day '}{day}" for day in (*days[:1], *days[-1:]))
        )
        return Evaluation(
            span or None, len(labels), auc, measures, groups, challenger_gain, periods * (len(periods) > 1)
        )

    def gain_of(self, rival: "NewRows") -> metrics.Estimate:
        """In AUC, on the rows that are new to both."""
        both = self.table.join(rival.table, on=["position", "day"], nulls_equal=True)
        return metrics.auc_gain(
            *(both[name].to_numpy() for name in ("label", "risk_right", "risk", "person", "weight"))
        )


def _result(name: str, rows: pl.DataFrame) -> PeriodResult | None:
    risk, persons, weights = (rows[each].to_numpy() for each in ("risk", "person", "weight"))
    if not has_both_outcomes(labels := rows["label"].cast(pl.Int8).to_numpy()):
        return None
    auc = metrics.auc_estimate(labels, risk, persons, weights)
    return PeriodResult(name, len(rows), auc, metrics.calibration_error(labels, risk, weights))
