import numpy as np
import pytest

from stagewise import storage
from stagewise.features.engineered import Engineered
from stagewise.features.matrix import Column, Matrix
from stagewise.features.numbered_columns import NumberedColumns


def table(names, values, feature_set="attributes"):
    return Matrix(np.array(values, np.float32), tuple(Column(name, name, feature_set, name) for name in names))


def test_summaries_pass_over_blanks_and_other_columns():
    rows = table(
        ["m1 bill", "age", "m2 bill", "m3 bill"], [[0, 9, 3, 6], [4, 9, np.nan, 2], [np.nan, 9, *[np.nan] * 2]]
    )
    series = NumberedColumns.among(rows.columns)
    expected = {
        "mean of m# bill": [3, 3, np.nan],
        "trend of m# bill": [6, -2, np.nan],
        "spread of m# bill": [6**0.5, 1, np.nan],
        "highest of m# bill": [6, 4, np.nan],
        "lowest of m# bill": [0, 2, np.nan],
        "count above zero of m# bill": [2, 2, 0],
    }
    assert series.labels == list(expected)
    np.testing.assert_allclose(series(rows), list(expected.values()), rtol=1e-6)


def test_a_trend_follows_the_numbers_in_the_names_and_not_the_order_of_the_columns():
    shuffled, ordered = table(["w10", "w1", "w2"], [[9, 1, 2]]), table(["w1", "w2", "w10"], [[1, 2, 9]])
    np.testing.assert_array_equal(
        NumberedColumns.among(shuffled.columns)(shuffled), NumberedColumns.among(ordered.columns)(ordered)
    )


def test_names_with_two_numbers_keep_the_files_order():
    rows = table(["q3_2023", "q4_2023", "q1_2024"], [[1, 2, 3]])
    assert NumberedColumns.among(rows.columns).members["q#_#"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("length", "feature_set"), [(2, "attributes"), (500, "attributes"), (6, "counts")])
def test_a_pair_nameless_columns_and_features_from_logs_are_no_series(length, feature_set):
    rows = table([f"x{n}" for n in range(length)], np.ones((1, length)), feature_set)
    assert NumberedColumns.among(rows.columns)(rows).shape == (0, 1)


def test_a_summary_that_decides_the_label_leads_the_engineered_columns_and_scores_one_row_alike():
    rows = table([f"week {n}" for n in range(12)], np.random.default_rng(0).normal(size=(2000, 12)))
    fitted, widened = Engineered.fit(rows, (rows.values.std(axis=1) > 1).astype(np.int8), np.arange(2000), seed=0)
    assert widened.columns[fitted.sources[0]].label == "spread of week #"
    alone = storage.loads(storage.dumps(fitted), "the state").transform(rows.take([7]))
    np.testing.assert_array_equal(alone.values[0], fitted.transform(rows).values[7])
