"""The simulated college in the seven tables of the Open University Learning Analytics Dataset."""

from pathlib import Path

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.course import TERM_DAYS, TERMS, run

_PRESENTATIONS = dict(zip(TERMS, ("2013J", "2014B", "2014J"), strict=True))
_COHORT = (pl.col("course").alias("code_module"), pl.col("term").replace(_PRESENTATIONS).alias("code_presentation"))
_STUDENT = pl.col("student_id").alias("id_student")


def write(folder: Path, people: int, rng: Generator) -> None:
    college = run(people, rng)
    students, clicks = college.students, college.clicks
    band = 10 * (pl.col("student_id") % 10)  # like `disability`, it has no bearing on the result
    tables = {
        "courses": students.select(*_COHORT, module_presentation_length=TERM_DAYS).unique(maintain_order=True),
        "studentInfo": students.select(
            *_COHORT,
            _STUDENT,
            "gender",
            highest_education="prior_education",
            imd_band=pl.format("{}-{}%", band, band + 10),
            age_band=pl.when(pl.col("age") < 35).then(pl.lit("0-35")).otherwise(pl.lit("35-55")),
            disability=pl.when(pl.col("student_id") % 11 == 0).then(pl.lit("Y")).otherwise(pl.lit("N")),
            final_result="result",
        ),
        "studentRegistration": students.select(
            *_COHORT, _STUDENT, date_registration="joined_day", date_unregistration="left_day"
        ),
        "vle": clicks.select(*_COHORT, id_site="item_id", activity_type="activity").unique(maintain_order=True),
        "studentVle": clicks.select(*_COHORT, _STUDENT, id_site="item_id", date="day", sum_click="clicks"),
        "assessments": college.assessments.select(
            *_COHORT, "weight", id_assessment="assessment_id", assessment_type="type", date="due_day"
        ),
        "studentAssessment": college.submissions.select(
            _STUDENT, id_assessment="assessment_id", date_submitted="day", is_banked=0, score="mark"
        ),
    }
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
