"""Reasons through the real features, where one cause shows in many columns."""

import re
from dataclasses import replace

import lightgbm
import numpy as np
import polars as pl
from scipy.special import expit

from stagewise.config import read_document
from stagewise.data.dataset import Dataset, Events
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.evaluation.reasons import Explainer
from stagewise.features.featurizer import Featurizer
from stagewise.features.phrases import phrases_of
from stagewise.recipe import Recipe

SILENT, LOW_MARKS, NO_WORK = range(3)
WORDS = {SILENT: r"clicks", LOW_MARKS: r"mark.*?: \d", NO_WORK: r"missing|work: none recorded"}
CAUSE = pl.col("student_id").cast(pl.Int64) % 10


def plant(folder):
    def rewrite(name, change):
        change(pl.read_csv(folder / name)).write_csv(folder / name)

    result = pl.when(CAUSE.is_in(list(WORDS))).then(pl.lit("Fail")).otherwise(pl.lit("Pass"))
    mark = pl.when(CAUSE == LOW_MARKS).then(pl.col("mark") // 5).otherwise("mark")
    rewrite("students.csv", lambda students: students.with_columns(result=result))
    rewrite("clicks.csv", lambda clicks: clicks.filter((CAUSE != SILENT) | (pl.col("day") < 10)))
    rewrite("submissions.csv", lambda work: work.filter(CAUSE != NO_WORK).with_columns(mark=mark))


def first_reasons(people):
    """Of a small model that is fitted to these people, and the risks that it gives them."""
    featurizer, rows = Featurizer.fit(people)
    featurizer, phrases = (
        featurizer.with_yardstick(people, rows, people.labels == 0),
        phrases_of(featurizer.definitions),
    )
    settings = {"objective": "binary", "num_leaves": 8, "feature_fraction": 0.25, "num_threads": 1, "verbose": -1}
    model = lightgbm.train(settings, lightgbm.Dataset(rows.values, people.labels), 40)
    found = Explainer.fit(rows, people.labels, phrases=phrases).reasons(
        lambda batch: model.predict(batch.values, num_threads=1), rows, featurizer.typical(people), 1, phrases
    )
    return np.array([each[0].text if each else "" for each in found]), model.predict(rows.values, num_threads=1)


def share_matching(words, texts):
    return np.mean([bool(re.search(words, text)) for text in texts])


def test_top_reason_names_what_was_planted_in_the_export(tmp_path):
    simulate(tmp_path, people=1500)
    plant(tmp_path)
    people = Export.open(Recipe.parse(read_document("demo", "recipe")), tmp_path).labelled(27)
    texts, causes = first_reasons(people)[0], people.keys.select(CAUSE).to_series().to_numpy()
    for cause, words in WORDS.items():
        assert share_matching(words, texts[causes == cause]) >= 0.9


def shoppers(count=3000, seed=0):
    """A simulated shop where most buy once or twice and then lapse. Each visit's weekday and hour are random."""
    random = np.random.default_rng(seed)
    visits = random.geometric(0.5, count)
    row = np.repeat(np.arange(count), visits)
    events = Events(
        row,
        age=random.integers(0, 120, len(row)),
        second=random.integers(8 * 3600, 20 * 3600, len(row)),
        values={"amount": random.lognormal(3, 0.5, len(row))},
    )
    labels = (random.random(count) < expit(4 - 1.3 * visits)).astype(int)
    keys = pl.DataFrame({"customer": np.arange(count)})
    return Dataset(keys, pl.DataFrame(), labels, weekday=np.zeros(count, int), logs={"purchases": events})


def test_where_most_lapse_the_flagged_are_told_that_they_seldom_came():
    people = shoppers()
    texts, risk = first_reasons(people)
    assert people.labels.mean() > 0.7
    assert share_matching(r"^days with purchases: [12] \(typical: [34]\)$", texts[risk > people.labels.mean()]) >= 0.95


def test_a_habit_that_is_a_cause_of_its_own_is_still_named():
    people = shoppers()
    events, by_night = people.logs["purchases"], np.arange(len(people)) % 8 == 0
    events = replace(events, second=np.where(by_night[events.row], 3600, events.second))
    seldom = np.bincount(events.row) == 1
    labels = (np.random.default_rng(1).random(len(people)) < np.where(by_night, 0.95, 0.1 + 0.3 * seldom)).astype(int)
    texts, _ = first_reasons(replace(people, labels=labels, logs={"purchases": events}))
    assert share_matching(r"^share of purchases in the hours 00 to 04: 100% \(typical: 0%\)$", texts[by_night]) >= 0.9
