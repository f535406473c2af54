"""The recipes for Open edX, xAPI, Canvas Data 2 and Moodle's database, on simulated and made-up exports."""

import contextlib
import datetime
import json
import re
import shutil
import sqlite3
from collections import Counter

import numpy as np
import polars as pl
import pytest
from support import QUICK_OPTIONS

from stagewise.config import override, read_document
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.data.simulation.campus import open_campus
from stagewise.recipe import Recipe

PEOPLE, LAST_DAY = 360, datetime.date(2025, 4, 22)
PLATFORMS = ["openedx", "xapi", "canvas", "moodle_database"]
CAMPUS = open_campus(PEOPLE, np.random.default_rng(0))
ACTS = pl.concat([CAMPUS.visits, CAMPUS.submissions], how="diagonal")
# For each recipe, its key's values as the simulated campus has them.
KEYS = {
    "openedx": [pl.format("course-v1:SimX+{}+{}", "course", "term"), pl.col("user_id")],
    "xapi": [pl.format("https://courses.example.org/{}", "user_id")],
    "canvas": [pl.col("course_id"), pl.col("user_id")],
    "moodle_database": [pl.col("course_id"), pl.col("user_id")],
}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in PLATFORMS}
    for name, folder in folders.items():
        simulate(folder, layout=name, people=PEOPLE)
    for day in sorted(folders["openedx"].glob("*.log.gz")):  # a file for each month is much quicker to read
        with day.with_name(re.sub(r"-\d\d\.", ".", day.name)).open("ab") as month:
            month.write(day.read_bytes())
        day.unlink()
    return folders


def data_in(folder):
    return f"sqlite:///{folder / 'moodle.db'}" if (folder / "moodle.db").exists() else folder


def labelled(name, folder, **changes):
    export = Export.open(Recipe.parse(override(read_document(name, "recipe"), changes)), data_in(folder))
    return export.labelled(*export.cutoffs())


def who(key):
    return pl.concat_str(key, separator=" ").alias("who")


def rows_of(dataset):
    key = [name for name in dataset.keys.columns if dataset.keys[name].dtype != pl.Date]
    return dataset.keys.select(who(key), day=dataset.last_day).rows()


def events_of(dataset, log):
    rows, events = rows_of(dataset), dataset.logs[log]
    return Counter((*rows[row], age) for row, age in zip(events.row, events.age.tolist(), strict=True))


def values_of(dataset, log):
    rows, events = rows_of(dataset), dataset.logs[log]
    [values] = events.values.values()
    pairs = zip(events.row, values.tolist(), strict=True)
    return Counter((*rows[row], round(value, 2)) for row, value in pairs if not np.isnan(value))


class Truth:
    """What the simulation says of each row, with no recipe."""

    def __init__(self, name, days):
        self.who, is_dated = who(KEYS[name]), isinstance(days[0], datetime.date)
        rows = CAMPUS.enrolments.join(pl.DataFrame({"day": days}), how="cross")
        rows = rows.with_columns(cutoff="day" if is_dated else pl.col("start").dt.date() + pl.duration(days="day"))
        if name != "xapi":  # which knows of no enrolment
            rows = rows.filter(pl.col("left").is_null() | (pl.col("left").dt.date() > pl.col("cutoff")))
        self.rows = rows.select(self.who, "day", "cutoff").unique()
        if is_dated:
            self.rows = self.rows.join(self.within(ACTS, 0, 27), on=["who", "day"], how="semi")

    def within(self, events, first, last, time="time"):
        age = (pl.col("cutoff") - pl.col(time).dt.date()).dt.total_days()
        events = events.drop("day").with_columns(self.who).join(self.rows, on="who").with_columns(age=age)
        return events.filter(pl.col("age").is_between(first, last))

    def seen(self, events, column="age", time="time"):
        return Counter(self.within(events, 0, 27, time).select("who", "day", column).rows())

    def labels(self):
        active = set(self.within(ACTS, -14, -1).select("who", "day").rows())
        return {row: int(row not in active) for row in self.rows.select("who", "day").rows()}


@pytest.mark.parametrize("name", PLATFORMS)
def test_exactly_the_students_own_acts_count(exports, name):
    dataset = labelled(name, exports[name])
    truth, work = Truth(name, dataset.last_day.unique().to_list()), CAMPUS.submissions
    main, *others = dataset.logs

    assert dict(zip(rows_of(dataset), dataset.labels.tolist(), strict=True)) == truth.labels()
    assert 0.02 < dataset.labels.mean() < 0.2
    assert set(dataset.attributes.columns) <= {"course_id", "courseid"}  # all else is as of the export
    assert events_of(dataset, main) == truth.seen(CAMPUS.visits if name == "canvas" else ACTS)
    if others:
        assert values_of(dataset, *others) == truth.seen(work, "mark", "marked")
        assert events_of(dataset, *others) == truth.seen(work, time="time" if name == "canvas" else "marked")
    else:
        assert values_of(dataset, main) == truth.seen(work.with_columns(mark=(pl.col("mark") / 100).round(2)), "mark")


@pytest.mark.parametrize("name", PLATFORMS)
def test_it_trains_and_scores(exports, client, command, name):
    data = data_in(exports[name])
    status, training = command("train", name, "--data", data, *QUICK_OPTIONS)
    assert status == 0, training
    status, printed = command("predict", name, "--data", data, "--out", "list.csv")
    assert status == 0, printed
    assert not re.search(r"\[[a-z-]+\]", training + printed)  # no finding
    assert float(re.search(r"CV AUC ([\d.]+)\.", training)[1]) > 0.65

    scored = pl.read_csv("list.csv")
    key, day = scored.columns[: len(KEYS[name])], 27 if name in ("canvas", "moodle_database") else LAST_DAY
    assert sorted(scored.select(who(key))["who"]) == sorted(Truth(name, [day]).rows["who"])
    if start := {"canvas": "start", "moodle_database": "startdate"}.get(name):
        command("predict", name, "--data", data, "--out", "term.csv", "--where", f"{start} >= '2025-01-01'")
        assert set(pl.read_csv("term.csv")[key[0]]) == set(CAMPUS.courses.filter(term="2025A")["course_id"])


@pytest.mark.parametrize("name", PLATFORMS)
def test_init_names_the_recipe(exports, command, name):
    assert command("init", data_in(exports[name]))[1].startswith(f"# The shipped recipe `{name}` fits")


# Made-up exports. Learner 11 comes every day and learner 12 stops after day 20, so 12 is silent unless one more
# record, of day 30, counts.
START = datetime.datetime(2024, 3, 4, 23, 15)
VISITS = [(day, 11) for day in range(42)] + [(day, 12) for day in range(21)]
COURSE = "course-v1:Org+Art+2024"


def on(day):
    return f"{START + datetime.timedelta(day):%FT%T}Z"


def write_lines(path, records, prefix=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{prefix}{json.dumps(each)}\n" for each in records))


def labels(dataset):
    return dict(zip(dataset.keys[:, -1].cast(pl.String).str.tail(2), dataset.labels.tolist(), strict=True))


def tracked(day, user, event_type="play_video", source="browser", event="{}"):
    context = {"course_id": COURSE, "user_id": user}
    line = {"context": context, "event": event, "time": on(day), "event_type": event_type, "event_source": source}
    return line | {"page": "https://example.org/unit?x=1"}


def enrolment(day, change):
    """A teacher makes the change, and an external tool leaves the context's course blank."""
    line = tracked(day, 99, f"edx.course.enrollment.{change}", "server", {"course_id": COURSE, "user_id": 12})
    return line | {"context": {"course_id": "", "user_id": 99}}


def write_openedx(folder, more, is_active=1, prefix=""):
    write_lines(
        folder / "tracking.log", [*(tracked(*each) for each in VISITS), enrolment(0, "activated"), *more], prefix
    )
    rows = [f"{user}\t{user}\t{COURSE}\t2024-03-01 10:00:00\t{on}\taudit\n" for user, on in ((11, 1), (12, is_active))]
    (folder / "student_courseenrollment.sql").write_text(
        "id\tuser_id\tcourse_id\tcreated\tis_active\tmode\n" + "".join(rows)
    )
    (folder / "student_courseaccessrole.sql").write_text(f"user_id\tcourse_id\trole\n99\t{COURSE}\tstaff\n")


@pytest.mark.parametrize(
    ("event_type", "source", "is_silent"),
    [
        ("play_video", "mobile", 0),
        ("problem_check", "server", 0),
        ("edx.forum.comment.created", "server", 0),
        ("openassessmentblock.create_submission", "server", 0),
        ("problem_rescore", "task", 1),
        ("edx.certificate.created", "server", 1),
        ("edx.grades.course.grade_calculated", "server", 1),
        (f"/courses/{COURSE}/progress", "server", 1),
    ],
)
def test_openedx_counts_what_a_learner_does(tmp_path, event_type, source, is_silent):
    write_openedx(tmp_path, [tracked(30, 12, event_type, source)])
    assert labels(labelled("openedx", tmp_path)) == {"11": 0, "12": is_silent}


@pytest.mark.parametrize(
    ("changes", "is_active", "is_there"),
    [
        ({22: "deactivated"}, 0, False),
        ({35: "deactivated"}, 0, True),
        ({5: "deactivated", 6: "activated"}, 1, True),
        ({5: "deactivated", 6: "activated", 35: "deactivated"}, 0, True),
    ],
)
def test_openedx_dates_an_unenrolment_from_a_servers_own_log(tmp_path, changes, is_active, is_there):
    prefix = "2024-03-04 23:15:00,461 INFO 20 [tracking] [user 6] [ip None] logger.py:41 - "
    write_openedx(tmp_path, [enrolment(*each) for each in changes.items()], is_active, prefix)
    assert ("12" in labels(labelled("openedx", tmp_path))) == is_there


def statement(day, user, verb="experienced", kind="lesson", **changes):
    return {
        "id": f"statement-{day}-{user}",
        "actor": {"mbox": f"mailto:someone@example.org.{user}"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": {
            "id": "https://example.org/1",
            "definition": {"type": f"http://adlnet.gov/expapi/activities/{kind}"},
        },
        "timestamp": on(day),
        "stored": on(day),
    } | changes


@pytest.mark.parametrize(
    ("more", "is_silent"),
    [
        ([statement(30, 12)], 0),
        ([statement(30, 12, "failed", "assessment")], 0),
        ([statement(30, 12, timestamp=on(25))], 0),  # made offline, and unknown at the cutoff
        ([statement(30, 12, actor={"mbox": "mailto:Someone@Example.org.12"})], 0),
        ([statement(30, 12, "failed", "course")], 1),
        ([statement(30, 12, "abandoned")], 1),
        ([statement(30, 12, actor={"objectType": "Group", "mbox": "mailto:someone@example.org.12"})], 1),
        ([statement(30, 12), *(statement(day, 12, "voided", object={"id": "statement-30-12"}) for day in (31, 32))], 1),
    ],
)
def test_xapi_counts_what_a_learner_does(tmp_path, more, is_silent):
    for page, statements in enumerate([[statement(*each) for each in VISITS], more]):
        (tmp_path / f"statements-{page}.json").write_text(json.dumps({"statements": statements, "more": ""}, indent=1))
    dataset = labelled("xapi", tmp_path)
    assert labels(dataset) == {"11": 0, "12": is_silent}
    assert len(dataset.logs["statements"].row) == 28 + 21


def test_xapi_keeps_two_sites_accounts_apart(tmp_path):
    accounts = {11: "https://a.example.org", 12: "https://b.example.org"}
    actors = {user: {"account": {"homePage": site, "name": "007"}} for user, site in accounts.items()}
    write_lines(tmp_path / "statements.jsonl", [statement(day, user, actor=actors[user]) for day, user in VISITS])
    dataset = labelled("xapi", tmp_path)
    assert dict(zip(dataset.keys["learner"], dataset.labels.tolist(), strict=True)) == {
        "https://a.example.org/007": 0,
        "https://b.example.org/007": 1,
    }


@pytest.mark.parametrize(("ending", "separator", "blank"), [("csv", ",", "NULL"), ("tsv", "\t", r"\N")])
def test_canvas_gives_the_same_from_its_other_formats(exports, tmp_path, ending, separator, blank):
    for path in exports["canvas"].rglob("*.json.gz"):
        table = pl.read_ndjson(path, infer_schema_length=None).unnest("key", "value", "meta", separator=".")
        table = table.with_columns(pl.lit(None, pl.String).alias("value.completed_at"))
        (folder := tmp_path / path.parent.relative_to(exports["canvas"])).mkdir(parents=True)
        table.write_csv(folder / f"part-00000.{ending}", separator=separator, null_value=blank)
    expected, found = labelled("canvas", exports["canvas"]), labelled("canvas", tmp_path)
    assert (rows_of(found), found.labels.tolist()) == (rows_of(expected), expected.labels.tolist())
    assert events_of(found, "requests") == events_of(expected, "requests")
    assert values_of(found, "work") == values_of(expected, "work")


def test_canvas_can_leave_out_the_terms_before_its_web_logs(exports):
    dataset = labelled("canvas", exports["canvas"], **{"people.where": "start >= '2025-01-01'"})
    assert set(dataset.keys["course_id"]) == set(CAMPUS.courses.filter(term="2025A")["course_id"])


def test_canvas_knows_of_work_that_was_not_handed_in(exports):
    due = labelled("canvas", exports["canvas"]).logs["work"].schedule
    assert Counter(zip(due.due_age.tolist(), due.weight.tolist(), strict=True)) == {(17, 5): 12, (3, 20): 12}


@pytest.mark.parametrize(
    ("change", "is_there"),
    [
        ("update mdl_user_enrolments set timeend = :day_20 where userid = :user", False),
        ("update mdl_user_enrolments set timeend = :day_40 where userid = :user", True),
        ("update mdl_user_enrolments set status = 1, timemodified = :day_20 where userid = :user", False),
        ("update mdl_user_enrolments set status = 1, timemodified = :day_40 where userid = :user", True),
        ("update mdl_role_assignments set roleid = 3 where userid = :user", False),
        (  # unenrolled once, and enrolled again
            (
                "insert into mdl_logstore_standard_log "
                "(component, target, action, objectid, contextlevel, courseid, relateduserid, timecreated) "
                "values ('core', 'role', 'unassigned', 5, 50, :course, :user, :day_20)"
            ),
            True,
        ),
    ],
)
def test_moodle_knows_who_was_a_student_at_the_cutoff(exports, tmp_path, change, is_there):
    student = CAMPUS.enrolments.filter(pl.col("left").is_null()).row(0, named=True)
    start = student["start"].replace(tzinfo=datetime.UTC).timestamp()
    values = {"user": student["user_id"], "course": student["course_id"]}
    with contextlib.closing(sqlite3.connect(shutil.copy(exports["moodle_database"] / "moodle.db", tmp_path))) as moodle:
        moodle.execute(change, values | {f"day_{day}": int(start) + 86_400 * day for day in (20, 40)})
        moodle.commit()
    assert (("{course} {user}".format(**values), 27) in rows_of(labelled("moodle_database", tmp_path))) == is_there


def test_moodle_leaves_out_courses_whose_log_was_purged(exports, tmp_path):
    with contextlib.closing(sqlite3.connect(shutil.copy(exports["moodle_database"] / "moodle.db", tmp_path))) as moodle:
        moodle.execute("delete from mdl_logstore_standard_log where timecreated < strftime('%s', '2024-02-01')")
        moodle.commit()
    later = CAMPUS.courses.filter(pl.col("term") != "2024A")
    assert set(labelled("moodle_database", tmp_path).keys["courseid"]) == set(later["course_id"])
