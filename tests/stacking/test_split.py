import numpy as np
import pytest

from stagewise.errors import StagewiseError
from stagewise.stacking.split import make_split


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("protocol", ["kfold", "abc"])
def test_keeps_a_person_together_and_the_classes_balanced(seed, protocol):
    random = np.random.default_rng(seed)
    persons, labels = random.integers(0, 2000, 3000), (random.random(3000) < 0.2).astype(int)
    split = make_split(labels, persons, 5, seed, protocol)
    places = np.column_stack([persons, split.parts, split.folds, split.first_half])
    assert len(np.unique(places, axis=0)) == len(np.unique(persons))
    for fold in range(5):
        assert labels[split.folds == fold].mean() == pytest.approx(labels.mean(), abs=0.02)
        assert (split.folds == fold).mean() == pytest.approx(0.2, abs=0.02)


def test_shuffles_by_its_seed():
    labels, persons = np.repeat([0, 1], 100), np.arange(200)
    first, again, other = (make_split(labels, persons, 5, seed).folds for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert (first != other).mean() > 0.6


def test_parts_a_b_and_c_are_equal_and_apart():
    split = make_split(np.arange(900) % 2, np.arange(900), 5, 0, "abc")
    parts = np.array([split.fitting(0), split.fitting(1), split.test])
    assert parts.sum(axis=1).tolist() == [300, 300, 300]
    assert (parts.sum(axis=0) == 1).all()
    assert np.array_equal(split.fitting(2), split.fitting(1))


def test_a_rare_class_gets_fewer_folds():
    labels = (np.arange(555) < 5).astype(int)
    split = make_split(labels, np.arange(555), 5, 0)
    assert sorted(np.bincount(split.folds[labels == 1])) == [2, 3]


def test_refuses_a_class_too_rare_to_validate():
    with pytest.raises(StagewiseError, match="at least 4 people in each class; the rarer one has 3"):
        make_split((np.arange(100) < 3).astype(int), np.arange(100), 5, 0)
