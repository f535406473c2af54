"""A row of weight 3 counts as three rows of one person."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as reference

from stagewise.evaluation import metrics
from stagewise.evaluation.aims import AIMS, cv_scores
from stagewise.evaluation.audit import audit
from stagewise.evaluation.flagging import corner_threshold, recall_threshold, sensitivity_specificity


def simulated(seed=0, rows=800):
    random = np.random.default_rng(seed)
    truth = random.random(rows)
    labels = (random.random(rows) < truth).astype(np.int8)
    risk, rival = ((truth + random.normal(0, noise, rows)).clip(0.02, 0.98).round(2) for noise in (0.1, 0.3))
    return labels, risk, rival, random.integers(1, 4, rows) * np.where(truth > 0.6, 5, 1)


LABELS, RISK, RIVAL, COPIES = simulated()
WEIGHTS, REPEATED = COPIES * 0.37, np.repeat(np.arange(len(COPIES)), COPIES)


def test_scores_match_scikit_learn():
    theirs = {
        "auc": reference.roc_auc_score,
        "log_loss": reference.log_loss,
        "average_precision": reference.average_precision_score,
    }
    expected = {name: measure(LABELS, RISK, sample_weight=WEIGHTS) for name, measure in theirs.items()}
    assert cv_scores(LABELS, RISK, WEIGHTS) == pytest.approx(expected)


@pytest.mark.parametrize(
    "measure",
    [
        metrics.brier,
        metrics.calibration_error,
        corner_threshold,
        lambda labels, risk, weights: recall_threshold(labels, risk, 0.8, weights),
        lambda labels, risk, weights: sensitivity_specificity(labels, risk, 0.4, weights),
        lambda labels, risk, weights: metrics.precision_recall(labels, risk > 0.4, weights),
    ],
)
def test_a_weight_is_as_good_as_copies(measure):
    assert measure(LABELS, RISK, WEIGHTS) == pytest.approx(measure(LABELS[REPEATED], RISK[REPEATED], None))


def test_the_audit_counts_rows_and_measures_by_weight():
    groups = pl.DataFrame({"half": np.arange(len(LABELS)) % 2})
    weighted = audit(groups, LABELS, RISK, RISK > 0.5, weights=WEIGHTS)
    copied = audit(groups[REPEATED], LABELS[REPEATED], RISK[REPEATED], RISK[REPEATED] > 0.5, persons=REPEATED)
    assert [group.rows for group in weighted] == [400, 400]
    for ours, theirs in zip(weighted, copied, strict=True):
        for measure, estimate in ours.estimates.items():
            assert estimate.value == pytest.approx(theirs.estimates[measure].value)
        assert ours.estimates.popitem()[1].error == pytest.approx(theirs.estimates.popitem()[1].error, rel=0.01)


def test_the_aucs_error_is_its_spread_over_samples():
    samples = map(simulated, range(300))
    found = [metrics.auc_estimate(labels, risk, weights=copies * 1.0) for labels, risk, _, copies in samples]
    assert np.mean([each.error for each in found]) == pytest.approx(np.std([each.value for each in found]), rel=0.12)


@pytest.mark.parametrize("metric", AIMS)
def test_a_gain_is_the_difference_in_merit_and_its_error_is_its_spread(metric):
    aim, samples = AIMS[metric], [simulated(seed, rows=400) for seed in range(100)]
    gains = [aim.gain(labels, risk, rival, None, copies * 1.0) for labels, risk, rival, copies in samples]
    labels, risk, rival, copies = samples[0]
    ours, theirs = (aim.merit(aim.measure(labels, each, copies * 1.0)) for each in (risk, rival))
    assert gains[0].value == pytest.approx(ours - theirs)
    assert np.mean([each.value for each in gains]) > 0
    assert np.mean([each.error for each in gains]) == pytest.approx(np.std([each.value for each in gains]), rel=0.25)
