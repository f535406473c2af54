"""`stagewise train`: raw data in, a tracked and registered stack out."""

import contextlib
import json
import logging
import platform
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.export import Export, ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import Recipe
from stagewise.stacking.budget import Budget
from stagewise.stacking.fitting import Problem
from stagewise.stacking.preset import Preset
from stagewise.stacking.training_setup import TrainingSetup, prepare
from stagewise.stacking.workers import start_workers
from stagewise.tracking.datasets import dataset_input
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import Pool, remember_training
from stagewise.tracking.registry import check_same_question
from stagewise.tracking.runs import Run, top_run
from stagewise.version import __version__, library_versions
from stagewise.workflows.outcome import Trained, publish
from stagewise.workflows.reporting import log_report
from stagewise.workflows.sources import opened_export
from stagewise.workflows.stacks import StackFitter
from stagewise.workflows.stages import Stages

logger = logging.getLogger(__name__)

_LIBRARIES = (
    "catboost", "lightgbm", "mlflow", "numpy", "optuna", "pandas", "polars", "scikit-learn", "scipy", "xgboost",
    "xgboost-cpu",
)  # fmt: skip


@dataclass(frozen=True)
class Sources:
    training: Data | None
    test: Data | None = None  # labelled, and only ever scored
    unlabelled: Data | None = None  # further examples for the autoencoders
    options: ExportOptions = field(default_factory=ExportOptions)


def train(
    recipe: Recipe, preset: Preset, sources: Sources, cluster: str | None = None, started: float | None = None
) -> Trained:
    """Fit a stack for each cutoff and register them as one model, within the preset's budget from `started`."""
    _check_sources(sources, preset)
    budget = Budget.of(preset.budget, started)
    if unfit := [spec.name for specs in (preset.models, *preset.stages) for spec in specs if not preset.admits(spec)]:
        logger.info("Left out, since they cannot keep `monotone`: %s.", listing(unfit))
    with start_workers(preset, cluster) as workers, opened_store() as store, contextlib.ExitStack() as files:
        store.check_will_do(recipe.name)
        export = files.enter_context(opened_export(recipe, sources.training, sources.options))
        check_same_question(store, recipe, export.schema)
        export.read_ahead(cutoffs := export.cutoffs())
        simulated = " (simulated data)" if recipe.simulated else ""
        with top_run(store, "pipeline", recipe.name, f"train {recipe.name}{simulated}") as run:
            pools, predictors, fitter = [], [], StackFitter(export.recipe, preset, workers)
            for place, cutoff in enumerate(cutoffs):
                people, setup, problem = prepare_cutoff(export, preset, cutoff, sources)
                pool = Pool.create(run, recipe.name, setup)
                # Until every cutoff has its pool, there is nothing whole for `stagewise blend` to take up.
                remember_training(store, recipe.name, run.id if place == len(cutoffs) - 1 else None)
                if place == 0:
                    _log_provenance(run, preset, setup, people, sources)
                stages = Stages(run, pool, f"day {cutoff}, " if len(cutoffs) > 1 else "")
                share = budget.keeping_back(_seconds_to_publish(problem)).share(1 / (len(cutoffs) - place))
                stacked = fitter.fit_with_steps(stages, people, problem, share, looks_ahead=place == 0)
                pools.append(pool)
                predictors.append(stacked.predictor)
                if place == 0:
                    first = stacked
            run.tag(export.findings.tags)
            log_report(run, first.people, first.problem, pools, predictors, first.next_period, first.why_no_forecast)
            trained = publish(run, recipe.name, first.pool, predictors, first.next_period)
            return replace(trained, why_no_forecast=first.why_no_forecast)


def prepare_cutoff(
    export: Export, preset: Preset, cutoff: Cutoff, sources: Sources
) -> tuple[Dataset, TrainingSetup, Problem]:
    people, profile = export.to_train_on(cutoff)

    def opened(data: Data) -> Export:  # --as-of is the training export's day
        return Export.open(export.recipe, data, export.schema, ExportOptions(findings=export.findings))

    test = None if sources.test is None else opened(sources.test).to_judge_by(cutoff, profile, later=False)
    unlabelled = [] if sources.unlabelled is None else opened(sources.unlabelled).present([cutoff], [profile]).parts
    setup, problem = prepare(export, preset, cutoff, people, profile, test, [part for _, part in unlabelled])
    logger.info(
        "%s rows, %.1f%% at risk; %s features; %d folds.",
        f"{len(people):,}",
        100 * setup.labels[: len(people)].mean(),
        f"{len(problem.features.columns):,}",
        setup.split.fold_count,
    )
    return people, setup, problem


def _check_sources(sources: Sources, preset: Preset) -> None:
    if sources.test is not None and preset.protocol == "abc":
        raise StagewiseError("This preset tests on its own part C. For other data, use `stagewise evaluate`.")
    if sources.unlabelled is not None and not preset.autoencoders:
        raise StagewiseError("--unlabelled is input for the autoencoders, and this preset has none.")


def _seconds_to_publish(problem: Problem) -> float:
    return 1.0 + 2e-6 * len(problem.labels)


def _log_provenance(run: Run, preset: Preset, setup: TrainingSetup, people: Dataset, sources: Sources) -> None:
    versions = {"python": platform.python_version(), "stagewise": __version__} | library_versions(*_LIBRARIES)
    # Every key of the preset, or the default preset would fill it in when the file is trained again.
    brief = preset.model_dump(mode="json", exclude_defaults=True, include={"models", "stages"})
    recipe = _without_blanks(setup.recipe) | preset.model_dump(mode="json", exclude={"study"}) | brief
    run.log_files(
        {
            "recipe.yaml": yaml.safe_dump(recipe, sort_keys=False, allow_unicode=True),
            "schema.yaml": yaml.safe_dump(_without_blanks(setup.schema), sort_keys=False, allow_unicode=True),
            "versions.json": json.dumps(versions, indent=2),
        }
    )
    # `mlflow run` has logged its own parameters on this run, and a parameter cannot be logged twice.
    facts = {
        "data_fingerprint": setup.data_fingerprint,
        "rows": len(people),
        "fold_count": setup.split.fold_count,
    }
    run.log(params=facts | {"budget_seconds": preset.budget, "simulated_data": setup.recipe.get("simulated")})
    tested = len(setup.labels) - len(people)
    inputs = [dataset_input("training", sources.training, setup.data_fingerprint, len(people), people.period)]
    inputs += [dataset_input("test", sources.test, setup.data_fingerprint, tested)] if tested else []
    run.log_inputs(inputs)


def _without_blanks(document: Any) -> Any:
    if isinstance(document, list):
        return [_without_blanks(each) for each in document]
    if not isinstance(document, dict):
        return document
    return {key: _without_blanks(value) for key, value in document.items() if value not in (None, "", [], {})}
