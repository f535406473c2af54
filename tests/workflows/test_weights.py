"""`people.weight`, from training to the served score."""

from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import QUICK, QUICK_MODELS, fit

import stagewise
from stagewise.workflows.evaluate import evaluate

MODELS = [*QUICK_MODELS, {"name": "widened", "family": "logistic", "engineered": True, "select": 2}]


def two_minds(rows=900, seed=0):
    """A simulated table. For a heavy third of the people risk rises with `visits`, and for the others it falls."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({name: random.normal(size=rows).round(2) for name in ("visits", "age", "spend")})
    is_heavy = random.random(rows) < 1 / 3
    left = np.where(is_heavy, 2.5, -2.5) * table.visits + random.logistic(size=rows) > 0
    return table.assign(left=left.astype(int), share=np.where(is_heavy, 30.0, 1.0), term=np.arange(rows) % 3 + 2021)


def weighted(table, **changes):
    return fit(table, people__weight="share", models=MODELS, **changes)


@pytest.fixture(scope="module", autouse=True)
def store(new_store):
    with new_store() as client:
        yield client


@pytest.fixture(scope="module")
def trained(store):
    return weighted(two_minds(), people__term="term", test=two_minds(400, seed=1))


def test_the_stack_learns_what_the_heavy_rows_show_and_scores_without_the_weight(trained):
    new = two_minds(400, seed=1)
    risk = mlflow.pyfunc.load_model("models:/churn/1").predict(new[["visits", "age", "spend"]]).risk
    np.testing.assert_allclose(stagewise.load("churn/1").predict(new.drop(columns="share")).risk, risk)
    assert "share" not in [column.name for column in trained.scorer.predictors[0].featurizer.columns]
    held_out = roc_auc_score(new.left, risk, sample_weight=new.share)
    assert held_out > 0.8 > 0.5 > roc_auc_score(new.left, risk)
    assert trained.scorer.predictors[0].record.test_auc == pytest.approx(held_out, abs=1e-4)
    assert evaluate("churn/1", new)[0].auc.value == pytest.approx(held_out)
    assert evaluate("churn/1", new.drop(columns="share"))[0].auc.value == pytest.approx(roc_auc_score(new.left, risk))
    found = mlflow.models.evaluate(
        "models:/churn/1", new, targets="left", model_type="classifier", evaluators="stagewise"
    )
    assert found.metrics["roc_auc"] == pytest.approx(held_out)
    assert trained.next_period.auc.value > 0.75


def test_the_logged_auc_the_threshold_and_the_report_are_weighted(trained):
    def read(name):
        return mlflow.artifacts.download_artifacts(f"{trained.run.artifact_uri}/{name}")

    oof, shares = pd.read_parquet(read("oof.parquet")), two_minds().share
    np.testing.assert_allclose(oof.weight / oof.weight.sum(), shares / shares.sum(), rtol=1e-6)
    assert trained.scorer.cv_auc == pytest.approx(roc_auc_score(oof.label, oof.oof, sample_weight=shares))
    flagged = oof.oof >= trained.scorer.predictors[0].threshold
    assert np.average(flagged == oof.label, weights=shares) > 0.75
    page = Path(read("report.html")).read_text(encoding="utf-8")
    assert f"<b>{trained.scorer.cv_auc:.3f}</b>AUC, cross-validated" in page


def test_their_scale_changes_nothing_and_other_weights_start_another_pool():
    table = two_minds()
    tables = {"as given": table, "scaled": table.assign(share=table.share * 1e-7 / 3)}
    tables["other"] = table.assign(share=table.share + 1)
    given, scaled, other = (weighted(each, name=name).scorer.predictors[0] for name, each in tables.items())
    assert given.pool_key == scaled.pool_key != other.pool_key
    assert given.record.cv_scores == scaled.record.cv_scores


def test_a_row_of_weight_zero_has_no_say():
    table = two_minds()
    silenced = pd.concat([table, two_minds(300, seed=2).assign(share=0.0, left=1)], ignore_index=True)
    with_them, without = weighted(silenced, name="with").scorer, weighted(table, name="without").scorer
    assert with_them.cv_scores == without.cv_scores
    assert with_them.predictors[0].threshold == without.predictors[0].threshold


def test_blend_and_a_model_from_elsewhere_keep_the_weights(command):
    table = two_minds()
    first = weighted(table, name="outside")
    assert f"CV AUC {first.scorer.cv_auc:.4f}" in command("blend", "outside")[1]
    folds = stagewise.folds("outside", table)
    sets = zip(folds.training_sets(), folds.training_weights(), strict=True)
    mine = [LogisticRegression().fit(X, y, sample_weight=weights) for (X, y), weights in sets]
    assert stagewise.add_model("outside", table, mine, title="mine").leaderboard.cv_auc["mine"] > 0.8


def test_a_classifier_that_takes_no_weights_is_named():
    nearest = {"family": "imported", "settings": {"path": "sklearn.neighbors.KNeighborsClassifier"}}
    with pytest.raises(stagewise.StagewiseError, match="KNeighborsClassifier takes no `sample_weight`"):
        fit(two_minds(), name="nearest", people__weight="share", models=[nearest])


def test_scikit_learns_sample_weight_is_the_same_thing():
    table, columns = two_minds(), ["visits", "age", "spend"]
    model = stagewise.StackClassifier("estimator", settings=QUICK).fit(table[columns], table.left, table.share)
    assert model.cv_auc_ == fit(table.drop(columns="term"), name="recipe", people__weight="share").scorer.cv_auc
