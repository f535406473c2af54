import mlflow
import pandas as pd
import pytest
from data.as_request import as_request
from sklearn.linear_model import LogisticRegression
from support import customers, fit

from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.workflows.evaluate import evaluate


def by_mlflow(name, rows, targets, **config):
    options = {"model_type": "classifier", "evaluators": "stagewise", "evaluator_config": config}
    return mlflow.models.evaluate(f"models:/{name}@champion", rows, targets=targets, **options)


def test_a_table_model_gets_what_the_command_gives(client):
    cv_auc = fit(customers()).scorer.cv_auc
    rows = pd.concat([customers()[:100], customers(300, seed=1)], ignore_index=True)
    rows.loc[150, "left"] = None
    [expected] = evaluate("churn", rows, top="50")
    assert expected.rows == 299
    for table in (rows, rows.assign(left=rows.left.map({"yes": 1, "no": 0}))):
        result = by_mlflow("churn", table, "left", top=50)
        assert result.metrics == pytest.approx(expected.as_metrics)
    assert (
        client.get_run(result.run_id or mlflow.last_active_run().info.run_id).data.metrics["roc_auc"]
        == expected.auc.value
    )
    with pytest.raises(mlflow.MlflowException, match="trained on"):
        by_mlflow("churn", customers()[:300], "left")
    assert by_mlflow("churn", customers(), "left").metrics["roc_auc"] == cv_auc


def test_a_log_model_gets_it_from_requests_or_from_a_folder(client, course, tmp_path):
    recipe = fit(course, "demo", cutoff=[13, 27]).scorer.recipe
    simulate(tmp_path, people=300, seed=5)
    early, late = evaluate("demo", tmp_path)
    rows = pd.DataFrame(as_request(Export.open(recipe, tmp_path), 40)).assign(
        result=pd.read_csv(tmp_path / "students.csv").result
    )
    for result in (
        by_mlflow("demo", rows, "result"),
        by_mlflow("demo", rows[["result"]].assign(row=0), "result", data=str(tmp_path)),
    ):
        assert {name: result.metrics[name] for name in early.as_metrics} == pytest.approx(early.as_metrics, abs=1e-6)
        assert result.metrics["day_27/roc_auc"] == pytest.approx(late.auc.value, abs=1e-6)


def test_the_plugin_leaves_other_models_to_mlflow(client):
    rows = pd.DataFrame({"x": [0.0, 1, 2, 3], "y": [0, 0, 1, 1]})
    other = LogisticRegression().fit(rows[["x"]], rows.y)
    config = {"log_model_explainability": False}
    result = mlflow.models.evaluate(other.predict, rows, targets="y", model_type="classifier", evaluator_config=config)
    assert result.metrics["accuracy_score"] == 1
