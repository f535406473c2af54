"""A risk depends on the model, the day and that person's data: alone, in any subset and over HTTP."""

import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from club import OWN_ROWS, as_rows, club
from club import RECIPE as CLUB
from data.as_request import as_request
from exports import IS_NEW_TERM, SHOP, shop, tables_of, terms, written
from support import QUICK, post, served

import stagewise

FROM_THE_LOG = {"people": {"key": "customer"}}
FORMS = {
    "one day": ("demo", {}, 30),
    "some days": ("demo", {"cutoff": [13, 27, 41]}, 30),
    "weekly": ("demo", {"cutoff": "weekly", "models": ["logistic"], "new_cohorts": ["logistic"], "folds": 2}, 30),
    "a date": ("shop.yaml", {"cutoff": "2024-08-01"}, datetime.date(2024, 12, 15)),
    "some dates": ("shop.yaml", {"cutoff": ["2024-06-01", "2024-08-01"]}, datetime.date(2024, 12, 15)),
    "latest": ("shop.yaml", {}, datetime.date(2024, 12, 15)),
    "latest, with no people table": ("shop.yaml", FROM_THE_LOG, datetime.date(2024, 12, 15)),
}


@pytest.mark.parametrize("form", FORMS)
def test_anyones_risk_is_the_same(client, course, form):
    recipe, settings, today = FORMS[form]
    Path("shop.yaml").write_text(yaml.safe_dump(SHOP))
    past, now, person = shop(), shop(350), "customer"
    if recipe == "demo":  # one cohort of training's, and new ones
        tables, person = tables_of(course), "student_id"
        past = terms(tables, ~IS_NEW_TERM, until=45)
        now = terms(tables, IS_NEW_TERM | (pl.col("term") == "2024B"), until=today)
    model = stagewise.train(recipe, written(past, "past"), name="m", settings=QUICK | settings)
    key = model.scorer.recipe.people.key
    everyone = model.predict(written(now, "now"), as_of=today).set_index(key).risk
    by_risk, random = everyone.sort_values().index.get_level_values(person), np.random.default_rng(0)

    def only(ids, names):
        return now | {name: now[name].filter(pl.col(person).is_in(list(ids))) for name in names if person in now[name]}

    for ids in (by_risk[-1:], by_risk[:1], by_risk[-30:], *(random.choice(by_risk, size) for size in (1, 7, 150))):
        expected = everyone[everyone.index.get_level_values(person).isin(ids)]
        with_the_whole_log = model.predict(written(only(ids, {"people", "students"} & now.keys()), "some"))
        with_their_own = model.predict(written(only(ids, now), "some"), as_of=today)
        for found in (with_the_whole_log, with_their_own):
            np.testing.assert_allclose(found.set_index(key).risk[expected.index], expected, atol=1e-6)

    rows = as_request(model.scorer.open(Path("now")), today)
    with served("models:/m@champion") as url:
        for ids in (by_risk[-1:], random.choice(by_risk, 40)):
            status, answer = post(url, {"dataframe_records": [row for row in rows if row[person] in ids]})
            scored = [each for each in answer["predictions"] if each["risk"] is not None]
            assert (status, len(scored)) == (200, everyone.index.get_level_values(person).isin(ids).sum())
            by_key = {tuple(map(str, row[:-1])): row[-1] for row in everyone.reset_index().itertuples(index=False)}
            for each in scored:
                assert each["risk"] == pytest.approx(by_key[tuple(str(each[name]) for name in key)], abs=1e-6)


@pytest.mark.parametrize("cutoff", ["column", "after_joining"])
def test_a_row_with_its_own_cutoff_has_one_risk(client, cutoff):
    tables = club(members=300)
    Path("club.yaml").write_text(yaml.safe_dump(CLUB))
    changes = OWN_ROWS | {"label": CLUB["label"], "drop": "label"} if cutoff == "column" else {"cutoff": {cutoff: 60}}
    name, until = (
        ("rows", pl.col("cutoff")) if cutoff == "column" else ("members", pl.col("joined").dt.offset_by("60d"))
    )
    model = stagewise.train("club.yaml", written(tables, "past"), settings=QUICK | changes)
    everyone = model.predict("past", reasons=1)
    assert everyone.member.tolist() == tables[name]["member"].to_list()
    assert model.cv_auc > 0.6
    assert everyone.reason_1.str.contains("(?i)refund").any()

    for rows in ([5], np.random.default_rng(0).permutation(len(everyone))[:40]):
        some = model.predict(written(tables | {name: tables[name][rows]}, "some"))
        np.testing.assert_allclose(some.risk, everyone.risk[rows], atol=1e-6)
    with served("models:/club@champion") as url:
        status, answer = post(url, {"dataframe_records": as_rows(tables, tables[name][rows].with_columns(until=until))})
    assert status == 200, answer
    np.testing.assert_allclose([each["risk"] for each in answer["predictions"]], some.risk, atol=1e-6)
