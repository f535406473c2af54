"""The last stages: greedy blends over the pool, and which of them is served."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import AIMS
from stagewise.features.matrix import Matrix
from stagewise.recipe import Recipe
from stagewise.risks import weights_of
from stagewise.stacking.assembly import Tops, assemble
from stagewise.stacking.breakdown import Breakdown, Step, kind_of
from stagewise.stacking.budget import Budget
from stagewise.stacking.fitting import Problem
from stagewise.stacking.pool_model import PoolModel
from stagewise.stacking.preset import ModelSpec
from stagewise.stacking.scorer import Predictor
from stagewise.stacking.search import Search, TimeAllowance
from stagewise.stacking.training_setup import TrainingSetup
from stagewise.stacking.trials import blend_trial
from stagewise.stacking.workers import Workers
from stagewise.tracking.pool import Pool
from stagewise.workflows.stages import Stages

_NOISE = 2.0  # standard errors by which a stage must beat all before it


def add_blends(stages: Stages, among: Sequence[PoolModel] | None = None) -> Tops:
    """Add greedy stages over the pool, or some of its models, while each beats all before it by more than noise."""
    models = list(among or stages.pool.models())
    if not models:
        raise StagewiseError("The last training left no model to blend. Run it again.")
    first = 1 + max(each.record.stage for each in models if each.record.weights is None)
    for stage in itertools.count(first):
        earlier = [each for each in models if each.record.stage < stage]
        blend = _fit_blend(stages, stage, earlier)
        improves = _beats_all(stages.pool.setup, blend, earlier)
        if stage == first or improves:
            served = blend
        if not improves:
            break
        models = [*models, blend] if among else stages.pool.models()
    stage = served.record.stage
    general = [each for each in earlier if each.record.stage < stage and not each.record.reads_items]
    refreshed = unaided = served
    if served.record.reads_items and general:
        refreshed = unaided = _fit_blend(stages, stage, general, " for refreshed cohorts")
    if independent := [each for each in general if each.record.needs_no_statistics]:
        unaided = _fit_blend(stages, stage, independent, " for new cohorts")
    return Tops(served, refreshed, unaided)


def predictor_from(pool: Pool, tops: Tops) -> Predictor:
    return assemble(pool.setup, tops, {each.record.id: each.record for each in pool.models()}, pool.fits)


def with_breakdown(predictor: Predictor, setup: TrainingSetup, answer: Callable[[str], Predictor]) -> Predictor:
    """`answer` gives the stack of each step that has one."""

    def step(name: str, rate: float | None) -> Step:
        return Step(None, (found := answer(name)).stack, found.tops) if rate is None else Step(rate)

    if not (setup.steps and (label := Recipe.parse(setup.recipe).label)):
        return predictor
    steps = tuple(itertools.starmap(step, setup.steps.items()))
    return replace(predictor, breakdown=Breakdown(kind_of(label), tuple(label.parts), steps))


def _fit_blend(stages: Stages, stage: int, earlier: Sequence[PoolModel], purpose: str = "") -> PoolModel:
    """In this process: a blend needs no features, and takes less time than sending it anywhere."""
    setup = stages.pool.setup
    no_features = Matrix(np.empty((len(setup.labels), 0), np.float32), (), weights=setup.weights)
    problem = Problem(no_features, setup.labels, setup.persons)
    trial = blend_trial(ModelSpec(family="greedy", name=f"blend {stage}{purpose}"), stage, earlier, setup.metric)
    with Workers() as workers:
        workers.share(problem)
        search = Search([trial], TimeAllowance(Budget(), workers.count, setup.split.fold_count), setup.metric)
        return stages.fit_stage(stage, f"greedy blend{purpose}", search, problem, workers)[0]


def _beats_all(setup: TrainingSetup, blend: PoolModel, earlier: Sequence[PoolModel]) -> bool:
    rows, best = setup.split.fitting(blend.record.stage), max(earlier, key=lambda each: each.record.merit(setup.metric))
    labels, persons, weights = setup.labels[rows], setup.persons[rows], weights_of(rows, setup.weights)
    gain = AIMS[setup.metric].gain(labels, blend.risk[rows], best.risk[rows], persons, weights)
    return gain.value > max(_NOISE * gain.error, 1e-4)
