"""What each release stored still opens and scores the same. record_release.py says how the archives are made."""

import json
import pkgutil
import sys
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from support import QUICK_OPTIONS, customers

import stagewise
from stagewise import storage
from stagewise.learners.catalog import families
from stagewise.workflows.predict import load_scorer

HERE = Path(__file__).parent
TRAINED_ON = {"table": "customers.csv", "course": "past", "churn": "shop"}
RECIPES = {
    "demo": "course",
    "kdd2015": "kdd2015",
    "moodle": "moodle/logs",
    "moodle_course": "moodle",
    "moodle_logstore": "logstore",
    "oulad": "oulad",
    "retail": "shop",
}


@pytest.fixture(params=sorted(HERE.glob("format-*.tar.xz")), ids=lambda path: path.name.partition(".")[0])
def released(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    return mlflow.MlflowClient()


@pytest.fixture
def succeeds(command):
    def run(*arguments):
        code, printed = command(*arguments)
        assert code == 0, printed
        return printed

    return run


@pytest.fixture
def scores_as_released(succeeds):
    def check(released_model, model=None):
        expected = json.loads(Path("risks.json").read_text())[released_model]
        succeeds("predict", model or released_model, *expected["options"], "--reasons", 1, "--out", "risk.parquet")
        assert pd.read_parquet("risk.parquet").risk.tolist() == pytest.approx(expected["risk"], abs=1e-6)

    return check


def test_every_model_gives_the_same_risks(released, scores_as_released):
    for model in json.loads(Path("risks.json").read_text()):
        scores_as_released(model)
    stored = {member.record.family for model in ("table/1", "table/2") for member in members_of(model)}
    assert stored == set(families())


def members_of(model):
    return load_scorer(model).predictors[0].stack.members.values()


def test_evaluate_and_refresh(released, succeeds, scores_as_released):
    assert "Left out" not in succeeds("evaluate", "table", "--data", "later_customers.csv")
    assert "AUC" in succeeds("evaluate", "churn", "--data", "later_shop")
    assert "that the model was trained on" in succeeds("evaluate", "course", "--data", "course")
    assert "Version 3 of course is the champion" in succeeds("refresh", "course", "--data", "latest")
    assert "/artifacts/oof.parquet" in released.get_model_version("course", "3").description
    before, after = (stagewise.load(f"course/{version}").predict("next").risk for version in (2, 3))
    assert after.tolist() == pytest.approx(before.tolist(), abs=1e-6)


@pytest.mark.parametrize(("name", "version"), [("table", 4), ("course", 3), ("churn", 2)])
def test_blend_promote_and_prune(released, succeeds, scores_as_released, name, version):
    assert f"Version {version} of {name}" in succeeds("blend", name)
    assert f"Version {version} of {name} is the champion" in succeeds("promote", name, version)
    assert "Removed." in succeeds("prune", name, "--all")
    assert not released.search_model_versions(f"name = '{name}-pool'")
    scores_as_released(f"{name}/1")
    if name != "table":  # whose first version is no blend
        scores_as_released(f"{name}/1", name)
    assert stagewise.load(name).predict(TRAINED_ON[name]).risk.between(0, 1).all()


def test_a_new_training_joins_the_released_versions(released, succeeds):
    table = ["--data", "customers.csv", "--target", "left", "--name", "table"]
    assert "Version 4 of table is the challenger" in succeeds("train", *table, *QUICK_OPTIONS)


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_shipped_recipes_still_train(released, succeeds, recipe):
    assert {path.stem for path in Path("recipes").iterdir()} == set(RECIPES)
    printed = succeeds(
        "train", f"recipes/{recipe}.yaml", "--data", RECIPES[recipe], *QUICK_OPTIONS, "--set=models=[logistic]"
    )
    assert f"Version 1 of {recipe} is the champion" in printed


def test_mlflow_loads_and_evaluates_a_released_model_and_our_code_stays_ours(released, succeeds):
    succeeds("runs", "table")
    model, rows = mlflow.pyfunc.load_model("models:/table/2"), customers(200, seed=1)
    expected = json.loads(Path("risks.json").read_text())["table/2"]["risk"]
    assert model.predict(rows.rename(columns=str.upper)).risk.tolist() == pytest.approx(expected, abs=1e-6)
    assert not [each for each in sys.path if Path(each, "stagewise").is_dir() and "mlruns" in each]
    result = mlflow.models.evaluate(model, rows, targets="left", model_type="classifier", evaluators="stagewise")
    assert f"{result.metrics['roc_auc']:.4f}" in succeeds("evaluate", "table/2", "--data", "later_customers.csv")


def test_a_change_to_a_stored_class_comes_with_a_new_format_version():
    """Raise `storage.FORMAT_VERSION`, add the step to migrations.py, and record the release before it."""
    for module in pkgutil.walk_packages(stagewise.__path__, "stagewise."):
        if not module.name.endswith("__main__"):
            __import__(module.name)
    pinned = json.loads((HERE / "stored_fields.json").read_text())
    assert {"format_version": storage.FORMAT_VERSION, "fields": storage.stored_fields()} == pinned
