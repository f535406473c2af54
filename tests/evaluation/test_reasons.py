from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

from stagewise import storage
from stagewise.evaluation import reasons
from stagewise.evaluation.facts import merged_topics
from stagewise.evaluation.reasons import MAX_TRIALS, Explainer


def typical_of(rows):
    return replace(rows, values=np.tile(np.nanmedian(rows.values, axis=0), (len(rows), 1)))


def linear(weights):
    return lambda rows: expit((np.nan_to_num(rows.values) * weights).sum(axis=1))


def explain(score, rows, count=3, hidden=()):
    return Explainer.fit(rows, score(rows), hidden).reasons(score, rows, typical_of(rows), count)


@pytest.mark.parametrize("width", [10, 150])
def test_top_reason_of_a_trained_model_is_the_planted_cause(matrix_of, width):
    rng = np.random.default_rng(0)
    values, cause = rng.normal(size=(3000, width)), rng.integers(0, 12, 3000)
    affected = np.flatnonzero(cause < 4)
    values[affected, cause[affected]] += np.where(cause[affected] % 2, 5, -5)
    labels = rng.random(3000) < np.where(cause < 4, 0.85, 0.1)
    rows = matrix_of(values)
    settings = {"objective": "binary", "num_leaves": 6, "max_bin": 31, "num_threads": 1, "verbose": -1}
    model = lightgbm.train(settings, lightgbm.Dataset(rows.values, labels), 40)
    explainer = Explainer.fit(rows, labels.astype(int))
    found = explainer.reasons(lambda batch: model.predict(batch.values, num_threads=1), rows, typical_of(rows), 3)
    assert np.mean([bool(found[row]) and found[row][0].topic == f"x{cause[row]}" for row in affected]) >= 0.9


def test_a_row_is_explained_alone_as_in_a_batch_and_at_bounded_cost(matrix_of, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    rows = replace(matrix_of(rng.normal(size=(200, 300))), items=csr_array(np.eye(200)))
    score, typical, calls = linear(rng.normal(0, 0.1, 300)), typical_of(rows), []

    def counted(batch):
        calls.append(batch.items.shape[0])
        return score(batch)

    storage.save(Explainer.fit(rows, score(rows)), tmp_path / "explainer")
    explainer = storage.load(tmp_path / "explainer")
    monkeypatch.setattr(reasons, "VALUES_PER_CALL", 500_000)
    together = explainer.reasons(counted, rows, typical, 3)
    assert sum(calls) <= 200 * (MAX_TRIALS + 1)
    for row in (0, 77, 199):
        calls.clear()
        assert explainer.reasons(counted, rows.take([row]), typical.take([row]), 3) == [together[row]]
        assert len(calls) == 1


def test_one_fact_makes_one_reason(matrix_of):
    values = np.random.default_rng(0).normal(size=(500, 5))
    values[:, 3] = 2 * values[:, 2] + 0.1 * values[:, 3]
    values[0] = 2, 2, 1, 2, 0.5
    found = explain(linear([1, 1, 0.5, 0.5, 1]), matrix_of(values, topics={0: "marks", 1: "marks"}), count=5)[0]
    assert [reason.topic for reason in found] == ["marks", "x2", "x4"]


def test_a_fact_names_the_topics_that_it_merges(matrix_of):
    values = np.random.default_rng(0).normal(size=(500, 3))
    values[:, 2] = values[:, 1] + 0.4 * values[:, 2]
    rows = matrix_of(values)
    assert merged_topics(rows.columns, Explainer.fit(rows, linear([1, 1, 0])(rows)).fact_of) == {"x1": ["x2"]}


def test_audited_topics_and_protective_facts_are_never_reasons(matrix_of):
    values = np.random.default_rng(0).normal(size=(500, 3))
    values[:, 1] = values[:, 0]  # a copy of the audited column must not bring it back in
    found = explain(linear([3, 0, 1]), matrix_of(values), hidden=["x0"])
    assert {reason.topic for row in found for reason in row} == {"x2"}
    assert not any(found[row] for row in np.flatnonzero(values[:, 2] < np.median(values[:, 2])))


def test_a_reason_gives_both_values_in_words(matrix_of):
    values = np.tile([2.0, 0, -1], (20, 1))
    values[0] = 19.25, 1, np.nan
    values[1:5, 0] = 1
    rows, score = matrix_of(values, levels={1: ("day", "evening")}), linear([0.1, 1.2, 1])
    found, *others = explain(score, rows)
    assert [reason.text for reason in found] == [
        "x0: 19.2 (typical: 2)",
        "x1: evening (typical: day)",
        "x2: none recorded (typical: -1)",
    ]
    assert found[1].effect == pytest.approx(expit(3.125) - expit(1.925))
    assert not any(others)


def test_importance_orders_the_topics_that_the_model_uses(matrix_of):
    rows, score = matrix_of(np.random.default_rng(0).normal(size=(1000, 4))), linear([0.5, 0, -2, 1])
    explainer = Explainer.fit(rows, score(rows), hidden_topics=["x3"])
    assert list(explainer.importance(score, rows, typical_of(rows))) == ["x2", "x3", "x0"]
