"""Exports that are broken when they come to be scored, and sound ones that only look so."""

import datetime

import numpy as np
import polars as pl
import pytest
from exports import DAY, IS_NEW_TERM, OPENED, shop, terms
from support import ROOT

from stagewise.data.checks.catalog import NAMES
from stagewise.data.checks.findings import Refusal
from stagewise.errors import StagewiseError

day, IS_BIO = pl.col("day"), pl.col("course") == "BIO101"
LATER = shop(days=350)


def changed(tables, name, change):
    return tables | {name: change(tables[name])}


COURSE_DAMAGES = {
    "cut off by student": ("clicks", lambda t: t.sort("student_id").head(len(t) // 2), "missing-people"),
    "cut off by time": ("clicks", lambda t: t.filter(day <= 20), "ends-early"),
    "cut off at its start": ("clicks", lambda t: t.filter(day > 14), "short-history"),
    "every other student": ("clicks", lambda t: t.filter(pl.col("student_id") % 2 == 0), "missing-people"),
    "half of the rows": ("clicks", lambda t: t.sample(fraction=0.4, seed=0), "thin-log"),
    "a week is missing": ("clicks", lambda t: t.filter(~day.is_between(14, 20)), "gap"),
    "pasted twice": ("clicks", lambda t: pl.concat([t, t.filter(day > 20)]), "repeats"),
    "other ids": ("clicks", lambda t: t.with_columns(pl.col("student_id") + 10**6), "unmatched-ids"),
    "a type is renamed": ("clicks", lambda t: t.with_columns(pl.col("activity").replace("page", "p")), "lost-values"),
    "marks of 0 to 1": ("submissions", lambda t: t.with_columns(pl.col("mark") / 100), "other-units"),
    "marks out of 20": ("submissions", lambda t: t.with_columns(pl.col("mark") / 5), "other-units"),
    "marks out of 50": ("submissions", lambda t: t.with_columns(pl.col("mark") / 2), "other-units"),
    "marks of nought": ("submissions", lambda t: t.with_columns(mark=0), "other-units"),
    "half of the work": ("submissions", lambda t: t.filter(pl.col("student_id") % 2 == 0), "missing-work"),
    "no marks": ("submissions", lambda t: t.with_columns(mark=pl.lit(None, pl.Int64)), "lost-values"),
    "an old gradebook": ("submissions", lambda t: t.filter(day <= 18), "stale-gradebook"),
    "no gradebook": ("submissions", lambda t: t.clear(), "stale-gradebook"),
    "an attribute's unit": ("students", lambda t: t.with_columns(pl.col("entry_score") / 100), "other-units"),
    "a blank attribute": ("students", lambda t: t.with_columns(age=pl.lit(None, pl.Int64)), "lost-values"),
    "other words": ("students", lambda t: t.with_columns(pl.col("gender") + "x"), "lost-values"),
}


@pytest.mark.parametrize("damage", COURSE_DAMAGES)
def test_a_damaged_course_export_is_refused_by_name_unless_that_is_accepted(past_terms, this_term, damage):
    table, change, check = COURSE_DAMAGES[damage]
    tables = changed(this_term, table, change)
    with pytest.raises(Refusal, match=rf"(?s)^\[{check}\].*--accept {check}"):
        past_terms.scored(tables)
    assert (check, "accepted") in past_terms.findings(tables, accept=NAMES)
    assert len(past_terms.scored(tables, accept=NAMES)) == len(past_terms.scored(this_term))


@pytest.mark.parametrize(("check", "change"), [("stale-gradebook", None), ("other-units", pl.col("mark") / 10)])
def test_a_fault_in_one_cohort_leaves_the_others_scored(past_terms, this_term, check, change):
    is_own = pl.col("assessment_id").is_in(this_term["assessments"].filter(IS_BIO)["assessment_id"].implode())
    work = this_term["submissions"]
    work = (
        work.filter(~is_own | (day <= 18))
        if change is None
        else work.with_columns(mark=pl.when(is_own).then(change).otherwise("mark"))
    )
    tables = this_term | {"submissions": work}
    assert past_terms.findings(tables) == [(check, "left out")]
    assert past_terms.scored(tables).keys.equals(past_terms.scored(this_term).keys.filter(~IS_BIO))


SHOP_DAMAGES = {
    "less than the look-back": (lambda t: t.filter(DAY >= 320), "short-history"),
    "a month is missing": (lambda t: t.filter(~DAY.is_between(290, 319)), "gap"),
    "cut off by customer": (lambda t: t.head(9 * len(t) // 10), "missing-people"),
    "cut off by time": (lambda t: t.sort("time").head(len(t.filter(DAY < 200)) + 20), "cut-off"),
    "a fifth of the rows": (lambda t: t.sample(fraction=0.8, seed=0), "thin-log"),
    "a shop is missing of late": (lambda t: t.filter((DAY < 325) | (pl.col("customer") % 3 == 0)), "sudden-drop"),
    "new ids": (lambda t: t.with_columns(pl.col("customer") + 10**6 * (DAY >= 330)), "unmatched-ids"),
    "blank ids": (lambda t: t.with_columns(pl.when(DAY < 330).then("customer")), "unmatched-ids"),
    "cents": (lambda t: t.with_columns(pl.col("amount") * 100), "other-units"),
}


@pytest.mark.parametrize("damage", SHOP_DAMAGES)
def test_a_damaged_shop_export_is_refused(churn, damage):
    change, check = SHOP_DAMAGES[damage]
    assert churn.findings(changed(LATER, "orders", change)) == [(check, "refused")]


def test_without_a_people_table_a_cut_is_told_from_a_choice_of_people(train):
    trained = train("shop", shop(), {"people": {"key": "customer"}})
    assert trained.findings({"orders": LATER["orders"].filter(pl.col("customer") % 2 == 0)}) == []
    assert trained.findings({"orders": LATER["orders"].filter(pl.col("customer") < 600)}) == [
        ("missing-people", "refused")
    ]
    assert trained.findings({"orders": LATER["orders"].filter(DAY >= 260)}) == [("short-history", "refused")]


def test_sound_exports_have_no_finding(past_terms, this_term, college, churn):
    assert past_terms.findings(this_term) == past_terms.findings(college) == []
    for days in range(40, 420, 17):
        assert churn.findings(shop(days)) == []
    assert churn.findings(changed(LATER, "orders", lambda t: t.filter(DAY >= 260))) == []  # only the look-back
    assert churn.findings(shop(200), as_of=OPENED + datetime.timedelta(199)) == []


def test_a_course_whose_work_is_not_listed_is_left_out(past_terms, this_term):
    unlisted = changed(this_term, "assessments", lambda t: t.filter(~IS_BIO))
    assert past_terms.findings(unlisted) == [("missing-work", "left out")]


def test_easter_and_the_latest_sign_ups_are_no_faults(churn):
    assert churn.findings(changed(LATER, "orders", lambda t: t.filter(~DAY.is_between(333, 335)))) == []
    newcomers = LATER["people"].head(25).with_columns(pl.col("customer") + 1200)
    assert churn.findings(changed(LATER, "people", newcomers.vstack)) == []


def test_own_cutoffs_are_checked_like_any_other(train):
    def with_rows(tables, *days):
        cutoffs = pl.DataFrame({"cutoff": [OPENED + datetime.timedelta(each) for each in days]})
        return tables | {"people": tables["people"].join(cutoffs, how="cross")}

    trained, later = (
        train("shop", with_rows(shop(), 200, 260), {"cutoff": {"column": "cutoff"}}),
        with_rows(LATER, 320, 349),
    )
    assert trained.findings(later) == []
    assert trained.findings(with_rows(LATER, 320, 380)) == [("ends-early", "refused")]
    for damage in ("less than the look-back", "a month is missing", "cut off by customer", "cents"):
        change, check = SHOP_DAMAGES[damage]
        assert trained.findings(changed(later, "orders", change)) == [(check, "refused")]


def test_the_quietest_people_are_no_broken_export(past_terms, this_term):
    counts = this_term["students"].join(this_term["clicks"].group_by("student_id").len(), "student_id", "left")
    few = counts.sort("len", "student_id").head(100).drop("len")
    assert past_terms.findings(this_term | {"students": few}) == []


def test_overlapping_downloads_count_once_and_real_twins_stay(past_terms, this_term):
    clicks = pl.concat([this_term["clicks"], this_term["clicks"].head(500)])
    files = this_term | {"clicks": clicks.filter(day <= 20), "clicks (1)": clicks.filter(day >= 12)}
    once, twice = (past_terms.scored(each).logs["clicks"] for each in (this_term | {"clicks": clicks}, files))
    assert np.array_equal(np.bincount(once.row, once.count), np.bincount(twice.row, twice.count))

    parts = this_term | {"clicks": clicks.gather_every(2), "clicks 2": clicks.gather_every(2, offset=1)}
    assert len(past_terms.scored(parts).logs["clicks"].row) == len(once.row)


@pytest.mark.parametrize(("rows", "ahead"), [(1, 5), (12, 31), (12, 9), (40, 400)])
def test_misdated_rows_do_not_move_the_present(churn, rows, ahead):
    late = (
        LATER["orders"]
        .filter(DAY > 340)
        .sample(rows, seed=0)
        .with_columns(pl.col("time") + pl.duration(days=ahead + 8))
    )
    assert set(churn.scored(changed(LATER, "orders", late.vstack)).last_day) == {OPENED + datetime.timedelta(349)}


def test_a_log_that_cannot_tell_the_day_asks_for_it(churn, train, college):
    alone = {name: table.filter(customer=LATER["orders"]["customer"].mode()[0]) for name, table in LATER.items()}
    assert churn.findings(alone) == [("unknown-present", "refused")]
    assert churn.findings(alone, as_of="2024-12-15") == []

    weekly, now = train("demo", terms(college, ~IS_NEW_TERM), {"cutoff": [13, 27, 41]}), terms(college, IS_NEW_TERM, 30)
    quiet = now["clicks"].group_by("student_id").agg(day.max()).filter(day < 20)["student_id"].min()
    student = now["students"].filter(student_id=quiet).with_columns(left_day=pl.lit(None, pl.Int64))
    assert weekly.scored(now | {"students": student}).last_day.to_list() == [27]
    own = now | {"students": student, "clicks": now["clicks"].filter(student_id=quiet)}
    assert weekly.findings(own) == [("unknown-present", "refused")]


@pytest.mark.parametrize("closed", ["2024-10-01 to 2024-10-14", "10-01 to 10-14", ["09-30 to 10-07", "10-08 to 10-20"]])
def test_a_declared_closure_is_no_gap(train, closed):
    tables = changed(LATER, "orders", lambda t: t.filter(~DAY.is_between(274, 287)))
    with pytest.raises(Refusal, match=r"closed: \[2024-10-01 to 2024-10-14\]"):
        train("shop", tables)
    assert train("shop", tables, {"closed": closed}).findings(tables) == []


def test_christmas_is_no_gap(churn):
    assert churn.findings(changed(shop(400), "orders", lambda t: t.filter(~DAY.is_between(357, 368)))) == []


def test_a_course_that_has_ended_is_scored_as_it_stood_at_its_end(train, college):
    short = college | {
        "clicks": college["clicks"].filter(~IS_BIO | (day <= 60)),
        "assessments": college["assessments"].filter(~IS_BIO | (pl.col("due_day") <= 60)),
    }
    weekly = train("demo", terms(short, ~IS_NEW_TERM), {"cutoff": [27, 55, 83]})
    export = weekly.open(terms(short, IS_NEW_TERM, 90), as_of=90)
    parts = export.present(weekly.cutoffs, weekly.profiles).parts
    assert [(set(people.keys["course"]) == {"BIO101"}, people.last_day[0]) for _, people in parts] == [
        (True, 55),
        (False, 83),
    ]
    assert weekly.export.findings.found == export.findings.found == []


def test_a_misspelt_check_is_refused(churn):
    with pytest.raises(StagewiseError, match="Did you mean 'gap'"):
        churn.findings(LATER, accept=["gaps"])


@pytest.mark.parametrize("name", NAMES)
def test_every_check_is_in_the_manual(name):
    assert f"| `{name}` |" in (ROOT / "docs/checks.md").read_text(encoding="utf-8")
