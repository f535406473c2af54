"""The simulated college as Moodle exports it: a log report and a grade sheet for each course, and a roster."""

import datetime
import re
from pathlib import Path

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.course import COURSES, MONDAYS, TERM_DAYS, TERMS, WORK, College, run

_GRADED = ("Quiz: Quiz 1", "Assignment: Assignment 1", "Quiz: Quiz 2", "Assignment: Assignment 2")
_FIRST_TEACHER, _SYSTEM = 900_001, -1
_EMAIL = pl.format("user{}@example.org", "user_id")
_DOWNLOADED = datetime.datetime(2025, 5, 5, 9, tzinfo=datetime.UTC)
# For each activity: Moodle's component, its name for the event, and its description after "The user with id '7'".
_EVENTS = {
    "page": ("Page", "Course module viewed", "viewed the 'page' activity with course module id '{item}'."),
    "video": ("URL", "Course module viewed", "viewed the 'url' activity with course module id '{item}'."),
    "quiz": (
        "Quiz",
        "Quiz attempt viewed",
        "has viewed the attempt with id '{object}' belonging to the user with id '{user}' "
        "for the quiz with course module id '{item}'.",
    ),
    "forum": (
        "Forum",
        "Discussion viewed",
        "has viewed the discussion with id '{object}' in the forum with course module id '{item}'.",
    ),
    "submit": (
        "Assignment",
        "A submission has been submitted.",
        "has submitted the submission with id '{object}' for the assignment with course module id '{item}'.",
    ),
    "teach": ("System", "Course module updated", "updated the 'page' activity with course module id '{item}'."),
    "grade": (
        "System",
        "User graded",
        "updated the grade with id '{object}' for the user with id '{user}' for the grade item with id '{item}'.",
    ),
}


def write(folder: Path, people: int, rng: Generator) -> None:
    college = run(people, rng)
    offering = pl.format("{}-{}", "course", "term").alias("course")
    courses = pl.DataFrame(
        [(f"{course}-{term}", term, start) for term, start in zip(TERMS, MONDAYS, strict=True) for course in COURSES],
        schema=["course", "term", "start"],
        orient="row",
    )
    students = college.students.with_columns(offering).rename({"student_id": "user_id"})
    teachers = courses.select("course", user_id=pl.row_index().cast(pl.Int64) + _FIRST_TEACHER)
    courses.write_csv(folder / "courses.csv")
    _roster(students, teachers).write_csv(folder / "roster.csv")
    log = _log(college, students, teachers, courses, rng)
    for table, name in (
        (log, f"logs/logs_{{}}_{_DOWNLOADED:%Y%m%d-%H%M}.csv"),
        (_grades(college, students), f"grades/{{}} Grades-{_DOWNLOADED:%Y%m%d_%H%M}-comma_separated.csv"),
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        for course in courses["course"]:
            (folder / name).with_name(f"{course}.csv").unlink(missing_ok=True)  # an earlier release's would count too
            table.filter(course=course).drop("course").write_csv(folder / name.format(course))


def _roster(students: pl.DataFrame, teachers: pl.DataFrame) -> pl.DataFrame:
    known = students.select("course", "user_id", "name", "age", "prior_education", role=pl.lit("Student"))
    staff = teachers.with_columns(name=pl.format("Teacher {}", "user_id"), role=pl.lit("Teacher"))
    roster = pl.concat([known, staff], how="diagonal")
    return roster.select("course", "user_id", "name", _EMAIL.alias("email"), "role", "age", "prior_education")


def _log(
    college: College, students: pl.DataFrame, teachers: pl.DataFrame, courses: pl.DataFrame, rng: Generator
) -> pl.DataFrame:
    submitted = college.submissions.select("row", "day", activity=pl.lit("submit"), item_id="assessment_id")
    graded = submitted.with_columns(activity=pl.lit("grade"))
    learning = pl.concat([college.clicks.select(submitted.columns), submitted, graded])
    learning = learning.join(students.select("row", "course", "user_id", "name"), on="row", maintain_order="left")
    teaching = teachers.join(pl.DataFrame({"day": range(0, TERM_DAYS, 7)}), how="cross", maintain_order="left_right")
    teaching = teaching.with_columns(
        activity=pl.lit("teach"), item_id="user_id", name=pl.format("Teacher {}", "user_id")
    )
    events = pl.concat([learning, teaching], how="diagonal")
    minute = pl.Series(rng.triangular(6 * 60, 19 * 60, 24 * 60 - 1, len(events))).cast(pl.Int64)
    events = events.with_columns(minute=minute).join(courses, on="course", maintain_order="left")
    events = events.with_row_index("object", offset=1).with_columns(
        time=pl.col("start").cast(pl.Datetime) + pl.duration(days="day", minutes="minute")
    )
    rows = pl.concat(events.filter(activity=each).select("course", "time", *_log_columns(each)) for each in _EVENTS)
    return rows.sort("time", descending=True, maintain_order=True).drop("time")


def _log_columns(activity: str) -> list[pl.Expr]:
    component, event, deed = _EVENTS[activity]
    by_system, name, nobody = activity == "grade", pl.col("name"), pl.lit("-")
    fields = {"item": "item_id", "object": "object", "user": "user_id"}
    ids = [pl.lit(_SYSTEM) if by_system else "user_id", *(fields[each] for each in re.findall(r"{(\w+)}", deed))]
    columns = {
        "Time": pl.col("time").dt.to_string("%-d/%m/%y, %H:%M"),
        "User full name": nobody if by_system else name,
        "Affected user": name if "{user}" in deed else nobody,
        "Event context": pl.format("Course: {}", "course") if by_system else pl.format(_context(component), "item_id"),
        "Component": pl.lit(component),
        "Event name": pl.lit(event),
        "Description": pl.format("The user with id '{}' " + re.sub(r"{\w+}", "{}", deed), *ids),
        "Origin": pl.lit("web"),
        "IP address": pl.lit(None, pl.String),
    }
    return [column.alias(heading) for heading, column in columns.items()]


def _context(component: str) -> str:
    return f"{'Page' if component == 'System' else component}: Item {{}}"


def _grades(college: College, students: pl.DataFrame) -> pl.DataFrame:
    """With both Real and Percentage ticked. Everything is marked out of 100."""
    work = college.submissions.join(college.assessments, on="assessment_id")
    sheet = students.rename({"total": "Course total"})
    for name, due in zip(_GRADED, WORK["due_day"], strict=False):
        # The sheet has no dates, so it lists only the work that was in by the day its marks came out.
        marks = work.filter(pl.col("due_day") == due, pl.col("day") <= due).select("row", pl.col("mark").alias(name))
        sheet = sheet.join(marks, on="row", how="left", maintain_order="left")
    names = pl.col("name").str.split(" ").list
    return sheet.select(
        "course",
        names.first().alias("First name"),
        names.last().alias("Last name"),
        *(pl.lit(None, pl.String).alias(name) for name in ("ID number", "Institution", "Department")),
        _EMAIL.alias("Email address"),
        *(
            (pl.col(name).round(2).cast(pl.Decimal(scale=2)).cast(pl.String) + sign)
            .fill_null("-")
            .alias(f"{name} ({display})")
            for name in (*_GRADED, "Course total")
            for display, sign in (("Real", ""), ("Percentage", " %"))
        ),
        pl.lit(int(_DOWNLOADED.timestamp())).alias("Last downloaded from this course"),
    )
