import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stagewise import storage
from stagewise.features.engineered import Engineered
from stagewise.features.matrix import Column, Matrix
from stagewise.features.selection import important_columns

ROWS = 4000


def table(levels=None, **values):
    names = {name: tuple(map(str, range(size))) for name, size in (levels or {}).items()}
    columns = tuple(Column(name, name, "table", name, names.get(name)) for name in values)
    return Matrix(np.column_stack(list(values.values())).astype(np.float32), columns)


def widen(rows, labels, groups=None):
    return Engineered.fit(rows, labels.astype(np.int8), np.arange(len(rows)) if groups is None else groups, seed=0)


def by_label(rows):
    return {column.label: values for column, values in zip(rows.columns, rows.values.T, strict=True)}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def mixed(random):
    return table(
        {"town": 1500, "plan": 4},
        town=random.integers(1400, size=ROWS),
        plan=random.integers(3, size=ROWS),
        code=random.integers(30, size=ROWS),
        paid=np.where(random.random(ROWS) < 0.1, np.nan, random.exponential(size=ROWS)),
        owed=random.exponential(size=ROWS).round(1),
        blank=np.full(ROWS, np.nan),
    )


def test_target_means_of_shuffled_labels_carry_no_signal(mixed, random):
    labels = random.random(ROWS) < 0.4
    fitted, widened = widen(mixed, labels)
    means = [values for label, values in by_label(widened).items() if label.startswith("risk by")]
    assert len(means) > 10
    assert max(roc_auc_score(labels, values) for values in means) < 0.54
    assert roc_auc_score(labels, by_label(fitted.transform(mixed))["risk by town"]) > 0.7


def test_a_groups_labels_never_reach_its_own_target_means(random):
    groups = np.arange(ROWS) // 8
    labels = random.random(ROWS // 8)[groups] < 0.5
    _, widened = widen(table({"person": ROWS // 8}, person=groups), labels, groups)
    assert not by_label(widened)["risk by person"].any()


def test_finds_a_cross_of_integer_codes(random):
    first, second = random.integers(8, size=(2, ROWS))
    labels = (random.random((8, 8)) < 0.5)[first, second]
    made = by_label(widen(table(a=first, b=second), labels)[1])
    assert roc_auc_score(labels, made.get("risk by a and b", made.get("risk by b and a"))) > 0.99


def test_columns_hold_what_their_labels_say(mixed, random):
    made = by_label(widen(mixed, random.random(ROWS) < 0.4)[1])
    paid, plan = made["paid"], made["plan"].astype(int)
    first, second = ("paid", "owed") if "paid - owed" in made else ("owed", "paid")
    np.testing.assert_array_equal(made[f"{first} - {second}"], made[first] - made[second])
    np.testing.assert_array_equal(made[f"{first} * {second}"], made[first] * made[second])
    np.testing.assert_array_equal(made["how common the plan is"], np.bincount(plan)[plan])
    usual = np.array([np.nanmean(paid[plan == level]) for level in range(3)])
    np.testing.assert_allclose(made["paid for its plan"], paid / usual[plan], rtol=1e-3)


def test_a_stored_transform_gives_a_row_alone_what_it_gets_in_a_batch(mixed, random, tmp_path):
    fitted, widened = widen(mixed, random.random(ROWS) < 0.4)
    storage.save(fitted, tmp_path / "state")
    odd = np.array([[np.nan] * 6, [1499, 3, -5, 1e38, 0, 1], [0, 0, 99, 0, 0, 0]], np.float32)
    rows = Matrix(np.vstack([odd, mixed.values[:20]]), mixed.columns)
    batch, loaded = fitted.transform(rows), storage.load(tmp_path / "state")
    assert batch.columns == widened.columns
    assert not np.isinf(batch.values).any()
    np.testing.assert_array_equal([loaded.transform(rows.take([n])).values[0] for n in range(len(rows))], batch.values)


@pytest.mark.parametrize("values", [np.ones(50), np.full(50, np.nan), np.arange(50) % 2])
def test_a_table_with_nothing_to_combine_is_left_as_it_is(values):
    rows = table(only=values)
    fitted, widened = widen(rows, np.arange(50) < 5)
    assert widened.columns == fitted.transform(rows).columns == rows.columns


def test_important_columns_are_the_planted_ones(random):
    values = random.normal(size=(2000, 40))
    labels = (values[:, 3] - values[:, 17] + np.abs(values[:, 30]) > 1).astype(np.int8)
    rows = table(**{f"x{n}": each for n, each in enumerate(values.T)})
    assert important_columns(rows, labels, keep=3, seed=0).tolist() == [3, 17, 30]
