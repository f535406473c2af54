"""The featurizer against a slow reference, and what must not change its output."""

import statistics
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from features.random_people import dataset_of, people_of
from features.slow_features import (
    count,
    expected_counts,
    expected_gradebook,
    expected_items,
    expected_rhythm,
    expected_standing,
    rank,
)

from stagewise import storage
from stagewise.data import threads
from stagewise.data.dataset import Coded, Dataset, Events
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.features.logs import cube

SEEDS = range(3)
FEATURE_SETS = ("attributes", "counts", "rhythm", "items", "person", "cohort", "weekly", "gradebook")


def by_label(matrix):
    return {column.label: matrix.values[:, place] for place, column in enumerate(matrix.columns)}


def assert_same(one, other):
    assert one.columns == other.columns
    np.testing.assert_array_equal(one.values, other.values)
    np.testing.assert_array_equal(one.items.toarray(), other.items.toarray())


@pytest.fixture(scope="module")
def people():
    return people_of(0)


@pytest.fixture(scope="module")
def fitted(people):
    return Featurizer.fit(dataset_of(people))


@pytest.mark.parametrize("seed", SEEDS)
def test_features_equal_the_reference_for_people_in_training_and_new_ones(seed):
    trained, new = people_of(seed), people_of(seed + 100, size=5)
    featurizer, _ = Featurizer.fit(dataset_of(trained))
    found = by_label(featurizer.transform(dataset_of(trained + new)))
    for row, person in enumerate(trained + new):
        peers = [each for each in trained if each.cohort == person.cohort]
        for label, value in [
            *expected_counts(person),
            *expected_rhythm(person),
            *expected_items(person, peers),
            *expected_standing(person, peers),
            *expected_gradebook(person, peers),
        ]:
            assert found[label][row] == pytest.approx(value, rel=1e-5, abs=1e-5, nan_ok=True), label


def test_fit_gives_what_transform_gives(people, fitted):
    featurizer, matrix = fitted
    assert_same(matrix, featurizer.transform(dataset_of(people)))
    assert matrix.values.dtype == np.float32
    assert not np.isinf(matrix.values).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_events_levels_and_people_changes_nothing(seed):
    people = people_of(seed)
    order = np.random.default_rng(seed).permutation(len(people))
    _, matrix = Featurizer.fit(dataset_of(people))
    _, again = Featurizer.fit(dataset_of([people[row] for row in order], shuffle=seed + 1))
    assert_same(matrix.take(order), again)


def test_blocks_and_threads_change_nothing(people, fitted, monkeypatch):
    monkeypatch.setattr(cube, "CELLS_PER_BLOCK", 1_000)
    monkeypatch.setattr(threads, "THREADED_FROM_SIZE", 0)
    assert_same(fitted[1], Featurizer.fit(dataset_of(people))[1])


def test_a_log_in_the_order_of_its_people_gives_the_same(people, fitted, monkeypatch):
    def taken(value, order):
        if isinstance(value, Coded):
            return replace(value, codes=value.codes[order])
        if isinstance(value, dict):
            return {name: taken(each, order) for name, each in value.items()}
        return value[order] if isinstance(value, np.ndarray) else value

    monkeypatch.setattr(cube, "CELLS_PER_BLOCK", 1_000)
    dataset = dataset_of(people)
    logs = {name: Events(**taken(vars(events), np.argsort(events.row))) for name, events in dataset.logs.items()}
    assert_same(fitted[1], Featurizer.fit(replace(dataset, logs=logs))[1])


def test_labels_are_not_read(people, fitted):
    assert_same(fitted[1], Featurizer.fit(replace(dataset_of(people), labels=np.arange(len(people)) % 2))[1])


def test_a_person_alone_equals_that_person_in_a_batch(people, fitted, caplog):
    featurizer, matrix = fitted
    for row, person in enumerate(people):
        alone = dataset_of([person])
        alone.logs["work"] = replace(alone.logs["work"], schedule=None)  # as in a request
        assert_same(matrix.take([row]), featurizer.transform(alone))
    assert not caplog.records


def test_nobody_can_be_scored_but_not_fitted(fitted):
    featurizer, matrix = fitted
    assert_same(matrix.take([]), featurizer.transform(dataset_of([])))
    assert len(featurizer.typical(dataset_of([]))) == len(featurizer.familiar(dataset_of([]))) == 0
    with pytest.raises(StagewiseError, match="nobody"):
        Featurizer.fit(dataset_of([]))


def test_a_refreshed_featurizer_survives_saving(people, fitted, tmp_path):
    dataset = dataset_of(people + people_of(1, ["maths"]))
    featurizer = fitted[0].refresh(dataset)
    storage.save(featurizer, tmp_path / "state")
    assert_same(featurizer.transform(dataset), storage.load(tmp_path / "state").transform(dataset))


def test_an_unknown_cohort_is_compared_with_everyone(people, fitted):
    featurizer, _ = fitted
    new = people_of(1, ["maths"])
    found = by_label(featurizer.transform(dataset_of(new)))
    assert featurizer.without_statistics(dataset_of(people[:1] + new[:1])).tolist() == [False, True]
    ranks = [rank(count(each), map(count, people)) for each in new]
    np.testing.assert_allclose(found["clicks in all, rank in the cohort"], ranks, atol=1e-6)
    coverage = "clicks: coverage of the cohort's items"
    assert set(found[coverage]) == {statistics.median_high(by_label(fitted[1])[coverage])}


def test_refresh_learns_new_cohorts_and_leaves_the_known_alone(people, fitted, caplog):
    featurizer, matrix = fitted
    new = people_of(1, ["maths"])
    refreshed = featurizer.refresh(dataset_of(new + people_of(2, ["art"])))
    both = refreshed.transform(dataset_of(people + new))
    assert not caplog.records
    assert_same(both.take(np.arange(len(people))), matrix)
    found = by_label(both.take(np.arange(len(new)) + len(people)))
    for row, person in enumerate(new):
        for label, value in [*expected_items(person, new), *expected_standing(person, new)]:
            assert found[label][row] == pytest.approx(value, abs=1e-5, nan_ok=True), label
        for label, value in expected_gradebook(person, new):
            assert found[label][row] == pytest.approx(value, rel=1e-5, nan_ok=True), label
    assert refreshed.familiar(dataset_of(people + new)).tolist() == [True] * len(people) + [False] * len(new)
    assert refreshed.refresh(dataset_of(new)) is refreshed


def test_a_refresh_corrects_an_earlier_one(people, fitted):
    new, other = people_of(1, ["maths"]), people_of(2, ["music"])
    partial = fitted[0].refresh(dataset_of(other + new[:6]))
    corrected, everyone = partial.refresh(dataset_of(new + people[:6])), dataset_of(people + new + other)
    assert_same(corrected.transform(everyone), fitted[0].refresh(dataset_of(new + other)).transform(everyone))
    assert corrected.refresh(dataset_of(new)) is corrected


def test_a_later_snapshot_changes_no_feature_of_an_earlier_one(people, fitted):
    later = people_of(1)
    periods = Coded(np.repeat([0, 1], [len(people), len(later)]), ["March", "April"])
    _, matrix = Featurizer.fit(replace(dataset_of(people + later), periods=periods))
    found = by_label(matrix.take(np.arange(len(people))))
    for label, values in by_label(fitted[1]).items():
        if label in found:  # which event types get columns of their own is settled on all rows
            np.testing.assert_array_equal(found[label], values, label)
    assert len(found.keys() & by_label(fitted[1]).keys()) > 0.9 * len(found)


def test_without_cohorts_missing_work_is_seen_and_nothing_is_ranked():
    dataset = dataset_of(people_of(0, ["everyone"]))
    found, ranked = (by_label(Featurizer.fit(each)[1]) for each in (replace(dataset, cohorts=None), dataset))
    assert found["work that was due and is missing"].any()
    assert set(found) == {label for label in ranked if not label.endswith("in the cohort")}
    for label, values in found.items():
        np.testing.assert_array_equal(values, ranked[label], label)


@pytest.mark.parametrize("empty", ["clicks", "work"])
def test_a_log_without_events_can_be_fitted(people, empty):
    featurizer, matrix = Featurizer.fit(dataset_of([replace(person, **{empty: []}) for person in people]))
    assert not by_label(matrix)[f"{empty} in all"].any()
    assert by_label(featurizer.transform(dataset_of(people)))[f"{empty} in all"].any()


def test_refresh_refuses_a_handful_of_people(fitted):
    with pytest.raises(StagewiseError, match="at least 5 people"):
        fitted[0].refresh(dataset_of(people_of(1, ["maths"], size=2)))


def test_a_tiny_cohort_is_compared_with_everyone(people):
    everyone = people + people_of(1, ["maths"], size=2)
    found = by_label(Featurizer.fit(dataset_of(everyone))[1])["clicks in all, rank in the cohort"]
    assert found[-1] == pytest.approx(rank(count(everyone[-1]), map(count, everyone)))


def test_a_renamed_event_type_still_counts_in_totals(people, fitted):
    featurizer, matrix = fitted
    dataset = dataset_of(people)
    levels = dataset.logs["clicks"].kinds["kind"].levels
    levels[levels.index("forum")] = "forums"
    found = by_label(featurizer.transform(dataset))
    assert not found["forum clicks in all"].any()
    np.testing.assert_array_equal(found["clicks in all"], by_label(matrix)["clicks in all"])


def test_typical_is_the_cohorts_median_or_commonest_level(people, fitted):
    featurizer, _ = fitted
    found = by_label(featurizer.typical(dataset_of([people[1], replace(people[1], cohort="maths")])))
    peers = [each for each in people if each.cohort == people[1].cohort]
    assert found["clicks in all"].tolist() == [statistics.median_high(map(count, each)) for each in (peers, people)]
    levels = next(column.levels for column in featurizer.columns if column.name == "mode")
    assert levels[int(found["mode"][0])] == "d"


def test_a_yardstick_is_of_those_who_do_well_and_changes_no_feature(people, fitted):
    featurizer, matrix = fitted
    counts = by_label(matrix)["clicks in all"]
    do_well = counts >= np.median(counts)
    changed = featurizer.with_yardstick(dataset_of(people), matrix, do_well)
    two = dataset_of([people[1], replace(people[1], cohort="maths")])
    peers = np.array([each.cohort == people[1].cohort for each in people])
    expected = [statistics.median_high(counts[rows]) for rows in (do_well & peers, do_well)]
    assert by_label(changed.typical(two))["clicks in all"].tolist() == expected
    assert_same(changed.transform(two), featurizer.transform(two))
    unknowable = "clicks: coverage of the cohort's items"  # in a new cohort, so it must be no reason there
    assert by_label(changed.typical(two))[unknowable][1] == by_label(changed.transform(two))[unknowable][1]


def test_without_the_gradebook_no_trace_of_work_is_left(people, fitted):
    _, matrix = fitted
    swapped = [replace(person, work=other.work) for person, other in zip(people, reversed(people), strict=True)]
    _, changed = Featurizer.fit(dataset_of(swapped))
    rest = [place for place, column in enumerate(matrix.columns) if column.feature_set != "gradebook"]
    assert_same(matrix.select(rest), changed.select(rest))
    assert {column.feature_set for column in matrix.columns} == set(FEATURE_SETS)


def test_the_item_matrix_holds_days_of_use(people, fitted):
    featurizer, matrix = fitted
    column = featurizer.item_matrix.items[0].index("art/1")
    days = [len({c.age for c in each.clicks if c.page == 1}) * (each.cohort == "art") for each in people]
    lately = [each.cohort == "art" and any(c.page == 1 and c.age < 7 for c in each.clicks) for each in people]
    assert matrix.items.toarray()[:, 2 * column : 2 * column + 2].T.tolist() == [days, lately]


def test_many_types_items_and_days_do_not_widen_the_matrix():
    def columns(variety):
        rng, rows, size = np.random.default_rng(0), 50, 20_000
        text = Coded(rng.integers(variety, size=size), [f"level {each}" for each in range(variety)])
        kinds = {"kind": text, "source": text}
        events = Events(rng.integers(rows, size=size), rng.integers(variety, size=size), kinds=kinds, item=text)
        featurizer, matrix = Featurizer.fit(
            Dataset(pl.DataFrame({"id": range(rows)}), pl.DataFrame(), logs={"c": events})
        )
        assert by_label(matrix)["c in all"].sum() == size
        return featurizer.columns

    wide = columns(10_000)
    assert len(wide) == len(columns(500)) < 350
    assert len({column.name for column in wide}) == len(wide)
    assert len({column.topic for column in wide}) <= 25


def test_a_plain_table_gives_only_its_attributes(people):
    dataset = dataset_of(people)
    table = Dataset(dataset.keys, dataset.attributes)
    featurizer, matrix = Featurizer.fit(table)
    assert [column.name for column in matrix.columns] == ["years", "mode"]
    assert matrix.items is None
    assert featurizer.familiar(table).all()
    np.testing.assert_array_equal(featurizer.transform(table).values, matrix.values)
