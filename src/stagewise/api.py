"""The commands as functions, for notebooks and programs. Tables come back as pandas frames."""

import datetime
import html
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import polars as pl

from stagewise.data.databases.address import place_of
from stagewise.data.drafting import draft_recipe
from stagewise.data.export import ExportOptions
from stagewise.data.sources.opening import Data, as_data
from stagewise.errors import StagewiseError
from stagewise.evaluation.flagging import Capacity
from stagewise.recipe import Recipe
from stagewise.report.content import ModelResult
from stagewise.report.list_summary import list_facts
from stagewise.stacking.preset import Preset
from stagewise.stacking.scorer import Scorer
from stagewise.workflows import backtest as backtesting
from stagewise.workflows import external
from stagewise.workflows import features as featuring
from stagewise.workflows import predict as predicting
from stagewise.workflows import train as training
from stagewise.workflows.outcome import Trained
from stagewise.workflows.settings import as_overrides, read_preset, read_recipe

Source: TypeAlias = str | Data
Day: TypeAlias = int | str | datetime.date


@dataclass(frozen=True, repr=False)
class Model:
    """A registered stack, ready to score: `stagewise.load("churn").predict("customers.csv", top=200, reasons=3)`."""

    scorer: Scorer

    def predict(
        self,
        data: Source,
        *,
        as_of: Day | None = None,
        reasons: int = 0,
        top: int | str | None = None,
        per_cohort: bool = False,
        per: str | None = None,
        value: str | None = None,
        control: str | None = None,
        where: str | None = None,
        previous: Source | None = None,
        out: str | Path | None = None,
        split_by: str | None = None,
        accept: Sequence[str] = (),
    ) -> pd.DataFrame:
        """What `stagewise predict` writes, which with `out` it also does. Findings and counts are in its `attrs`."""
        options = predicting.ListOptions.parse(
            reasons, top, per_cohort, control, value=value, per=per, split_by=split_by, where=where
        )
        source, reading = as_data(data), ExportOptions.parse(as_of, accept)
        earlier = None if previous is None else as_data(previous)
        if out is not None:
            target = predicting.list_place(place_of(out), self.scorer.recipe)
            prediction = predicting.write_predictions(self.scorer, source, options, reading, target, earlier)
        elif split_by:
            raise StagewiseError("`split_by` writes files, so it needs `out`.")
        else:
            prediction = predicting.predict(self.scorer, source, options, reading, earlier)
        frame = _to_pandas(prediction.table)
        frame.attrs = list_facts(prediction.listed, prediction.files)
        frame.attrs["findings"] = list(map(asdict, reading.findings.found))
        return frame

    def __repr__(self) -> str:
        return f"<Stagewise model {self.scorer.recipe.name!r}, CV AUC {self.scorer.cv_auc:.4f}>"


@dataclass(frozen=True, repr=False)
class TrainedModel(Model):
    """A stack that was just trained, and how it came about."""

    leaderboard: pd.DataFrame
    next_term_auc: float | None
    forecast: tuple[float, float] | None  # the AUC's range in use, if there were several periods
    version: int
    alias: str | None
    run_id: str

    @property
    def cv_auc(self) -> float:
        return self.scorer.cv_auc

    def _repr_html_(self) -> str:
        role = f", the {self.alias}" if self.alias else ""
        heading = html.escape(f"{repr(self).strip('<>')}: version {self.version}{role}")
        return f"<p>{heading}</p>{self.leaderboard.head(10).to_html(na_rep='', float_format='{:.4f}'.format)}"


def train(
    recipe: str | Path | None = None,
    data: Source | None = None,
    *,
    target: str | None = None,
    positive: object = None,
    name: str | None = None,
    budget: float | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    as_of: Day | None = None,
    accept: Sequence[str] = (),
) -> TrainedModel:
    """Train, track and register a stack. `settings` is `--set`: `{"seeds": 3, "people.person": "student_id"}`."""
    changes = as_overrides(target=target, positive=positive, name=name, budget=budget, preset=preset)
    options = ExportOptions.parse(as_of, accept)
    return _trained_model(training.train(*_to_train(recipe, data, changes | dict(settings or {}), options)))


def init(data: Source) -> str:
    """What `stagewise init` prints: a draft recipe, as YAML."""
    return draft_recipe(as_data(data))


def backtest(
    recipe: str | Path | None = None,
    data: Source | None = None,
    *,
    target: str | None = None,
    positive: object = None,
    top: int | str = "10%",
    periods: int = 6,
    budget: float | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    as_of: Day | None = None,
    accept: Sequence[str] = (),
) -> pd.DataFrame:
    """One row for each past period, scored by a stack that learnt only what was known by its cutoff."""
    changes = as_overrides(target=target, positive=positive, budget=budget, preset=preset) | dict(settings or {})
    checked, to_train, sources = _to_train(recipe, data, changes, ExportOptions.parse(as_of, accept))
    options = backtesting.BacktestOptions(Capacity.parse(str(top)), periods)
    return _to_pandas(backtesting.backtest(checked, to_train, sources, options).table)


def folds(name: str, data: Source) -> external.Folds:
    """The rows and folds of a model's last training, for fitting a model of your own. `data` is what it trained on."""
    return external.export_folds(name, as_data(data))


def add_model(name: str, data: Source, classifiers: Sequence[Any], *, title: str) -> TrainedModel:
    """Add one scikit-learn-style classifier for each of `folds(...).training_sets()` to the pool, and blend again."""
    return _trained_model(external.add_model(name, as_data(data), classifiers, title))


def load(model: str) -> Model:
    """The champion of a name, or `NAME@alias`, `NAME/version` or any MLflow model URI."""
    return Model(predicting.load_scorer(model))


def feature_table(
    recipe: str | Path,
    data: Source | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    as_of: Day | None = None,
    accept: Sequence[str] = (),
) -> pd.DataFrame:
    """Keys, the label if the recipe has one, and every feature under its readable label."""
    source = None if data is None else as_data(data)
    return _to_pandas(featuring.feature_table(recipe, source, settings or {}, ExportOptions.parse(as_of, accept)))


def _to_train(
    recipe: str | Path | None, data: Source | None, changes: Mapping[str, Any], options: ExportOptions
) -> tuple[Recipe, Preset, training.Sources]:
    source = None if data is None else as_data(data)
    sources = training.Sources(source, options=options)
    return read_recipe(recipe, source, changes), read_preset(recipe, source, changes), sources


def _to_pandas(table: pl.DataFrame) -> pd.DataFrame:
    """By default, whole numbers beside a blank would become floats, and long ids lose their last digits."""
    frame = table.to_pandas()
    for column in table:
        if column.dtype.is_integer() and column.has_nulls():
            frame[column.name] = pd.array(column.to_list())
    return frame


def _trained_model(trained: Trained) -> TrainedModel:
    return TrainedModel(
        trained.scorer,
        leaderboard=_leaderboard(trained.models),
        next_term_auc=trained.next_period.auc.value if trained.next_period else None,
        forecast=(ahead.forecast.low, ahead.forecast.high) if (ahead := trained.next_period) else None,
        version=int(trained.registration.version),
        alias=trained.registration.alias,
        run_id=trained.run.id,
    )


def _leaderboard(models: list[ModelResult]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, models)).set_index("name").drop(columns="members").dropna(axis=1, how="all")
