"""Outcomes that are not what they seem, and estimates that would flatter."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exports import DAY, IS_NEW_TERM, OPENED, shop, terms

from stagewise.data.checks.findings import Refusal
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe
from stagewise.stacking.copies import fold_groups

SHOP = shop()


def table(frame, **people):
    return Export.open(Recipe.parse({"name": "table", "label": {"column": "y"}, "people": people}), frame)


@pytest.mark.parametrize("placeholder", [None, "In progress", "Pass"])
def test_a_running_term_is_not_learnt_from(train, college, past_terms, placeholder):
    now, has_left = terms(college, IS_NEW_TERM, until=60), pl.col("left_day") <= 60
    result = pl.when(has_left).then("result").otherwise(pl.lit(placeholder, pl.String))
    now["students"] = now["students"].with_columns(result, pl.when(has_left).then("left_day"))
    trained = train("demo", {name: pl.concat([each, now[name]]) for name, each in terms(college, ~IS_NEW_TERM).items()})
    assert [(each.check, each.result) for each in trained.export.findings.found] == [("unfinished", "left out")]
    assert trained.rows[0].keys.equals(past_terms.rows[0].keys)
    with pytest.raises(Refusal, match="unfinished"):
        past_terms.open(now).to_judge_by(27, past_terms.profiles[0])


def test_outcomes_that_are_blank_at_random_are_no_running_term(train, college):
    students = college["students"].with_columns(pl.when(pl.col("student_id") % 3 > 0).then("result"))
    assert train("demo", college | {"students": students}).export.findings.found == []


@pytest.mark.parametrize("first", [130, 240, 265])
def test_a_missing_month_does_not_become_churn(train, first):
    with pytest.raises(Refusal, match=f"gap.*from {OPENED + datetime.timedelta(first)}"):
        train("shop", SHOP | {"orders": SHOP["orders"].filter(~DAY.is_between(first, first + 29))})


@pytest.mark.parametrize("days", [30, 90])
def test_a_table_of_current_customers_is_refused_and_a_sample_is_not(train, days):
    current = SHOP["people"].join(SHOP["orders"].filter(300 - days <= DAY), "customer", "semi")
    with pytest.raises(Refusal, match="survivors"):
        train("shop", SHOP | {"people": current})
    assert train("shop", SHOP | {"people": SHOP["people"].sample(len(current), seed=0)}).export.findings.found == []


AS_OF_THE_EXPORT = {
    "recency": 305 - DAY.max(),
    "orders": pl.len(),
    "spent": pl.sum("amount"),
    "recent orders": (DAY >= 270).sum(),
    "tier": pl.when(pl.len() > 30)
    .then(pl.lit("gold"))
    .when(pl.len() > 10)
    .then(pl.lit("silver"))
    .otherwise(pl.lit("new")),
    "is active": pl.when(DAY.max() >= 240).then(pl.lit("yes")).otherwise(pl.lit("no")),
}


@pytest.mark.parametrize("figure", AS_OF_THE_EXPORT)
def test_a_figure_as_of_the_export_is_no_feature(train, figure):
    found = SHOP["orders"].group_by("customer").agg(x=AS_OF_THE_EXPORT[figure])
    early = SHOP["orders"].filter(DAY < 100).group_by("customer").agg(fair=pl.len())
    people = SHOP["people"].join(found, "customer", "left").join(early, "customer", "left")
    assert train("shop", SHOP | {"people": people}).export.schema.features == ["age", "fair"]


def test_as_of_trains_as_the_export_of_that_day_would(train, churn):
    then = train("shop", shop(400), as_of=OPENED + datetime.timedelta(299))
    assert then.rows[0].keys.equals(churn.rows[0].keys)
    assert np.array_equal(then.rows[0].labels, churn.rows[0].labels)


def test_a_short_log_shortens_the_look_back_for_good(train):
    trained = train("shop", shop(80))
    assert trained.export.schema.look_back == 50
    assert trained.scored(shop(200)).logs["orders"].age.max() == 49
    with pytest.raises(StagewiseError, match="less than 7 days"):
        train("shop", shop(33))


def test_a_dated_model_is_judged_on_later_outcomes(train):
    trained = train("shop", SHOP, {"cutoff": "2024-06-30"})
    later = trained.open(shop(400)).to_judge_by(*trained.cutoffs, *trained.profiles)
    assert (str(later.last_day.min()), str(later.last_day.max())) == ("2024-10-06", "2025-01-04")


@pytest.mark.parametrize(
    "names",
    [
        ["Fall 23", "Spring 24", "Summer 24", "Fall 24"],
        ["FA23", "SP24", "SU24", "FA24"],
        ["23FA", "24SP", "24FA"],
        ["2023-24 Fall", "2023-24 Spring", "2024-25 Fall"],
        ["Autumn 2023/2024", "Spring 2023/2024", "Autumn 2024/2025"],
        ["WS 2022/23", "SS 2023", "WS 2023/24"],
        ["2023秋", "2024春", "2024秋"],
        ["Q4 23", "Q1 24", "Q2 24"],
        ["Dec 2023", "Jan 2024", "Feb 2024"],
        ["2023-11", "2023-12", "2024-01"],
        ["2023.2", "2024.1", "2024.2"],
        ["2013J", "2014B", "2014J"],
        ["week 9", "week 10", "week 11"],
    ],
    ids=str,
)
def test_terms_are_put_in_order_of_time(names):
    frame = pd.DataFrame({"term": np.repeat(names[::-1], 30), "y": np.arange(30 * len(names)) % 2})
    assert table(frame, term="term").to_train_on(None)[0].periods.levels == names


@pytest.mark.parametrize("names", [["Fall", "Spring"], ["pilot", "main"], ["2024 first", "2024 second"]], ids=str)
def test_terms_whose_order_is_unknown_must_be_listed(names):
    frame = pd.DataFrame({"term": np.repeat(names, 30), "y": np.arange(60) % 2})
    with pytest.raises(Refusal, match=r"people\.terms="):
        table(frame, term="term").to_train_on(None)
    assert table(frame, term="term", terms=names).to_train_on(None)[0].periods.levels == names


def rows(count=400, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(count, 4)).round(2), columns=list("abcd")).assign(
        y=random.integers(0, 2, count)
    )


@pytest.mark.parametrize("copied", [lambda t: t, lambda t: t[t.y == 1].sample(300, replace=True, random_state=0)])
def test_copies_of_a_row_share_its_fold(copied):
    frame = pd.concat([rows(), copied(rows())])
    groups = fold_groups(table(frame.assign(id=range(len(frame)))).labelled(None))
    assert pd.Series(groups).groupby(frame.index.to_numpy()).nunique().max() == 1
    assert len(set(groups)) == 400


def test_copies_with_one_column_changed_share_a_fold():
    frame = pd.concat([rows().assign(e=rows(seed=1).a), rows().assign(e=rows(seed=2).a)])
    groups = fold_groups(table(frame).labelled(None))
    assert np.array_equal(groups[:400], groups[400:])


def test_a_running_term_is_found_in_a_column_that_nobody_named():
    frame = rows(900).assign(term=np.repeat(["2023A", "2023B", "2024A"], 300))
    frame["y"] = frame.y.where((frame.term < "2024A") | (frame.y == 1))
    assert len(table(frame).to_train_on(None)[0]) == 600


def test_rows_that_are_equal_by_chance_stay_apart():
    assert len(set(fold_groups(table((rows(2000) > 0).astype(int)).labelled(None)))) == 2000


@pytest.mark.parametrize("with_id", [True, False])
def test_a_persons_rows_share_a_fold_though_nothing_names_them(with_id):
    people = rows(300).assign(a=np.arange(300) / 7, n=np.random.default_rng(1).choice(90_000, 300, False) + 20_180_000)
    frame = pd.concat([people.assign(c=rows(300, term).c, d=term) for term in range(1, 4)])
    export = table(frame if with_id else frame.drop(columns="n"))
    assert pd.Series(fold_groups(export.labelled(None))).groupby(frame.index.to_numpy()).nunique().max() == 1
    assert export.schema.person == ("n" if with_id else None)


def test_a_courses_creation_is_not_its_first_day(train):
    orders = SHOP["orders"].filter(DAY.is_between(100, 170))
    changes = {"people": {"key": "customer", "starts_at": "time"}, "cutoff": 27}
    staff = orders.head(3).with_columns(time=pl.Series([OPENED + datetime.timedelta(each) for each in (60, 70, 90)]))
    starts = [
        train("shop", {"orders": each}, changes).export.timeline.roster.start for each in (orders, orders.vstack(staff))
    ]
    assert set(starts[0]) == set(starts[1]) == {(OPENED - datetime.date(1970, 1, 1)).days + 100}
