import datetime
import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stagewise.config import read_document
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

FIRST_DAY = datetime.date(2023, 1, 1)


def labelled(values, **label):
    recipe = Recipe.parse({"name": "table", "label": {"column": "y", **label}})
    return Export.open(recipe, pd.DataFrame({"x": 1, "y": values})).labelled(None)


@pytest.mark.parametrize(
    ("values", "label", "expected"),
    [
        (["Yes", " no", "YES"], {}, [1, 0, 1]),
        ([True, False, True], {}, [1, 0, 1]),
        ([1.0, 0.0, 1.0], {}, [1, 0, 1]),
        (["stayed", "left", "stayed"], {}, [0, 1, 0]),
        (["yes", "no", "no"], {"positive": False}, [0, 1, 1]),
        (["Pass", "fail", "Withdrawn"], {"positive": ["Fail", "Withdrawn"]}, [0, 1, 1]),
        ([49.5, 50, 80], {"below": 50}, [1, 0, 0]),
    ],
)
def test_labels_from_a_column(values, label, expected, caplog):
    with caplog.at_level(logging.INFO, "stagewise"):
        assert labelled(values, **label).labels.tolist() == expected
    assert "the positive class" in caplog.text


def test_blank_labels_are_left_out_and_counted(caplog):
    caplog.set_level("INFO")
    assert labelled(["yes", None, "no"]).keys["row"].to_list() == [0, 2]
    assert "1 (the label is blank)" in caplog.text


@pytest.mark.parametrize(
    ("values", "label", "message"),
    [
        (["a", "b", "c"], {}, "--positive"),
        (["a", "a"], {}, "needs two classes"),
        (["Dropout", "Graduate"], {"positive": "Dropuot"}, "Did you mean 'Dropout'"),
    ],
)
def test_an_unusable_label_is_explained(values, label, message):
    with pytest.raises(StagewiseError, match=message):
        labelled(values, **label)


def shop(folder, days=400):
    rng = np.random.default_rng(0)
    lines = pl.DataFrame({"CustomerID": rng.integers(0, 300, 2000), "day": rng.integers(0, 520, 2000)})
    lines = lines.filter(pl.col("day") < days).with_columns(
        InvoiceDate=FIRST_DAY + pl.duration(days="day"), Country=pl.lit("Peru"), StockCode=1, Quantity=2, UnitPrice=1.5
    )
    lines.write_parquet(folder / "online_retail.parquet")
    return lines


def retail(**changes):
    return Recipe.parse(read_document("retail", "recipe") | changes)


def test_churn_snapshots_equal_an_obvious_reference(tmp_path):
    lines = shop(tmp_path).select("CustomerID", "day").rows()
    export = Export.open(retail(), tmp_path)
    dataset, events = (found := export.labelled(*export.cutoffs())), found.logs["purchases"]
    expected = []
    for cutoff in (159, 219, 279, 339):
        for customer in range(300):
            ages = [cutoff - day for who, day in lines if who == customer]
            if recent := sum(0 <= age < 120 for age in ages):
                churned = not any(-60 <= age < 0 for age in ages)
                expected.append((customer, FIRST_DAY + datetime.timedelta(cutoff), churned, 3 * recent))
    spent = np.bincount(events.row, events.values["amount"])
    assert [(*key, *rest) for key, *rest in zip(dataset.keys.rows(), dataset.labels, spent, strict=True)] == expected
    assert len(dataset.periods.levels) == 4
    assert len(set(dataset.persons)) == dataset.keys["CustomerID"].n_unique()


def test_a_dated_model_scores_the_present_and_is_judged_on_new_snapshots(tmp_path):
    shop(tmp_path)
    [cutoff] = Export.open(retail(), tmp_path).cutoffs()
    shop(tmp_path, days=500)
    newer = Export.open(retail(), tmp_path / "online_retail.parquet")
    [(_, today)] = newer.present([cutoff]).parts
    assert set(today.last_day) == {FIRST_DAY + datetime.timedelta(499)}
    assert newer.to_judge_by(cutoff, None).last_day.min() > cutoff


@pytest.mark.parametrize(
    ("cutoff", "message"),
    [("2024-01-15", "needs the 60 days after the cutoff"), (["2023-06-01", "2023-07-01"], "at least 60 days apart")],
)
def test_a_label_window_must_be_whole_and_its_own(tmp_path, cutoff, message):
    shop(tmp_path)
    export = Export.open(retail(cutoff=cutoff), tmp_path)
    with pytest.raises(StagewiseError, match=message):
        export.labelled(*export.cutoffs())


def test_leaving_within_a_window():
    people = pd.DataFrame({"joined": [0, 0, 0, 0, 11, 90], "left": [10, 11, 40, 41, 12, None]})
    label, described = {"leaves_within": "30d"}, {"joined_at": "joined", "left_at": "left"}
    recipe = Recipe.parse({"name": "club", "people": described, "label": label, "cutoff": 10})
    dataset = Export.open(recipe, people).labelled(10)
    assert (dataset.position.tolist(), dataset.labels.tolist(), dataset.attributes.columns) == (
        [1, 2, 3],
        [1, 1, 0],
        [],
    )
