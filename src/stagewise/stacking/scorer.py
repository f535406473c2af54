"""From raw rows to risks: the model that is registered and served."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.checks.profile import ExportProfile
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.export import Export, ExportOptions
from stagewise.data.schema.model import Schema
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import Metric
from stagewise.evaluation.drift import Drift, Profile
from stagewise.evaluation.overlap import TrainingRows
from stagewise.evaluation.reasons import Explainer
from stagewise.features.featurizer import Featurizer
from stagewise.features.matrix import Column, Matrix
from stagewise.features.phrases import phrases_of
from stagewise.recipe import Label, Recipe
from stagewise.stacking.breakdown import Breakdown, Step
from stagewise.stacking.pool_model import ModelRecord
from stagewise.stacking.stack import Member, Stack
from stagewise.storage import stored

MAX_REASONS = 10
_NO_STATISTICS = "this cohort is new, so it is scored without cohort statistics; `stagewise refresh` adds them"
_NO_OWN_MODELS = "this cohort is new, and this model needs its statistics to score it well; run `stagewise refresh`"


@dataclass(frozen=True)
class Scored:
    people: Dataset
    table: pl.DataFrame  # `risk`, `at_risk`, any further risks and any reasons
    features: Matrix
    predictor: "Predictor"

    def listed(self, with_shown: bool) -> pl.DataFrame:
        """Who each row is, its score, and the last day that went into it."""
        people = self.people
        shown = people.show if with_shown and people.show is not None else ()
        last_day = () if people.last_day is None else [people.last_day.alias("last_day")]
        own = [*self.table[:, :2], *last_day, *self.table[:, 2:]]
        taken = {column.name for column in own}
        who = {column.name: column for column in (*people.keys, *shown)}
        return pl.DataFrame([*(c.alias(f"{name} (input)") if name in taken else c for name, c in who.items()), *own])

    @property
    def notes(self) -> dict[int, str]:
        """By position in the people table: what a score had to do without."""
        predictor, rows = self.predictor, self.predictor.featurizer.without_statistics(self.people)
        note = _NO_STATISTICS if predictor.top_without_statistics != predictor.top_for_new_cohorts else _NO_OWN_MODELS
        return dict.fromkeys(np.asarray(self.people.position)[rows].tolist(), note)

    def drift(self) -> list[Drift]:
        risks = risk_matrix(self.table["risk"].to_numpy())
        return self.predictor.profile.compare(self.features) + self.predictor.risk_profile.compare(risks)


@stored("predictor")
@dataclass(frozen=True)
class Predictor:
    """Everything needed to score at one cutoff."""

    cutoff: Cutoff
    pool_key: str
    featurizer: Featurizer
    stack: Stack
    top: str
    top_for_new_cohorts: str  # whose items no model has seen
    top_without_statistics: str  # for those among them that have had no refresh
    metric: Metric  # that its training aimed at
    threshold: float
    explainer: Explainer
    profile: Profile
    risk_profile: Profile
    training_rows: TrainingRows
    export_profile: ExportProfile | None  # format 1 kept none
    breakdown: Breakdown | None

    @property
    def record(self) -> ModelRecord:
        return self.stack.members[self.top].record

    @property
    def tops(self) -> tuple[str, ...]:
        return self.top, self.top_for_new_cohorts, self.top_without_statistics

    @property
    def members(self) -> list[Member]:
        """Of all its stacks."""
        stacks = [self.stack, *(step.stack for step in (self.breakdown.steps if self.breakdown else ()))]
        return [member for stack in stacks if stack for member in stack.members.values()]

    def score(self, people: Dataset, reasons: int = 0, days_seen: int | None = None) -> Scored:
        features = self.featurizer.transform(people)
        typical = self.featurizer.typical(people) if reasons else features
        risk, texts = np.empty(len(people)), np.full((reasons, len(people)), None)
        for top, rows in self._rows_by_top(people, self.tops).items():
            own = features if len(rows) == len(people) else features.take(rows)
            risk[rows] = self.stack.predict(top, own)
            if reasons:
                score = functools.partial(self.stack.predict, top, rough=True)
                phrases = phrases_of(self.featurizer.definitions, days_seen)
                found = self.explainer.reasons(score, own, typical.take(rows), reasons, phrases)
                for row, its_reasons in zip(rows, found, strict=True):
                    texts[: len(its_reasons), row] = [reason.text for reason in its_reasons]
        why = {f"reason_{place + 1}": pl.Series(each.tolist(), dtype=pl.String) for place, each in enumerate(texts)}
        parts = self.breakdown.of(risk, functools.partial(self._chance, people, features)) if self.breakdown else {}
        table = pl.DataFrame({"risk": risk, "at_risk": risk >= self.threshold, **parts, **why})
        return Scored(people, table, features, self)

    def _chance(self, people: Dataset, features: Matrix, step: Step) -> Floats:
        chance = np.full(len(people), step.rate, float)
        if step.stack:
            for top, rows in self._rows_by_top(people, step.tops).items():
                chance[rows] = step.stack.predict(top, features.take(rows))
        return chance

    def _rows_by_top(self, people: Dataset, tops: tuple[str, ...]) -> dict[str, np.ndarray]:
        if len(set(tops)) == 1:
            return {tops[0]: np.arange(len(people))}
        own = np.take(tops, ~self.featurizer.familiar(people) + self.featurizer.without_statistics(people).astype(int))
        return {top: np.flatnonzero(own == top) for top in dict.fromkeys(tops)}


@stored("scorer")
@dataclass(frozen=True)
class Scorer:
    recipe_document: dict[str, Any]
    schema_document: dict[str, Any]
    predictors: tuple[Predictor, ...]  # earliest cutoff first
    padded_keys: dict[str, int | None]  # key columns with values such as "007", and their width if it never varied

    @functools.cached_property
    def recipe(self) -> Recipe:
        return self.schema.with_its_clock(Recipe.parse(self.recipe_document))

    @functools.cached_property
    def schema(self) -> Schema:
        return Schema.parse(self.schema_document)

    @property
    def label(self) -> Label:
        assert self.recipe.label
        return self.schema.settled(self.recipe.label)

    def open(self, data: Data, options: ExportOptions | None = None) -> Export:
        """Read as training's data was."""
        return Export.open(self.recipe, data, self.schema, options)

    @property
    def metric(self) -> Metric:
        return self.predictors[0].metric

    @property
    def cv_scores(self) -> dict[Metric, float]:
        """Means over the cutoffs."""
        scores = [each.record.cv_scores for each in self.predictors]
        return {metric: float(np.mean([each[metric] for each in scores])) for metric in scores[0]}

    @property
    def cv_auc(self) -> float:
        return self.cv_scores["auc"]

    def warm_up(self) -> None:
        """Unpack every model now, so that no request waits for it."""
        for predictor in self.predictors:
            for member in predictor.members:
                member.fits(rough=False)

    def score(self, export: Export, reasons: int = 0) -> tuple[list[Scored], dict[int, str]]:
        """Score each cohort at the latest cutoff it has reached. Also says, by position, who is not scored and why."""
        if not 0 <= reasons <= MAX_REASONS:
            raise StagewiseError(f"`reasons` must be from 0 to {MAX_REASONS}; got {reasons}.")
        present = export.present(
            [each.cutoff for each in self.predictors], [each.export_profile for each in self.predictors]
        )
        parts = [self.predictors[at].score(people, reasons, self.recipe.days_seen) for at, people in present.parts]
        return parts, present.skipped


def risk_matrix(risk: Floats) -> Matrix:
    """Scores as a feature, so that they drift like one."""
    return Matrix(risk.astype(np.float32)[:, None], (Column("risk", "predicted risk", "risk", "predicted risk"),))
