"""The featurizer against a slow, obvious reference, on random people held as plain Python objects."""

import logging
import math
import random
import statistics
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import polars as pl
import pytest

from stagewise import storage
from stagewise.data.dataset import Coded, Dataset, Elsewhere, Events, Schedule
from stagewise.errors import StagewiseError
from stagewise.features import cube, digest
from stagewise.features.feature import FEATURE_SETS
from stagewise.features.featurizer import Featurizer

DAYS = 30
TYPES = ("forum", "video", "quiz")
WORK = {"essay": (20, 10.0), "test": (6, 30.0), "project": (-9, 60.0)}  # the age of its due date, and its weight
SEEDS = range(3)


@dataclass(frozen=True)
class Click:
    age: int
    second: int
    count: int
    kind: str | None
    source: str
    page: int | None


@dataclass(frozen=True)
class Work:
    age: int
    item: str
    mark: float | None


@dataclass(frozen=True)
class Person:
    cohort: str
    clicks: list[Click]
    work: list[Work]
    elsewhere: list[int]
    weekday: int
    years: int
    mode: str


def people_of(seed, cohorts=("art", "law"), size=31):
    rng = random.Random(seed)

    def click():
        second = rng.choice([rng.randrange(86_400), rng.randrange(3_000), 86_399 - rng.randrange(3_000)])
        kind, page = rng.choice([*TYPES, None]), rng.choice([None, int(rng.expovariate(0.2))])
        return Click(rng.randrange(DAYS), second, rng.randint(1, 5), kind, rng.choice(["web", "app"]), page)

    def person(cohort):
        clicks = [click() for _ in range(rng.choice([0, 1, 10, 80]))]
        items = rng.choices(list(WORK), k=rng.randrange(5))
        work = [Work(rng.randrange(DAYS), item, rng.choice([None, *[rng.randrange(400) / 4] * 4])) for item in items]
        elsewhere = rng.sample(range(40), rng.randrange(3))
        return Person(cohort, clicks, work, elsewhere, rng.randrange(7), rng.randint(18, 60), rng.choice("dddde"))

    return [person(cohort) for _ in range(size) for cohort in cohorts]


def dataset_of(people, shuffle=0):
    """With the events, and the levels of every text, in an order that depends on `shuffle`."""
    rng = random.Random(shuffle)

    def shuffled(values):
        return rng.sample(values, len(values))

    def coded(texts):
        levels = shuffled(sorted(set(texts) - {None}))
        return Coded(np.array([-1 if text is None else levels.index(text) for text in texts], np.int8), levels)

    def log(field):
        entries = shuffled([(row, each) for row, person in enumerate(people) for each in getattr(person, field)])
        return np.array([row for row, _ in entries], np.int32), [each for _, each in entries]

    def floats(values):
        return np.array(values, np.float32)

    def ints(values):
        return np.array(values, np.int32)

    (click_row, clicks), (work_row, work), (other_row, other) = log("clicks"), log("work"), log("elsewhere")
    pages = [(people[row].cohort, each.page) for row, each in zip(click_row, clicks, strict=True)]
    due = shuffled(
        [(cohort, item) for cohort in sorted({each.cohort for each in people}) for item in ("essay", "test")]
    )
    return Dataset(
        keys=pl.DataFrame({"id": range(len(people))}),
        attributes=pl.DataFrame({"years": [each.years for each in people], "mode": [each.mode for each in people]}),
        cohorts=coded([each.cohort for each in people]),
        tenure=floats([each.years + DAYS for each in people]),
        weekday=ints([each.weekday for each in people]),
        elsewhere=Elsewhere(
            ints([len(each.elsewhere) for each in people]), ints([0] * len(people)), Events(other_row, ints(other))
        ),
        logs={
            "clicks": Events(
                click_row,
                ints([each.age for each in clicks]),
                second=ints([each.second for each in clicks]) if clicks else None,
                count=floats([each.count for each in clicks]),
                kinds={name: coded([getattr(each, name) for each in clicks]) for name in ("kind", "source")},
                item=coded([None if page is None else f"{cohort}/{page}" for cohort, page in pages]),
                parent=coded([None if page is None else str(page // 3) for _, page in pages]),
                release_age=floats([None if page is None else DAYS + page for _, page in pages]),
            ),
            "work": Events(
                work_row,
                ints([each.age for each in work]),
                item=coded([each.item for each in work]),
                values={"mark": floats([each.mark for each in work])},
                due_age=floats([WORK[each.item][0] for each in work]),
                weight=floats([WORK[each.item][1] for each in work]),
                schedule=Schedule(
                    [cohort for cohort, _ in due],
                    [item for _, item in due],
                    floats([WORK[item][0] for _, item in due]),
                    floats([WORK[item][1] for _, item in due]),
                ),
            ),
        },
    )


def by_label(matrix):
    return {column.label: matrix.values[:, place] for place, column in enumerate(matrix.columns)}


def assert_same(one, other):
    assert one.columns == other.columns
    np.testing.assert_array_equal(one.values, other.values)
    np.testing.assert_array_equal(one.items.toarray(), other.items.toarray())


def mean(values):
    values = list(values)
    return statistics.fmean(values) if values else math.nan


def share(part, whole, otherwise=math.nan):
    return part / whole if whole else otherwise


def rank(value, among):
    among = sorted(among)
    knots = [among[int(len(among) * (step + 0.5) / 31)] for step in range(31)]
    return mean((knot < value) + (knot == value) / 2 for knot in knots)


def count(person, rule=lambda click: True):
    return sum(click.count for click in person.clicks if rule(click))


def pages_of(person):
    return {click.page for click in person.clicks} - {None}


def expected_counts(person):
    total = count(person)
    last_week, week_before = count(person, lambda c: c.age < 7), count(person, lambda c: 7 <= c.age < 14)
    yield "clicks in all", total
    for days in (3, 7, 14, 28):
        yield f"clicks, last {days} days", sum(c.count for c in person.clicks if c.age < days)
    yield "clicks, week 2 before the cutoff", week_before
    yield "clicks, day 1 counting back from the cutoff", count(person, lambda c: c.age == 0)
    yield "clicks, fading by half every 7 days", sum(c.count * 0.5 ** (c.age / 7) for c in person.clicks)
    yield "change in clicks, last 7 days against the 7 before", last_week - week_before
    yield "share of clicks in the last 7 days", share(last_week, total)
    yield "mean age of clicks in days", share(sum(c.age * c.count for c in person.clicks), total)
    yield "clicks with source app", count(person, lambda c: c.source == "app")
    for kind in TYPES:
        own = [c for c in person.clicks if c.kind == kind]
        yield f"{kind} clicks in all", sum(c.count for c in own)
        yield f"{kind} clicks, last 7 days", sum(c.count for c in own if c.age < 7)
        yield f"{kind} clicks, share of all clicks", share(sum(c.count for c in own), total, 0)
        yield f"days with {kind} clicks", len({c.age for c in own})
        yield f"days since the last {kind} clicks", min((c.age for c in own), default=DAYS)
    yield "other enrolments so far", len(person.elsewhere)
    yield "activity in other enrolments, last 7 days", sum(age < 7 for age in person.elsewhere)
    yield "days since activity in another enrolment", min(person.elsewhere, default=math.nan)


def expected_rhythm(person):
    days, total = sorted({c.age for c in person.clicks}), count(person)
    runs = [(active, len(list(run))) for active, run in groupby(age in days for age in range(DAYS))]
    yield "days with clicks", len(days)
    yield "weeks with clicks", len({age // 7 for age in days})
    yield "days since the last clicks", min(days, default=DAYS)
    yield "days since the first clicks", max(days, default=-1)
    yield "mean days between days with clicks", mean(b - a for a, b in pairwise(days))
    yield "longest gap without clicks, in days", max((b - a - 1 for a, b in pairwise([-1, *days])), default=0)
    yield "longest streak of days with clicks", max(length * active for active, length in runs)
    yield "current streak of days with clicks", runs[0][0] * runs[0][1]
    yield "share of clicks at weekends", share(count(person, lambda c: (person.weekday - c.age) % 7 >= 5), total)
    yield "share of clicks in the hours 20 to 24", share(count(person, lambda c: c.second >= 20 * 3600), total)
    times = sorted(c.second - c.age * 86_400 for c in person.clicks)
    pauses = [b - a for a, b in pairwise(times)]
    yield "sessions of clicks", bool(times) + sum(pause > 1800 for pause in pauses)
    yield "minutes spent on clicks", sum(pause for pause in pauses if pause <= 1800) / 60


def expected_items(person, peers):
    def first_use(who, page):
        return max(c.age for c in who.clicks if c.page == page)

    pages = pages_of(person)
    users = {page: [peer for peer in peers if page in pages_of(peer)] for page in set().union(*map(pages_of, peers))}
    users = {page: who for page, who in users.items() if len(who) >= 5}
    yield "distinct items in clicks", len(pages)
    yield "new items in clicks, last 7 days", sum(first_use(person, page) < 7 for page in pages)
    yield "distinct sections in clicks", len({page // 3 for page in pages})
    delays = [DAYS + c.page - c.age for c in person.clicks if c.page is not None]
    yield "mean days from an item's release to clicks", mean(delays)
    seen = sum(len(users.get(page, [])) for page in pages) / sum(map(len, users.values()))
    yield "clicks: coverage of the cohort's items", seen
    leads = [first_use(person, page) - mean(first_use(who, page) for who in users[page]) for page in pages & set(users)]
    yield "clicks: days ahead of the cohort", mean(leads)


def expected_standing(person, peers):
    yield "people in the cohort", len(peers)
    yield "clicks in all, rank in the cohort", rank(count(person), map(count, peers))
    week = [count(each, lambda c: 7 <= c.age < 14) for each in [person, *peers]]
    distance = (week[0] - mean(week[1:])) / statistics.pstdev(week[1:])
    yield "clicks, week 2 before the cutoff, in standard deviations from the cohort's mean", distance
    busy = [sum(any(c.age == age for c in peer.clicks) for peer in peers) for age in range(DAYS)]
    yield (
        "share of the cohort's busy days with clicks",
        sum(busy[a] for a in {c.age for c in person.clicks}) / sum(busy),
    )


def expected_gradebook(person, peers):
    marked = [each for each in person.work if each.mark is not None]
    best = {item: max(each.mark for each in marked if each.item == item) for item in {each.item for each in marked}}
    absent = {"essay", "test"} - {each.item for each in person.work}
    marks = {item: [w.mark for p in peers for w in p.work if w.item == item and w.mark is not None] for item in WORK}
    yield "work in all", len(person.work)
    yield "mean mark in work", mean(each.mark for each in marked)
    yield "lowest mark in work", min((each.mark for each in marked), default=math.nan)
    yield "latest mark in work", mean(each.mark for each in marked if each.age == min(w.age for w in marked))
    yield "weighted mark in work so far", sum(mark * WORK[item][1] for item, mark in best.items())
    yield "mean rank of mark in work, item by item", mean(rank(each.mark, marks[each.item]) for each in marked)
    yield "work handed in late", sum(each.age < WORK[each.item][0] for each in person.work)
    yield "work handed in that is not yet due", sum(each.item == "project" for each in person.work)
    yield "work that was due and is missing", len(absent)
    yield "weight of the missing work", sum(WORK[item][1] for item in absent)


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
    monkeypatch.setattr(digest, "THREADED_FROM_EVENTS", 0)
    assert_same(fitted[1], Featurizer.fit(dataset_of(people))[1])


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


def test_an_unknown_cohort_is_compared_with_everyone_and_named(people, fitted, caplog):
    featurizer, _ = fitted
    new = people_of(1, ["maths"])
    found = by_label(featurizer.transform(dataset_of(new)))
    assert "'maths'" in caplog.text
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


def test_a_tiny_cohort_is_compared_with_everyone(people):
    everyone = people + people_of(1, ["maths"], size=2)
    found = by_label(Featurizer.fit(dataset_of(everyone))[1])["clicks in all, rank in the cohort"]
    assert found[-1] == pytest.approx(rank(count(everyone[-1]), map(count, everyone)))


def test_a_renamed_event_type_is_a_warning_and_still_counts_in_totals(people, fitted, caplog):
    featurizer, matrix = fitted
    dataset = dataset_of(people)
    levels = dataset.logs["clicks"].kinds["kind"].levels
    levels[levels.index("forum")] = "forums"
    found = by_label(featurizer.transform(dataset))
    [record] = caplog.records
    assert record.levelno == logging.WARNING
    assert "no event with kind 'forum'" in record.message
    assert "'forums'" in record.message
    assert not found["forum clicks in all"].any()
    np.testing.assert_array_equal(found["clicks in all"], by_label(matrix)["clicks in all"])


def test_typical_is_the_cohorts_median_or_commonest_level(people, fitted):
    featurizer, _ = fitted
    found = by_label(featurizer.typical(dataset_of([people[1], replace(people[1], cohort="maths")])))
    peers = [each for each in people if each.cohort == people[1].cohort]
    assert found["clicks in all"].tolist() == [statistics.median_high(map(count, each)) for each in (peers, people)]
    levels = next(column.levels for column in featurizer.columns if column.name == "mode")
    assert levels[int(found["mode"][0])] == "d"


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
