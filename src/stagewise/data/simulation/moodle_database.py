"""The simulated college in Moodle's own tables, with their main columns, as an SQLite file."""

from pathlib import Path

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.campus import Campus, open_campus
from stagewise.data.simulation.writing import write_database

_TEACHER, _STUDENT, _ADMIN = 3, 5, 900_000
_COURSE_LEVEL, _MODULE_LEVEL = 50, 70
_INSERTED, _UPDATED, _DELETED = 1, 2, 3
_MODULES = {"page": "mod_page", "video": "mod_url", "quiz": "mod_quiz", "forum": "mod_forum"}
_NUMBERED = pl.row_index("id") + 1
_CONTEXT = pl.col("course_id") + 1000
# Whoever leaves is either suspended, or unenrolled, which deletes their enrolment, role and grades.
_IS_UNENROLLED = pl.col("left").is_not_null() & (pl.col("row") % 3 > 0)


def write(folder: Path, people: int, rng: Generator) -> None:
    campus = open_campus(people, rng)
    courses = campus.courses
    staff = courses.with_columns(user_id="teacher_id", joined=pl.col("start") - pl.duration(days=60), role=_TEACHER)
    members = pl.concat([campus.enrolments.with_columns(role=_STUDENT), staff], how="diagonal")
    members = members.with_columns(pl.col("name").fill_null(pl.format("Teacher {}", "user_id")))
    enrolled, names = members.filter(~_IS_UNENROLLED), pl.col("name").str.split(" ").list
    roles = ["editingteacher", "student"]
    tables = {
        "role": pl.DataFrame({"id": [_TEACHER, _STUDENT], "shortname": roles, "archetype": roles}),
        "course": courses.select(id="course_id", shortname=pl.format("{}-{}", "course", "term"), startdate="start"),
        "context": courses.select(id=_CONTEXT, contextlevel=_COURSE_LEVEL, instanceid="course_id"),
        "user": members.unique("user_id", maintain_order=True).select(
            id="user_id",
            firstname=names.first(),
            lastname=names.last(),
            email=pl.format("user{}@example.org", "user_id"),
        ),
        "enrol": courses.select(id="course_id", enrol=pl.lit("manual"), courseid="course_id"),
        "user_enrolments": enrolled.select(
            _NUMBERED,
            status=pl.col("left").is_not_null().cast(pl.Int8),
            enrolid="course_id",
            userid="user_id",
            timestart="joined",
            timeend=0,
            timecreated="joined",
            timemodified=pl.coalesce("left", "joined"),
        ),
        "role_assignments": enrolled.select(
            _NUMBERED, roleid="role", contextid=_CONTEXT, userid="user_id", timemodified="joined"
        ),
        "grade_items": campus.assignments.select(
            id="assessment_id",
            courseid="course_id",
            itemtype=pl.lit("mod"),
            itemmodule=pl.when(type="assignment").then(pl.lit("assign")).otherwise(pl.lit("quiz")),
            grademax=100.0,
        ),
        "grade_grades_history": _grade_history(campus),
        "logstore_standard_log": _log(campus, members),
    }
    in_seconds = pl.col(pl.Datetime).dt.epoch("s")
    write_database(
        folder / "moodle.db", {f"mdl_{name}": each.with_columns(in_seconds) for name, each in tables.items()}
    )


def _grade_history(campus: Campus) -> pl.DataFrame:
    """A grade's row is made blank, filled in when the work is marked, and copied once more if it is deleted."""
    work = campus.submissions
    marked = work.drop_nulls("marked").with_columns(finalgrade=pl.col("mark").cast(pl.Float64))
    changes = [
        work.with_columns(action=_INSERTED),
        marked.with_columns(action=_UPDATED, time="marked"),
        marked.filter(_IS_UNENROLLED, pl.col("marked") < pl.col("left")).with_columns(action=_DELETED, time="left"),
    ]
    return (
        pl.concat(changes, how="diagonal")
        .sort("time", maintain_order=True)
        .select(
            _NUMBERED,
            "action",
            "finalgrade",
            timemodified="time",
            itemid="assessment_id",
            userid="user_id",
            rawgrademax=100.0,
        )
    )


def _log(campus: Campus, members: pl.DataFrame) -> pl.DataFrame:
    def events(rows: pl.DataFrame, component: pl.Expr, target: str, action: str, **more: pl.Expr | str) -> pl.DataFrame:
        return rows.with_columns(component=component, target=pl.lit(target), action=pl.lit(action), **more)

    visits, module = pl.concat([campus.visits, campus.teaching], how="diagonal"), pl.col("activity").replace(_MODULES)
    work, core = campus.submissions.with_columns(item_id="assessment_id"), pl.lit("core")
    as_a_student = campus.visits.gather_every(50).with_columns(pl.col("time") - pl.duration(days=1))
    by_admin = {"user_id": pl.lit(_ADMIN, pl.Int64), "relateduserid": pl.col("user_id"), "objectid": pl.col("role")}
    parts = [
        events(visits, module, "course_module", "viewed"),
        events(as_a_student, module, "course_module", "viewed", realuserid="teacher_id"),
        events(work.filter(type="assignment"), pl.lit("mod_assign"), "assessable", "submitted"),
        events(work.filter(pl.col("type") != "assignment"), pl.lit("mod_quiz"), "attempt", "submitted"),
        # A scheduled task may write under the student's own id.
        events(work.drop_nulls("marked"), core, "user", "graded", time="marked", origin=pl.lit("cli")),
        events(members, core, "role", "assigned", time="joined", **by_admin),
        events(members.filter(_IS_UNENROLLED), core, "role", "unassigned", time="left", **by_admin),
    ]
    in_course = pl.col("component") == "core"
    return (
        pl.concat(parts, how="diagonal")
        .sort("time", maintain_order=True)
        .select(
            _NUMBERED,
            pl.format(r"\{}\event\{}_{}", "component", "target", "action").alias("eventname"),
            "component",
            "action",
            "target",
            "objectid",
            "relateduserid",
            "realuserid",
            contextid=pl.when(in_course).then(_CONTEXT).otherwise(pl.col("item_id") + 100_000),
            contextlevel=pl.when(in_course).then(_COURSE_LEVEL).otherwise(_MODULE_LEVEL),
            userid="user_id",
            courseid="course_id",
            timecreated="time",
            origin=pl.col("origin").fill_null("web"),
        )
    )
