"""What the commands do with findings: exit statuses, lists, JSON and runs."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import yaml
from exports import DAY, IS_NEW_TERM, SHOP, shop, tables_of, terms, written
from support import QUICK_OPTIONS

import stagewise


@pytest.fixture
def trained(client, command):
    Path("shop.yaml").write_text(yaml.safe_dump(SHOP))
    assert command("train", "shop.yaml", "--data", written(shop(), "then"), *QUICK_OPTIONS)[0] == 0


def test_a_broken_export_writes_no_list_and_says_why(trained, command):
    tables = shop(350)
    older = tables["people"].with_columns(pl.col("age") + 20)
    broken = written({"people": older, "orders": tables["orders"].filter(~DAY.is_between(300, 320))}, "now")
    predict = ["predict", "shop", "--data", broken, "--out", "list.csv", "--json", "done.json"]
    code, printed = command(*predict)
    assert (code, "--accept gap" in printed, Path("list.csv").exists()) == (1, True, False)
    done = json.loads(Path("done.json").read_text())
    assert (done["exit_status"], [each["check"] for each in done["findings"]]) == (1, ["gap"])

    code, printed = command(*predict, "--accept", "gap")
    done = json.loads(Path("done.json").read_text())
    assert (code, "as of 2024-12-15" in printed, "Drift" in printed) == (0, True, False)
    assert (done["as_of"], done["rows"]) == (["2024-12-15"], len(pd.read_csv("list.csv")))
    assert done["drift"]
    assert command("check", "shop", "--data", broken)[0] == 1
    assert "Drift since training" in command("check", "shop", "--data", broken, "--accept", "gap")[1]


def test_what_training_accepted_is_on_its_run_and_holds_for_its_folds(client):
    tables = shop()
    data = written(tables | {"orders": tables["orders"].filter(~DAY.is_between(100, 110))}, "then")
    Path("shop.yaml").write_text(yaml.safe_dump(SHOP | {"models": ["logistic"], "tuning": {"trials": 0}, "workers": 0}))
    model = stagewise.train("shop.yaml", data, accept=["gap"], as_of="2024-10-01")
    tags = client.get_run(model.run_id).data.tags
    assert (tags["accepted"], tags["as_of"]) == ("gap", "2024-09-01")
    assert len(stagewise.folds("shop", data).labels) == int(client.get_run(model.run_id).data.params["rows"])


def test_a_list_must_be_newer_than_the_previous_one(trained, command):
    assert command("predict", "shop", "--data", written(shop(330), "now"), "--out", "first.csv")[0] == 0
    for days, expected in ((320, 1), (330, 1), (337, 0)):
        again = ["predict", "shop", "--data", written(shop(days), "now"), "--previous", "first.csv"]
        assert command(*again, "--out", "second.csv")[0] == expected
        assert Path("second.csv").exists() == (not expected)


def test_evaluate_names_the_days_of_its_rows(trained, command):
    assert "as of 2024-11-05 to 2025-01-04" in command("evaluate", "shop", "--data", written(shop(400), "now"))[1]


def test_features_without_outcomes_are_those_of_training(trained):
    learnt = stagewise.feature_table("shop.yaml", "then", settings={"snapshots": 1})
    now = stagewise.feature_table("shop.yaml", "then", settings={"label": None}, as_of=learnt.last_day[0].date())
    pd.testing.assert_frame_equal(now, learnt.drop(columns="label"))


def test_one_cohorts_fault_ends_with_status_3_and_stops_a_refresh(client, command, course):
    tables = tables_of(course)
    assert command("train", "demo", "--data", written(terms(tables, ~IS_NEW_TERM), "past"), *QUICK_OPTIONS)[0] == 0
    now = terms(tables, IS_NEW_TERM, until=27)
    broken = written(now | {"clicks": now["clicks"].filter(pl.col("course") != "BIO101")}, "broken")
    code, printed = command("predict", "demo", "--data", broken, "--out", "list.csv")
    assert (code, "'BIO101 / 2025A'" in printed) == (3, True), printed
    assert set(pd.read_csv("list.csv").course) == set(now["students"]["course"]) - {"BIO101"}
    assert [each["check"] for each in stagewise.load("demo").predict(broken).attrs["findings"]] == ["ends-early"]

    few = now | {"students": now["students"].head(60)}
    for data in (broken, written(few, "few")):
        assert command("refresh", "demo", "--data", data)[0] == 1
    assert client.get_registered_model("demo").aliases == {"champion": 1}
    assert command("refresh", "demo", "--data", written(now, "now"))[0] == 0
    assert (
        "subset"
        in command("refresh", "demo", "--data", written(now | {"students": now["students"].head(200)}, "few"))[1]
    )


def test_a_new_term_needs_no_refresh_for_its_missing_work_to_count(client, command, course):
    tables = tables_of(course)
    command("train", "demo", "--data", written(terms(tables, ~IS_NEW_TERM), "past"), *QUICK_OPTIONS)
    now = written(terms(tables, IS_NEW_TERM, until=27), "now")

    def scored():
        scorer = stagewise.load("demo").scorer
        [part], _ = scorer.score(scorer.open(now))
        missing = [each.label for each in part.features.columns].index("work that was due and is missing")
        return part.table["risk"].to_pandas(), part.features.values[:, missing].tolist(), len(part.notes)

    risk, missing, notes = scored()
    command("refresh", "demo", "--data", now)
    refreshed_risk, really_missing, no_notes = scored()
    assert (missing, notes, no_notes) == (really_missing, len(risk), 0)
    assert max(missing) == 2
    assert risk.corr(refreshed_risk) > 0.9
