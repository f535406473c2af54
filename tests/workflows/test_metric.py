"""`metric` decides which model and which version is the best."""

from pathlib import Path

import mlflow
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, log_loss
from support import customers, fit

from stagewise.errors import StagewiseError
from stagewise.workflows.blend import blend

# One ranks well, with risks that have barely left the base rate. The other ranks less well, with risks that are right.
TIMID = {"name": "timid", "family": "lightgbm", "settings": {"rounds": 40, "learning_rate": 0.002, "column_share": 0.7}}
COARSE = {"name": "coarse", "family": "lightgbm", "settings": {"rounds": 2, "leaves": 2, "learning_rate": 0.8}}


@pytest.mark.parametrize(
    ("metric", "measure"), [("log_loss", log_loss), ("average_precision", average_precision_score)]
)
def test_it_is_logged_beside_the_auc_and_a_later_blend_keeps_it(client, metric, measure):
    trained = fit(customers(), metric=metric, tuning__trials=2, seeds=2)
    runs = client.search_runs([trained.run.experiment_id])
    assert all({"cv_auc", f"cv_{metric}"} <= run.data.metrics.keys() for run in runs)
    oof = pd.read_parquet(mlflow.artifacts.download_artifacts(f"{trained.run.artifact_uri}/oof.parquet"))
    score = client.get_run(trained.run.id).data.metrics[f"cv_{metric}"]
    assert score == pytest.approx(measure(oof.label, oof.oof))
    title = metric.replace("_", " ")
    assert f"Chosen by CV {title}: {score:.4f}" in client.get_model_version("churn", "1").description
    report = Path(mlflow.artifacts.download_artifacts(f"{trained.run.artifact_uri}/report.html"))
    assert f"CV {title}" in report.read_text(encoding="utf-8")
    assert blend("churn").scorer.cv_scores[metric] == score


def test_it_chooses_the_served_model_and_the_point_of_a_grid(client):
    def served(metric, models):
        return fit(customers(1500), name=metric, metric=metric, models=models, blend=False).scorer.predictors[0].record

    assert [served(metric, [TIMID, COARSE]).name for metric in ("auc", "log_loss")] == ["timid", "coarse"]
    grid = [{"family": "logistic", "grid": {"l2": [1e-3, 5, 1e5]}}]
    assert served("log_loss", grid).document["settings"] == {"l2": 5}


def test_it_decides_the_promotion_and_the_version_says_so(client):
    def trained(model, metric):
        return fit(customers(1500), models=[model], blend=False, metric=metric).registration

    trained(TIMID, "auc")
    assert trained(COARSE, "auc").alias == "challenger"
    assert trained(COARSE, "log_loss").alias == "champion"
    assert "it beats version 1, whose CV log loss is 0.6" in client.get_model_version("churn", "3").description
    assert "does not beat the champion, version 3 (CV log loss" in trained(TIMID, "log_loss").why
    assert trained("logistic", "log_loss").alias == "champion"


def test_an_unknown_metric_is_refused():
    with pytest.raises(StagewiseError, match="metric: Input should be 'auc', 'log_loss' or 'average_precision'"):
        fit(customers(), metric="f1")
