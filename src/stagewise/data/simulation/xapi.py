"""The simulated college as xAPI statements from a learning record store, in a file for each month."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from numpy.random import Generator

from stagewise.data.simulation.campus import EXPORTED, Campus, open_campus, uuids
from stagewise.data.simulation.writing import as_json, write_json_lines

_SITE, _ADL = "https://courses.example.org", "http://adlnet.gov/expapi"
# For each activity, its verb and its type.
_VISITS = {
    "page": (f"{_ADL}/verbs/experienced", f"{_ADL}/activities/lesson"),
    "video": ("https://w3id.org/xapi/video/verbs/played", "https://w3id.org/xapi/video/activity-type/video"),
    "quiz": (f"{_ADL}/verbs/attempted", f"{_ADL}/activities/question"),
    "forum": ("http://id.tincanapi.com/verb/viewed", "http://id.tincanapi.com/activitytype/discussion"),
}
_LEARNER = {"objectType": "Agent", "account": {"homePage": _SITE, "name": pl.col("user_id").cast(pl.String)}}
_ADMIN = {"objectType": "Agent", "mbox": "mailto:admin@example.org"}


def write(folder: Path, people: int, rng: Generator) -> None:
    lines = pl.concat(_statements(open_campus(people, rng), rng)).filter(pl.col("time") < EXPORTED)
    lines = lines.sort("time", maintain_order=True).with_columns(part=pl.col("time").dt.to_string("%Y-%m"))
    write_json_lines(lines, folder, "statements-*.jsonl.gz")


def _statements(campus: Campus, rng: Generator) -> Iterator[pl.DataFrame]:
    def named(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(id=uuids(len(rows), rng))

    course = _activity("course_id", f"{_ADL}/activities/course")
    in_course = {"contextActivities": {"parent": [course]}}
    for activity, (verb, kind) in _VISITS.items():
        visits = named(campus.visits.filter(activity=activity))
        yield _lines(visits, verb, _activity("item_id", kind), context=in_course)
    work = _activity("assessment_id", f"{_ADL}/activities/assessment")
    result = {"score": {"scaled": pl.col("mark") / 100, "raw": pl.col("mark"), "min": 0, "max": 100}}
    yield _lines(named(campus.submissions), f"{_ADL}/verbs/completed", work, result=result, context=in_course)

    # What the platform says of a learner, who need not be there.
    yield _lines(named(campus.enrolments.with_columns(time="joined")), f"{_ADL}/verbs/registered", course)
    leaving = named(campus.enrolments.with_columns(time="left"))
    yield _lines(leaving, "http://id.tincanapi.com/verb/unregistered", course)
    graded = named(campus.submissions.filter(pl.col("mark") < 50).with_columns(time="marked"))
    yield _lines(graded, f"{_ADL}/verbs/failed", course)

    mistakes = named(campus.submissions.gather_every(20).with_columns(mark=0))
    yield _lines(mistakes, f"{_ADL}/verbs/completed", work, result=result, context=in_course)
    reference = {"objectType": "StatementRef", "id": pl.col("mistake")}
    yield _lines(named(mistakes.rename({"id": "mistake"})), f"{_ADL}/verbs/voided", reference, actor=_ADMIN)


def _activity(column: str, kind: str) -> dict[str, Any]:
    address = pl.format(f"{_SITE}/{column.removesuffix('_id')}/{{}}", column)
    return {"objectType": "Activity", "id": address, "definition": {"type": kind}}


def _lines(rows: pl.DataFrame, verb: str, about: Mapping[str, Any], **more: Any) -> pl.DataFrame:
    statement = {
        "id": pl.col("id"),
        "actor": _LEARNER,
        "verb": {"id": verb, "display": {"en-US": verb.rpartition("/")[2]}},
        "object": about,
        **more,
        "timestamp": pl.col("time").dt.to_string("%FT%T%.3f+00:00"),
        "stored": (pl.col("time") + pl.duration(milliseconds=250)).dt.to_string("%FT%T%.3fZ"),
        "version": "1.0.0",
    }
    return rows.select("time", as_json(statement))
