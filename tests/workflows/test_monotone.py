"""`monotone` holds for the score that is served, though the data bends the other way in places."""

from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import fit

import stagewise
from stagewise.errors import StagewiseError
from stagewise.features.directions import directed
from stagewise.features.matrix import Column
from stagewise.recipe import Recipe

FEW_ROUNDS = {"rounds": 30, "learning_rate": 0.2}
MODELS = [
    {"family": "lightgbm", "engineered": True, "settings": FEW_ROUNDS | {"extra_trees": True}},
    {"family": "logistic", "engineered": True},
    {"family": "xgboost", "select": 4, "settings": FEW_ROUNDS},
    {"family": "catboost", "settings": FEW_ROUNDS | {"depth": 3}},
    {"family": "extra_trees", "engineered": True, "settings": {"trees": 10}},
    {"family": "neural_net", "settings": {"epochs": 3}},
]
EXTRAS = ["ranks", "classes", "predictors"]
SECOND = {"name": "second", "family": "lightgbm", "extras": EXTRAS, "engineered": True, "settings": FEW_ROUNDS}
STAGES = [[SECOND, {"name": "tree", "family": "model_tree"}]]
MONOTONE = {"Absences": "up", "mark_2": "down"}
DERIVED = {"people.derive": {"present": "40 - absences", "share": "present / (age + 1)"}}


def pupils(rows=1200, seed=0):
    """A simulated table. Risk rises with `absences` and falls with `mark_2`, both in waves."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({f"mark_{number}": random.normal(size=rows).round(2) for number in (1, 2, 3)})
    table = table.assign(
        absences=random.integers(0, 30, rows).astype(float),
        age=random.integers(16, 25, rows),
        school=random.choice(["north", "south"], rows),
        joined=(pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 600, rows), "D")).astype(str),
    )
    odds = (table.absences - 15) / 7 + 1.5 * np.sin(table.absences / 2) - table.mark_2 + np.sin(4 * table.mark_2)
    table["left"] = (odds + (table.school == "north") + random.logistic(size=rows) > 0).astype(int)
    return table.assign(absences=table.absences.mask(random.random(rows) < 0.05))


def swept(model, column, steps):
    """People by steps: the served risk as one column of the request rises."""
    people = pupils(30, seed=1).drop(columns="left")
    request = people.loc[people.index.repeat(len(steps))].assign(**{column: np.tile(steps, len(people))})
    return mlflow.pyfunc.load_model(f"models:/{model}").predict(request).risk.to_numpy().reshape(len(people), -1)


def assert_monotone(model):
    for column, sign, usual in (("absences", 1, np.arange(-2, 33, 0.25)), ("mark_2", -1, np.linspace(-4, 4, 161))):
        risk = sign * swept(model, column, [-1e300, -1e6, *usual, 1e6, 1e300])
        assert np.diff(risk).min() >= -1e-9
        assert (risk[:, -1] - risk[:, 0]).mean() > 0.2


@pytest.fixture(scope="module", autouse=True)
def store(new_store):
    with new_store() as client:
        yield client


def test_without_it_the_risk_goes_both_ways():
    fit(pupils(), name="free")
    assert np.diff(swept("free/1", "absences", np.arange(30.0))).min() < -0.05


def test_it_holds_through_engineered_and_derived_columns_tuning_and_a_second_blend(store, command):
    trained = fit(pupils(), name="blended", models=MODELS, monotone=MONOTONE, tuning__trials=2, **DERIVED)
    assert "neural_net" not in {model.family for model in trained.models}
    assert_monotone("blended/1")
    new = pupils(seed=2)
    assert roc_auc_score(new.left, stagewise.load("blended").predict(new).risk) > 0.8
    assert "Risk never falls with more of: absences." in store.get_model_version("blended", "1").description
    assert command("blend", "blended")[0] == 0
    assert_monotone("blended/2")


def test_it_holds_at_a_later_stage_that_sees_ranks_and_the_predictors():
    trained = fit(pupils(), name="staged", models=MODELS, stages=STAGES, blend=False, monotone=MONOTONE, **DERIVED)
    assert trained.scorer.predictors[0].record.name == "second"
    assert_monotone("staged/1")


def test_a_feature_of_a_log_and_its_rank_hold_in_every_top(course):
    label = "clicks in all"
    trained = fit(course, "demo", name="course", monotone={label: "down"}, cutoff=27)
    (predictor,) = trained.scorer.predictors
    assert predictor.featurizer.directions == {label: -1, f"{label}, rank in the cohort": -1}
    rows = predictor.featurizer.transform(trained.scorer.open(course).labelled(27)).take(np.arange(40).repeat(50))
    tops = {predictor.top, predictor.top_for_new_cohorts, predictor.top_without_statistics}
    assert len(tops) > 1
    for place in (place for place, column in enumerate(rows.columns) if column.direction):
        values = rows.values.copy()
        values[:, place] = np.tile(np.linspace(0, np.nanmax(values[:, place]), 50), 40)
        for top in tops:
            assert np.diff(predictor.stack.predict(top, replace(rows, values=values)).reshape(40, 50)).max() <= 1e-9


def test_what_a_history_makes_of_the_column_is_withheld():
    features = {"highest balance": {"max": "balance"}, "plans tried": {"distinct": "plan"}}
    recipe = Recipe.parse(
        {
            "name": "accounts",
            "people": {"file": "accounts", "key": "id"},
            "cutoff": {"column": "day"},
            "history": {"states": {"file": "states", "time": "at", "features": features}},
        }
    )
    labels = ["balance", "days since balance changed", "changes of balance", "changes of plan", *features]
    columns = directed([Column(each, each, "attributes", each) for each in labels], {"balance": "up"}, recipe)
    assert [each.label for each in columns if not each.is_withheld] == ["balance", "changes of plan", "plans tried"]


def test_it_has_a_pool_of_its_own_and_takes_no_model_from_elsewhere():
    table = pupils(400)
    free, held = (fit(table, name="pools", monotone=each) for each in ({}, MONOTONE))
    assert free.scorer.predictors[0].pool_key != held.scorer.predictors[0].pool_key
    with pytest.raises(StagewiseError, match="cannot be held to that"):
        stagewise.add_model("pools", table, [LogisticRegression()] * 3, title="mine")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"monotone": {"absense": "up"}}, "names 'absense', which is no feature. Did you mean 'absences'"),
        ({"monotone": {"school": "up"}}, "needs a number, and 'school' is a category"),
        ({"monotone": {"joined": "up"}}, "needs a number, and 'joined'"),
        ({"monotone": {"absences": "rising"}}, "monotone.absences: Input should be 'up' or 'down'"),
        ({"monotone": {"absences": "up", "ABSENCES": "down"}}, "both directions"),
        ({"monotone": MONOTONE, "models": ["neural_net"]}, "neural_net cannot keep `monotone`.* one of: catboost"),
    ],
)
def test_what_cannot_hold_is_refused(changes, message):
    with pytest.raises(StagewiseError, match=message):
        fit(pupils(200), name="refused", **changes)
