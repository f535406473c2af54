import time
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from stagewise import storage
from stagewise.features.matrix import Column, Matrix
from stagewise.stacking.budget import Budget, Shortcuts, usual_seconds
from stagewise.stacking.cross_fitting import Failure, Proposal, cross_fit
from stagewise.stacking.fitting import Problem
from stagewise.stacking.pool_model import Trial
from stagewise.stacking.preset import ModelSpec
from stagewise.stacking.split import make_split
from stagewise.stacking.stack import Member, Stack
from stagewise.stacking.workers import Workers


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    values = random.normal(size=(900, 8)).astype(np.float32)
    labels = (random.random(900) < expit(1.5 * values[:, 0] - values[:, 1])).astype(np.int8)
    columns = tuple(Column(f"x{n}", f"x{n}", "counts" if n else "gradebook", f"x{n}") for n in range(8))
    return Problem(Matrix(values, columns), labels, np.arange(900))


def fitted(problem, split, spec, stage=0, inputs=(), refit=False):
    trial = Trial(ModelSpec.parse(spec), stage, (0,), refit, tuple(each.model for each in inputs))
    waiting = [Proposal(trial)]
    with Workers(1) as workers:
        workers.share(problem)
        (outcome,) = cross_fit(lambda: waiting and waiting.pop(), problem, split, workers, Budget(), lambda: False)
    return outcome


def flipped(problem, rows):
    return replace(problem, labels=np.where(rows, 1 - problem.labels, problem.labels).astype(np.int8))


@pytest.mark.parametrize(
    "spec",
    [{"family": "lightgbm", "engineered": True}, {"family": "neural_net"}, {"family": "logistic", "select": 3}],
    ids=lambda spec: spec["family"],
)
def test_no_row_is_predicted_with_its_own_label(problem, spec):
    split = make_split(problem.labels, problem.persons, 3, 0)
    rows = (split.folds == 1) & split.first_half
    before, after = (fitted(each, split, spec).model.risk for each in (problem, flipped(problem, rows)))
    assert np.array_equal(before[rows], after[rows])
    assert not np.array_equal(before, after)


def test_a_blend_is_scored_on_rows_that_chose_neither_members_nor_weights(problem):
    split = make_split(problem.labels, problem.persons, 3, 0)
    bases = [fitted(problem, split, {"family": family}) for family in ("logistic", "lightgbm", "naive_bayes")]
    rows = split.folds == 2
    before, after = (
        fitted(each, split, {"family": "greedy"}, 1, bases, refit=True).model.risk
        for each in (problem, flipped(problem, rows))
    )
    assert np.array_equal(before[rows], after[rows])


@pytest.mark.parametrize("refit", [False, True])
def test_part_c_teaches_nothing_and_scores_as_the_served_stack_does(problem, refit):
    split = make_split(problem.labels, problem.persons, 3, 0, "abc")

    def stack_of(problem):
        bases = [fitted(problem, split, {"family": family}, refit=refit) for family in ("logistic", "lightgbm")]
        spec = {"family": "logistic", "extras": ["ranks", "classes", "predictors"]}
        return [*bases, fitted(problem, split, spec, 1, bases, refit)]

    outcomes = stack_of(problem)
    top = outcomes[-1].model
    assert np.array_equal(top.risk, stack_of(flipped(problem, split.test))[-1].model.risk)
    assert len(outcomes[0].fits) == (1 if refit else 3)
    members = {each.model.record.id: Member(each.model.record, each.fits) for each in outcomes}
    stack, part_c = storage.loads(storage.dumps(Stack(members)), "the stack"), problem.features.take(split.test)
    assert stack.predict(top.record.id, part_c) == pytest.approx(top.risk[split.test], abs=1e-5)
    assert stack.predict(top.record.id, part_c.take(np.array([7]))) == pytest.approx(top.risk[split.test][7], abs=1e-5)


def test_a_feature_set_that_is_left_out_is_not_seen(problem):
    split = make_split(problem.labels, problem.persons, 3, 0)
    whole, limited = (fitted(problem, split, {"family": "logistic", "without": out}) for out in ([], ["gradebook"]))
    assert limited.model.record.cv_auc < whole.model.record.cv_auc - 0.1


def test_a_learner_that_raises_is_a_failure_with_its_reason(problem):
    split = make_split(problem.labels, problem.persons, 3, 0)
    outcome = fitted(problem, split, {"family": "imported", "settings": {"path": "sklearn.naive_bayes.MultinomialNB"}})
    assert isinstance(outcome, Failure)
    assert "Negative values" in outcome.reason


def test_a_spent_budget_still_gives_one_model_and_starts_no_other(problem):
    split, outcomes = make_split(problem.labels, problem.persons, 3, 0), []
    proposal = Proposal(Trial(ModelSpec.parse({"family": "lightgbm"}), 0, (0,), False), seconds_per_fit=0)
    with Workers(1) as workers:
        workers.share(problem)
        for outcome in cross_fit(
            lambda: proposal, problem, split, workers, Budget(time.time() - 5), lambda: bool(outcomes)
        ):
            outcomes.append(outcome)
    assert len(outcomes) == 1
    assert outcomes[0].model.record.cv_auc > 0.75


def test_too_little_time_means_larger_steps_and_then_fewer_rows():
    usual = usual_seconds(200_000, 50)
    ample, short, shortest = (Shortcuts.within(share * usual, 200_000, 50) for share in (2, 0.7, 0.07))
    assert ample == Shortcuts(1.0, None)
    assert (short.haste > 1, short.max_rows) == (True, None)
    assert shortest.haste > short.haste
    assert 5_000 <= shortest.max_rows < 200_000
