"""A simulated MOOC platform in the five files of KDD Cup 2015, at any size."""

import string
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from stagewise.arrays import Floats, Ints

_DAYS, _LABEL_DAYS = 30, 10
_CHAPTERS = 8
_CHUNK = 20_000  # enrolments in memory at once
# Each event, with its share of the log, its source and the category of its object.
_EVENTS = pl.DataFrame(
    [
        ("access", 0.38, "server", "sequential"),
        ("problem", 0.15, "browser", "problem"),
        ("page_close", 0.15, "browser", "html"),
        ("navigate", 0.13, "server", "vertical"),
        ("video", 0.10, "browser", "video"),
        ("discussion", 0.08, "server", "discussion"),
        ("wiki", 0.01, "server", "static_tab"),
    ],
    schema=["event", "share", "source", "category"],
    orient="row",
)
_EACH = 3  # objects of each category in a chapter
_PER_CHAPTER = 1 + _EACH * len(_EVENTS)


def write(folder: Path, people: int, rng: Generator) -> None:
    count = int(np.clip(people // 300, 2, 39))
    course_ids = _ids(count, rng)
    starts = np.datetime64("2013-10-27") + rng.integers(0, 250, count)
    pl.DataFrame({"course_id": course_ids, "from": starts, "to": starts + _DAYS - 1}).write_csv(folder / "date.csv")
    objects = _objects(course_ids, starts, rng)
    objects.write_csv(folder / "object.csv", datetime_format="%Y-%m-%dT%H:%M:%S", null_value="null")

    users = max(2 * people // 3, people // count + 1)
    user = np.sort(np.arange(people) % users)
    course = (rng.integers(count, size=users)[user] + np.arange(people)) % count  # a user's courses all differ
    keenness = rng.normal(0, 0.8, users)[user] + rng.normal(0, 0.9, people) + rng.normal(0, 0.3, count)[course]
    ids = np.arange(1, people + 1)
    enrolments = {
        "enrollment_id": ids,
        "username": _ids(users, rng).gather(user),
        "course_id": course_ids.gather(course),
    }
    pl.DataFrame(enrolments).write_csv(folder / "enrollment_train.csv")

    with (folder / "log_train.csv").open("wb") as log, (folder / "truth_train.csv").open("wb") as truth:
        for first in range(0, people, _CHUNK):
            chunk = slice(first, first + _CHUNK)
            active = _active_days(keenness[chunk], rng)
            dropout = (~active[:, _DAYS:].any(axis=1)).astype(int)
            pl.DataFrame({"id": ids[chunk], "dropout": dropout}).write_csv(truth, include_header=False)
            events = _events(active[:, :_DAYS], ids[chunk], course[chunk], starts, objects["module_id"], rng)
            events.write_csv(log, include_header=not first, datetime_format="%Y-%m-%dT%H:%M:%S")


def _ids(count: int, rng: Generator) -> pl.Series:
    alphabet = np.frombuffer((string.ascii_letters + string.digits).encode(), np.uint8)
    return pl.Series(rng.choice(alphabet, (count, 32)).view("S32").ravel()).cast(pl.String)


def _objects(course_ids: pl.Series, starts: np.ndarray, rng: Generator) -> pl.DataFrame:
    """For each course and chapter, the chapter and then its children."""
    index = np.arange(len(course_ids) * _CHAPTERS * _PER_CHAPTER)
    course, chapter, place = np.unravel_index(index, (len(course_ids), _CHAPTERS, _PER_CHAPTER))
    categories = pl.Series(["chapter", *np.repeat(_EVENTS["category"].to_list(), _EACH).tolist()])
    is_chapter = pl.col("category") == "chapter"
    children = pl.col("module_id").slice(1).str.join(" ").over(pl.row_index() // _PER_CHAPTER)
    return pl.DataFrame(
        {
            "course_id": course_ids.gather(course),
            "module_id": _ids(len(index), rng),
            "category": categories.gather(place),
            "start": (starts[course] + 4 * chapter).astype("datetime64[ms]"),
        }
    ).select(pl.exclude("start"), children=pl.when(is_chapter).then(children), start="start")


def _active_days(keenness: Floats, rng: Generator) -> np.ndarray:
    """Enrolments by days, on through the days that decide the label. Most people look in once and never return."""
    day = np.arange(_DAYS + _LABEL_DAYS)
    keen = keenness[:, None]
    arrives = (_DAYS * rng.beta(0.9, 1.6, keen.shape)).astype(int)
    stays = rng.exponential(7.5 * np.exp(0.9 * keen))
    chance = np.where(day - arrives < stays, 0.6 / (1 + np.exp(1.3 - 0.7 * keen)), 0.008)
    return (day == arrives) | ((day > arrives) & (rng.random(chance.shape) < chance))


def _events(
    active: np.ndarray, ids: Ints, course: Ints, starts: np.ndarray, objects: pl.Series, rng: Generator
) -> pl.DataFrame:
    row, day = np.nonzero(active)
    length = rng.geometric(1 / 26.5, len(row))
    session = np.repeat(np.arange(len(row)), length)
    elapsed = rng.exponential(70, len(session)).cumsum()
    elapsed -= elapsed[np.cumsum(length) - length][session]
    second = np.minimum(rng.triangular(0, 50_000, 80_000, len(row))[session] + elapsed, 86_399).astype(int)
    chapter = np.maximum(day // 4 - rng.poisson(1, len(row)), 0)[session]
    row, day = row[session], day[session]
    kind = rng.choice(len(_EVENTS), len(row), p=_EVENTS["share"].to_numpy())
    place = 1 + kind * _EACH + rng.integers(_EACH, size=len(row))
    return pl.DataFrame(
        {
            "enrollment_id": ids[row],
            "time": (starts[course[row]] + day).astype("datetime64[ms]") + 1000 * second,
            "source": _EVENTS["source"].gather(kind),
            "event": _EVENTS["event"].gather(kind),
            "object": objects.gather((course[row] * _CHAPTERS + chapter) * _PER_CHAPTER + place),
        }
    )
