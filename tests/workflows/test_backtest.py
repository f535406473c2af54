"""Backtests, the forecast's range, and each period on its own."""

import datetime
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from exports import DAY, OPENED, SHOP, shop, tables_of, written
from support import QUICK, QUICK_OPTIONS, customers

import stagewise
from stagewise.evaluation.forecast import forecast
from stagewise.evaluation.metrics import Estimate


@pytest.fixture
def backtest(client, command):
    Path("shop.yaml").write_text(yaml.safe_dump(SHOP))

    def run(recipe, tables, *options):
        code, printed = command(
            "backtest", recipe, "--data", written(tables, "data"), "--out", "b.csv", *QUICK_OPTIONS, *options
        )
        assert code == 0, printed
        return pl.read_csv("b.csv")

    return run


def test_a_periods_result_is_unchanged_when_later_outcomes_are_altered(backtest, client):
    tables = shop(270, customers=500)
    found = backtest("shop.yaml", tables, "--top", 20, "--periods", 3)
    assert found.columns[:3] == ["period", "rows", "auc"]
    assert found["period"].to_list() == ["2024-06-28", "2024-07-28", "2024-08-27"]
    assert (found["flagged"] == 20).all()
    assert (found["reached"] > 20 * found["rate"]).all()
    assert (found["baseline_auc"].is_between(0.6, 1) & (found["forecast_low"] < found["forecast_high"])).all()

    [top] = client.search_runs([each.experiment_id for each in client.search_experiments()], "tags.kind = 'backtest'")
    periods = client.search_runs([top.info.experiment_id], f"tags.`mlflow.parentRunId` = '{top.info.run_id}'")
    assert {each.info.run_name: each.data.metrics["auc"] for each in periods} == dict(found["period", "auc"].rows())
    assert {each.path for each in client.list_artifacts(top.info.run_id)} == {"backtest.csv", "backtest.svg"}

    others = pl.when(DAY >= 240).then((pl.col("customer") + 7) % 500).otherwise("customer").alias("customer")
    altered = backtest(
        "shop.yaml",
        tables | {"orders": tables["orders"].with_columns(others)},
        "--top",
        20,
        "--periods",
        3,
        "--name",
        "other",
    )
    assert altered[:2].equals(found[:2])
    assert altered["auc"][2] < 0.6 < found["auc"][2]


def test_a_term_learns_only_from_terms_that_had_ended(backtest, course):
    tables = tables_of(course)
    plain = backtest("demo", tables)
    assert plain["period"].to_list() == ["2024B", "2025A"]
    assert (plain["baseline_auc"] > 0.6).all()
    assert plain["training_rows"][1] == plain["training_rows"][0] + plain["rows"][0]

    starts = pl.col("term").replace_strict({"2024A": "2023-01-09", "2024B": "2023-09-04", "2025A": "2023-10-02"})
    tables["students"] = tables["students"].with_columns(start=starts)
    overlapping = backtest("demo", tables, "--set", "people.starts_at=start")
    assert overlapping["training_rows"].to_list() == [plain["training_rows"][0]] * 2


def test_one_period_is_no_forecast_and_no_backtest(client, command):
    customers().to_csv("customers.csv", index=False)
    table = ["--data", "customers.csv", "--target", "left", *QUICK_OPTIONS]
    assert "That is not a forecast" in (printed := command("train", *table)[1])
    assert "name it with --time" in printed
    assert "needs an earlier period" in command("backtest", *table)[1]

    Path("shop.yaml").write_text(yaml.safe_dump(SHOP))
    printed = command("train", "shop.yaml", "--data", written(shop(135), "short"), *QUICK_OPTIONS)[1]
    assert "A second snapshot needs 150 days" in printed


def test_windows_that_overlap_do_not_flatter_the_next_term_or_an_evaluation(client, command):
    random = np.random.default_rng(0)
    orders = pl.DataFrame({"customer": random.integers(0, 300, 60_000), "amount": random.random(60_000)})
    orders = orders.with_columns(time=OPENED + pl.duration(days=pl.Series(random.integers(0, 330, len(orders)))))
    recipe = SHOP | {"cutoff": {"column": "day"}, "label": {"log": "orders", "where": "amount < 0.02", "within": 60}}
    Path("s.yaml").write_text(yaml.safe_dump(recipe | {"logs": {"orders": {"file": "orders", "time": "time"}}}))

    def at(weeks):
        days = pl.DataFrame({"day": [OPENED + datetime.timedelta(weeks=each) for each in weeks]})
        people = pl.DataFrame({"customer": range(300), "age": random_ages}).join(days, how="cross")
        return written({"orders": orders, "people": people}, "data")

    random_ages = random.normal(size=300)
    model = stagewise.train("s.yaml", at(range(20, 32)), settings=QUICK | {"models": ["extra_trees"]})
    assert model.next_term_auc < 0.6
    assert "overlaps one that the model learnt" in command("evaluate", "shop", "--data", at([32]))[1]


def test_evaluate_gives_each_period_on_its_own(client, command):
    def terms(seed, noisy):
        table = customers(900, seed).assign(term=np.repeat([2020 + 3 * seed + each for each in range(3)], 300))
        return table.assign(left=table.left.where(table.index < 600, table.left[::-1].to_numpy())) if noisy else table

    model = stagewise.train(data=terms(0, False), target="left", name="m", settings=QUICK | {"people.term": "term"})
    assert model.forecast[0] < model.next_term_auc < model.forecast[1]
    terms(1, True).to_csv("later.csv", index=False)
    assert "Each period on its own" in command("evaluate", "m", "--data", "later.csv", "--json", "e.json")[1]
    [result] = json.loads(Path("e.json").read_text())["results"]
    assert min(result["auc_in_2023"], result["auc_in_2024"]) > result["roc_auc"] > 0.6 > result["auc_in_2025"]


@pytest.mark.parametrize("periods", [2, 3, 6])
@pytest.mark.parametrize("deviation", [0.005, 0.02, 0.03])
def test_the_range_holds_the_next_period_at_least_four_times_in_five(periods, deviation):
    aucs = np.random.default_rng(0).normal(0.78, deviation, (500, periods + 1))
    ranges = [forecast(Estimate(each[-2] - 0.01, 0.005), list(each[:-1])) for each in aucs]
    assert (
        np.mean([each.low <= truth - 0.01 <= each.high for each, truth in zip(ranges, aucs[:, -1], strict=True)]) > 0.8
    )
