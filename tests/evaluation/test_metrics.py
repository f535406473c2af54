import numpy as np
import pytest
from sklearn import metrics as reference

from stagewise.errors import StagewiseError
from stagewise.evaluation import metrics
from stagewise.risks import auc, average_precision


def scored(seed, rows=300):
    rng = np.random.default_rng(seed)
    risk = rng.random(rows).round(1 + seed % 3)  # with ties
    return (rng.random(rows) < risk).astype(np.int8), risk


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_scikit_learn(seed):
    labels, risk = scored(seed)
    assert auc(labels, risk) == pytest.approx(reference.roc_auc_score(labels, risk))
    assert metrics.auc_estimate(labels, risk).value == pytest.approx(reference.roc_auc_score(labels, risk))
    assert average_precision(labels, risk) == pytest.approx(reference.average_precision_score(labels, risk))
    assert metrics.brier(labels, risk) == pytest.approx(reference.brier_score_loss(labels, risk))
    assert metrics.precision_recall(labels, risk > 0.6) == pytest.approx(
        (reference.precision_score(labels, risk > 0.6), reference.recall_score(labels, risk > 0.6))
    )


def test_paired_error_is_delongs_over_all_pairs():
    labels, risk = scored(0)
    other = risk + np.random.default_rng(1).normal(0, 0.2, len(risk))
    wins, other_wins = (np.sign(each[labels == 1, None] - each[labels == 0]) / 2 for each in (risk, other))
    gains = wins - other_wins
    variance = sum(gains.mean(axis=axis).var(ddof=1) / gains.shape[1 - axis] for axis in (0, 1))
    gain = metrics.auc_gain(labels, risk, other)
    assert (gain.value, gain.error) == pytest.approx((gains.mean(), variance**0.5))


def test_repeating_a_persons_rows_does_not_narrow_the_interval():
    labels, risk = scored(2)
    repeated = np.tile(labels, 4), np.tile(risk, 4)
    once = metrics.auc_estimate(labels, risk).error
    assert metrics.auc_estimate(*repeated, np.tile(np.arange(300) * 7, 4)).error == pytest.approx(once, rel=0.01)
    assert metrics.auc_estimate(*repeated).error == pytest.approx(once / 2, rel=0.01)


def test_interval_covers_the_truth_nineteen_times_in_twenty():
    estimates = [metrics.auc_estimate(*scored(3 * seed + 2)) for seed in range(400)]
    assert np.mean([each.low < 5 / 6 < each.high for each in estimates]) == pytest.approx(0.95, abs=0.03)


def test_calibration_error_measures_a_planted_offset():
    labels, risk = scored(2, rows=50_000)
    assert metrics.calibration_error(labels, risk) < 0.01
    assert metrics.calibration_error(labels, risk / 2) == pytest.approx(0.25, abs=0.01)


def test_correlations_use_shared_rows_and_survive_a_constant():
    risks = [np.array([np.nan, 1, 2, 3]), np.array([9.0, 3, 2, 1]), np.ones(4)]
    assert metrics.correlations(risks)[0] == pytest.approx([1, -1, 0])


@pytest.mark.parametrize("measure", [auc, metrics.auc_estimate, average_precision])
def test_one_outcome_is_refused(measure):
    with pytest.raises(StagewiseError, match="both outcomes"):
        measure(np.ones(3, dtype=int), np.arange(3.0))


def test_an_aucs_interval_stays_between_0_and_1():
    labels, risk = np.array([0, 0, 0, 1, 0, 1, 1]), np.arange(7.0)
    assert (metrics.auc_estimate(labels, risk).high, metrics.auc_estimate(labels, -risk).low) == (1, 0)
