"""Each algorithm on what defines it."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import gaussian_kde, norm
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from stagewise.errors import StagewiseError
from stagewise.features.levels import LevelOrder
from stagewise.learners._forest import ForestModel
from stagewise.learners._linear import log_losses
from stagewise.learners.factorization_machine import FactorizationMachine
from stagewise.learners.lightgbm import read_trees
from stagewise.learners.neural_net import NeuralNet


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def linear(random, as_matrix):
    values = random.normal(size=(2000, 3))
    return as_matrix(values), values @ [2, -1, 0] + random.logistic(size=2000) > 0


@pytest.fixture
def with_blanks(random):
    """Training values and labels, and new values with blanks in every column."""
    values = random.normal(size=(2600, 4)).round(1).astype(np.float32)
    labels = values[:, 0] * values[:, 1] + values[:, 2] + random.logistic(size=2600) > 0
    values[random.random(2600) < 0.1 + 0.2 * labels, 0] = np.nan
    values[2000:][random.random((600, 4)) < 0.1] = np.nan
    return values[:2000], labels[:2000], values[2000:]


@pytest.mark.parametrize("learner", [NeuralNet(width=8, dropout=0), FactorizationMachine(factors=3)])
def test_gradients_match_finite_differences(learner, random):
    inputs, labels = random.normal(size=(20, 4)), random.integers(2, size=20)
    counts = random.exponential(size=20)
    weights = [random.normal(0, 0.5, each.shape) for each in learner.initial_weights(4, random)]
    for array, gradient in zip(weights, learner.gradients(weights, inputs, labels, counts, random), strict=True):
        for index in np.ndindex(array.shape):
            before = (counts * log_losses(learner.logits(weights, inputs), labels)).mean()
            array[index] += 1e-7
            after = (counts * log_losses(learner.logits(weights, inputs), labels)).mean()
            assert gradient[index] == pytest.approx((after - before) / 1e-7, abs=1e-5)


def test_factorization_machine_learns_an_interaction_that_logistic_cannot(fit, random, as_matrix):
    values = random.normal(size=(2000, 4))
    rows, labels, old = as_matrix(values), values[:, 0] * values[:, 1] > 0, np.arange(2000) < 1000

    def auc(family, **settings):
        return roc_auc_score(
            labels[~old], fit(family, rows.take(old), labels[old], **settings).predict(rows.take(~old))
        )

    assert auc("factorization_machine", epochs=10) > 0.95
    assert auc("logistic") < 0.6


def test_logistic_finds_scikit_learns_optimum(fit, linear):
    rows, labels = linear
    model = fit("logistic", rows, labels, l2=5)
    dense = model.inputs.transform(rows)
    expected = LogisticRegression(C=1 / 5, tol=1e-8).fit(dense, labels).predict_proba(dense)[:, 1]
    np.testing.assert_allclose(model.predict(rows), expected, atol=0.005)


def test_logistic_reads_items_only_when_told(fit, random, as_matrix):
    used = random.random((500, 30)) < 0.3
    rows, labels = replace(as_matrix(random.normal(size=(500, 1))), items=csr_array(3.0 * used)), used[:, 7]
    assert roc_auc_score(labels, fit("logistic", rows, labels, items=True).predict(rows)) > 0.95
    assert roc_auc_score(labels, fit("logistic", rows, labels).predict(rows)) < 0.65


@pytest.mark.parametrize("bandwidth", [None, 1.0, 2.5])
def test_naive_bayes_agrees_with_scipys_densities(bandwidth, fit, random, as_matrix):
    classes = np.append(random.normal(-1, 0.5, 150), random.normal(1, 0.5, 150)), random.normal(0, 1.5, 500)
    rows, labels = as_matrix(np.concatenate(classes)[:, None]), np.arange(800) < 300
    model = fit("naive_bayes", rows, labels, kernel=bandwidth is not None, bandwidth=bandwidth or 1)
    points = np.linspace(-2, 2, 41)
    positive, negative = (
        gaussian_kde(each, bandwidth * len(each) ** -0.2)(points)
        if bandwidth
        else norm.pdf(points, each.mean(), each.std(ddof=1))
        for each in classes
    )
    np.testing.assert_allclose(model.evidence.total(points[:, None]), np.log(positive / negative), atol=0.01)


def test_naive_bayes_adds_laplace_to_each_level(fit, as_matrix):
    rows = as_matrix(np.array([[0], [0], [0], [0], [1], [1]]), {0: 2})
    model = fit("naive_bayes", rows, np.array([1, 1, 1, 0, 0, 0]), laplace=2)
    np.testing.assert_allclose(model.evidence.total(np.array([[0.0], [1.0]])), np.log([5 / 3, 2 / 4]), atol=1e-4)


def test_model_tree_stays_one_node_on_linear_data(fit, linear):
    root = fit("model_tree", *linear).root
    assert root.children == ()
    np.testing.assert_allclose(root.weights, [2, -1, 0], atol=0.25)


def test_model_tree_splits_piecewise_data(fit, random, as_matrix):
    values = random.normal(size=(2000, 3))
    logits = np.where(values[:, 0] > 0, 2 + 3 * values[:, 1], -2 - 3 * values[:, 1])
    root = fit("model_tree", as_matrix(values), logits + random.logistic(size=2000) > 0).root
    left, right = root.children
    assert (root.column, root.threshold) == (0, pytest.approx(0, abs=0.1))
    assert left.weights[1] < -2 < 2 < right.weights[1]


def test_kernel_ridge_is_exact_on_few_rows(fit, linear):
    rows, labels = linear[0].take(np.arange(80)), linear[1][:80]
    model = fit("kernel_ridge", rows, labels)
    dense = model.inputs.transform(rows)
    exact = KernelRidge(kernel="rbf", gamma=model.kernel.gamma).fit(dense, labels - labels.mean()).predict(dense)
    assert np.corrcoef(exact, model.kernel(dense) @ model.weights)[0, 1] > 0.99999


def test_neighbours_vote(fit, as_matrix):
    rows, labels = as_matrix(np.arange(40.0)[:, None]), np.arange(40) >= 20
    model = fit("neighbours", rows, labels, neighbours=3, scaling="standard")
    votes = model.predict(rows.take([5, 19, 20, 35])) * 4 - 0.5
    np.testing.assert_allclose(votes, [0, 1, 2, 3])


@pytest.mark.parametrize(("leaves", "min_gain"), [(2, 0), (12, 0), (17, 5), (64, 0), (8, 1e9)])
def test_small_trees_score_as_lightgbm_does(leaves, min_gain, with_blanks):
    values, labels, new = with_blanks
    settings = {"num_leaves": leaves, "min_gain_to_split": min_gain, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings | {"objective": "binary"}, lightgbm.Dataset(values, labels), 30)
    expected = booster.predict(new, raw_score=True, num_threads=1)
    np.testing.assert_allclose(read_trees(booster.model_to_string()).total(new), expected, atol=1e-12)


def test_forest_arrays_score_as_scikit_learn_does(with_blanks, as_matrix):
    values, labels, new = with_blanks
    forest = RandomForestRegressor(5, min_samples_leaf=3, random_state=0).fit(values, labels)
    model = ForestModel.of(LevelOrder.fit(as_matrix(values), labels), [each.tree_ for each in forest.estimators_])
    np.testing.assert_allclose(model.predict(as_matrix(new)), forest.predict(new), atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"path": "sklearn.svm.LinearSVV"}, "Did you mean 'LinearSV"),
        ({"path": "sklearn.linear_model.Ridge"}, "not a scikit-learn classifier"),
        ({"path": "sklearn.svm.LinearSVC", "params": {"depth": 3}}, "params of sklearn.svm.LinearSVC.*depth"),
        ({"path": "sklearn.svm.LinearSVC", "params": {"C": -1}}, "could not be fitted.*'C'"),
    ],
)
def test_imported_explains_a_mistake(settings, message, fit, linear):
    with pytest.raises(StagewiseError, match=message):
        fit("imported", *linear, **settings)


def test_imported_is_refused_by_name_under_another_version(fit, linear):
    model = fit("imported", *linear, path="sklearn.tree.DecisionTreeClassifier", params={"max_depth": 2})
    with pytest.raises(StagewiseError, match=r"DecisionTreeClassifier was fitted with scikit-learn 0\.1"):
        replace(model, versions={"scikit-learn": "0.1"})
