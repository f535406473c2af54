"""What every family promises."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import optuna
import pytest
from sklearn.metrics import roc_auc_score

from stagewise import storage
from stagewise.errors import StagewiseError
from stagewise.learners.catalog import families, learner_class
from stagewise.learners.stopping import HeldOut, Stopping
from stagewise.risks import in_rows

# The blender takes only earlier models' predictions, and has tests of its own.
FAMILIES = [family for family in families() if family != "greedy"]
QUICK = {
    "lightgbm": {"rounds": 40},
    "xgboost": {"rounds": 40},
    "catboost": {"rounds": 40, "depth": 4},
    "neural_net": {"epochs": 5, "width": 32},
    "factorization_machine": {"epochs": 5},
    "extra_trees": {"trees": 20},
    "random_forest": {"trees": 20},
    "kernel_ridge": {"landmarks": 100},
    "model_tree": {"iterations": 10, "depth": 2},
    "imported": {"path": "sklearn.linear_model.SGDClassifier", "params": {"loss": "log_loss", "alpha": 0.02}},
}


@pytest.fixture(scope="module")
def table(as_matrix):
    random = np.random.default_rng(0)
    values = random.normal(size=(900, 6))
    values[:, 3], values[:, 4] = random.integers(4, size=900), 7
    labels = (2 * values[:, 0] - values[:, 1] + 2 * (values[:, 3] == 2) + random.logistic(size=900) > 1).astype(np.int8)
    values[:, 1:4][random.random((900, 3)) < 0.1] = np.nan
    values[:, 5] = np.nan
    rows = as_matrix(values, {3: 5})
    return rows.take(np.arange(600)), labels[:600], rows.take(np.arange(600, 900)), labels[600:]


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def quick_fit(family, fit):
    return lambda rows, labels, stopping=None: fit(family, rows, labels, stopping, **QUICK.get(family, {}))


@pytest.fixture(scope="module")
def model(quick_fit, table):
    return quick_fit(*table[:2])


def is_probability(risk):
    return ((risk >= 0) & (risk <= 1)).all()


def test_gives_probabilities_that_rank_new_rows(model, table):
    *_, rows, labels = table
    risk = model.predict(rows)
    assert risk.shape == labels.shape
    assert is_probability(risk)
    assert roc_auc_score(labels, risk) > 0.8
    assert risk.mean() == pytest.approx(labels.mean(), abs=0.08)


def test_follows_the_rows_that_weigh_most(quick_fit, table):
    """Every row comes twice, and the lighter copy has the opposite label. Unweighted, there is nothing to learn."""

    def doubled(rows, labels):
        weights = in_rows(np.repeat([20.0, 1.0], len(rows)))
        return replace(rows.above(rows), weights=weights), np.concatenate([labels, 1 - labels])

    held_out = HeldOut(*doubled(*table[2:]), np.arange(600) % 2 == 0)
    risk = quick_fit(*doubled(*table[:2]), Stopping(held_out)).predict(table[2])
    assert roc_auc_score(table[3], risk) > 0.8
    assert risk.std() > 0.1


def test_weights_set_the_level_of_risk(quick_fit, table):
    rows, labels = table[0], (np.random.default_rng(0).random(600) < 0.5).astype(np.int8)
    model = quick_fit(replace(rows, weights=in_rows(4.0 - 3 * labels)), labels)
    assert model.predict(table[2]).mean() == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_family_that_claims_to_keep_directions_does(family, quick_fit, as_matrix, seed):
    if not learner_class(family).keeps_directions:
        pytest.skip("it makes no such claim")
    random = np.random.default_rng(seed)
    values = random.normal(size=(1500, 4))
    waves = values[:, :2] + 2 * np.sin(3 * values[:, :2]) * np.sign(values[:, [2]] + 0.5)
    labels = waves @ [1, -1] + random.logistic(size=1500) > 0
    values[random.random(values.shape) < 0.1 + 0.15 * labels[:, None]] = np.nan
    rows = as_matrix(values)
    columns = tuple(replace(each, direction=sign) for each, sign in zip(rows.columns, (1, -1, 0, 0), strict=True))
    model, steps = quick_fit(replace(rows, columns=columns), labels), [-1e30, *np.linspace(-4, 4, 161), 1e30]
    for column, sign in ((0, 1), (1, -1)):
        swept = np.repeat(values[:60], len(steps), axis=0)
        swept[:, column] = np.tile(steps, 60)
        risk = sign * model.predict(as_matrix(swept)).reshape(60, -1)
        assert np.diff(risk).min() >= -1e-12
        assert (risk[:, -1] - risk[:, 0]).mean() > 0.05


def test_same_seed_gives_same_model(model, quick_fit, table):
    np.testing.assert_array_equal(quick_fit(*table[:2]).predict(table[2]), model.predict(table[2]))


def test_scores_blanks_unseen_levels_and_extremes(model, as_matrix):
    values = np.array([[np.nan] * 6, [0, 0, 0, 4, 7, 1], [1e38, -1e38, 1e38, 0, -1e38, 1e38]])
    assert is_probability(model.predict(as_matrix(values, {3: 5})))


def test_survives_saving_and_loading(model, table, tmp_path):
    storage.save(model, tmp_path / "model")
    np.testing.assert_array_equal(storage.load(tmp_path / "model").predict(table[2]), model.predict(table[2]))


def test_a_row_alone_scores_as_in_a_batch(model, table):
    rows = table[2]
    alone = [model.predict(rows.take([index]))[0] for index in range(40)]
    np.testing.assert_allclose(alone, model.predict(rows)[:40], rtol=0, atol=1e-10)


def test_fits_five_positives_with_none_in_one_half(quick_fit, table):
    rows, labels = table[0].take(np.arange(555)), (np.arange(555) < 5).astype(np.int8)
    held_out = HeldOut(table[2], (np.arange(300) == 0).astype(np.int8), np.arange(300) < 150)
    risk = quick_fit(rows, labels, Stopping(held_out)).predict(table[2])
    assert is_probability(risk)
    assert risk.mean() < 0.1


def test_fits_one_category_with_a_level_for_nearly_every_row(quick_fit, as_matrix):
    random = np.random.default_rng(0)
    codes = np.where(np.arange(300) < 100, 0, random.integers(100_000, size=300))
    rows = as_matrix(codes[:, None], {0: 100_000})
    risk = quick_fit(rows, (codes == 0) ^ (random.random(300) < 0.1)).predict(rows)
    assert is_probability(risk)
    assert risk[:100].mean() > risk[100:].mean()


def test_a_passed_deadline_leaves_a_model_that_its_rounds_repeat(quick_fit, table):
    hurried = Stopping(deadline=0)
    risk = quick_fit(*table[:2], hurried).predict(table[2])
    assert hurried.rounds_run is None or hurried.rounds_run <= 10
    np.testing.assert_array_equal(
        quick_fit(*table[:2], Stopping(max_rounds=hurried.rounds_run)).predict(table[2]), risk
    )


def test_search_space_gives_valid_settings(family):
    learner, study = learner_class(family), optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    trials = [learner(**QUICK.get(family, {}) | learner.search_space(study.ask())) for _ in range(10)]
    assert any(trial != trials[0] for trial in trials) or family == "imported"


def test_unknown_family_suggests_the_near_match():
    with pytest.raises(StagewiseError, match="Did you mean 'lightgbm'"):
        learner_class("lightgmb")


def test_finding_a_learner_imports_no_heavy_library():
    heavy = {"lightgbm", "xgboost", "catboost", "sklearn", "optuna"}
    script = f"""
import sys
from stagewise.learners.catalog import families, learner_class
list(map(learner_class, families()))
print(sorted({heavy} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
