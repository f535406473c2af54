import numpy as np
import pytest
from support import QUICK, customers

import stagewise


def test_trains_loads_and_lists_from_a_recipe(client, course):
    trained = stagewise.train("demo", course, settings=QUICK)
    assert (trained.version, trained.alias) == (1, "champion")
    assert 0.7 < trained.next_term_auc < 0.95
    assert {"logistic", "lightgbm"} < set(trained.leaderboard.index)
    listed = stagewise.load("demo").predict(str(course), top="10%", per_cohort=True, reasons=2)
    assert listed.risk.is_monotonic_decreasing
    assert listed["rank"].tolist() == list(range(1, len(listed) + 1))
    cohorts = listed.groupby(["course", "term"]).at_risk
    assert (cohorts.sum() == np.ceil(cohorts.size() / 10)).all()
    assert listed.reason_1[:20].str.contains("typical").all()
    assert not (listed.reason_1.fillna("") + listed.reason_2.fillna("")).str.contains("gender", case=False).any()
    assert listed.name.str.startswith("Student").all()
    assert len(stagewise.feature_table("demo", course)) == len(listed)


def test_a_plain_table_keeps_its_order_and_may_be_empty(client):
    table = customers()
    model = stagewise.train(data=table, target="left", positive="no", settings=QUICK)
    scores = model.predict(table[::-1])
    assert scores.customer_id.tolist() == table.customer_id[::-1].tolist()
    assert scores.risk.tolist() == pytest.approx(model.predict(table).risk[::-1].tolist())
    assert scores.risk[(table.left[::-1] == "no").to_numpy()].mean() > scores.risk.mean()
    assert model.predict(table[:0]).empty


def test_a_notebook_completes_the_names_and_shows_the_leaderboard(client):
    assert {"train", "load", "feature_table", "StackClassifier"} < set(dir(stagewise))
    models = [{"name": "<mine>", "family": "logistic"}]
    shown = stagewise.train(data=customers(), target="left", settings=QUICK | {"models": models})._repr_html_()
    assert "version 1, the champion" in shown
    assert "<th>&lt;mine&gt;</th>" in shown


def test_a_wanted_recall_sets_the_threshold(client):
    model = stagewise.train(data=customers(2000), target="left", settings=QUICK | {"flag.recall": 0.95})
    new = customers(2000, seed=1)
    assert model.predict(new).at_risk[new.left == "yes"].mean() == pytest.approx(0.95, abs=0.025)
