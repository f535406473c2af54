"""Whom to contact, and whether it worked: `predict` and `evaluate --list` on simulated data."""

import datetime
import json
import re
from pathlib import Path

import club
import numpy as np
import pandas as pd
import polars as pl
import pytest
import yaml
from support import customers, fit

import stagewise
from stagewise.errors import StagewiseError

OPENED, MONDAY = datetime.date(2024, 1, 1), datetime.date(2024, 9, 2)
SHOP = {
    "name": "shop",
    "people": {"key": "customer"},
    "label": {"inactive_for": "20d"},
    "cutoff": "latest",
    "snapshots": 2,
    "logs": {"orders": {"file": "orders", "time": "day", "values": "amount", "known_after": "0d"}},
}


def orders(people=1500, days=300):
    """Each customer buys at their own rate, until they stop for good."""
    random = np.random.default_rng(0)
    rate, stop = random.uniform(0.02, 0.2, (people, 1)), random.integers(30, 3 * days, (people, 1))
    customer, day = np.nonzero((random.random((people, days)) < rate) & (np.arange(days) < stop))
    dates = np.datetime64(OPENED) + day
    return pl.DataFrame({"customer": customer, "day": dates, "amount": (1 + customer % 97) * 1.25}).sort("day")


def recipe_file(recipe):
    Path("recipe.yaml").write_text(yaml.safe_dump(recipe))
    return "recipe.yaml"


@pytest.fixture(scope="module", autouse=True)
def store(new_store):
    with new_store() as client:
        yield client


@pytest.fixture(scope="module")
def churn(store):
    fit(customers())
    return stagewise.load("churn")


@pytest.fixture(scope="module")
def shop(store):
    fit(orders().filter(pl.col("day") <= MONDAY - datetime.timedelta(30)), recipe_file(SHOP))
    return stagewise.load("shop")


@pytest.fixture(scope="module")
def demo(store, course):
    fit(course, "demo", cutoff=[20, 27])
    return stagewise.load("demo")


@pytest.fixture
def people():
    """With two columns that training never saw."""
    table = customers(400, seed=1)
    return table.assign(adviser=np.resize(["North", "South", "East", None], 400), fee=table.index * 10.0)


def test_value_ranks_by_risk_times_a_column_that_is_no_feature(churn, people, tmp_path):
    written = people.assign(fee=people.fee.map("${:,.2f}".format))
    written.loc[[397, 398, 399], "fee"] = ["", "-9000", "inf"]
    written.to_csv(tmp_path / "people.csv", index=False)
    listed = churn.predict(tmp_path / "people.csv", value="Fee", top=50)

    worth = (churn.predict(people).risk * people.fee)[:397]
    assert listed.row[:396].tolist() == worth.nlargest(396).index.tolist()
    assert listed.value_at_risk[:396].tolist() == pytest.approx(worth.nlargest(396).tolist())
    assert listed.at_risk.tolist() == [True] * 50 + [False] * 350
    assert listed.risk[-4:].is_monotonic_decreasing
    assert listed.set_index("row").value_at_risk[[397, 398]].fillna(-1).tolist() == [-1, 0]


def test_a_shop_with_only_a_log_ranks_by_what_people_spent_and_counts_the_silent(shop, command, tmp_path):
    (log := orders()).write_parquet(tmp_path / "orders.parquet")
    options = ["--as-of", MONDAY, "--value", "total amount in orders", "--json", tmp_path / "done.json"]
    code, said = command("predict", "shop", "--data", tmp_path / "orders.parquet", "--out", "shop.html", *options)
    listed = shop.predict(log, as_of=MONDAY, value="total amount in orders").set_index("customer")

    known = log.filter(pl.col("day") <= MONDAY)
    spent = dict(
        known.filter(pl.col("day") > MONDAY - datetime.timedelta(60)).drop("day").group_by("customer").sum().rows()
    )
    assert listed["total amount in orders"].to_dict() == spent
    silent, why = known["customer"].n_unique() - len(spent), "had not been active for 60 days"
    assert (code, silent > 100) == (0, True)
    assert json.loads((tmp_path / "done.json").read_text())["unscored"][why] == listed.attrs["unscored"][why] == silent
    assert all(f"{silent} ({why})" in text for text in (said.partition("Wrote")[2], Path("shop.html").read_text()))
    assert "The risk of no activity in the next 20 days, from data up to 2024-09-02" in Path("shop.html").read_text()


def test_a_history_gives_its_value_at_the_cutoff_even_if_it_is_no_feature(store):
    tables, day = club.club(), datetime.date(2024, 7, 1)
    fit(tables, recipe_file(club.RECIPE), cutoff="latest", drop="plan")
    listed = stagewise.load("club").predict(tables, as_of=day, value="fee", per="plan", top=5).set_index("member")
    plans = tables["plans"].filter(pl.col("changed").dt.date() <= day).sort("changed").unique("member", keep="last")
    columns = ["plan", "fee"]
    assert listed[columns].dropna().T.to_dict() == plans.to_pandas().set_index("member")[columns].T.to_dict()
    assert listed.groupby("plan").at_risk.sum().tolist() == [5, 5]


def test_each_adviser_gets_their_quota_and_so_do_those_with_none(churn, people):
    listed = churn.predict(people, per="adviser", top=7)
    for _, own in listed.groupby("adviser", dropna=False):
        assert own.at_risk.tolist() == [True] * 7 + [False] * 93


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": "fees"}, "neither a column of the data nor a feature. Did you mean 'fee'"),
        ({"value": "adviser"}, "'adviser' of the data must hold numbers"),
        ({"where": "age > 200"}, "Nobody who can be scored meets"),
        ({"where": "age > avg(age)"}, "sees one row at a time"),
        ({"per": "adviser"}, "--per needs --top"),
        ({"split_by": "adviser"}, "needs `out`"),
        ({"split_by": "adviser", "out": "sqlite:///lists.db"}, "must name a file"),
        ({"previous": "list.html"}, "A page cannot be read back"),
    ],
)
def test_mistakes_are_named(churn, people, options, message):
    with pytest.raises(StagewiseError, match=message) as error:
        churn.predict(people, **options)
    assert "North" not in str(error.value)


def test_the_same_people_are_held_back_and_top_still_gives_that_many_to_contact(churn, people):
    everyone = churn.predict(people, top="100%", control="20%")
    drawn = set(everyone.customer_id[everyone.control])
    next_week = people.sample(300, random_state=0).assign(visits=lambda table: table.visits + 1)
    listed = churn.predict(next_week, top=100, control="20%")
    chosen = listed[listed.at_risk | listed.control]

    assert 60 < len(drawn) < 100
    assert (listed.at_risk.sum(), (listed.at_risk & listed.control).sum()) == (100, 0)
    assert chosen["rank"].tolist() == list(range(1, len(chosen) + 1))
    assert chosen.control.tolist() == chosen.customer_id.isin(drawn).tolist()
    by_threshold = churn.predict(people, control="20%")
    assert (by_threshold.at_risk | by_threshold.control).equals(churn.predict(people).at_risk)
    assert "control" not in churn.predict(people, top=100)


@pytest.mark.parametrize("suffix", [".csv", ".html"])
def test_an_advisers_file_has_no_trace_of_anothers_people_or_of_the_held_back(churn, people, tmp_path, suffix):
    people["customer_id"] = "C" + people.customer_id
    last_week = churn.predict(people.assign(visits=people.visits - 1), top=100, per="adviser")
    people, left = people[8:].assign(adviser=lambda table: table.adviser.shift()), people[:8]
    options = {"top": 30, "per": "adviser", "split_by": "adviser", "control": "20%", "reasons": 1}
    listed = churn.predict(people, previous=last_week, out=tmp_path / f"risk{suffix}", **options)
    held_back = set(listed.customer_id[listed.control])

    def named_in(path):
        return set(re.findall(r"C\d{5}", path.read_text()))

    for adviser in ("North", "South", "East", "(blank)"):
        path = tmp_path / "risk-by-adviser" / f"risk-{adviser}{suffix}"
        own, gone = (set(each.customer_id[each.adviser.fillna("(blank)") == adviser]) for each in (people, left))
        assert named_in(path) == own - held_back | (gone if suffix == ".html" else set())
        assert set(re.findall("North|South|East|held", path.read_text())) <= {adviser}
        if suffix == ".csv":
            table = pd.read_csv(path)
            assert table["rank"].tolist() == list(range(1, len(table) + 1))
            assert (table.at_risk.sum(), "control" in table) == (30, False)
    if suffix == ".html":
        assert named_in(tmp_path / "risk.html").isdisjoint(held_back)
    record = pd.read_csv(tmp_path / ("risk.csv" if suffix == ".csv" else "risk-control.csv"))
    assert set(record.customer_id[record.control]) == held_back != set()


def test_where_shows_nobody_elses_people_of_last_week(churn, people, tmp_path):
    last_week = churn.predict(people.assign(visits=people.visits - 1), top=100, per="adviser")
    churn.predict(people, previous=last_week, where="adviser = 'North'", out=tmp_path / "north.html")
    assert not re.search("South|East", (tmp_path / "north.html").read_text())


def test_a_control_group_is_not_ended_by_forgetting_it(churn, people):
    last_week = churn.predict(people.assign(visits=people.visits - 1), top=100, control="20%")
    with pytest.raises(StagewiseError, match="Give --control again"):
        churn.predict(people, top=100, previous=last_week)
    assert "control" not in churn.predict(people, top=100, previous=last_week, accept=["control-ended"])


def test_the_users_own_columns_keep_their_place_beside_ours(churn, people):
    people = people.rename(columns={"adviser": "control", "fee": "rank"})
    listed = churn.predict(people, top=5, per="control", value="rank", control="10%")
    assert listed["rank"].tolist() == list(range(1, 401))
    assert listed["rank (input)"].tolist() == (10.0 * listed.row).tolist()
    assert listed.groupby("control (input)").at_risk.sum().tolist() == [5, 5, 5]


def test_the_page_marks_who_is_new_says_who_left_and_draws_what_the_reasons_count(demo, course):
    before = demo.predict(course, as_of=20, top=100, out="before.xlsx")
    listed = demo.predict(course, as_of=27, top=100, previous="before.xlsx", out="now.html")
    page, key = Path("now.html").read_text(), ["course", "term", "student_id"]

    was, now = (set(each[each.at_risk].set_index(key).index) for each in (before, listed))
    scored = set(listed.set_index(key).index)
    assert list(listed.attrs["since_previous"].values()) == [len(now - was), len(was & scored - now), len(was - scored)]
    assert page.count('<span class="tag new">') == len(now - was) > 0
    assert page.count("Not scored now: had left") == len(was - scored) > 0
    clicks = pd.read_csv(course / "clicks.csv").query("21 <= day <= 27").groupby(key).clicks.sum()
    beside_the_bars = list(map(int, re.findall(r"</svg> (\d+)", page)))
    assert beside_the_bars == clicks.reindex(listed.set_index(key).index, fill_value=0).tolist()


def test_where_spends_the_capacity_on_one_term_and_changes_no_risk(demo, course):
    everyone = demo.predict(course, as_of=27).query("term == '2025A'")
    listed = demo.predict(course, as_of=27, where="term = '2025a'", top=30, value="entry_score", out="term.html")
    assert sorted(listed.risk) == sorted(everyone.risk)
    assert listed.attrs["flagged_people"] == 30
    assert listed.attrs["unscored"] == {
        "had left": len(pd.read_csv(course / "students.csv").query("term == '2025A'")) - len(listed)
    }


def effect_of(command, model, data, *lists):
    code, said = command(
        "evaluate", model, "--data", data, "--json", "effect.json", *(f"--list={each}" for each in lists)
    )
    assert code == 0, said
    return json.loads(Path("effect.json").read_text())["contact"], said


def test_a_planted_effect_is_found_in_the_days_after_the_list(shop, command, store):
    log, end = orders(), MONDAY + datetime.timedelta(20)
    listed = shop.predict(log, as_of=MONDAY, top=400, control="30%", out="monday.csv")
    won_back = listed.customer[listed.at_risk].sample(frac=0.5, random_state=0)
    days = np.datetime64(MONDAY) + 1 + won_back.to_numpy() % 20
    later = pl.concat([log, pl.DataFrame({"customer": won_back, "day": days, "amount": 5.0})])
    later.write_csv("orders.csv")
    effect, said = effect_of(command, "shop", "orders.csv", "monday.csv")

    def silent(events, who):
        return (
            1
            - listed.customer[listed[who]]
            .isin(events.filter(pl.col("day").is_between(MONDAY, end, "right"))["customer"])
            .mean()
        )

    assert effect["contacted_rate"] == pytest.approx(silent(later, "at_risk"))
    assert effect["held_back_rate"] == pytest.approx(silent(later, "control"))
    assert effect["effect_low"] < silent(later, "at_risk") - silent(log, "at_risk") < effect["effect_high"] < 0
    assert "Contact helped" in said
    [run] = store.search_runs([store.get_experiment_by_name("shop").experiment_id], "tags.verdict = 'helped'")
    assert run.data.metrics["effect"] == effect["effect"]

    later.filter(pl.col("day") < end).write_csv("too_soon.csv")
    code, said = command("evaluate", "shop", "--data", "too_soon.csv", "--list", "monday.csv")
    assert (code, "needs the 20 days after the cutoff" in said) == (1, True)


def test_each_person_counts_once_from_their_first_list(demo, course, command):
    lists = {"27.parquet": 27, "sqlite:///lists.db#week_3": 20}
    tables = [demo.predict(course, as_of=day, top=60, control="10%", out=out) for out, day in lists.items()]
    effect, said = effect_of(command, "demo", course, *lists)
    both = pd.concat(tables)
    assert effect["contacted"] == both.student_id[both.at_risk].nunique() > 60
    assert effect["held_back"] == both.student_id[both.control].nunique() < 20
    assert "too few to tell" in said


def test_a_plain_tables_outcomes_are_found_by_id(churn, people, command):
    listed = churn.predict(people, top=200, control="20%", out="plain.xlsx")
    people.sample(frac=1, random_state=0).to_csv("later.csv", index=False)
    effect, _ = effect_of(command, "churn", "later.csv", "plain.xlsx")
    assert effect["held_back_rate"] == pytest.approx((people.left[listed.row[listed.control]] == "yes").mean())

    churn.predict(people, top=200, out="no_control.csv")
    assert "Give the main list" in command("evaluate", "churn", "--data", "later.csv", "--list", "no_control.csv")[1]
