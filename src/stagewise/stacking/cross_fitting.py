"""Turns trials into pool models. Base models and every later stage go through here alike."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict, dataclass, replace

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.evaluation.aims import cv_scores
from stagewise.hashing import fingerprint
from stagewise.learners.greedy import Blend
from stagewise.risks import auc, has_both_outcomes, weights_of
from stagewise.stacking.budget import LEAST_SECONDS_PER_FIT, Budget, Shortcuts
from stagewise.stacking.fitting import Job, JobResult, Problem, run_job
from stagewise.stacking.inputs import mean_risk, predictions_matrix, wanted_columns
from stagewise.stacking.pool_model import ModelRecord, PoolModel, Trial
from stagewise.stacking.split import Split
from stagewise.stacking.workers import Workers

# A learner that meets the deadline still has to predict and pack its model.
_GRACE = 0.3


@dataclass(frozen=True)
class Proposal:
    trial: Trial
    seconds_per_fit: float = math.inf


@dataclass(frozen=True)
class Success:
    trial: Trial
    model: PoolModel
    fits: tuple[bytes, ...]
    seed_risks: dict[int, Floats]
    shortcuts: Shortcuts
    rounds_run: list[int | None]
    blend: Blend | None


@dataclass(frozen=True)
class Failure:
    trial: Trial
    reason: str


def cross_fit(
    propose: Callable[[], Proposal | None],
    problem: Problem,
    split: Split,
    workers: Workers,
    budget: Budget,
    has_result: Callable[[], bool],
) -> Iterator[Success | Failure]:
    """Fit what is proposed, keeping every worker busy, until the budget ends or nothing runs and nothing is proposed.

    No budget ends it before there is a result.
    """
    running: list[_Running] = []
    grace = Budget(budget.deadline + _GRACE)

    def has_room() -> bool:
        if not budget.remaining:
            return not running and not has_result()
        return sum(len(each.pending) for each in running) <= workers.count

    while True:
        while has_room() and (proposal := propose()):
            if running or has_result():
                running.append(_Running(proposal, problem, split, workers, budget))
            else:
                unhurried = replace(proposal, seconds_per_fit=max(proposal.seconds_per_fit, LEAST_SECONDS_PER_FIT))
                running.append(_Running(unhurried, problem, split, workers, Budget()))
        if not running:
            return
        finished = [each for each in running if each.advance()]
        if not finished:
            timeout = grace.remaining if has_result() and math.isfinite(grace.deadline) else None
            pending = [future for each in running for future in each.pending]
            if pending and not wait(pending, timeout, FIRST_COMPLETED).done:
                break
        for each in finished:
            running.remove(each)
            yield each.outcome()
    for each in running:
        each.cancel()
    workers.interrupt()


class _Running:
    """The fits of one trial: each fold for each seed, then a refit on all rows if the trial has one."""

    def __init__(self, proposal: Proposal, problem: Problem, split: Split, workers: Workers, budget: Budget) -> None:
        self._trial = trial = proposal.trial
        self._problem, self._workers = problem, workers
        columns = len(trial.inputs) or len(wanted_columns(trial.spec, problem.features.columns))
        fitting_rows = int(split.fitting(trial.stage).sum() * (1 - 1 / split.fold_count))
        self._job = Job(
            trial.spec,
            trial.stage,
            trial.seeds[0],
            split,
            fold=None,
            predictions=predictions_matrix({c.record.id: c.risk for c in trial.inputs}) if trial.inputs else None,
            shortcuts=Shortcuts.within(proposal.seconds_per_fit, fitting_rows, columns),
            seconds=proposal.seconds_per_fit,
            deadline=budget.deadline,
        )
        self._folds = {
            seed: [self._submit(seed=seed, fold=f, predicts_ahead=not trial.refit) for f in range(split.fold_count)]
            for seed in trial.seeds
        }
        self._refits: dict[int, Future[JobResult]] = {}

    @property
    def pending(self) -> list[Future[JobResult]]:
        return [future for future in self._futures() if not future.done()]

    def advance(self) -> bool:
        """Start the refit once the folds are done. True when the trial has ended, well or badly."""
        pending, failed = self.pending, self._error() is not None  # in this order, or a late failure is missed
        if pending or failed:
            return failed
        if self._trial.refit and not self._refits:
            self._refits = {seed: self._refit(seed) for seed in self._folds}
            return False
        return True

    def cancel(self) -> None:
        for future in self._futures():
            future.cancel()

    def outcome(self) -> Success | Failure:
        trial = self._trial
        if error := self._error():
            self.cancel()
            return Failure(trial, f"{type(error).__name__}: {error}")
        seed_risks = {seed: self._joined_risk(seed) for seed in trial.seeds}
        risk = mean_risk(list(seed_risks.values())).astype(np.float32)
        fitted = [future.result() for future in self._futures()]
        kept = [future.result() for future in self._refits.values()] or fitted
        blend = kept[0].blend
        inputs = [each.record for each in trial.inputs if blend is None or each.record.id in blend.weights]
        hurried, rounds_run = any(each.hurried for each in fitted), [each.rounds_run for each in fitted]
        labels, weights = self._problem.labels, self._problem.features.weights
        own, test = self._job.split.fitting(trial.stage), self._job.split.test
        record = ModelRecord(
            id=fingerprint(trial.id, asdict(self._job.shortcuts), rounds_run) if hurried else trial.id,
            trial_id=trial.id,
            name=trial.spec.name,
            stage=trial.stage,
            document=trial.spec.model_dump(),
            seed=trial.seeds[0],
            inputs=tuple(each.id for each in inputs),
            reads_items=bool(trial.spec.settings.get("items")) or any(each.reads_items for each in inputs),
            cv_scores=cv_scores(labels[own], risk[own], weights_of(own, weights)),
            test_auc=_test_auc(labels[test], risk[test], weights_of(test, weights)),
            seconds=sum(each.seconds for each in fitted),
            hurried_to=self._job.seconds if hurried else None,
            weights=blend.weights if blend else None,
        )
        fits = tuple(each.fit for each in kept)
        return Success(trial, PoolModel(record, risk), fits, seed_risks, self._job.shortcuts, rounds_run, blend)

    def _joined_risk(self, seed: int) -> Floats:
        folds = [future.result().risk for future in self._folds[seed]]
        ahead = self._refits[seed].result().risk if self._refits else mean_risk(folds)
        return np.where(self._job.split.fitting(self._trial.stage), np.choose(self._job.split.folds, folds), ahead)

    def _refit(self, seed: int) -> Future[JobResult]:
        """With no deadline: cut short, it would be a worse model than its folds' score says."""
        rounds = [count for future in self._folds[seed] if (count := future.result().rounds) is not None]
        mean_rounds = max(round(np.mean(rounds)), 1) if rounds else None
        return self._submit(seed=seed, max_rounds=mean_rounds, seconds=math.inf, deadline=math.inf)

    def _submit(self, **changes: float | None) -> Future[JobResult]:
        return self._workers.submit(run_job, replace(self._job, **changes))  # type: ignore[arg-type]

    def _futures(self) -> list[Future[JobResult]]:
        return [*(future for folds in self._folds.values() for future in folds), *self._refits.values()]

    def _error(self) -> BaseException | None:
        return next((f.exception() for f in self._futures() if f.done() and f.exception()), None)


def _test_auc(labels: Ints, risk: Floats, weights: Floats | None) -> float | None:
    return auc(labels, risk, weights) if has_both_outcomes(labels) else None
