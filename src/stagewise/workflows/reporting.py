"""The training run's HTML report: gathering what it shows."""

import functools
from collections.abc import Sequence

import numpy as np

from stagewise.data.dataset import Dataset
from stagewise.data.schema.model import Schema
from stagewise.data.tables.labels import meaning
from stagewise.evaluation.aims import AIMS
from stagewise.evaluation.baseline import one_column_baseline
from stagewise.evaluation.facts import merged_topics
from stagewise.evaluation.forecast import NextPeriod
from stagewise.features.matrix import Matrix
from stagewise.recipe import Recipe
from stagewise.report.content import AtCutoff, TrainingReport
from stagewise.report.plots import cv_against_held_out
from stagewise.report.training import render_report
from stagewise.risks import weights_of
from stagewise.stacking.fitting import Problem
from stagewise.stacking.scorer import Predictor
from stagewise.tracking.forgetting import REPORT
from stagewise.tracking.pool import Pool
from stagewise.tracking.runs import Run
from stagewise.version import __version__
from stagewise.workflows.outcome import leaderboard


def log_report(
    run: Run,
    people: Dataset,
    problem: Problem,
    pools: Sequence[Pool],
    predictors: Sequence[Predictor],
    next_period: NextPeriod | None,
    why_no_forecast: str | None,
) -> None:
    """Of several cutoffs it describes the earliest, which is the hardest, and sums up each."""
    pool = pools[0]
    setup, predictor, rows = pool.setup, predictors[0], len(people)
    recipe, served, columns = Recipe.parse(setup.recipe), predictor.record, setup.featurizer.columns
    covered = setup.split.fitting(served.stage)[:rows]
    shown = (each for each in pool.models() if each.record.id in (served.id, *served.inputs))
    risks = {each.record.id: np.where(covered, each.risk[:rows], np.nan) for each in shown}
    members = sorted(served.inputs, key=lambda id_: -(served.weights or {}).get(id_, 0))
    weights = weights_of(slice(rows), setup.weights)
    words = {name: each[:rows] for name, each in problem.features.words.items()}
    features = Matrix(problem.features.values[:rows, : len(columns)], columns, problem.features.items, weights, words)
    score = functools.partial(predictor.stack.predict, predictor.top, rough=True)
    models = leaderboard(pool, served)
    assert recipe.label
    facts = {
        "Features": f"{len(columns):,}",
        "Validation": f"{setup.split.fold_count} stratified folds that keep each person's rows together",
        "Chosen by": f"cross-validated {AIMS[setup.metric].title}, {served.cv_scores[setup.metric]:.4f}",
        "Pool key": setup.pool_key,
        "Stagewise version": __version__,
    }
    if setup.cutoff is not None or people.has_own_cutoffs:
        facts["Last day of data used"] = "each row's own" if people.has_own_cutoffs else str(setup.cutoff)
    for fact, sign in {"Risk never falls with": 1, "Risk never rises with": -1}.items():
        if labels := [label for label, direction in setup.monotone.items() if direction == sign]:
            facts[fact] = "; ".join(labels)
    report = TrainingReport(
        name=recipe.name,
        labels=setup.labels[:rows],
        risk=risks[served.id],
        threshold=predictor.threshold,
        models=models,
        served=served.name,
        metric=setup.metric,
        persons=people.persons,
        weights=weights,
        member_risks={predictor.stack.members[id_].record.name: risks[id_] for id_ in members},
        audit=people.audit,
        importance=setup.explainer.importance(score, features, setup.featurizer.typical(people)),
        merged=merged_topics(columns, setup.explainer.fact_of),
        baseline=one_column_baseline(features, setup.labels[:rows], setup.split.folds[:rows]),
        next_period=next_period,
        why_no_forecast=why_no_forecast,
        further_risks=predictor.breakdown.cv_aucs if predictor.breakdown else {},
        period="term" if recipe.people.term else "period",
        cutoffs=list(map(_at_cutoff, pools, predictors)) if len(predictors) > 1 else (),
        facts=facts,
        outcome=meaning(Schema.parse(setup.schema).settled(recipe.label)),
        simulated=recipe.simulated,
    )
    plots = {"cv_against_held_out.svg": cv_against_held_out(models).svg()} if served.test_auc else {}
    run.log_files({REPORT: render_report(report), **plots})


def _at_cutoff(pool: Pool, predictor: Predictor) -> AtCutoff:
    setup, served = pool.setup, next(each for each in pool.models() if each.record.id == predictor.top)
    rows = setup.split.fitting(served.record.stage)
    name = f"day {setup.cutoff}" if isinstance(setup.cutoff, int) else str(setup.cutoff)
    weights = weights_of(rows, setup.weights)
    return AtCutoff(name, setup.labels[rows], served.risk[rows], predictor.threshold, setup.persons[rows], weights)
