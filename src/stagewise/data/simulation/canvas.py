"""The simulated college as Canvas Data 2 snapshots: a folder of JSON Lines for each table, with its main columns."""

from pathlib import Path

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.campus import EXPORTED, Campus, open_campus, uuids
from stagewise.data.simulation.writing import as_json, write_json_lines

_CONTROLLERS = {"page": "wiki_pages", "video": "files", "quiz": "quizzes/quizzes", "forum": "discussion_topics"}
_PATHS = {"page": "pages", "video": "files", "quiz": "quizzes", "forum": "discussion_topics"}
_NUMBERED = pl.row_index("id") + 1
_TERM = pl.col("term").rank("dense")
_HAS_LEFT = pl.col("left").is_not_null()


def write(folder: Path, people: int, rng: Generator) -> None:
    campus = open_campus(people, rng)
    requests = _web_logs(campus)
    tables = {
        "enrollment_terms": campus.courses.select(id=_TERM, name="term", start_at="start").unique(maintain_order=True),
        "courses": campus.courses.select(
            id="course_id",
            course_code="course",
            workflow_state=pl.lit("available"),
            enrollment_term_id=_TERM,
            start_at=pl.when(course="BIO101").then("start"),  # the others go by their term's dates
        ),
        "enrollments": _enrollments(campus),
        "assignments": campus.assignments.select(
            id="assessment_id",
            context_id="course_id",
            context_type=pl.lit("Course"),
            workflow_state=pl.lit("published"),
            due_at="due",
            points_possible=pl.col("weight").cast(pl.Float64),
        ),
        "submissions": _submissions(campus),
        "web_logs": requests.with_columns(id=uuids(len(requests), rng)),
    }
    for name, table in tables.items():
        table = table.with_columns(pl.col(pl.Datetime).dt.to_string("%FT%T%.3fZ"))
        record = {
            "key": {"id": pl.col("id")},
            "value": pl.struct(pl.exclude("id")),
            "meta": {"ts": f"{EXPORTED:%FT%T}Z"},
        }
        without_nulls = as_json(record).str.replace_all(r',"\w+":null', "")
        lines = table.select(without_nulls, part=(pl.row_index() // 100_000).cast(pl.String).str.zfill(5))
        write_json_lines(lines, folder, f"{name}/job_simulated/part-*.json.gz")


def _enrollments(campus: Campus) -> pl.DataFrame:
    """A change of section deletes one enrolment and makes another."""
    totals = campus.visits.group_by("row").agg(last_activity_at=pl.max("time"), total_activity_time=300 * pl.len())
    students = campus.enrolments.join(totals, on="row", how="left", maintain_order="left")
    students = students.with_columns(type=pl.lit("StudentEnrollment"), section=0)
    moves = pl.col("start") + pl.duration(days=pl.col("row") % 40 + 15)
    is_moved = (pl.col("row") % 9 == 0) & ~_HAS_LEFT
    staff = campus.courses.with_columns(joined=pl.col("start") - pl.duration(days=60), section=0)
    rows = [
        students.with_columns(left=pl.when(is_moved).then(moves).otherwise("left")),
        students.filter(is_moved).with_columns(joined=moves, section=1),
        staff.with_columns(user_id="teacher_id", type=pl.lit("TeacherEnrollment")),
        staff.with_columns(user_id=pl.col("teacher_id") + 1000, type=pl.lit("StudentViewEnrollment")),
    ]
    return pl.concat(rows, how="diagonal").select(
        _NUMBERED,
        "user_id",
        "course_id",
        "type",
        "last_activity_at",
        "total_activity_time",
        course_section_id=10 * pl.col("course_id") + pl.col("section"),
        workflow_state=pl.when(_HAS_LEFT).then(pl.lit("deleted")).otherwise(pl.lit("active")),
        created_at="joined",
        updated_at=pl.coalesce("left", "joined"),
    )


def _submissions(campus: Campus) -> pl.DataFrame:
    """Everyone has a row for each assignment, and those of a student who left are marked as deleted."""
    work = campus.assignments.select("course_id", "assessment_id", "due", "weight")
    handed_in = campus.submissions.select("row", "assessment_id", "time", "mark", "marked")
    rows = campus.enrolments.join(work, on="course_id", maintain_order="left_right")
    rows = rows.join(handed_in, on=["row", "assessment_id"], how="left", maintain_order="left")
    is_marked = pl.col("marked").is_not_null()
    state = pl.when(_HAS_LEFT).then(pl.lit("deleted")).when(is_marked).then(pl.lit("graded"))
    return rows.select(
        _NUMBERED,
        "user_id",
        "course_id",
        assignment_id="assessment_id",
        workflow_state=state.when(pl.col("time").is_null()).then(pl.lit("unsubmitted")).otherwise(pl.lit("submitted")),
        submitted_at="time",
        score=pl.when(is_marked).then(pl.col("mark") * pl.col("weight") / 100),
        graded_at="marked",
        posted_at="marked",
        cached_due_date="due",
    )


def _web_logs(campus: Campus) -> pl.DataFrame:
    """Beside the students' visits are teachers', some of them made as a student, and those of an idle browser."""
    visits = pl.concat([campus.visits, campus.teaching], how="diagonal").with_columns(
        url=pl.format("/courses/{}/{}/{}", "course_id", pl.col("activity").replace(_PATHS), "item_id"),
        controller=pl.col("activity").replace(_CONTROLLERS),
        action=pl.lit("show"),
    )
    later = visits.gather_every(20).with_columns(pl.col("time") + pl.duration(days=10))
    idle = later.with_columns(
        url=pl.format("/api/v1/courses/{}/ping", "course_id"), controller=pl.lit("courses"), action=pl.lit("ping")
    )
    requests = pl.concat([visits, idle, later.with_columns(real_user_id="teacher_id")], how="diagonal")
    return (
        requests.filter(pl.col("time") < EXPORTED)
        .sort("time", maintain_order=True)
        .select(
            pl.col("time").alias("timestamp"),
            "user_id",
            "real_user_id",
            "course_id",
            "url",
            http_status=pl.lit("200"),
            web_application_controller="controller",
            web_application_action="action",
        )
    )
