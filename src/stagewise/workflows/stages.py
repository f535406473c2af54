"""Fitting a stack stage by stage, with every model tracked in the pool."""

import logging
from dataclasses import dataclass

from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import AIMS
from stagewise.stacking.budget import Budget
from stagewise.stacking.cross_fitting import Failure, Proposal, cross_fit
from stagewise.stacking.fitting import Problem
from stagewise.stacking.pool_model import PoolModel
from stagewise.stacking.preset import Preset
from stagewise.stacking.search import Search, TimeAllowance, TunedSearch
from stagewise.stacking.trials import base_trials, new_cohort_trials, stage_trials
from stagewise.stacking.workers import Workers
from stagewise.tracking.pool import Pool, already_fitted
from stagewise.tracking.runs import Run

logger = logging.getLogger(__name__)

_BASE_SHARE = 0.75  # of the time, where listed stages follow
_NEW_COHORT_SHARE = 0.25  # by default they score every new term, so they must not be hurried


@dataclass(frozen=True)
class Stages:
    """Fits one stage at a time, as a run beneath `run`."""

    run: Run
    pool: Pool
    title: str = ""  # before each stage's name, where one run holds several stacks

    def fit_listed(self, preset: Preset, problem: Problem, workers: Workers, budget: Budget) -> list[PoolModel]:
        """The preset's base models and listed stages. Returns each listed model's best result."""
        split = self.pool.setup.split
        for_base = budget.share(_BASE_SHARE) if preset.stages else budget
        unaided = new_cohort_trials(preset, problem.features)
        for_listed = for_base.share(1 - _NEW_COHORT_SHARE) if unaided else for_base
        allowance = TimeAllowance(for_listed, workers.count, split.fold_count)
        search: Search = TunedSearch(
            base_trials(preset, problem.features), allowance, preset, problem, split.fitting(0)
        )
        winners = self.fit_stage(0, "base models", search, problem, workers)
        if unaided:
            search = Search(unaided, TimeAllowance(for_base, workers.count, split.fold_count), preset.metric)
            self.fit_stage(0, "base models for new cohorts", search, problem, workers)
        for stage in range(1, len(preset.stages) + 1):
            allowance = TimeAllowance(
                budget.share(1 / (len(preset.stages) + 1 - stage)), workers.count, split.fold_count
            )
            search = Search(stage_trials(preset, stage, winners), allowance, preset.metric)
            winners += self.fit_stage(stage, "ensembles", search, problem, workers)
        return winners

    def fit_stage(self, stage: int, what: str, search: Search, problem: Problem, workers: Workers) -> list[PoolModel]:
        pool, metric, failures = self.pool.models(), self.pool.setup.metric, []

        def propose() -> Proposal | None:
            while (proposal := search.propose()) and (known := already_fitted(proposal, pool)):
                logger.info("%.4f  %s (from the pool)", known.record.cv_scores[metric], known.record.name)
                search.record(proposal.trial, known)
            return proposal

        with self.run.child("stage", f"{self.title}stage {stage}: {what}", {"stage": stage} | self.pool.tags) as run:
            logger.info("CV %s in %sstage %d, %s:", AIMS[metric].title, self.title, stage, what)
            outcomes = cross_fit(propose, problem, self.pool.setup.split, workers, search.budget, search.has_result)
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    logger.warning("%s failed, and the rest go on. %s", outcome.trial.spec.name, outcome.reason)
                    self.pool.add_failure(run, outcome)
                    search.record(outcome.trial, None)
                    failures.append(outcome.reason)
                else:
                    self.pool.add(run, outcome)
                    logger.info("%.4f  %s", outcome.model.record.cv_scores[metric], outcome.trial.spec.name)
                    search.record(outcome.trial, outcome.model)
                    if outcome.blend and not outcome.blend.path:
                        logger.warning("No model is clearly better than chance, so the blend is a plain average.")
            if not search.winners:
                raise StagewiseError(f"No model of stage {stage} could be fitted. {' '.join(failures[:1])}")
            run.log(params={"models": len(search.winners)})
            self.pool.summarise(run, max(search.winners, key=lambda each: each.record.merit(metric)).record.id)
        return search.winners
