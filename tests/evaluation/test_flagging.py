import numpy as np
import pytest

from stagewise.errors import StagewiseError
from stagewise.evaluation.flagging import Capacity, corner_threshold, recall_threshold, sensitivity_specificity


@pytest.mark.parametrize("seed", range(5))
def test_thresholds_match_a_search_of_every_risk(seed):
    rng = np.random.default_rng(seed)
    risk = rng.random(200).round(2)
    labels = (rng.random(200) < risk).astype(int)
    points = {each: sensitivity_specificity(labels, risk, each) for each in np.unique(risk)}
    distances = {each: np.hypot(1 - found, 1 - spared) for each, (found, spared) in points.items()}
    assert distances[corner_threshold(labels, risk)] == pytest.approx(min(distances.values()))
    for recall in (0.3, 0.8, 1):
        assert recall_threshold(labels, risk, recall) == max(each for each in points if points[each][0] >= recall)


def test_recall_must_be_a_share():
    with pytest.raises(StagewiseError, match="got 80"):
        recall_threshold(np.array([0, 1]), np.array([0.1, 0.9]), 80)


@pytest.mark.parametrize(("text", "people"), [("200", 100), ("7", 7), ("7%", 7), (" 0.5 %", 1), ("100%", 100)])
def test_capacity_among_a_hundred(text, people):
    assert Capacity.parse(text).flag(np.full(100, 0.5), None).sum() == people


@pytest.mark.parametrize("text", ["", "0", "0%", "-3", "0.1", "101%", "ten", "1e9"])
def test_bad_capacity_is_refused(text):
    with pytest.raises(StagewiseError, match="such as 10%"):
        Capacity.parse(text)


@pytest.mark.parametrize("seed", range(5))
def test_capacity_takes_the_riskiest_people_of_each_cohort_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    risk, persons, cohorts = rng.random(300).round(1), rng.integers(0, 60, 300), rng.integers(-1, 2, 300)
    capacity = Capacity.parse("12")
    flagged = capacity.flag(risk, persons, cohorts)
    for cohort in range(-1, 2):
        own = cohorts == cohort
        assert len(set(persons[own & flagged])) == 12
        assert risk[own & flagged].min() >= risk[own & ~flagged].max()
    order = rng.permutation(300)
    assert np.array_equal(capacity.flag(risk[order], persons[order], cohorts[order]), flagged[order])


def test_nobody_to_flag():
    assert Capacity.parse("10%").flag(np.zeros(0), None).tolist() == []
