"""Damages real exports at random, and counts how many of the harmful damages are refused or put right.

    python benchmarks/damages.py DATA_DIR [SEED] [oulad kdd2015 retail grocery game]

A damage is harmful if, with every check accepted and nothing put right, it changes over a tenth of the top 200.
It is caught if the command is refused, or if among the people who are still listed it changes no more than that.
"""

import contextlib
import datetime
import logging
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}

import pandas as pd
import polars as pl
import real_exports as real
from real_exports import Tables

import stagewise
from stagewise.data.checks.catalog import NAMES

TOP, REPEATS = 200, 4
QUICK = {"models": ["logistic", "lightgbm"], "tuning.trials": 0, "folds": 3, "workers": 0}


@dataclass(frozen=True)
class Case:
    """A model's training data, a sound export for it to score, and where things are in them."""

    recipe: str
    settings: dict[str, object]
    training: Tables
    export: Tables
    log: str
    person: list[str]
    time: str
    day: pl.Expr  # a whole number
    values: tuple[str, str] | None = None  # a table, and its column of marks or amounts
    people: str | None = None

    def with_log(self, log: pl.DataFrame) -> Tables:
        return self.export | {self.log: log}

    @property
    def events(self) -> pl.DataFrame:
        return self.export[self.log]

    @property
    def days_back(self) -> pl.Expr:
        return self.day.max() - self.day


@dataclass(frozen=True)
class Damaged:
    size: object
    tables: Tables
    # Where reading puts it right, what a program would do that did not.
    naive_tables: Tables | None = None
    naive_options: dict[str, object] | None = None


def cut_off(case: Case, chance: random.Random) -> Damaged:
    order, kept = chance.choice(["person", "oldest first", "newest first"]), chance.choice([0.3, 0.5, 0.7, 0.9])
    log = case.events.sort(case.person if order == "person" else case.time, descending=order == "newest first")
    return Damaged((order, kept), case.with_log(log.head(int(kept * len(log)))))


def rows_lost_at_random(case: Case, chance: random.Random) -> Damaged:
    kept = chance.choice([0.3, 0.5, 0.7])
    return Damaged(kept, case.with_log(case.events.sample(fraction=kept, seed=chance.randrange(99))))


def days_missing(case: Case, chance: random.Random) -> Damaged:
    length, back = chance.choice([7, 14, 30]), chance.randint(1, 14)
    return Damaged(
        (length, back), case.with_log(case.events.filter(~case.days_back.is_between(back, back + length - 1)))
    )


def short_history(case: Case, chance: random.Random) -> Damaged:
    days = chance.choice([7, 14, 21])
    return Damaged(days, case.with_log(case.events.filter(case.days_back < days)))


def stale_gradebook(case: Case, chance: random.Random) -> Damaged | None:
    if case.recipe != "oulad":
        return None
    work, behind = case.export["studentAssessment"], chance.choice([7, 14, 28])
    module = chance.choice(sorted(set(case.export["assessments"]["code_module"])))
    own = case.export["assessments"].filter(code_module=module)["id_assessment"].implode()
    is_late = pl.col("id_assessment").is_in(own) & (pl.col("date_submitted") > case.settings["cutoff"] - behind)
    return Damaged((module, behind), case.export | {"studentAssessment": work.filter(~is_late)})


def another_unit(case: Case, chance: random.Random) -> Damaged | None:
    if case.values is None:
        return None
    (table, column), factor = case.values, chance.choice([0.01, 0.1, 0.2, 10, 100])
    return Damaged(factor, case.export | {table: case.export[table].with_columns(pl.col(column) * factor)})


def pasted_together(case: Case, chance: random.Random) -> Damaged:
    days = chance.choice([3, 7, 14, 999])
    return Damaged(days, case.with_log(pl.concat([case.events, case.events.filter(case.days_back < days)])))


def overlapping_files(case: Case, chance: random.Random) -> Damaged:
    days = chance.choice([3, 7, 14, 999])
    again = case.events.filter(case.days_back < days)
    return Damaged(days, case.export | {f"{case.log}_2": again}, case.with_log(pl.concat([case.events, again])))


def misdated_rows(case: Case, chance: random.Random) -> Damaged | None:
    if "cutoff" in case.settings:  # a fixed day does not move
        return None
    rows, ahead = chance.choice([3, 12, 40]), chance.choice([10, 31, 365])
    step = datetime.timedelta(ahead) if case.events.schema[case.time].is_temporal() else 86_400 * ahead
    late = case.events.filter(case.days_back < 14).sample(rows, seed=chance.randrange(99))
    log = pl.concat([case.events, late.with_columns(pl.col(case.time) + step)], how="vertical_relaxed")
    last = datetime.date(1970, 1, 1) + datetime.timedelta(log.select(case.day.max()).item())
    return Damaged((rows, ahead), case.with_log(log), naive_options={"as_of": last})


def training_month_missing(case: Case, chance: random.Random) -> Damaged | None:
    if "cutoff" in case.settings:
        return None
    back = chance.randint(5, 60)
    log = case.training[case.log].filter(~case.days_back.is_between(back, back + 29))
    return Damaged(back, case.training | {case.log: log})


def training_on_survivors(case: Case, chance: random.Random) -> Damaged | None:
    if case.people is None:
        return None
    days = chance.choice([30, 60, 90])
    stayed = case.training[case.log].filter(case.days_back < days).select(case.person).unique()
    return Damaged(
        days, case.training | {case.people: case.training[case.people].join(stayed, case.person, how="semi")}
    )


def training_on_a_running_term(case: Case, chance: random.Random) -> Damaged | None:
    if case.recipe != "oulad":
        return None
    day, placeholder = chance.choice([90, 120, 180]), chance.choice([None, "In progress", "Pass"])
    is_running, left = pl.col("code_presentation") == "2014B", pl.col("date_unregistration")
    info = case.training["studentInfo"].join(case.training["studentRegistration"], case.person)
    result = pl.when(~is_running | (left <= day)).then("final_result").otherwise(pl.lit(placeholder, pl.String))
    tables = {
        "studentInfo": info.with_columns(result).select(case.training["studentInfo"].columns),
        "studentRegistration": case.training["studentRegistration"].with_columns(
            pl.when(~is_running | (left <= day)).then(left)
        ),
        "studentVle": case.training["studentVle"].filter(~is_running | (pl.col("date") <= day)),
    }
    return Damaged((day, placeholder), case.training | tables)


Damage = Callable[[Case, random.Random], Damaged | None]
OF_EXPORTS: list[Damage] = [
    cut_off, rows_lost_at_random, days_missing, short_history, stale_gradebook, another_unit, pasted_together,
    overlapping_files, misdated_rows,
]  # fmt: skip
OF_TRAININGS: list[Damage] = [training_month_missing, training_on_survivors, training_on_a_running_term]


def cases(data: Path, name: str, chance: random.Random) -> Iterator[Case]:
    if name == "oulad":
        whole, term = real.oulad(data), pl.col("code_presentation")
        for day in (27, chance.choice([41, 55, 69, 83])):
            training, export = (
                real.oulad_where(whole, term < "2014J"),
                real.oulad_on(real.oulad_where(whole, term == "2014J"), day),
            )
            key, settings = [*real.PRESENTATION, "id_student"], {"cutoff": day, "logs.clicks.file": "studentVle*"}
            marks = ("studentAssessment", "score")
            yield Case(
                name, settings, training, export, "studentVle", key, "date", pl.col("date"), marks, "studentInfo"
            )
    elif name == "kdd2015":
        whole = real.kdd(data, name)
        course = chance.choice(
            whole["enrollment_train"]["course_id"].value_counts().filter(pl.col("count") > 800)["course_id"].sort()
        )
        others = sorted(set(whole["enrollment_train"]["course_id"]) - {course})
        training, export = real.kdd_courses(whole, others), real.kdd_courses(whole, [course])
        settings, day = {"cutoff": 29, "logs.events.file": "log_train*"}, pl.col("time").dt.epoch("d")
        yield Case(name, settings, training, export, "log_train", ["enrollment_id"], "time", day)
    else:
        (_, log, moment), ends, recipe = real.CUSTOMER_LOGS[name], real.month_ends(data, name), real.recipe_of(name)
        stated = next(iter(recipe.logs.values()))
        for trained in chance.sample(range(6, 10), 2):
            training, export = (
                real.customers_on(data, name, ends[each]) for each in (trained, trained + chance.randint(1, 2))
            )
            values, people = (
                (log, next(each for each in stated.values if each in export[log].columns)),
                recipe.people.file,
            )
            yield Case(
                name,
                {},
                training,
                export,
                log,
                recipe.people.key,
                str(stated.time),
                moment.dt.epoch("d"),
                values,
                people,
            )


def trained_on(case: Case, tables: Tables, accept: list[str]) -> stagewise.Model:
    own = real.RECIPES / f"{case.recipe}.yaml"
    data, settings = real.write(tables, Path("training")), QUICK | case.settings
    return stagewise.train(own if own.exists() else case.recipe, data, settings=settings, accept=accept)


def risks(model: stagewise.Model, case: Case, tables: Tables, **options: object) -> pd.Series:
    return model.predict(real.write(tables, Path("export")), **options).set_index(case.person).risk


def changes_the_top(sound: pd.Series, damaged: pd.Series) -> bool:
    top = sound.nlargest(TOP).index
    return len(top.difference(damaged.nlargest(TOP).index)) > len(top) / 10


def judged(case: Case, model: stagewise.Model, sound: pd.Series, damaged: Damaged, in_training: bool) -> str:
    def listed(tables: Tables, accept: list[str], **options: object) -> tuple[pd.Series, bool]:
        if in_training:
            return risks(trained_on(case, tables, accept), case, case.export, accept=NAMES), False
        frame = model.predict(real.write(tables, Path("export")), accept=accept, **options)
        return frame.set_index(case.person).risk, any(each["result"] == "left out" for each in frame.attrs["findings"])

    with contextlib.suppress(stagewise.StagewiseError):  # if nobody is left to list, it is harmful
        if not changes_the_top(
            sound, listed(damaged.naive_tables or damaged.tables, NAMES, **damaged.naive_options or {})[0]
        ):
            return "harmless"
    try:
        checked, left_some_out = listed(damaged.tables, [])
    except stagewise.StagewiseError:
        return "refused"
    if in_training and case.recipe == "oulad":  # a term that is left out is right, though it costs its rows
        sound = listed(real.oulad_where(case.training, pl.col("code_presentation") < "2014B"), [])[0]
    if changes_the_top(sound[sound.index.isin(checked.index)] if left_some_out else sound, checked):
        return "missed"
    return "refused" if left_some_out else "put right"


def main(data: Path, seed: int, names: list[str]) -> None:
    counts = {damage.__name__.replace("_", " "): Counter[str]() for damage in OF_EXPORTS + OF_TRAININGS}
    for name in names or ["oulad", "kdd2015", *real.CUSTOMER_LOGS]:
        for case in cases(data, name, chance := random.Random(f"{seed} {name}")):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                sound = risks(model := trained_on(case, case.training, []), case, case.export)
                for damage in OF_EXPORTS * REPEATS + OF_TRAININGS:
                    if damaged := damage(case, chance):
                        result = judged(case, model, sound, damaged, damage in OF_TRAININGS)
                        counts[damage.__name__.replace("_", " ")][result] += 1
                        if result == "missed":
                            print(f"Missed in {name}: {damage.__name__} {damaged.size}", flush=True)
    counts["all"] = sum(counts.values(), Counter())
    print("| damage | tried | harmful | refused | put right | missed |\n|---|---|---|---|---|---|")
    for kind, each in counts.items():
        cells = [each.total(), each.total() - each["harmless"], each["refused"], each["put right"], each["missed"]]
        print(f"| {kind} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    logging.getLogger("stagewise").setLevel(logging.ERROR)
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 0, sys.argv[3:])
