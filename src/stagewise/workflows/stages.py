"""Fitting a stack stage by stage, with every model tracked in the pool."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stagewise.errors import StagewiseError
from stagewise.evaluation.drift import Profile
from stagewise.evaluation.flagging import corner_threshold, recall_threshold
from stagewise.evaluation.metrics import auc_gain
from stagewise.features.matrix import Matrix
from stagewise.stacking.budget import Budget
from stagewise.stacking.candidate import Candidate, Card
from stagewise.stacking.cross_fitting import Failure, Proposal, cross_fit
from stagewise.stacking.fitting import Problem
from stagewise.stacking.plan import LEARNED_SETS, ModelSpec, Plan
from stagewise.stacking.scorer import Predictor, risk_matrix
from stagewise.stacking.search import Clock, Search, TunedSearch
from stagewise.stacking.stack import Member, Stack, lineage
from stagewise.stacking.thinning import thinned
from stagewise.stacking.trials import base_trials, blend_trial, stage_trials
from stagewise.stacking.workers import Workers
from stagewise.tracking.pool import Pool, already_fitted
from stagewise.tracking.runs import Run

logger = logging.getLogger(__name__)

_BASE_SHARE = 0.75  # of the time, where listed stages follow
_NOISE = 2.0  # standard errors by which a stage must beat all before it


@dataclass(frozen=True)
class Stacker:
    run: Run
    pool: Pool
    title: str = ""  # before each stage's name, where one run holds several stacks
    keeps_to_its_own: bool = False  # blends the plan's models only, not the whole pool

    def fit_listed(self, plan: Plan, problem: Problem, workers: Workers, budget: Budget) -> list[Candidate]:
        """The plan's base models and listed stages. Returns each listed model's best candidate."""
        split = self.pool.basis.split
        clock = Clock(budget.share(_BASE_SHARE) if plan.stages else budget, workers.count, split.fold_count)
        search: Search = TunedSearch(
            base_trials(plan, problem.features), clock, plan.tuning, problem.labels, split.fitting(0)
        )
        winners = self._fit_stage(0, "base models", search, problem, workers)
        for stage in range(1, len(plan.stages) + 1):
            clock = Clock(budget.share(1 / (len(plan.stages) + 1 - stage)), workers.count, split.fold_count)
            search = Search(stage_trials(plan, stage, winners), clock)
            winners += self._fit_stage(stage, "ensembles", search, problem, workers)
        return winners

    def choose(self, plan: Plan, winners: Sequence[Candidate]) -> tuple[Candidate, Candidate]:
        """What `blend` returns, or for a plan without one, the last stage's best model twice."""
        best = max(winners, key=lambda each: (each.card.stage, each.card.cv_auc))
        return self.blend(winners if self.keeps_to_its_own else None) if plan.blend else (best, best)

    def blend(self, among: Sequence[Candidate] | None = None) -> tuple[Candidate, Candidate]:
        """Add greedy stages over the pool while each beats all before it by more than noise.

        Returns the blend to serve, and the one for cohorts whose items are new.
        """
        pool = list(among or self.pool.candidates())
        if not pool:
            raise StagewiseError("The last training left no model to blend. Run it again.")
        first = 1 + max(each.card.stage for each in pool if each.card.family != "greedy")
        for stage in itertools.count(first):
            earlier = [each for each in pool if each.card.stage < stage]
            blend = self._fit_blend(stage, earlier)
            improves = self._beats(blend, max(earlier, key=lambda each: each.card.cv_auc))
            if stage == first or improves:
                served = blend
            if not improves:
                break
            pool = [*pool, blend] if among else self.pool.candidates()
        if not served.card.reads_items:
            return served, served
        stage = served.card.stage
        general = [each for each in earlier if each.card.stage < stage and not each.card.reads_items]
        return served, self._fit_blend(stage, general, " for new cohorts") if general else served

    def assemble(self, served: Candidate, for_new_cohorts: Candidate) -> Predictor:
        basis = self.pool.basis
        pooled = {each.card.id: each.card for each in self.pool.candidates()}
        cards = lineage([pooled[served.card.id], pooled[for_new_cohorts.card.id]], pooled)
        members = {card.id: Member(card, self.pool.fits(card)) for card in cards}
        if not basis.split.test.any():  # or the test AUC would not be that of the stack that is served
            members = thinned(members, [served.card, for_new_cohorts.card])
        rows = basis.split.fitting(served.card.stage)
        labels, risk = basis.labels[rows], served.risk[rows]
        return Predictor(
            cutoff=basis.cutoff,
            pool_key=basis.pool_key,
            featurizer=basis.featurizer,
            stack=Stack(members, basis.autoencoders if any(map(_reads_learned_features, cards)) else ()),
            top=served.card.id,
            top_for_new_cohorts=for_new_cohorts.card.id,
            threshold=recall_threshold(labels, risk, basis.recall) if basis.recall else corner_threshold(labels, risk),
            explainer=basis.explainer,
            profile=basis.profile,
            training_rows=basis.training_rows,
            risk_profile=Profile.fit(risk_matrix(risk)),
        )

    def _fit_blend(self, stage: int, earlier: Sequence[Candidate], purpose: str = "") -> Candidate:
        """In this process: a blend needs no features, and takes less time than sending it anywhere."""
        basis = self.pool.basis
        problem = Problem(Matrix(np.empty((len(basis.labels), 0), np.float32), ()), basis.labels, basis.persons)
        trial = blend_trial(ModelSpec(family="greedy", name=f"blend {stage}{purpose}"), stage, earlier)
        with Workers() as workers:
            workers.share(problem)
            search = Search([trial], Clock(Budget(), workers.count, basis.split.fold_count))
            return self._fit_stage(stage, f"greedy blend{purpose}", search, problem, workers)[0]

    def _fit_stage(self, stage: int, what: str, search: Search, problem: Problem, workers: Workers) -> list[Candidate]:
        pool, failures = self.pool.candidates(), []

        def propose() -> Proposal | None:
            while (proposal := search.propose()) and (known := already_fitted(proposal, pool)):
                logger.info("%.4f  %s (from the pool)", known.card.cv_auc, known.card.name)
                search.record(proposal.trial, known)
            return proposal

        with self.run.child("stage", f"{self.title}stage {stage}: {what}", {"stage": stage} | self.pool.tags) as run:
            logger.info("CV AUC in %sstage %d, %s:", self.title, stage, what)
            outcomes = cross_fit(propose, problem, self.pool.basis.split, workers, search.budget, search.has_result)
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    logger.warning("%s failed, and the rest go on. %s", outcome.trial.spec.name, outcome.reason)
                    self.pool.add_failure(run, outcome)
                    search.record(outcome.trial, None)
                    failures.append(outcome.reason)
                else:
                    self.pool.add(run, outcome)
                    logger.info("%.4f  %s", outcome.candidate.card.cv_auc, outcome.trial.spec.name)
                    search.record(outcome.trial, outcome.candidate)
                    if outcome.blend and not outcome.blend.path:
                        logger.warning("No model is clearly better than chance, so the blend is a plain average.")
            if not search.winners:
                raise StagewiseError(f"No model of stage {stage} could be fitted. {' '.join(failures[:1])}")
            run.log(params={"models": len(search.winners)})
            self.pool.summarise(run, max(search.winners, key=lambda each: each.card.cv_auc).card.id)
        return search.winners

    def _beats(self, blend: Candidate, best_earlier: Candidate) -> bool:
        basis = self.pool.basis
        rows = basis.split.fitting(blend.card.stage)
        gain = auc_gain(basis.labels[rows], blend.risk[rows], best_earlier.risk[rows], basis.persons[rows])
        return gain.value > max(_NOISE * gain.error, 1e-4)


def _reads_learned_features(card: Card) -> bool:
    return any(each in LEARNED_SETS for each in card.document["features"] or ())
