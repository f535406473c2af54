"""A risk for each window, and a share of it for each value, on simulated customers."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import yaml
from exports import SHOP, shop, written
from support import QUICK, post, served

import stagewise
from stagewise.evaluation.metrics import calibration_error

WINDOWS = ["risk_30d", "risk_60d", "risk_90d"]
SUBSCRIBERS = {
    "name": "subscribers",
    "people": {"file": "people", "key": "id", "joined_at": "joined", "left_at": "left"},
    "label": {"leaves_within": ["90d", "30d", "60d"]},
    "cutoff": "latest",
}


def subscribers(count, days, seed):
    """Each leaves at a steady rate of their own."""
    random, opened = np.random.default_rng(seed), datetime.date(2023, 1, 1)
    people = pl.DataFrame({"id": range(count), "fee": random.normal(size=count), "age": random.normal(size=count)})
    joins = random.integers(0, days - 100, count)
    leaves = joins + 1 + random.exponential(300 * np.exp(-0.8 * people["fee"].to_numpy())).astype(int)
    joined, left = (opened + pl.duration(days=pl.Series(each)) for each in (joins, leaves))
    return people.with_columns(joined=joined, left=pl.when(pl.Series(leaves < days)).then(left))


def test_each_window_has_a_calibrated_risk_that_never_decreases(client, command):
    Path("s.yaml").write_text(yaml.safe_dump(SUBSCRIBERS))
    model = stagewise.train("s.yaml", written({"people": subscribers(6_000, 500, 0)}, "past"), settings=QUICK)
    later, today = subscribers(30_000, 600, 1), datetime.date(2024, 3, 1)
    listed = model.predict(written({"people": later}, "later"), as_of=today)
    assert "risk_90d" in Path(client.download_artifacts(model.run_id, "report.html")).read_text()
    assert listed.risk.equals(listed.risk_30d)
    assert (np.diff(listed[WINDOWS]) >= 0).all()
    days = (later["left"] - today).dt.total_days().fill_null(999).to_numpy()[listed.id]
    for name, window in zip(WINDOWS, (30, 60, 90), strict=True):
        assert calibration_error((days <= window).astype(int), listed[name].to_numpy()) < 0.02

    # A row whose longer window is still open counts for the shorter ones.
    rows = model.scorer.open(Path("past")).labelled(model.scorer.predictors[0].cutoff)
    assert np.isnan(rows.part_labels["risk_90d"][rows.periods.codes == rows.periods.codes.max()]).all()
    assert command("blend", "subscribers")[0] == 0
    pd.testing.assert_frame_equal(stagewise.load("subscribers@latest").predict("later", as_of=today), listed)
    command("evaluate", "subscribers/1", "--data", "later", "--json", "e.json")
    assert json.loads(Path("e.json").read_text())["results"][0]["risk_60d_auc"] > 0.65

    row = later.filter(id=listed.id[0]).with_columns(pl.col("joined").cast(pl.String), left=None).to_dicts()
    with served("models:/subscribers/1") as url:
        [answer] = post(url, {"dataframe_records": row, "params": {"as_of": str(today)}})[1]["predictions"]
    assert [answer[name] for name in WINDOWS] == pytest.approx(listed[WINDOWS].iloc[0].tolist(), abs=1e-6)


def test_a_longer_silence_is_never_likelier(client):
    Path("s.yaml").write_text(yaml.safe_dump(SHOP | {"label": {"inactive_for": [15, 30]}}))
    listed = stagewise.train("s.yaml", written(shop(), "past"), settings=QUICK).predict("past")
    assert (listed.risk_30d <= listed.risk_15d).all()
    assert 0.3 < listed.risk_30d.mean() / listed.risk_15d.mean() < 0.8


def test_a_window_that_has_closed_for_nobody_is_refused(client):
    Path("s.yaml").write_text(yaml.safe_dump(SHOP | {"label": {"inactive_for": [15, 30]}, "cutoff": "2024-10-05"}))
    with pytest.raises(stagewise.StagewiseError, match="window of 30d"):
        stagewise.train("s.yaml", written(shop(), "past"), settings=QUICK)


def test_each_value_has_a_calibrated_share_of_the_risk(client):
    def students(count, seed):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(count, 2)), columns=["marks", "visits"])
        odds = np.column_stack([np.zeros(count), -1 - table.marks, -1 - table.visits, np.full(count, -7)])
        chosen = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
        return table.assign(result=np.array(["Pass", "Fail", "Withdrawn", "Expelled"])[chosen])

    values, later = ["Expelled", "Fail", "Withdrawn"], students(20_000, 1)
    settings = QUICK | {"label.by_value": True}
    listed = stagewise.train(data=students(8_000, 0), target="result", positive=values, settings=settings).predict(
        later
    )
    np.testing.assert_allclose(listed[[f"risk_{each}" for each in values]].sum(axis=1), listed.risk)
    for each in values:
        assert calibration_error((later.result == each).to_numpy(int), listed[f"risk_{each}"].to_numpy()) < 0.02
    assert listed.risk_Fail.corr(later.marks) < -0.7 < 0 < listed.risk_Withdrawn.corr(later.marks)
