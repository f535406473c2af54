import shutil

import numpy as np
import polars as pl
import pytest

from stagewise import storage
from stagewise.config import read_document
from stagewise.data.export import Export, ExportOptions
from stagewise.evaluation.drift import Profile
from stagewise.features.featurizer import Featurizer
from stagewise.recipe import Recipe


@pytest.fixture
def batch(matrix_of):
    def draw(seed, rows=1000):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(rows, 60))
        values[:, 2] = rng.poisson(0.1, rows)
        values[:, 3] = rng.integers(0, 3, rows)
        values[:, 4] = rng.random(rows) < 0.97
        return matrix_of(values, topics={0: "marks", 1: "marks"}, levels={3: ("a", "b", "c")})

    return draw


@pytest.fixture
def profile(batch, tmp_path):
    storage.save(Profile.fit(batch(0, rows=3000)), tmp_path / "profile")
    return storage.load(tmp_path / "profile")


@pytest.mark.parametrize("rows", [0, 1, 50, 200, 6000])
def test_clean_batches_raise_nothing(batch, profile, rows):
    assert [drift for seed in range(1, 11) for drift in profile.compare(batch(seed, rows))] == []


@pytest.mark.parametrize(
    ("columns", "change", "topic", "words"),
    [
        ([0, 1], lambda values: values - 0.7, "marks", "is lower"),
        ([5], lambda values: values + 0.7, "x5", "is higher"),
        ([5], lambda values: np.where(np.arange(1000)[:, None] % 3, values, np.nan), "x5", "blank more often"),
        ([2], lambda values: values * 0, "x2", "zero or blank for everyone"),
        ([3], lambda values: values.clip(max=1), "x3", "mixed differently"),
        ([4], lambda values: 1 - values, "x4", "is lower"),
    ],
)
def test_planted_drift_is_named_once(batch, profile, columns, change, topic, words):
    rows = batch(1)
    rows.values[:, columns] = change(rows.values[:, columns])
    [drift] = profile.compare(rows)
    assert (drift.topic, drift.vanished) == (topic, topic == "x2")
    assert words in str(drift)


@pytest.fixture
def drift_without(course, tmp_path):
    """What drifts in the simulated course, up to day 27, when some days of its log are empty."""
    recipe = Recipe.parse(read_document("demo", "recipe"))
    featurizer, rows = Featurizer.fit(Export.open(recipe, course).labelled(27))

    def compare(days):
        folder = shutil.copytree(course, tmp_path / "gap")
        pl.read_csv(course / "clicks.csv").filter(~pl.col("day").is_in(days)).write_csv(folder / "clicks.csv")
        export = Export.open(recipe, folder, options=ExportOptions.parse(accept=["gap"]))
        return Profile.fit(rows).compare(featurizer.transform(export.labelled(27)))

    return compare


@pytest.mark.parametrize("day", [5, 21, 23])
def test_an_empty_day_in_the_log_is_no_drift(drift_without, day):
    assert drift_without([day]) == []


@pytest.mark.parametrize("day", [25, 27])
def test_an_empty_day_just_before_the_cutoff_only_makes_the_last_visit_older(drift_without, day):
    assert [(drift.topic, drift.vanished) for drift in drift_without([day])] == [("time since clicks", False)]


def test_an_empty_last_week_is_a_broken_export(drift_without):
    worst = drift_without(list(range(21, 28)))[0]
    assert worst.vanished
    assert str(worst).startswith("clicks, last 7 days is zero or blank for everyone")


def test_a_handful_of_people_is_never_drift(batch, profile):
    rows = batch(1, rows=20)
    rows.values[:, 5:] += 10
    assert profile.compare(rows) == []


def test_profile_keeps_no_outlier_and_does_not_grow_with_the_rows(batch, profile):
    rows = batch(0, rows=100)
    rows.values[0] = 12345
    small = Profile.fit(rows)
    assert small.bins.edges.max() < 12345
    assert small.shares.shape == profile.shares.shape
