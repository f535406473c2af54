"""The simulated college on a calendar and with numbered courses, as a learning platform would know it."""

import datetime
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.course import COURSES, MONDAYS, TERM_DAYS, TERMS, run

EXPORTED = datetime.datetime.combine(MONDAYS[-1], datetime.time()) + datetime.timedelta(TERM_DAYS)
_FIRST_TEACHER, _DAYS_TO_MARK = 900_001, 4


@dataclass(frozen=True)
class Campus:
    """Every table has the columns of `courses`, and a time that has not come by the export is blank."""

    courses: pl.DataFrame  # course_id, course, term, start, teacher_id
    enrolments: pl.DataFrame  # user_id, name, joined, left
    assignments: pl.DataFrame  # assessment_id, type, weight, due
    visits: pl.DataFrame  # user_id, time, activity, item_id
    submissions: pl.DataFrame  # user_id, time, assessment_id, type, mark, marked, left

    @property
    def teaching(self) -> pl.DataFrame:
        """The teachers' own visits, one a week, which no recipe should count."""
        weeks = self.courses.join(
            pl.DataFrame({"day": range(0, TERM_DAYS, 7)}), how="cross", maintain_order="left_right"
        )
        time = pl.col("start") + pl.duration(days="day", hours=9)
        return weeks.with_columns(user_id="teacher_id", time=time, activity=pl.lit("page"), item_id="course_id")


def open_campus(people: int, rng: Generator) -> Campus:
    college = run(people, rng)
    offered = [(course, term, start) for term, start in zip(TERMS, MONDAYS, strict=True) for course in COURSES]
    number = pl.row_index().cast(pl.Int64)
    courses = pl.DataFrame(offered, schema=["course", "term", "start"], orient="row").with_columns(
        pl.col("start").cast(pl.Datetime("us")), course_id=number + 101, teacher_id=number + _FIRST_TEACHER
    )

    def in_courses(table: pl.DataFrame) -> pl.DataFrame:
        return table.join(courses, on=["course", "term"], maintain_order="left")

    def timed(table: pl.DataFrame) -> pl.DataFrame:
        second = pl.Series(rng.triangular(6 * 3600, 20 * 3600, 24 * 3600 - 60, len(table))).cast(pl.Int64)
        return table.with_columns(time=pl.col("start") + pl.duration(days="day", seconds=pl.lit(second)))

    def at(day: str, hour: int) -> pl.Expr:
        return pl.col("start") + pl.duration(days=day, hours=hour)

    enrolments = in_courses(college.students).select(
        "row", *courses.columns, "name", user_id="student_id", joined=at("joined_day", 5), left=at("left_day", 5)
    )
    whose = enrolments.drop("name", "joined")
    visits = college.clicks.select("row", "day", "activity", "item_id").join(whose, on="row", maintain_order="left")
    work = college.submissions.drop("student_id").join(whose, on="row", maintain_order="left")
    work = work.join(college.assessments.select("assessment_id", "type"), on="assessment_id", maintain_order="left")
    marked = pl.col("time") + pl.duration(days=pl.when(type="quiz").then(0).otherwise(_DAYS_TO_MARK))
    return Campus(
        courses,
        enrolments,
        in_courses(college.assessments).with_columns(due=at("due_day", 23)),
        timed(visits),
        timed(work).with_columns(marked=pl.when(marked < EXPORTED).then(marked)),
    )


def uuids(count: int, rng: Generator) -> pl.Series:
    digits = pl.Series(np.frombuffer(rng.bytes(15 * count).hex().encode(), "S30")).cast(pl.String)
    return digits.str.replace("(.{8})(.{4})(.{3})(.{3})(.{12})", "${1}-${2}-4${3}-a${4}-${5}")
