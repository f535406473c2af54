"""`stagewise backtest`: each past period, scored by a stack that learnt only what was known by its cutoff."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from stagewise.data.dataset import Dataset
from stagewise.data.periods import Period, periods_of, why_there_is_one_period
from stagewise.data.subsets import subset
from stagewise.errors import StagewiseError
from stagewise.evaluation import metrics
from stagewise.evaluation.baseline import OneRule
from stagewise.evaluation.flagging import Capacity
from stagewise.evaluation.forecast import FEWEST_OF_A_CLASS
from stagewise.hashing import fingerprint
from stagewise.recipe import Recipe
from stagewise.report.backtest import auc_chart
from stagewise.report.files import whole_file
from stagewise.report.spreadsheets import write_csv
from stagewise.risks import auc
from stagewise.stacking.budget import Budget
from stagewise.stacking.preset import Preset
from stagewise.stacking.training_setup import prepare
from stagewise.stacking.workers import start_workers
from stagewise.tracking.datasets import dataset_input
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import Pool
from stagewise.tracking.runs import Run, top_run
from stagewise.workflows.sources import check_not_an_input, only_cutoff, opened_export
from stagewise.workflows.stacks import Stacked, StackFitter
from stagewise.workflows.stages import Stages
from stagewise.workflows.train import Sources

logger = logging.getLogger(__name__)

_SECONDS_TO_JUDGE = 2


@dataclass(frozen=True)
class BacktestOptions:
    top: Capacity
    periods: int  # the latest so many
    out: Path | None = None
    cluster: str | None = None
    started: float | None = None  # when the command did


@dataclass(frozen=True)
class Backtest:
    table: pl.DataFrame  # one row for each period, earliest first
    run: Run


def backtest(recipe: Recipe, preset: Preset, sources: Sources, options: BacktestOptions) -> Backtest:
    """The data is read once. The whole takes the preset's budget for each period."""
    started = options.started or time.time()
    _check(options, recipe, sources)
    name, rows = f"{recipe.name}-backtest", []
    further_back = recipe.model_copy(update={"snapshots": recipe.snapshots + options.periods})
    with (
        start_workers(preset, options.cluster) as workers,
        opened_store() as store,
        opened_export(further_back, sources.training, sources.options) as export,
    ):
        store.check_will_do(f"{name}-pool")
        people, profile = export.to_train_on(cutoff := only_cutoff(export))
        periods, fitter = _testable(people, recipe)[-options.periods :], StackFitter(recipe, preset, workers)
        with top_run(store, "backtest", recipe.name, f"backtest {recipe.name}") as run:
            content = fingerprint(people.labels, people.keys.write_csv())
            run.log_inputs([dataset_input("backtest", sources.training, content, len(people), people.period)])
            run.tag(export.findings.tags)
            whole = Budget.of(preset.budget and preset.budget * len(periods), started)
            for step, period in enumerate(periods):
                with run.child("period", period.name) as own:
                    budget, known = (
                        whole.share(1 / (len(periods) - step)).keeping_back(_SECONDS_TO_JUDGE),
                        replace(subset(people, period.known), part_labels={}),
                    )
                    setup, problem = prepare(export, preset, cutoff, known, profile, None, [])
                    stages = Stages(own, Pool.create(own, name, setup), f"{period.name}, ")
                    stacked = fitter.fit(stages, known, problem, budget, looks_ahead=True)
                    rows.append({"period": period.name} | _judged(stacked, subset(people, period.rows), options.top))
                    figures = {key: value for key, value in rows[-1].items() if isinstance(value, int | float)}
                    own.log(figures, {"period": period.name, "baseline": rows[-1]["baseline"]})
                    run.log(figures, step=step)
            table = pl.DataFrame(rows, schema_overrides=dict.fromkeys(["forecast_low", "forecast_high"], pl.Float64))
            run.log({"mean_auc": float(table["auc"].to_numpy().mean())}, {"period_count": len(rows)})
            run.log_files({"backtest.csv": table.write_csv(), "backtest.svg": auc_chart(table).svg()})
    if options.out:
        with whole_file(options.out) as draft:
            (write_csv if draft.suffix.lower() == ".csv" else pl.DataFrame.write_parquet)(table, draft)
    return Backtest(table, run)


def _check(options: BacktestOptions, recipe: Recipe, sources: Sources) -> None:
    if options.periods < 1:
        raise StagewiseError(f"A backtest needs at least one period; got {options.periods}.")
    if options.out:
        if options.out.suffix.lower() not in (".csv", ".parquet"):
            raise StagewiseError(f"A backtest is written as .csv or .parquet; got {options.out.name!r}.")
        check_not_an_input(options.out, recipe, sources.training)


def _testable(people: Dataset, recipe: Recipe) -> list[Period]:
    """Those with enough of both outcomes, in themselves and in what was known before them."""
    labels, found = np.asarray(people.labels), []
    for code, period in enumerate(periods_of(people)):
        if recipe.cutoff == "latest" and people.periods:  # as a training on that day would
            period = period._replace(known=period.known & (people.periods.codes >= code - recipe.snapshots))
        counts = [np.bincount(labels[each], minlength=2) for each in (period.rows, period.known)]
        if np.min(counts) >= FEWEST_OF_A_CLASS:
            found.append(period)
        elif code:
            logger.info(
                "%s is not scored: it, or what was known by its cutoff, has too few of an outcome.", period.name
            )
    if not found:
        why = why_there_is_one_period(people, recipe)
        raise StagewiseError(f"A backtest needs an earlier period to learn from. {why}")
    if people.known_at is None:
        logger.info("Nothing dates the outcomes, so each period's count as known by the next one's cutoff.")
    return found


def _judged(stacked: Stacked, people: Dataset, top: Capacity) -> dict[str, object]:
    scored, labels, weights = stacked.predictor.score(people), np.asarray(people.labels), people.weights
    risk, ahead, known = scored.table["risk"].to_numpy(), stacked.next_period, stacked.problem
    is_new = stacked.predictor.featurizer.without_statistics(people).any()  # then a rank in the cohort says nothing
    usable = [place for place, each in enumerate(scored.features.columns) if not (is_new and each.needs_statistics)]
    rule, features = OneRule.fit(known.features.select(usable), known.labels), scored.features.select(usable)
    by_rule, estimate = rule.risk(features), metrics.auc_estimate(labels, risk, people.persons, weights)
    flagged = top.flag(risk, people.persons)
    # A rule has few different risks, and the order of the ids must not decide among them.
    by_lot = by_rule + 1e-9 * np.random.default_rng(0).random(len(people))
    return {
        "rows": len(people),
        "auc": estimate.value,
        "auc_low": estimate.low,
        "auc_high": estimate.high,
        "forecast_low": ahead and ahead.forecast.low,
        "forecast_high": ahead and ahead.forecast.high,
        "calibration_error": metrics.calibration_error(labels, risk, weights),
        "mean_risk": float(np.average(risk, weights=weights)),
        "rate": float(np.average(labels, weights=weights)),
        "at_risk": int(labels.sum()),
        "flagged": int(flagged.sum()),
        "reached": int(labels[flagged].sum()),
        "baseline": features.columns[rule.column].label,
        "baseline_auc": auc(labels, by_rule, weights),
        "baseline_reached": int(labels[top.flag(by_lot, people.persons)].sum()),
        "training_rows": len(stacked.people),
        "cv_auc": stacked.predictor.record.cv_auc,
    }
