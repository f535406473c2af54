"""Own cutoffs, labels from events, histories and own features, on tables small enough to work out by hand."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from club import OWN_ROWS, RECIPE, as_rows, club
from exports import DAY, shop, written

from stagewise.config import override
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.recipe import Recipe

FILES = {
    "rows": """id,cutoff,y,plan
        1,2024-03-10 12:00:00,1,gone
        2,2024-03-10,0,gone
        1,2024-02-01,0,gone
        3,2024-03-10 00:00:00,1,gone""",
    "orders": """id,time,kind,amount
        1,2024-01-20 09:00:00,sale,10
        1,2024-02-01 23:59:59,Refund,3
        1,2024-03-10 12:00:00,refund,4
        1,2024-03-10 12:00:00.5,refund,100
        2,2024-03-10 18:00:00,sale,7
        2,2024-03-30 23:00:00,refund,7
        3,2024-03-10 00:00:01,sale,1
        3,2024-04-30 10:00:00,sale,1""",
    "plans": """id,changed,plan,team
        1,2024-01-01,basic,red
        1,2024-02-01,plus,red
        1,2024-02-20,Plus,blue
        1,2024-03-10,basic,red
        2,2024-03-11,basic,blue""",
    "teams": """team,day,wins
        red,2024-01-05,1
        blue,2024-01-05,5
        blue,2024-03-01,6
        blue,2024-03-12,9""",
}
SMALL = {
    "name": "small",
    "people": {"file": "rows", "key": "id"},
    "label": {"column": "y"},
    "cutoff": {"column": "cutoff"},
    "logs": {"orders": {"file": "orders", "time": "time", "event": "kind"}},
}


@pytest.fixture
def opened(tmp_path):
    def opened(changes=(), **files):
        for name, text in (FILES | files).items():
            (tmp_path / f"{name}.csv").write_text("\n".join(map(str.strip, text.splitlines())))
        return Export.open(Recipe.parse(override(SMALL, dict(changes))), tmp_path)

    return opened


def test_a_row_sees_up_to_its_moment_and_a_date_means_its_end(opened):
    people = opened().labelled(None)
    assert people.keys["id"].to_list() == [1, 2, 1, 3]
    assert np.bincount(people.logs["orders"].row, minlength=4).tolist() == [3, 1, 2, 0]
    assert people.persons[0] == people.persons[2] != people.persons[1]
    assert people.elsewhere is None


def test_a_day_of_events_counts_only_once_it_is_over(opened):
    people = opened(orders="id,time,kind\n1,2024-03-10,sale\n2,2024-03-10,sale").labelled(None)
    assert people.logs["orders"].row.tolist() == [1]


def test_every_row_is_scored_even_of_someone_who_has_left(opened):
    rows = "id,cutoff,y,left\n9,2024-03-10,1,\n1,2024-03-10,0,2024-01-01"
    scoring = opened({"people.left_at": "left"}, rows=rows).present([None])
    assert (scoring.parts[0][1].keys["id"].to_list(), scoring.skipped) == ([9, 1], {})


def test_a_row_that_is_there_twice_is_refused(opened):
    with pytest.raises(StagewiseError, match="repeat another's key"):
        opened(rows="id,cutoff,y\n1,2024-03-10,1\n1,2024-03-10,0")


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ({"where": "kind = 'refund'", "within": "20d"}, [1, 1, 0, 0]),
        ({"where": "kind = 'refund'", "within": "19d"}, [1, 0, 0, 0]),
        ({"where": "amount > 5", "within": "20d", "happens": False}, [0, 0, 1, 1]),
        ({"within": "1d"}, [1, 0, 0, 1]),
    ],
)
def test_a_label_from_events(opened, label, expected):
    assert opened({"label": {"log": "orders", **label}, "drop": "y"}).labelled(None).labels.tolist() == expected


def test_a_row_whose_window_is_open_has_no_label(opened):
    assert len(opened({"label": {"inactive_for": "60d"}}).labelled(None)) == 1
    with pytest.raises(StagewiseError, match="the data ends before that"):
        opened({"label": {"inactive_for": "100d"}}).labelled(None)


def test_each_person_has_their_own_clock(opened):
    export = opened({"people": {"key": "id"}, "cutoff": {"after_joining": "13d"}, "label": {"inactive_for": "10d"}})
    people = export.labelled(None)
    assert list(map(str, people.last_day)) == ["2024-02-02", "2024-03-23", "2024-03-23"]
    assert (np.bincount(people.logs["orders"].row).tolist(), people.labels.tolist()) == ([2, 1, 1], [1, 0, 1])


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        ({"sum": "amount", "where": "kind = 'refund'"}, [7, 0, 3, 0]),
        ({"sum": "amount", "where": "kind = 'refund'", "last": "30d"}, [4, 0, 3, 0]),
        ({"count": "*"}, [3, 1, 2, 0]),
        ({"count": "amount > 3"}, [2, 1, 1, 0]),
        ({"mean": "kind <> 'refund'"}, [1 / 3, 1, 1 / 2, None]),
        ({"min": "amount / 4"}, [0.75, 1.75, 0.75, None]),
        ({"max": "amount"}, [10, 7, 10, None]),
        ({"distinct": "lower(kind)"}, [2, 1, 2, 0]),
        ({"latest": "amount"}, [4, 7, 3, None]),
        ({"days_since": "kind = 'sale'"}, [50, 0, 12, None]),
    ],
    ids=str,
)
def test_an_own_feature(opened, feature, expected):
    people = opened({"logs.orders.features": {"mine": feature}}).labelled(None)
    assert people.attributes["mine"].to_list() == pytest.approx(expected)


def test_an_own_feature_waits_for_a_value_that_is_released_later(opened):
    features = {"total": {"sum": "amount"}, "orders": {"count": True}}
    changes = {"logs.orders.values": "amount", "logs.orders.known_after": "1d", "logs.orders.features": features}
    assert opened(changes).labelled(None).attributes["total", "orders"].rows() == [(13, 3), (0, 1), (10, 2), (0, 0)]
    with pytest.raises(StagewiseError, match="'amount' is released after its event"):
        opened(changes | {"logs.orders.where": "amount > 3"})


def test_a_history_gives_the_value_its_age_and_its_changes(opened):
    history = {"plans": {"file": "plans", "time": "changed"}, "teams": {"file": "teams", "time": "day"}}
    found = opened({"history": history}).labelled(None).attributes
    assert found["plan", "days since plan changed", "changes of plan", "wins in teams"].rows() == [
        ("Plus", 38, 1, 6),
        (None, None, 0, None),
        ("plus", 0, 1, 1),
        (None, None, 0, None),
    ]


def test_what_tells_of_a_later_change_is_no_feature(opened):
    lines = [
        f"{id_},2024-0{month}-01,{id_ % 2 + month},{month == 4 and id_ > 0},{f'2024-0{month + 1}-01' * (month < 4)}"
        for id_ in range(9)
        for month in (1, 2, 4)
    ]
    export = opened(
        {"history.plans": {"file": "plans", "time": "start"}}, plans="id,start,fee,is_current,end\n" + "\n".join(lines)
    )
    assert export.schema.in_role("feature", "history.plans") == ["fee"]


def test_an_earlier_terms_outcome_counts_from_the_day_that_it_was_known(opened):
    rows = """id,term,start,result,known
        1,2023A,2023-01-01,Fail,2023-06-30
        1,2023B,2023-06-01,Pass,2023-12-20
        1,2024A,2024-01-01,Fail,2024-06-30"""
    people = {"file": "rows", "key": ["id", "term"], "term": "term", "starts_at": "start"}
    failed = {"failed before": {"count": "result = 'fail'"}}
    history = {"past": {"file": "rows", "by": "id", "time": "known", "columns": "result", "features": failed}}
    export = opened(
        {"people": people, "cutoff": 27, "label.column": "result", "logs": {}, "history": history}, rows=rows
    )
    assert export.labelled(27).attributes["result in past", "failed before"].rows() == [
        (None, 0),
        (None, 0),
        ("Pass", 1),
    ]


def test_an_event_sees_a_dated_table_as_it_was_then(opened):
    changes = {"join": {"file": "plans", "time": "changed"}, "features": {"on plus": {"count": "plan = 'plus'"}}}
    found = opened({"logs.orders": SMALL["logs"]["orders"] | changes}).labelled(None).attributes
    assert found["on plus"].to_list() == [1, 0, 0, 0]


def test_what_the_label_is_made_of_is_no_feature(opened):
    derive = {"z": "y = 1", "twice": "2 * y", "letters": "length(plan)"}
    assert opened({"people.derive": derive, "label.column": "z"}).schema.features == ["plan", "letters"]


def test_snapshots_with_copies_of_a_log_are_no_other_enrolments(tmp_path):
    orders, days = shop(customers=100)["orders"], (100, 130, 160)
    rows = pl.concat(
        orders.filter(DAY.is_between(day - 59, day)).with_columns(
            start=datetime.date(2024, 1, 1) + datetime.timedelta(day - 59)
        )
        for day in days
    )
    people = {"file": "people", "key": ["customer", "start"], "person": "customer", "starts_at": "start"}
    recipe = Recipe.parse(override(SMALL, {"people": people, "cutoff": 59}))
    tables = {"orders": rows, "people": rows.select("customer", "start", y=pl.col("customer") % 2).unique()}
    export = Export.open(recipe, written(tables, tmp_path))
    assert export.schema.has_copied_logs
    assert export.labelled(59).elsewhere is None


def test_work_is_missing_only_once_it_was_due_at_the_rows_cutoff(opened):
    work = {"file": "work", "join": "tasks", "time": "day", "object": "task", "due": "due"}
    export = opened(
        {"logs": {"work": work}},
        rows="id,cutoff,y\n1,5,0\n1,15,0\n1,25,1\n2,25,0",
        work="id,day,task\n1,9,a\n2,9,a\n2,19,b",
        tasks="task,due\na,10\nb,20",
    )
    matrix = Featurizer.fit(export.labelled(None))[1]
    place = [each.label for each in matrix.columns].index("work that was due and is missing")
    assert matrix.values[:, place].tolist() == [0, 0, 1, 0]


def test_a_request_gives_the_features_of_the_files_whatever_else_it_holds(tmp_path):
    tables, recipe = club(), Recipe.parse(override(RECIPE, OWN_ROWS))
    export = Export.open(recipe, written(tables, tmp_path))
    featurizer, expected = Featurizer.fit(export.labelled(None))
    rows = as_rows(tables, tables["rows"].with_columns(until="cutoff").head(40))
    for chosen in (slice(40), *(slice(each, each + 1) for each in range(8))):
        [(_, people)] = Export.from_request(recipe, pd.DataFrame(rows[chosen]), export.schema).present([None]).parts
        np.testing.assert_allclose(featurizer.transform(people).values, expected.values[chosen], rtol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"logs.orders.where": "amount > avg(amount)"}, "one row at a time"),
        ({"logs.orders.where": "id in (select id from rows)"}, "one row at a time"),
        ({"logs.orders.derive": {"x": "lead(amount) over (order by time)"}}, "one row at a time"),
        ({"logs.orders.where": "time < now()"}, "no function now"),
        ({"logs.orders.where": "amount > 1 from read_csv('rows.csv')"}, "no function read_csv"),
        ({"logs.orders.where": "amount >"}, "not a SQL expression"),
        ({"logs.orders.where": "amont > 1"}, "Did you mean 'amount'"),
        ({"logs.orders.where": "amount + 1"}, "not true or false"),
        ({"logs.orders.where": "kind > 1"}, "does not fit"),
        ({"logs.orders.where": "cast(kind as int) > 1"}, r"does not fit orders: conversion .* column 'kind'\. If"),
        ({"logs.orders.features": {"x": {"sum": "kind"}}}, "needs numbers"),
        ({"logs.orders.features": {"x": {"sum": "amount", "max": "amount"}}}, "exactly one of"),
        ({"logs.orders.features": {"plan": {"count": True}}}, "name of a column"),
        ({"label": {"log": "order", "within": 5}}, "Did you mean 'orders'"),
        ({"label": {"log": "orders"}}, "need each other"),
        ({"cutoff": {"after_joining": 5}}, "needs `people.joined_at`"),
        ({"cutoff": {"column": "cutof"}}, "Did you mean 'cutoff'"),
        ({"history.teams": {"file": "teams", "time": "day"}}, "Name under `by`"),
    ],
    ids=str,
)
def test_a_mistake_is_named(opened, changes, message):
    with pytest.raises(StagewiseError, match=message):
        opened(changes).labelled(None)


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("KIND in ('refund', 'gift')", 2),
        ("kind not in ('refund') or amount between 4 and amount", 3),
        ('"amount" / 4 = 0.75', 1),
        ("id = '1' and time >= '2024-02-01'", 2),
        ("amount || 'x' = '10x'", 1),
        ("case when kind = 'sale' then amount else 0 end > 8", 1),
        ("'refund' = kind", 2),
        ("time - time < 0.5 and amount > 9", 1),
        ("extract(hour from time) < 12", 1),
    ],
)
def test_a_condition_keeps_the_rows_that_meet_it(opened, sql, count):
    events = opened({"logs.orders.where": sql}).labelled(None).logs["orders"]
    assert np.count_nonzero(events.row < 2) == count


@pytest.mark.parametrize("words", [("true", "false"), ("1", "0"), ("Yes", "No")], ids=str)
@pytest.mark.parametrize("sql", ["test = false", "test <> true", "not test", "not (test)", "if(test, 1, 0) = 0"])
def test_yes_and_no_mean_the_same_however_they_are_stored(opened, words, sql):
    orders = f"id,time,kind,test\n1,2024-01-01,sale,{words[0]}\n2,2024-01-02,sale,{words[1]}"
    assert opened({"logs.orders.where": sql}, orders=orders).labelled(None).logs["orders"].row.tolist() == [1]


def test_a_date_among_moments_still_means_the_end_of_its_day(opened):
    plans = FILES["plans"] + "\n2,2023-12-01 08:00:00,basic,red"
    found = opened({"history.plans": {"file": "plans", "time": "changed"}}, plans=plans).labelled(None)
    assert found.attributes["plan"][0] == "Plus"


def test_a_label_file_is_matched_by_the_cutoff_too(opened):
    export = opened({"label": {"file": "labels", "column": "z"}}, labels="id,cutoff,z\n1,2024-02-01,1\n2,2024-03-10,0")
    people = export.labelled(None)
    assert (people.position.tolist(), people.labels.tolist()) == ([1, 2], [0, 1])


def test_rows_from_before_the_log_are_not_learnt_from(opened):
    rows = "id,cutoff\n1,2023-01-01\n1,2024-02-01\n2,2024-03-10"
    assert opened({"label": {"inactive_for": 10}}, rows=rows).labelled(None).position.tolist() == [1, 2]


def test_leaving_counts_from_the_moment_of_the_cutoff(opened):
    rows = "id,cutoff,left\n1,2024-03-01 09:00,2024-03-01 18:00\n2,2024-03-01 09:00,2024-03-11 18:00"
    export = opened({"label": {"leaves_within": 10}, "people.left_at": "left"}, rows=rows)
    assert export.labelled(None).labels.tolist() == [1, 0]


def test_todays_value_does_not_get_past_a_history(opened):
    plans, teams = {"file": "plans", "time": "changed"}, {"file": "teams", "time": "day", "by": "team"}
    rows = "id,cutoff,y,plan,team\n1,2024-03-01,1,pro,red\n2,2024-03-01,0,basic,red"
    export = opened({"history.plans": plans, "people.derive": {"is_pro": "plan = 'pro'"}}, rows=rows)
    assert export.schema.features == []
    with pytest.raises(StagewiseError, match="List the history 'plans' before 'teams'"):
        opened({"history": {"teams": teams, "plans": plans}}, rows=rows)


def test_a_dated_join_wins_over_todays_value(opened):
    joins = ["now", {"file": "teams", "by": "team", "time": "day", "columns": "wins"}]
    changes = {"logs.orders.join": joins, "logs.orders.features": {"most": {"max": "wins"}}}
    assert opened(changes, now="id,team,wins\n1,blue,9").labelled(None).attributes["most"][0] == 6


def test_a_request_may_have_no_events_or_a_blank_derived_value(tmp_path):
    tables, recipe = club(), Recipe.parse(override(RECIPE, OWN_ROWS))
    schema = Export.open(recipe, written(tables, tmp_path)).schema
    [row] = as_rows(tables, tables["rows"].with_columns(until="cutoff").head(1))
    for orders in ([], [{"time": row["cutoff"], "kind": "refund", "item": "a", "net": None}]):
        export = Export.from_request(recipe, pd.DataFrame([row | {"orders": orders}]), schema)
        assert export.present([None]).parts[0][1].attributes["refunded in 30 days", "refunds"].row(0) == (
            0,
            len(orders),
        )
