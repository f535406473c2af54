"""Three terms of a simulated college: who enrols, what they click, what they hand in and how it ends."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from stagewise.arrays import Floats

COURSES = ("BIO101", "ECO110", "MAT120", "PSY105")
TERMS = ("2024A", "2024B", "2025A")
MONDAYS = (datetime.date(2024, 1, 15), datetime.date(2024, 9, 2), datetime.date(2025, 1, 13))  # of each term
TERM_DAYS = 100
ACTIVITIES = ("page", "video", "quiz", "forum")
WORK = pl.DataFrame(
    {
        "type": ["quiz", "assignment", "quiz", "assignment", "exam"],
        "due_day": [10, 24, 45, 66, 95],
        "weight": [5, 20, 10, 25, 40],
    }
)
_ITEMS_A_WEEK = 2 * len(ACTIVITIES)
_WEEKS = TERM_DAYS // 7 + 1


@dataclass(frozen=True)
class College:
    students: pl.DataFrame  # with `row`, by which the other tables refer to an enrolment, and `total`
    clicks: pl.DataFrame
    assessments: pl.DataFrame
    submissions: pl.DataFrame


def write(folder: Path, people: int, rng: Generator) -> None:
    college = run(people, rng)
    college.students.drop("row", "total").write_csv(folder / "students.csv")
    college.clicks.drop("row").write_csv(folder / "clicks.csv")
    college.assessments.write_csv(folder / "assessments.csv")
    college.submissions.drop("row").write_csv(folder / "submissions.csv")


def run(people: int, rng: Generator) -> College:
    students = _enrol(people, rng)
    effort = _effort(students, rng)
    clicks = _clicks(students, effort, rng)
    assessments = (
        pl.DataFrame({"term": TERMS})
        .join(pl.DataFrame({"course": COURSES}), how="cross", maintain_order="left_right")
        .join(WORK, how="cross", maintain_order="left_right")
        .select(pl.row_index("assessment_id").cast(pl.Int64) + 1001, "course", "term", *WORK.columns)
    )
    submissions, total = _submissions(students, effort, rng)
    left = pl.col("left_day").is_not_null()
    result = pl.when(left).then(pl.lit("Withdrawn")).when(pl.col("total") < 50).then(pl.lit("Fail"))
    students = students.with_columns(total=total).with_columns(result=result.otherwise(pl.lit("Pass")))
    return College(students.drop("cohort", "ability", "diligence", "fade"), clicks, assessments, submissions)


def _enrol(people: int, rng: Generator) -> pl.DataFrame:
    """The students' table, with the hidden traits that drive everything else."""
    persons = people - people // 8
    again = rng.choice(persons, people - persons, replace=False)
    person = np.r_[np.arange(persons), again]
    course, term = rng.integers(len(COURSES), size=persons), rng.integers(len(TERMS), size=persons)
    course = np.r_[course, (course[again] + rng.integers(1, len(COURSES), len(again))) % len(COURSES)]
    term = np.r_[term, np.minimum(term[again] + (rng.random(len(again)) < 0.4), len(TERMS) - 1)]

    education = rng.choice(3, persons, p=[0.3, 0.5, 0.2])[person]
    age = (18 + rng.gamma(1.2, 6, persons)).astype(int)[person]
    ability = rng.normal(0, 0.95, persons)[person] + 0.3 * (education - 1)
    diligence = rng.normal(0, 0.9, persons)[person] + rng.normal(0, 0.4, people)
    entry_score = np.clip(62 + 8 * ability + rng.normal(0, 9, persons)[person], 0, 100).round()
    joined = np.where(rng.random(people) < 0.07, rng.integers(1, 15, people), -rng.integers(0, 45, people))
    # School leavers and the oldest lose heart soonest, and so do the weaker of those who join late.
    strain = 0.5 * (age < 20) + 0.5 * (age > 38) + 1.0 * ((joined > 0) & (ability < 0)) - 0.25 * diligence
    fade = 0.006 * np.exp(strain + rng.normal(0, 0.7, people))
    leaves = rng.random(people) < 1 / (1 + np.exp(2.9 + 1.0 * diligence + 0.8 * ability - 45 * fade))
    left = np.maximum(joined + 1, rng.beta(1.6, 1.8, people) * TERM_DAYS).astype(int)
    return pl.DataFrame(
        {
            "row": np.arange(people),
            "student_id": person + 1,
            "course": pl.Series(COURSES).gather(course),
            "term": pl.Series(TERMS).gather(term),
            "name": "Student " + pl.Series(person + 1).cast(pl.String).str.zfill(4),
            "gender": pl.Series(["F", "M"]).gather(rng.integers(2, size=persons)[person]),
            "age": age,
            "prior_education": pl.Series(["Secondary", "College", "Degree"]).gather(education),
            "entry_score": pl.Series(entry_score, dtype=pl.Int64).set(pl.Series(rng.random(people) < 0.06), None),
            "joined_day": joined,
            "left_day": pl.Series(left).set(pl.Series(~leaves), None),
            "cohort": term * len(COURSES) + course,
            "ability": ability,
            "diligence": diligence,
            "fade": fade,
        }
    )


def _effort(students: pl.DataFrame, rng: Generator) -> Floats:
    """Students by days: around 1 at first, fading and wandering, and 0 while not enrolled."""
    day = np.arange(TERM_DAYS)
    diligence, fade, joined = (students[name].to_numpy()[:, None] for name in ("diligence", "fade", "joined_day"))
    left = students["left_day"].fill_null(10 * TERM_DAYS).to_numpy()[:, None]
    mood = rng.normal(0, 0.04, (len(students), TERM_DAYS)).cumsum(axis=1)
    letting_go = np.clip((left - day) / 18, 0, 1)
    return np.exp(0.6 * diligence - fade * day + mood) * letting_go * (day >= joined)


def _clicks(students: pl.DataFrame, effort: Floats, rng: Generator) -> pl.DataFrame:
    calendar = np.arange(TERM_DAYS)
    days_to_go = WORK["due_day"].to_numpy()[:, None] - calendar
    rush = 1 + 1.2 * np.where(days_to_go >= 0, 0.6 ** np.abs(days_to_go), 0).sum(axis=0)
    weekend = np.where(calendar % 7 >= 5, 0.55, 1)
    cohort = students["cohort"].to_numpy()
    # Courses and people differ in how much they click, for reasons that have nothing to do with risk.
    habit = np.array([1, 0.6, 1.4, 0.8])[cohort % len(COURSES)] * rng.lognormal(0, 0.3, len(students))
    rate = effort * rush * weekend * habit[:, None]
    visits = (rng.random(rate.shape) < 1 - np.exp(-0.5 * rate)) * (1 + rng.poisson(0.5 + 0.4 * rate))
    row, day = np.divmod(np.repeat(np.arange(visits.size), visits.ravel()), TERM_DAYS)

    ability, diligence = students["ability"].to_numpy()[row], students["diligence"].to_numpy()[row]
    activity = np.searchsorted([0.45, 0.7, 0.87], rng.random(len(row)) ** np.exp(-0.2 * ability))
    behind = rng.poisson(0.35 * np.exp(-0.6 * diligence))
    week = np.maximum(day // 7 - behind, 0)
    item = (cohort[row] * _WEEKS + week) * _ITEMS_A_WEEK + 2 * activity + rng.integers(2, size=len(row))
    return students.select("row", "student_id", "course", "term")[row].with_columns(
        day=day,
        activity=pl.Series(ACTIVITIES).gather(activity),
        item_id=50_001 + item,
        clicks=rng.geometric(np.array([0.4, 0.6, 0.15, 0.3])[activity]),
    )


def _submissions(students: pl.DataFrame, effort: Floats, rng: Generator) -> tuple[pl.DataFrame, Floats]:
    """The work handed in, and each student's weighted total, in which missing work counts as 0."""
    due, shape = WORK["due_day"].to_numpy(), (len(students), len(WORK))
    preparation = np.column_stack([effort[:, max(day - 14, 0) : day].mean(axis=1) for day in due])
    ability = students["ability"].to_numpy()[:, None]
    # Study pays less and less, and makes up for most where ability is least.
    gain = np.tanh(1.3 * preparation) * (26 - 3 * ability)
    later_form = rng.normal(0, 4, (len(students), 1)) * (due > 30)
    marks = np.clip(46 + 12 * ability + gain + later_form + rng.normal(0, 9, shape), 0, 100).round()
    day = due - rng.poisson(1.5 * np.minimum(preparation, 2)) + rng.poisson(2.5 * np.exp(-3 * preparation))
    day = np.minimum(day, TERM_DAYS - 1)
    enrolled = np.take_along_axis(effort, day, axis=1) > 0
    handed_in = enrolled & (rng.random(shape) > 0.02 + 0.55 * np.exp(-5 * preparation))
    row, work = np.nonzero(handed_in)
    submissions = students.select("row", "student_id")[row].with_columns(
        assessment_id=1001 + students["cohort"].to_numpy()[row] * len(WORK) + work,
        day=day[handed_in],
        mark=marks[handed_in].astype(int),
    )
    return submissions, (marks * handed_in) @ WORK["weight"].to_numpy() / 100
