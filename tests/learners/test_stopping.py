import numpy as np
import pytest

from stagewise.learners.stopping import HeldOut, Stopping

IN_ROUNDS = {
    "lightgbm": {"learning_rate": 0.2},
    "xgboost": {"learning_rate": 0.2},
    "catboost": {"learning_rate": 0.2, "depth": 3},
    "neural_net": {"width": 16},
    "factorization_machine": {},
}
FIRST_HALF = np.arange(200) % 2 == 0


@pytest.fixture(scope="module")
def table(as_matrix):
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 4))
    rows, labels = as_matrix(values), (2 * values[:, 0] + random.logistic(size=500) > 0).astype(np.int8)
    return rows.take(np.arange(300)), labels[:300], rows.take(np.arange(300, 500)), labels[300:]


@pytest.mark.parametrize("family", IN_ROUNDS)
def test_a_halfs_labels_never_reach_its_own_risk(family, fit, table):
    rows, labels, held_rows, held_labels = table

    def held_out_risk(held_labels):
        stopping = Stopping(HeldOut(held_rows, held_labels, FIRST_HALF))
        fit(family, rows, labels, stopping, **IN_ROUNDS[family])
        return stopping.held_out_risk

    honest = held_out_risk(held_labels)
    for half in (FIRST_HALF, ~FIRST_HALF):
        flipped = held_out_risk(held_labels ^ half)
        np.testing.assert_array_equal(flipped[half], honest[half])
        assert (flipped[~half] != honest[~half]).any()


@pytest.mark.parametrize("family", IN_ROUNDS)
def test_the_kept_model_is_the_one_at_its_rounds(family, fit, table):
    rows, labels, held_rows, held_labels = table
    stopping = Stopping(HeldOut(held_rows, held_labels, FIRST_HALF))
    stopped = fit(family, rows, labels, stopping, **IN_ROUNDS[family])
    refitted = fit(family, rows, labels, Stopping(max_rounds=stopping.rounds), **IN_ROUNDS[family])
    assert stopping.rounds < stopping.rounds_run
    np.testing.assert_allclose(refitted.predict(held_rows), stopped.predict(held_rows), atol=1e-9)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "catboost"])
def test_without_early_stopping_every_round_is_kept(family, fit, table):
    rows, labels, held_rows, held_labels = table
    stopping = Stopping(HeldOut(held_rows, 1 - held_labels, FIRST_HALF))
    fit(family, rows, labels, stopping, rounds=60, early_stopping=False, **IN_ROUNDS[family])
    assert (stopping.rounds, stopping.held_out_risk) == (60, None)


def test_a_choice_stays_frozen_while_the_other_half_goes_on(table):
    stopping = Stopping(HeldOut(table[2].take([0, 1]), np.ones(2, np.int8), np.array([True, False])))
    stopper = stopping.stopper(rounds=100, patience=2)
    first, second = [0.5, 0.6, 0.4, 0.3, 0.9, 0.8, 0.7], [0.1, 0.2, 0.3, 0.4, 0.5, 0.45, 0.35]
    while not stopper.done:
        stopper.report(np.array([first[stopper.round], second[stopper.round]]))
    assert stopping.held_out_risk.tolist() == [first[4], second[1]]
    assert (stopping.rounds, stopping.rounds_run) == (5, 7)
