import io
from collections import Counter

import mlflow
import pandas as pd
import pytest
from data.as_request import as_request
from support import customers, fit

from stagewise.config import read_document
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.stacking.preset import Preset
from stagewise.workflows.predict import ListOptions, predict
from stagewise.workflows.settings import read_preset, read_recipe
from stagewise.workflows.study import configurations, study
from stagewise.workflows.train import Sources

BOOSTING = {"lightgbm": "boosting", "xgboost": "boosting", "catboost": "boosting"}


def mix(specs):
    return Counter(BOOSTING.get(spec.family, spec.family) for spec in specs)


def assert_served_equals_batch(trained, course):
    rows = as_request(Export.open(trained.scorer.recipe, course))
    answer = mlflow.pyfunc.load_model("models:/demo@champion").predict(pd.DataFrame(rows)).dropna(subset="risk")
    batch = predict(trained.scorer, course, ListOptions()).table
    assert answer.risk.tolist() == pytest.approx(batch["risk"].to_list(), abs=1e-6)


def test_the_kdd_preset_has_the_papers_mix():
    plan = Preset.parse(read_document("kdd2015", "preset"))
    assert mix(plan.models) == {
        "boosting": 26, "neural_net": 14, "factorization_machine": 12, "logistic": 6,
        "kernel_ridge": 2, "extra_trees": 2, "random_forest": 1, "neighbours": 1,
    }  # fmt: skip
    assert [mix(stage) for stage in plan.stages] == [
        {"boosting": 7, "neural_net": 4, "logistic": 2, "factorization_machine": 1, "extra_trees": 1},
        {"greedy": 1, "boosting": 1},
    ]


def test_a_small_kdd_stack_runs_through_to_a_served_prediction(client, course, tmp_path):
    simulate(tmp_path, people=200, seed=1)
    preset = read_document("kdd2015", "preset")
    kept = {"boosting-04", "net-13", "machine-12", "logistic-05", "ridge-02", "trees-02", "neighbours-01"}
    stage_1 = [
        spec for spec in preset["stages"][0] if spec["name"] in ("s1-boosting-02", "s1-net-01", "s1-logistic-01")
    ]
    trained = fit(
        course,
        "demo",
        test=tmp_path,
        preset="kdd2015",
        models=[spec for spec in preset["models"] if spec["name"] in kept],
        stages=[stage_1, preset["stages"][1]],
        autoencoders=[each | {"width": 32, "code": 8, "epochs": 2} for each in preset["autoencoders"]],
    )
    assert Counter(model.stage for model in trained.models) == {0: 7, 1: 3, 2: 2, 3: 1}
    assert trained.summary.served == "blend 3"
    assert all(model.test_auc for model in trained.models)
    assert b"<svg" in trained.run.store.read(trained.run.artifact_uri, "cv_against_held_out.svg")
    assert_served_equals_batch(trained, course)


def test_the_marist_stack_tunes_on_a_and_b_and_tests_on_c(client, course):
    models = [
        spec | {"grid": {key: values[:2] for key, values in [*spec["grid"].items()][:1]}}
        for spec in read_document("marist", "preset")["models"]
    ]
    trained = fit(course, "demo", preset="marist", models=models)
    rows = {}
    for run in client.search_runs([trained.run.experiment_id], "tags.kind = 'model'"):
        oof = pd.read_parquet(io.BytesIO(trained.run.store.read(run.info.artifact_uri, "oof.parquet")))
        rows.setdefault(run.data.tags["stage"], set()).update(oof.student_id)
        assert 0.6 < run.data.metrics["test_auc"] < 0.95
    assert not rows["0"] & rows["1"]
    assert len(rows["0"]) == pytest.approx(len(rows["1"]), abs=1)
    assert Counter(model.stage for model in trained.models) == {0: 6, 1: 4}
    assert trained.summary.served.startswith("LOG")
    assert_served_equals_batch(trained, course)


def test_the_default_study_is_the_papers_two_by_two_by_two():
    plans = configurations(read_preset("demo", None, {}, "marist"))
    assert len(plans) == 8
    plan = plans["XB+NN+NB, no gradebook, LMT"]
    assert ([spec.name for spec in plan.models], plan.stages[0][0].family) == (["XB", "NN", "NB"], "model_tree")
    assert "gradebook" in plan.without


def test_a_study_trains_shared_models_once_and_logs_both_tables(client):
    grid = {"second stage": {name: {"stages": [[name]]} for name in ("liblinear", "model_tree")}}
    changes = {"label.column": "left", "models": ["logistic", "naive_bayes"], "folds": 2, "workers": 0, "study": grid}
    table = customers()
    result = study(read_recipe(None, table, changes), read_preset(None, table, changes, "marist"), Sources(table), 3)
    runs = client.search_runs([result.run.experiment_id])
    assert Counter(run.info.run_name for run in runs if run.data.tags["kind"] == "model") == dict.fromkeys(
        ["logistic", "naive_bayes", "liblinear", "model_tree"], 3
    )
    assert len({run.data.metrics["test_auc"] for run in runs if run.data.tags["kind"] == "seed"}) == 3
    assert result.aucs["configuration"].to_list() == ["liblinear", "model_tree"]
    assert result.aucs["stack AUC"].min() > 0.75
    assert result.correlations["pair"].to_list() == ["logistic - naive_bayes"]
    assert {each.path for each in client.list_artifacts(result.run.id)} == {"aucs.csv", "correlations.csv"}


def test_a_studys_configurations_do_not_blend_each_others_models(client):
    def aucs(*families):
        grid = {"model": {family: {"models": [family]} for family in families}}
        changes = {"label.column": "left", "folds": 2, "workers": 0, "tuning.trials": 0, "study": grid}
        table, changes["name"] = customers(900), "-".join(families)
        return study(read_recipe(None, table, changes), read_preset(None, table, changes), Sources(table), 2).aucs

    assert aucs("logistic", "naive_bayes")["stack AUC"][1] == aucs("naive_bayes")["stack AUC"][0]
