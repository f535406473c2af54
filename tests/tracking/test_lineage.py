"""What the store says of where each version came from."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from faults import TRAIN, pool_names, runs
from support import QUICK_MODELS, ROOT, customers, fit, running

import stagewise
from stagewise.errors import StagewiseError
from stagewise.learners.logistic import Logistic
from stagewise.stacking import pool_model
from stagewise.workflows.blend import blend
from stagewise.workflows.evaluate import evaluate
from stagewise.workflows.refresh import refresh


def datasets(client, run_id):
    inputs = client.get_run(run_id).inputs.dataset_inputs
    return {each.tags[0].value: (each.dataset.name, json.loads(each.dataset.profile)) for each in inputs}


def linked_members(client, name, version):
    links = re.findall(
        r"\| \[(.*?)\]\(#/experiments/\d+/runs/(\w+)\)&emsp; \| \d+ \| ([\d.]+)",
        client.get_model_version(name, version).description,
    )
    for title, run_id, auc in links:
        run = client.get_run(run_id)
        assert (run.info.run_name, f"{run.data.metrics['cv_auc']:.4f}") == (title, auc)
    return [title for title, _, _ in links]


def test_a_version_names_its_data_and_links_its_members_after_every_command(client, course):
    trained = fit(course, "demo", cutoff=[13, 27])
    rows = int(client.get_run(trained.run.id).data.params["rows"])
    expected = {"training": (course.name, {"num_rows": rows, "period": "2024A to 2025A"})}
    for each in (trained, blend("demo"), fit(course, "demo", cutoff=[13, 27])):
        assert datasets(client, each.run.id) == expected
        members = [member.record.name for one in each.scorer.predictors for member in one.stack.members.values()]
        assert sorted(linked_members(client, "demo", each.registration.version)) == sorted(members)
    assert {run.data.tags["cutoff"] for run in runs(client, "tags.kind = 'model'")} == {"13", "27"}


def test_a_refreshed_version_names_both_its_data_sets(client, course, tmp_path):
    for file in course.glob("*.csv"):
        table = pd.read_csv(file)
        (table[table.term != "2025A"] if "term" in table else table).to_csv(tmp_path / file.name, index=False)
    fit(tmp_path, "demo")
    version = client.get_model_version("demo", refresh("demo", course).version)
    assert {use: name for use, (name, _) in datasets(client, version.run_id).items()} == {
        "training": tmp_path.name,
        "refresh": course.name,
    }
    assert linked_members(client, "demo", 2) == linked_members(client, "demo", 1) != []


def test_test_rows_are_counted_apart_and_the_logged_model_is_registered_with_its_metrics(client):
    trained = fit(customers(), test=customers(100, seed=1))
    assert client.get_run(trained.run.id).data.params["rows"] == "600"
    assert {use: profile["num_rows"] for use, (_, profile) in datasets(client, trained.run.id).items()} == {
        "training": 600,
        "test": 100,
    }
    [result] = evaluate("churn", customers(200, seed=2))
    [run] = runs(client, "tags.kind = 'evaluation'")
    assert (run.data.params["evaluated_version"], datasets(client, run.info.run_id)["evaluation"][1]) == (
        "1",
        {"num_rows": 200},
    )
    [model] = client.search_logged_models([trained.run.experiment_id])
    assert [str(each["version"]) for each in json.loads(model.tags["mlflow.modelVersions"])] == ["1"]
    metrics = {each.key: each.value for each in model.metrics}
    assert (metrics["cv_auc"], metrics["roc_auc"]) == (trained.scorer.cv_auc, result.auc.value)


def test_each_name_finds_the_one_run_that_scored(client):
    grid = [{"family": "logistic", "grid": {"l2": [1, 10_000]}}, QUICK_MODELS[1]]
    fit(customers(), models=grid)
    trained = fit(customers(), models=grid, seed=1)
    assert len({model.name for model in trained.models}) == len(trained.models) >= 8
    for model in trained.models:
        [run] = runs(client, f"attributes.run_name = '{model.name}'")
        assert run.data.metrics["cv_auc"] == model.cv_auc
    for stage in runs(client, "tags.kind = 'stage'"):
        [best] = runs(client, f"attributes.run_name = '{stage.data.params['best_model']}'")
        assert best.data.metrics["cv_auc"] == stage.data.metrics["cv_auc"]


def test_a_failed_training_says_why(client):
    with pytest.raises(StagewiseError) as refusal:
        fit(customers().assign(copy=lambda table: table.left))
    [run] = runs(client)
    assert (run.info.status, run.data.tags["mlflow.note.content"]) == ("FAILED", str(refusal.value))
    with running(["mlflow", "run", ROOT, "--env-manager", "local", "-P", "recipe=oulda"]) as process:
        assert process.wait() == 1
    assert "Did you mean 'oulad'" in client.search_runs(["0"])[0].data.tags["mlflow.note.content"]


@pytest.mark.parametrize("recipe", [None, "demo"])
def test_the_logged_recipe_trains_the_same_models(new_store, course, recipe):
    data = course if recipe else customers()
    with new_store():
        first = fit(data, recipe, seed=7, tuning={"trials": 0}, tuning__trials=None, budget=10_000)
        logged = next(Path.cwd().rglob("recipe.yaml"))
    with new_store():
        again = stagewise.train(logged, data)
    assert again.leaderboard.cv_auc.to_dict() == {model.name: model.cv_auc for model in first.models}


def test_a_dot_in_the_name_is_fine(client, command):
    customers().to_csv("students.2024.csv", index=False)
    assert command("train", "--data", "students.2024.csv", "--target", "left", *TRAIN[7:])[0] == 0
    assert len(stagewise.load("students.2024").predict(customers(5))) == 5


@pytest.mark.parametrize("change", ["library", "learner"])
def test_only_the_models_whose_fit_has_changed_are_fitted_again(client, monkeypatch, change):
    fit(customers())
    if change == "library":
        installed = pool_model.library_versions
        monkeypatch.setattr(
            pool_model,
            "library_versions",
            lambda *names: installed(*names) | ({"lightgbm": "99"} if "lightgbm" in names else {}),
        )
    else:
        monkeypatch.setattr(Logistic, "version", 2)
    assert {model.name for model in blend("churn").models if model.stage == 0} == {"logistic", "lightgbm"}
    bases = {model.name.partition(" #")[0]: "#" in model.name for model in fit(customers()).models if model.stage == 0}
    assert bases == {"lightgbm": change == "library", "logistic": change == "learner"}
    assert sum(count for name, count in pool_names(client).items() if not name.startswith("blend")) == 3
