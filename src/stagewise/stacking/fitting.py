"""One fit of one model: the unit of work that a worker does."""

import importlib
import math
import time
from dataclasses import dataclass, field

import numpy as np

from stagewise import storage
from stagewise.arrays import Floats, Ints
from stagewise.features.matrix import Matrix
from stagewise.learners.base import FittedModel
from stagewise.learners.greedy import Blend
from stagewise.learners.stopping import HeldOut, Stopping
from stagewise.stacking.budget import Shortcuts
from stagewise.stacking.inputs import Preparation, model_inputs, rising
from stagewise.stacking.preset import ModelSpec
from stagewise.stacking.split import Split

_ROWS_PER_BLOCK = 50_000


@dataclass(frozen=True)
class Problem:
    """What every fit shares. It goes to each worker once."""

    features: Matrix
    labels: Ints
    persons: Ints


@storage.stored("fit")
@dataclass(frozen=True)
class Fit:
    preparation: Preparation
    model: FittedModel

    def predict(self, rows: Matrix) -> Floats:
        return self.model.predict(self.preparation.transform(rows))


@dataclass(frozen=True)
class Job:
    spec: ModelSpec
    stage: int
    seed: int
    split: Split
    fold: int | None  # held out; None fits on all of the stage's rows
    predictions: Matrix | None = None  # of earlier models, for a later stage
    predicts_ahead: bool = True
    shortcuts: Shortcuts = field(default_factory=Shortcuts)
    max_rounds: int | None = None
    seconds: float = math.inf
    deadline: float = math.inf

    @property
    def own_seed(self) -> int:
        """The fold models are averaged, which cancels more of their chance if each has its own."""
        fold = 0 if self.fold is None else self.fold + 1
        return int(np.random.default_rng([self.seed, fold]).integers(2**30))


@dataclass(frozen=True)
class JobResult:
    fit: bytes  # a packed `Fit`, so that the process that tracks it need not load the learner's library
    risk: Floats  # for every row; NaN where the job predicts nothing
    rounds: int | None
    rounds_run: int | None
    hurried: bool
    seconds: float
    blend: Blend | None  # the fit itself, if it chose among its inputs


def load_library(spec: ModelSpec) -> None:
    importlib.import_module(spec.learner.library)


def run_job(problem: Problem, job: Job) -> JobResult:
    load_library(job.spec)
    started = time.time()
    features, labels, seed = problem.features, problem.labels, job.own_seed
    in_stage = job.split.fitting(job.stage)
    in_fold = in_stage & (job.split.folds == job.fold)
    fitting, held_out = np.flatnonzero(in_stage & ~in_fold), np.flatnonzero(in_fold)
    max_rows, learner = job.shortcuts.max_rows, job.spec.learner.hastened(job.shortcuts.haste)
    sample = _sample(fitting, labels, max_rows, seed)
    # Watching costs a prediction per round, so it is cut in proportion.
    watched = _sample(held_out, labels, max_rows and max_rows // 4, seed)
    predictions = rising(job.predictions) if job.predictions and features.directions else job.predictions
    inputs = model_inputs(job.spec.extras, features, predictions)

    preparation, prepared = Preparation.fit(
        job.spec, inputs.take(sample), labels[sample], problem.persons[sample], seed
    )
    stopping = Stopping(max_rounds=job.max_rounds, deadline=min(job.deadline, started + job.seconds))
    if len(watched):
        watched_rows = preparation.transform(inputs.take(watched))
        stopping.held_out = HeldOut(watched_rows, labels[watched], job.split.first_half[watched])
    fit = Fit(preparation, learner.fit(prepared, labels[sample], seed, stopping))
    cut_short = stopping.rounds is not None and stopping.out_of_time
    hurried = cut_short or len(sample) < len(fitting) or learner != job.spec.learner

    risk = np.full(len(labels), np.nan, dtype=np.float32)
    if stopping.held_out_risk is not None:
        risk[watched] = stopping.held_out_risk
    left = np.flatnonzero(np.isnan(risk) & (in_fold | (~in_stage & job.predicts_ahead)))
    for start in range(0, len(left), _ROWS_PER_BLOCK):
        block = left[start : start + _ROWS_PER_BLOCK]
        risk[block] = fit.predict(inputs.take(block))
    if not np.isfinite(risk[left]).all():
        raise ArithmeticError(f"{job.spec.family} predicted something that is not a number")
    blend = fit.model if isinstance(fit.model, Blend) else None
    return JobResult(
        storage.dumps(fit), risk, stopping.rounds, stopping.rounds_run, hurried, time.time() - started, blend
    )


def _sample(rows: Ints, labels: Ints, limit: int | None, seed: int) -> Ints:
    """At most `limit` of the rows, with each class in proportion and none lost."""
    if limit is None or len(rows) <= limit:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    classes = (shuffled[labels[shuffled] == label] for label in (0, 1))
    return np.sort(np.concatenate([each[: math.ceil(len(each) * limit / len(rows))] for each in classes]))
