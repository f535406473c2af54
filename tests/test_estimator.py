import pickle

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import QUICK, customers

import stagewise
from stagewise import StackClassifier

SMALLEST = {"models": ["logistic"], "tuning.trials": 0, "folds": 2, "workers": 0, "blend": False}
EXPECTED_FAILURES = {
    "check_fit2d_1feature": "it has three rows of one class, and validation needs four",
    "check_sample_weight_equivalence_on_dense_data": "a row of weight 2 is in one fold, and counts as one observation",
}


@pytest.fixture(scope="module", autouse=True)
def store(new_store):
    with new_store() as client:
        yield client


@parametrize_with_checks([StackClassifier(settings=SMALLEST)], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_takes_a_raw_frame_is_tracked_and_pickles(store):
    table, new = customers(), customers(40, seed=1).drop(columns="left")
    model = StackClassifier("frame", settings=QUICK).fit(table.drop(columns="left"), table.left)
    assert set(model.predict(new)) == {"no", "yes"}
    assert store.get_run(model.run_id_).data.metrics["cv_auc"] == model.cv_auc_ == model.leaderboard_.cv_auc["blend 1"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), model.predict_proba(new))
    np.testing.assert_array_equal(stagewise.load("frame").predict(new).risk, model.predict_proba(new)[:, 1])


def test_works_in_a_pipeline_under_cross_validation():
    table = customers()
    pipeline = make_pipeline(StandardScaler(), StackClassifier("piped", settings=QUICK))
    assert cross_val_score(pipeline, table[["age", "visits"]], table.left, cv=2, scoring="roc_auc").min() > 0.7
