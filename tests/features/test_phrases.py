from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from stagewise.data.dataset import Coded, Dataset, Elsewhere, Events
from stagewise.features.featurizer import Featurizer
from stagewise.features.phrases import phrases_of


@pytest.fixture(scope="module")
def people():
    """Forty people, of whom the first handed in nothing and the second only on the log's oldest day."""
    row = np.arange(1, 40)
    kinds = {
        "type": Coded(row % 2, ["essay", "quiz"]),
        "is_banked": Coded((row % 5 == 0).astype(int), ["0", "1"]),
        "device": Coded(row % 2, ["phone", "desk"]),
    }
    work = Events(row, age=39 - row, kinds=kinds)
    attributes = pl.DataFrame({"signed": [date(2024, 3, 1 + each % 20) for each in range(40)]})
    return Dataset(pl.DataFrame({"id": range(40)}), attributes, logs={"work": work})


@pytest.fixture(scope="module")
def say(people):
    featurizer, rows = Featurizer.fit(people)

    def compared_with_the_last_but_one(label, row, days_seen=None):
        values = rows.values[:, [column.label for column in rows.columns].index(label)]
        phrase = phrases_of(featurizer.definitions, days_seen).get(label)
        return phrase and phrase.comparing(values[row], values[-2])

    return compared_with_the_last_but_one


def test_never_reads_as_never(say):
    label = "days since the last work"
    assert say(label, 0) == "last work: never (typical: 1 day ago)"
    assert say(label, 0, days_seen=60) == "last work: not in the last 60 days (typical: 1 day ago)"
    assert say(label, 1) == "last work: at least 38 days ago (typical: 1 day ago)"
    assert say(label, 2) == "last work: 37 days ago (typical: 1 day ago)"
    assert say("days since the last essay work", 3) == "last essay work: never (typical: 1 day ago)"


def test_a_further_event_column_is_said_in_words_or_not_at_all(say):
    assert say("work with is_banked 0", 3) is None
    assert say("work with is_banked 1", 5) == "work marked is_banked: 1 (typical: 0)"
    assert say("work with device desk", 5) == "work where device is desk: 1 (typical: 0)"


def test_a_date_is_said_as_a_date(say):
    assert say("signed (days since 1970)", 0) == "signed: 2024-03-01 (typical: 2024-03-19)"
    assert say("signed (weekday)", 0) == "signed (weekday): Friday (typical: Tuesday)"


def test_every_phrase_belongs_to_a_feature(people):
    """A phrase finds its feature by the label, so a slip in one would silence a reason."""
    log, size = people.logs["work"], 39
    numbers = np.arange(size, dtype=float)
    full = replace(
        log, age=log.age * 3, second=np.arange(size), item=Coded(log.row % 2, ["a", "b"]), release_age=numbers
    )
    logs = {
        "sales": replace(full, values={"amount": numbers}),
        "work": replace(full, due_age=numbers, values={"mark": numbers}),
    }
    elsewhere = Elsewhere(np.zeros(40, int), np.zeros(40, int), log)
    featurizer, _ = Featurizer.fit(
        replace(people, logs=logs, weekday=np.zeros(40, int), tenure=np.ones(40), elsewhere=elsewhere)
    )
    labels = {column.label for column in featurizer.columns}
    for label in phrases_of(featurizer.definitions):
        assert {label, label.replace("work", "sales"), label.replace("sales", "work")} & labels, label
