"""Fitting all that one cutoff needs: its stack, a look at the next term, and a stack for each further risk."""

import logging
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from stagewise.data.dataset import Dataset
from stagewise.data.periods import why_there_is_one_period
from stagewise.errors import StagewiseError
from stagewise.evaluation.forecast import NextPeriod
from stagewise.recipe import Recipe
from stagewise.stacking.assembly import Tops
from stagewise.stacking.breakdown import questions
from stagewise.stacking.budget import Budget
from stagewise.stacking.fitting import Problem
from stagewise.stacking.forward import estimate_next_period, has_next_period
from stagewise.stacking.preset import Preset
from stagewise.stacking.scorer import Predictor
from stagewise.stacking.training_setup import prepare_step
from stagewise.stacking.workers import Workers
from stagewise.tracking.pool import Pool
from stagewise.workflows.blending import add_blends, predictor_from, with_breakdown
from stagewise.workflows.stages import Stages

logger = logging.getLogger(__name__)

_NEXT_PERIOD_SHARE = 0.1
_STEP_SHARE = 0.5  # of the time that the first stack gets


@dataclass(frozen=True)
class Stacked:
    people: Dataset
    problem: Problem
    pool: Pool
    predictor: Predictor
    next_period: NextPeriod | None = None
    why_no_forecast: str | None = None


@dataclass(frozen=True)
class StackFitter:
    recipe: Recipe
    preset: Preset
    workers: Workers

    def fit(self, stages: Stages, people: Dataset, problem: Problem, budget: Budget, looks_ahead: bool) -> Stacked:
        pool, setup = stages.pool, stages.pool.setup
        can_look_ahead = looks_ahead and has_next_period(people, setup.split)
        tops = self._tops(stages, problem, budget, 1 - can_look_ahead * _NEXT_PERIOD_SHARE)
        next_period, why_not = None, why_there_is_one_period(people, self.recipe) if looks_ahead else None
        if can_look_ahead:
            try:
                with threadpool_limits(1):
                    next_period = estimate_next_period(
                        tops.for_new_cohorts,
                        pool.models(),
                        people,
                        problem,
                        setup.split,
                        self.workers,
                        budget,
                        setup.metric,
                    )
                why_not = None
            except StagewiseError as error:
                why_not = str(error)
        return Stacked(people, problem, pool, predictor_from(pool, tops), next_period, why_not)

    def fit_with_steps(
        self, stages: Stages, people: Dataset, problem: Problem, budget: Budget, looks_ahead: bool
    ) -> Stacked:
        assert self.recipe.label
        setup = stages.pool.setup
        waiting = {each.name: each for each in questions(self.recipe.label, people) if setup.steps[each.name] is None}
        stacked = self.fit(stages, people, problem, budget.share(1 / (1 + _STEP_SHARE * len(waiting))), looks_ahead)

        def answer(step: str) -> Predictor:
            share = budget.share(1 / len(waiting))
            own, its_problem = prepare_step(setup, problem, waiting.pop(step), self.preset)
            pool = Pool.create(stages.run, self.recipe.name, own)
            return predictor_from(
                pool, self._tops(Stages(stages.run, pool, f"{stages.title}{step}, "), its_problem, share)
            )

        return replace(stacked, predictor=with_breakdown(stacked.predictor, setup, answer))

    def _tops(self, stages: Stages, problem: Problem, budget: Budget, share: float = 1) -> Tops:
        self.workers.share(problem)
        seconds_to_blend = 0.3 + 1.0e-5 * min(len(problem.labels), 200_000)
        with threadpool_limits(1):  # the workers have every core
            for_models = budget.keeping_back(seconds_to_blend).share(share)
            winners = stages.fit_listed(self.preset, problem, self.workers, for_models)
            return add_blends(stages) if self.preset.blend else Tops.best_of(winners, self.preset.metric)
