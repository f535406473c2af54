"""Reasons through the real features, where one cause shows in many columns."""

import re

import lightgbm
import numpy as np
import polars as pl

from stagewise.config import read_document
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.evaluation.reasons import Explainer
from stagewise.features.featurizer import Featurizer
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


def test_top_reason_names_what_was_planted_in_the_export(tmp_path):
    simulate(tmp_path, people=1500)
    plant(tmp_path)
    people = Export.open(Recipe.parse(read_document("demo", "recipe")), tmp_path).labelled(27)
    featurizer, rows = Featurizer.fit(people)
    settings = {"objective": "binary", "num_leaves": 8, "feature_fraction": 0.25, "num_threads": 1, "verbose": -1}
    model = lightgbm.train(settings, lightgbm.Dataset(rows.values, people.labels), 40)
    found = Explainer.fit(rows, people.labels).reasons(
        lambda batch: model.predict(batch.values, num_threads=1), rows, featurizer.typical(people), 1
    )
    causes = people.keys.select(CAUSE).to_series().to_numpy()
    for cause, words in WORDS.items():
        assert np.mean([bool(re.search(words, found[row][0].text)) for row in np.flatnonzero(causes == cause)]) >= 0.9
