import numpy as np
import pytest

from stagewise.evaluation.overlap import TrainingRows
from stagewise.features.matrix import Column, Matrix


def rows(seed, count, columns, values):
    drawn = np.random.default_rng(seed).integers(values, size=(count, columns)).astype(np.float32)
    return Matrix(np.where(drawn == 0, np.nan, drawn), tuple(Column(*"xxxx") for _ in range(columns)))


@pytest.mark.parametrize("seed", range(3))
def test_finds_exactly_the_training_rows(seed):
    training, new = rows(seed, 2000, 12, 10), rows(seed + 10, 500, 12, 10)
    found = TrainingRows.fit(training).among(training.take(np.arange(100)).above(new))
    assert found.tolist() == [True] * 100 + [False] * 500


@pytest.mark.parametrize("columns", [1, 3, 4, 5, 6])
def test_people_who_are_alike_by_chance_are_not_taken_for_training_rows(columns):
    assert not TrainingRows.fit(rows(0, 2000, columns, 10)).among(rows(1, 300, columns, 10)).any()
