import numpy as np
import pytest

from stagewise.evaluation.baseline import one_column_baseline
from stagewise.risks import auc


def test_finds_the_telling_column(matrix_of):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(12_000, 20))
    labels = (rng.normal(size=12_000) > values[:, 7]).astype(int)
    baseline = one_column_baseline(matrix_of(values), labels, np.arange(12_000) % 5)
    assert baseline.label == "x7"
    assert baseline.auc == pytest.approx(auc(labels, -values[:, 7]), abs=0.01)


def test_the_best_of_many_noise_columns_is_no_better_than_chance(matrix_of):
    rng = np.random.default_rng(0)
    rows = matrix_of(rng.normal(size=(1000, 300)))
    assert one_column_baseline(rows, rng.integers(0, 2, 1000), np.arange(1000) % 5).auc == pytest.approx(0.5, abs=0.05)


def test_there_is_none_without_a_second_fold(matrix_of):
    assert one_column_baseline(matrix_of(np.eye(4)), np.array([0, 1, 0, 1]), np.zeros(4, dtype=int)) is None


def test_the_rule_is_found_among_thousands_of_columns(matrix_of):
    rng = np.random.default_rng(0)
    rows = matrix_of(rng.normal(size=(2500, 2000)))
    labels = (rows.values[:, 1234] + rng.normal(size=2500) > 0).astype(int)
    assert one_column_baseline(rows, labels, np.arange(2500) % 3).label == "x1234"
