"""What the reports, on a page or in the terminal, are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.schema.model import Schema
from stagewise.evaluation.aims import Metric
from stagewise.evaluation.baseline import Baseline
from stagewise.evaluation.forecast import NextPeriod


@dataclass(frozen=True)
class ModelResult:
    name: str
    stage: int  # 0 for a base model
    family: str
    cv_auc: float
    test_auc: float | None = None
    weight: float | None = None  # in the final blend
    members: Sequence[str] = ()  # the models whose predictions it uses
    cv_log_loss: float | None = None  # each only where it is the training's `metric`
    cv_average_precision: float | None = None

    @property
    def aimed_score(self) -> float | None:
        """By the training's `metric`, unless that is the AUC."""
        return self.cv_average_precision if self.cv_log_loss is None else self.cv_log_loss


@dataclass(frozen=True)
class AtCutoff:
    """One cutoff of several: its rows, their risks out of fold, and its own default flag."""

    name: str  # "day 27"
    labels: Ints
    risk: Floats
    threshold: float
    persons: Ints | None = None
    weights: Floats | None = None


@dataclass(frozen=True)
class TrainingReport:
    """Arrays and `audit` have one entry per training row. Only aggregates of them reach the page."""

    name: str
    labels: Ints
    risk: Floats  # the served model's, out of fold; NaN for rows that no fold predicts
    threshold: float
    models: Sequence[ModelResult]
    served: str  # the name of the model that is served
    metric: Metric = "auc"
    outcome: str = ""  # in words: "final_result is Fail or Withdrawn"
    persons: Ints | None = None
    weights: Floats | None = None
    member_risks: Mapping[str, Floats] = field(default_factory=dict)  # out of fold, by model, most important first
    audit: pl.DataFrame | None = None
    importance: Mapping[str, float] = field(default_factory=dict)  # by topic, largest first
    merged: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by topic: the others that it stands for
    baseline: Baseline | None = None
    next_period: NextPeriod | None = None
    why_no_forecast: str | None = None
    further_risks: Mapping[str, float | None] = field(default_factory=dict)  # the CV AUC of each one's own stack
    period: str = "term"  # the word for one
    cutoffs: Sequence[AtCutoff] = ()  # if there are several, earliest first
    facts: Mapping[str, str] = field(default_factory=dict)  # for the model card: {"Cutoff": "day 27"}
    simulated: bool = False


@dataclass(frozen=True)
class TrainingSummary:
    models: Sequence[ModelResult]  # at the earliest cutoff, best first
    served: str
    auc_by_cutoff: dict[str, float]
    next_period: NextPeriod | None
    why_no_forecast: str | None
    simulated: bool
    registration: str  # in words
    reference: str  # NAME@alias
    link: str
    metric: Metric = "auc"


@dataclass(frozen=True)
class DataCheck:
    schema: Schema
    ways_to_keep: Mapping[str, str]  # by column that a guess has left out
    covered: Sequence[str]
    findings: Sequence[str]
    drift: Sequence[str] = ()
    refusal: str | None = None  # what would stop the command


def stage_name(stage: int) -> str:
    return f"Stage {stage}" if stage else "Base"
