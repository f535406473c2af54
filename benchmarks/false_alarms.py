"""Runs the checks on sound, real exports, and prints every finding. There should be none.

    python benchmarks/false_alarms.py DATA_DIR [oulad kdd2015 kdd_daily moodle retail grocery game]

An export to score is judged against a training that did not hold it: other terms, other courses or another month.
"""

import contextlib
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import real_exports as real

from stagewise.data.checks.findings import Findings, Refusal
from stagewise.data.export import Export, ExportOptions
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

Tried = Iterator[tuple[str, Findings]]


class Training:
    """All that a model would keep for the checks."""

    def __init__(self, recipe: Recipe, data: Path) -> None:
        export = Export.open(recipe, data)
        export.read_ahead(cutoffs := export.cutoffs())
        self.recipe, self.schema, self.cutoffs, self.findings = recipe, export.schema, cutoffs, export.findings
        self.profiles = [export.to_train_on(cutoff)[1] for cutoff in cutoffs]

    def findings_in(self, data: Path, as_of: object = None) -> Findings:
        export = Export.open(self.recipe, data, self.schema, ExportOptions.parse(as_of))
        with contextlib.suppress(Refusal):
            export.present(self.cutoffs, self.profiles)
        return export.findings


def oulad(data: Path, folder: Path) -> Tried:
    whole, term = real.oulad(data), pl.col("code_presentation")
    for name in ("2013B", "2013J", "2014B", "2014J"):
        others = real.oulad_where(whole, term < name if name != "2013B" else term > name)
        training = Training(real.recipe_of("oulad", cutoff="weekly"), real.write(others, folder))
        yield f"training for {name}", training.findings
        for module, _, length in whole["courses"].filter(term == name).rows():
            own = real.oulad_where(whole, (term == name) & (pl.col("code_module") == module))
            for day in range(6, length + 7, 7):
                export = real.write(real.oulad_on(own, day), folder)
                for as_of in (None, day):
                    yield f"{module} {name}, day {day}, as of {as_of}", training.findings_in(export, as_of)


def kdd(data: Path, folder: Path, name: str) -> Tried:
    whole = real.kdd(data, name)
    courses = whole["enrollments" if name == "kdd_daily" else "enrollment_train"]["course_id"].unique().sort().to_list()
    for known, new in ((courses[::2], courses[1::2]), (courses[1::2], courses[::2])):
        recipe = real.recipe_of(name, cutoff=[6, 13, 20, 29])
        training = Training(recipe, real.write(real.kdd_courses(whole, known), folder))
        yield "training", training.findings
        for some in (new, *([course] for course in new)):
            export = real.write(real.kdd_courses(whole, some), folder)
            for as_of in (None, 6, 13, 20, 29):
                yield f"{some[0][:6]} and {len(some) - 1} more, as of {as_of}", training.findings_in(export, as_of)


def moodle(data: Path, _: Path) -> Tried:
    training = Training(real.recipe_of("moodle"), data / "moodle")
    yield "training", training.findings
    yield "scoring", training.findings_in(data / "moodle")


def customers(data: Path, folder: Path, name: str) -> Tried:
    """Each month's export is trained on, and scored by the model of every month."""
    trainings: dict[object, Training] = {}
    for day in real.month_ends(data, name):
        export = real.write(real.customers_on(data, name, day), folder)
        try:
            trainings[day] = Training(real.recipe_of(name), export)
            yield f"training on {day}", trainings[day].findings
        except Refusal as refusal:
            (findings := Findings()).found = refusal.findings
            yield f"training on {day}", findings
        except StagewiseError as error:  # such as a log that is shorter than the label's window
            print(f"{name}: no training on {day}. {error}")
    for day in real.month_ends(data, name):
        export = real.write(real.customers_on(data, name, day), folder)
        for trained_on, training in trainings.items():
            for as_of in (None, day):
                yield f"{day} by the model of {trained_on}, as of {as_of}", training.findings_in(export, as_of)


def main(data: Path, names: list[str]) -> None:
    tried, alarms = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as temporary:
        for name in names or ["oulad", "kdd2015", "kdd_daily", "moodle", *real.CUSTOMER_LOGS]:
            arguments = data, Path(temporary, "export")
            family = kdd if name.startswith("kdd") else customers
            exports = (
                {"oulad": oulad, "moodle": moodle}[name](*arguments)
                if name in ("oulad", "moodle")
                else family(*arguments, name)
            )
            for what, findings in exports:
                tried[name] += 1
                alarms[name] += bool(findings.found)
                for finding in findings.found:
                    print(f"{name}, {what}: {finding}", flush=True)
    print(*(f"{name}: {alarms[name]} alarms in {count:,} exports" for name, count in tried.items()), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
