"""Random people as plain Python objects, and the `Dataset` that holds them."""

import random
from dataclasses import dataclass

import numpy as np
import polars as pl

from stagewise.data.dataset import Coded, Dataset, Elsewhere, Events, Schedule

DAYS = 30
TYPES = ("forum", "video", "quiz")
WORK = {"essay": (20, 10.0), "test": (6, 30.0), "project": (-9, 60.0)}  # the age of its due date, and its weight


@dataclass(frozen=True)
class Click:
    age: int
    second: int
    count: int
    kind: str | None
    source: str
    page: int | None


@dataclass(frozen=True)
class Work:
    age: int
    item: str
    mark: float | None


@dataclass(frozen=True)
class Person:
    cohort: str
    clicks: list[Click]
    work: list[Work]
    elsewhere: list[int]
    weekday: int
    years: int
    mode: str


def people_of(seed, cohorts=("art", "law"), size=31):
    rng = random.Random(seed)

    def click():
        second = rng.choice([rng.randrange(86_400), rng.randrange(3_000), 86_399 - rng.randrange(3_000)])
        kind, page = rng.choice([*TYPES, None]), rng.choice([None, int(rng.expovariate(0.2))])
        return Click(rng.randrange(DAYS), second, rng.randint(1, 5), kind, rng.choice(["web", "app"]), page)

    def person(cohort):
        clicks = [click() for _ in range(rng.choice([0, 1, 10, 80]))]
        items = rng.choices(list(WORK), k=rng.randrange(5))
        work = [Work(rng.randrange(DAYS), item, rng.choice([None, *[rng.randrange(400) / 4] * 4])) for item in items]
        elsewhere = rng.sample(range(40), rng.randrange(3))
        return Person(cohort, clicks, work, elsewhere, rng.randrange(7), rng.randint(18, 60), rng.choice("dddde"))

    return [person(cohort) for _ in range(size) for cohort in cohorts]


def dataset_of(people, shuffle=0):
    """With the events, and the levels of every text, in an order that depends on `shuffle`."""
    rng = random.Random(shuffle)

    def shuffled(values):
        return rng.sample(values, len(values))

    def coded(texts):
        levels = shuffled(sorted(set(texts) - {None}))
        return Coded(np.array([-1 if text is None else levels.index(text) for text in texts], np.int8), levels)

    def log(field):
        entries = shuffled([(row, each) for row, person in enumerate(people) for each in getattr(person, field)])
        return np.array([row for row, _ in entries], np.int32), [each for _, each in entries]

    def floats(values):
        return np.array(values, np.float32)

    def ints(values):
        return np.array(values, np.int32)

    (click_row, clicks), (work_row, work), (other_row, other) = log("clicks"), log("work"), log("elsewhere")
    pages = [(people[row].cohort, each.page) for row, each in zip(click_row, clicks, strict=True)]
    due = shuffled(
        [(cohort, item) for cohort in sorted({each.cohort for each in people}) for item in ("essay", "test")]
    )
    return Dataset(
        keys=pl.DataFrame({"id": range(len(people))}),
        attributes=pl.DataFrame({"years": [each.years for each in people], "mode": [each.mode for each in people]}),
        cohorts=coded([each.cohort for each in people]),
        tenure=floats([each.years + DAYS for each in people]),
        weekday=ints([each.weekday for each in people]),
        elsewhere=Elsewhere(
            ints([len(each.elsewhere) for each in people]), ints([0] * len(people)), Events(other_row, ints(other))
        ),
        logs={
            "clicks": Events(
                click_row,
                ints([each.age for each in clicks]),
                second=ints([each.second for each in clicks]) if clicks else None,
                count=floats([each.count for each in clicks]),
                kinds={name: coded([getattr(each, name) for each in clicks]) for name in ("kind", "source")},
                item=coded([None if page is None else f"{cohort}/{page}" for cohort, page in pages]),
                parent=coded([None if page is None else str(page // 3) for _, page in pages]),
                release_age=floats([None if page is None else DAYS + page for _, page in pages]),
            ),
            "work": Events(
                work_row,
                ints([each.age for each in work]),
                item=coded([each.item for each in work]),
                values={"mark": floats([each.mark for each in work])},
                due_age=floats([WORK[each.item][0] for each in work]),
                weight=floats([WORK[each.item][1] for each in work]),
                schedule=Schedule(
                    [cohort for cohort, _ in due],
                    [item for _, item in due],
                    floats([WORK[item][0] for _, item in due]),
                    floats([WORK[item][1] for _, item in due]),
                ),
            ),
        },
    )
