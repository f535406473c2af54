import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from stagewise.learners.greedy import Greedy
from stagewise.learners.stopping import Stopping
from stagewise.stacking.inputs import predictions_matrix


def blend_of(odds, labels, **settings):
    rows = predictions_matrix({name: expit(each) for name, each in odds.items()})
    return Greedy(**settings).fit(rows, labels, 0, Stopping()), rows


def planted(seed, rows=4000):
    random = np.random.default_rng(seed)
    first, second = random.normal(size=(2, rows))
    labels = (random.random(rows) < expit(first + second)).astype(int)
    noise = {f"noise {number}": random.normal(size=rows) for number in range(30)}
    return noise | {"first": first, "second": second}, labels


@pytest.mark.parametrize("seed", range(5))
def test_finds_a_planted_pair_among_noise(seed):
    blend, _ = blend_of(*planted(seed))
    assert {step.column for step in blend.path[:2]} == {"first", "second"}
    assert all((weight > 0.85) == (name in ("first", "second")) for name, weight in blend.weights.items())
    assert all(0 < weight < 0.15 for name, weight in blend.weights.items() if name.startswith("noise"))


def test_the_metric_decides_between_a_good_top_of_the_list_and_a_good_whole():
    random = np.random.default_rng(0)
    broad, is_certain = random.normal(size=20_000), random.random(20_000) < 0.015
    labels = (is_certain | (random.random(20_000) < expit(1.3 * broad - 3.3))).astype(int)
    odds = {"whole": broad, "top": is_certain + 0.05 * (0.2 * broad + random.normal(size=20_000)).clip(-2, 2)}
    odds["top"] = rankdata(odds["top"]) / 5000  # so that its log odds say little of how certain those few are
    assert list(blend_of(odds, labels, max_members=1)[0].weights) == ["whole"]
    assert list(blend_of(odds, labels, max_members=1, metric="average_precision")[0].weights) == ["top"]


def test_weights_are_those_of_a_logistic_regression():
    odds, labels = planted(0)
    blend, _ = blend_of(odds, labels, max_members=2, ridge=0)
    expected = LogisticRegression(C=1e9, tol=1e-8).fit(np.column_stack([odds[name] for name in blend.weights]), labels)
    assert list(blend.weights.values()) == pytest.approx(expected.coef_[0], abs=2e-3)
    assert blend.intercept == pytest.approx(expected.intercept_[0], abs=2e-3)


def test_drops_a_member_that_later_ones_make_needless():
    odds, labels = planted(1, rows=20_000)
    proxy = odds["first"] + odds["second"] + 0.8 * odds["noise 0"]
    blend, _ = blend_of({"proxy": proxy, "first": odds["first"], "second": odds["second"]}, labels, min_gain=4)
    assert [(step.column, step.added) for step in blend.path][:: len(blend.path) - 1] == [
        ("proxy", True),
        ("proxy", False),
    ]
    assert set(blend.weights) == {"first", "second"}


def test_never_turns_a_model_upside_down():
    odds, labels = planted(2)
    blend, _ = blend_of({"first": odds["first"], "backwards": -odds["second"]}, labels)
    assert set(blend.weights) == {"first"}


@pytest.mark.parametrize("seed", range(5))
def test_does_not_choose_among_pure_noise(seed):
    odds, labels = planted(seed)
    blend, _ = blend_of(odds, np.random.default_rng(seed).permutation(labels))
    assert list(blend.weights) == [f"noise {number}" for number in range(8)]
    assert len(set(blend.weights.values())) == 1


def test_calibrates_an_overconfident_model():
    odds, labels = planted(3, rows=20_000)
    truth = odds["first"] + odds["second"]
    blend, rows = blend_of({"bold": 2 * truth + 1}, labels)
    assert np.abs(blend.predict(rows) - expit(truth)).mean() < 0.01
