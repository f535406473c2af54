"""The simulated college as an Open edX data package: a tracking log for each day, and two tables for each course."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.campus import EXPORTED, Campus, open_campus
from stagewise.data.simulation.writing import as_json, write_json_lines

_COURSE = pl.format("course-v1:SimX+{}+{}", "course", "term")
_BLOCK = pl.format("block-v1:SimX+{}+{}+type@{}+block@{}", "course", "term", "activity", "item_id")
_PAGE = pl.format("https://courses.example.org/xblock/{}?show_title=0", _BLOCK)
_USER = pl.col("user_id")
_UPGRADES = _USER % 5 == 0  # to the verified track, after a month
_BROWSED = {"page": "edx.ui.lms.sequence.next_selected", "video": "play_video", "quiz": "problem_show"}


def write(folder: Path, people: int, rng: Generator) -> None:
    campus = open_campus(people, rng)
    lines = pl.concat(_events(campus)).filter(pl.col("time") < EXPORTED).sort("time", maintain_order=True)
    write_json_lines(lines.with_columns(part=pl.col("time").dt.to_string("%F")), folder, "simx-edx-events-*.log.gz")

    staff = campus.courses.with_columns(user_id="teacher_id", joined=pl.col("start") - pl.duration(days=60))
    enrolments = pl.concat([campus.enrolments, staff], how="diagonal").with_row_index("id", offset=1)
    tables = {
        "student_courseenrollment": enrolments.select(
            "id",
            "user_id",
            course_id=_COURSE,
            created="joined",
            is_active=pl.col("left").is_null().cast(pl.Int8),
            mode=pl.when(_UPGRADES & pl.col("left").is_null()).then(pl.lit("verified")).otherwise(pl.lit("audit")),
        ),
        "student_courseaccessrole": staff.select("user_id", course_id=_COURSE, role=pl.lit("staff")),
    }
    for name, table in tables.items():
        for course in staff.select(_COURSE).to_series():
            file = f"{course.removeprefix('course-v1:').replace('+', '-')}-{name}-prod-analytics.sql"
            table.filter(course_id=course).write_csv(folder / file, separator="\t", datetime_format="%F %T")


def _events(campus: Campus) -> Iterator[pl.DataFrame]:
    """The field `event` is text from a browser and an object from the server, and requests are logged too."""
    visits = pl.concat([campus.visits, campus.teaching], how="diagonal")
    for activity, name in _BROWSED.items():
        yield _lines(visits.filter(activity=activity), name, as_json({"id": _BLOCK}), "browser")
    yield _lines(visits.filter(activity="forum"), "edx.forum.thread.viewed", {"id": pl.col("item_id")})
    path = pl.format("/courses/{}/xblock/{}/handler/xmodule_handler/save_user_state", _COURSE, _BLOCK)
    yield _lines(visits.filter(activity="video"), path, '{"GET": {}, "POST": {}}')
    yield _lines(visits.gather_every(100), "page_close", "", "browser", actor=pl.lit(""))  # the session had timed out

    answers = campus.submissions.with_columns(activity=pl.lit("problem"), item_id="assessment_id")
    yield _lines(answers, "problem_check", "input_1=choice_2", "browser")
    yield _lines(answers, "problem_graded", ["input_1=choice_2", "<p>Submitted</p>"], "browser")
    result = {"problem_id": _BLOCK, "grade": pl.col("mark"), "max_grade": 100, "attempts": 1}
    yield _lines(answers, "problem_check", result, module={"usage_key": _BLOCK})
    graded = {"user_id": _USER.cast(pl.String), "course_id": _COURSE, "percent_grade": pl.col("mark") / 100}
    yield _lines(answers.with_columns(time="marked"), "edx.grades.course.grade_calculated", graded)

    enrolments, upgraded = campus.enrolments, pl.col("start") + pl.duration(days=30)
    stayed = enrolments.filter(pl.col("left").is_null())
    for name, rows, mode, actor in (
        ("activated", enrolments.with_columns(time="joined"), "audit", _USER),
        ("mode_changed", stayed.filter(_UPGRADES).with_columns(time=upgraded), "verified", _USER),
        ("deactivated", enrolments.with_columns(time="left"), "audit", pl.col("teacher_id")),
    ):
        change = {"course_id": _COURSE, "user_id": _USER, "mode": mode}
        yield _lines(rows, f"edx.course.enrollment.{name}", change, actor=actor)


def _lines(
    rows: pl.DataFrame, name: str | pl.Expr, event: Any, source: str = "server", actor: pl.Expr = _USER, **context: Any
) -> pl.DataFrame:
    line = {
        "name": name,
        "context": {"course_id": _COURSE, "org_id": "SimX", "user_id": actor, **context},
        "username": actor.cast(pl.String).str.replace(r"^\d", "user$0"),
        "host": "courses.example.org",
        "event": event,
        "time": pl.col("time").dt.to_string("%FT%T%.6f+00:00"),
        "event_type": name,
        "event_source": source,
        "page": _PAGE if source == "browser" else pl.lit(None, pl.String),
    }
    return rows.select("time", as_json(line))
