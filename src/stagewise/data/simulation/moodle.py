"""The simulated college as Moodle exports it: a log report and a grade sheet for each course, and a roster."""

import datetime
from pathlib import Path

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.course import COURSES, TERM_DAYS, TERMS, WORK, College, run

_MONDAYS = (datetime.date(2024, 1, 15), datetime.date(2024, 9, 2), datetime.date(2025, 1, 13))
_GRADED = ("Quiz 1", "Assignment 1", "Quiz 2", "Assignment 2")
_FIRST_TEACHER = 900_001
# For each activity: Moodle's component, its name for the event, and the verb of its description.
_EVENTS = pl.DataFrame(
    [
        ("page", "Page", "Course module viewed", "viewed the 'page' activity"),
        ("video", "URL", "Course module viewed", "viewed the 'url' activity"),
        ("quiz", "Quiz", "Quiz attempt viewed", "has viewed an attempt for the quiz"),
        ("forum", "Forum", "Discussion viewed", "has viewed a discussion in the forum"),
        ("submit", "Assignment", "A submission has been submitted.", "has submitted a submission for the assignment"),
        ("teach", "System", "Course module updated", "updated the 'page' activity"),
    ],
    schema=["activity", "Component", "Event name", "verb"],
    orient="row",
)


def write(folder: Path, people: int, rng: Generator) -> None:
    college = run(people, rng)
    offering = pl.format("{}-{}", "course", "term").alias("course")
    courses = pl.DataFrame(
        [(f"{course}-{term}", term, start) for term, start in zip(TERMS, _MONDAYS, strict=True) for course in COURSES],
        schema=["course", "term", "start"],
        orient="row",
    )
    students = college.students.with_columns(offering).rename({"student_id": "user_id"})
    teachers = courses.select("course", user_id=pl.row_index().cast(pl.Int64) + _FIRST_TEACHER)
    courses.write_csv(folder / "courses.csv")
    _roster(students, teachers).write_csv(folder / "roster.csv")
    log = _log(college, students, teachers, courses, rng)
    for name, table in (("logs", log), ("grades", _grades(college, students))):
        (folder / name).mkdir(exist_ok=True)
        for course in courses["course"]:
            table.filter(course=course).drop("course").write_csv(folder / name / f"{course}.csv")


def _roster(students: pl.DataFrame, teachers: pl.DataFrame) -> pl.DataFrame:
    known = students.select("course", "user_id", "name", "age", "prior_education", role=pl.lit("Student"))
    staff = teachers.with_columns(name=pl.format("Teacher {}", "user_id"), role=pl.lit("Teacher"))
    email = pl.format("user{}@example.org", "user_id").alias("email")
    roster = pl.concat([known, staff], how="diagonal")
    return roster.select("course", "user_id", "name", email, "role", "age", "prior_education")


def _log(
    college: College, students: pl.DataFrame, teachers: pl.DataFrame, courses: pl.DataFrame, rng: Generator
) -> pl.DataFrame:
    submitted = college.submissions.select("row", "day", activity=pl.lit("submit"), item_id="assessment_id")
    learning = pl.concat([college.clicks.select(submitted.columns), submitted])
    learning = learning.join(students.select("row", "course", "user_id", "name"), on="row", maintain_order="left")
    teaching = teachers.join(pl.DataFrame({"day": range(0, TERM_DAYS, 7)}), how="cross", maintain_order="left_right")
    teaching = teaching.with_columns(
        activity=pl.lit("teach"), item_id="user_id", name=pl.format("Teacher {}", "user_id")
    )
    events = pl.concat([learning, teaching], how="diagonal")
    minute = pl.Series(rng.triangular(6 * 60, 19 * 60, 24 * 60 - 1, len(events))).cast(pl.Int64)
    return (
        events.with_columns(minute=minute)
        .join(courses, on="course", maintain_order="left")
        .join(_EVENTS, on="activity", maintain_order="left")
        .with_columns(time=pl.col("start").cast(pl.Datetime) + pl.duration(days="day", minutes="minute"))
        .sort("time", descending=True, maintain_order=True)
        .select(
            "course",
            pl.col("time").dt.to_string("%-d/%m/%y, %H:%M").alias("Time"),
            pl.col("name").alias("User full name"),
            pl.lit("-").alias("Affected user"),
            pl.format("{}: Item {}", "Component", "item_id").alias("Event context"),
            "Component",
            "Event name",
            pl.format("The user with id '{}' {} with course module id '{}'.", "user_id", "verb", "item_id").alias(
                "Description"
            ),
            pl.lit("web").alias("Origin"),
            pl.lit(None, pl.String).alias("IP address"),
        )
    )


def _grades(college: College, students: pl.DataFrame) -> pl.DataFrame:
    work = college.submissions.join(college.assessments, on="assessment_id")
    sheet = students.select("row", "course", "user_id", "total")
    for name, due in zip(_GRADED, WORK["due_day"], strict=False):
        # The sheet has no dates, so it lists only the work that was in by the day its marks came out.
        marks = work.filter(pl.col("due_day") == due, pl.col("day") <= due).select("row", pl.col("mark").alias(name))
        sheet = sheet.join(marks, on="row", how="left", maintain_order="left")
    marks_or_dash = pl.col(*_GRADED).cast(pl.String).fill_null("-")
    return sheet.select("course", "user_id", marks_or_dash, pl.col("total").round(2).alias("Course total"))
