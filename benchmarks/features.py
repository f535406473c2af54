"""Time and memory of the feature step, against Featuretools and against only reading the log with pandas.

    python benchmarks/features.py TASKS_DIR --featuretools PYTHON [--large] [--simulated DIR]

Every run is a fresh process, and its clock starts after the imports.
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from stopwatch import Cost, measure, report

HERE = Path(__file__).parent
ENROLMENTS = 120_000  # as in KDD Cup 2015
OULAD_CUTOFF = 27


def feature_step(recipe_name: str, folder: str) -> None:
    from stagewise.config import read_document
    from stagewise.data.export import Export
    from stagewise.features.featurizer import Featurizer
    from stagewise.recipe import Recipe

    recipe = Recipe.parse(read_document(recipe_name, "recipe"))

    def step() -> tuple[int, int]:
        export = Export.open(recipe, Path(folder))
        return Featurizer.fit(export.labelled(export.cutoffs()[0]))[1].values.shape

    report(step)


def read_csv(path: str) -> None:
    import pandas as pd

    report(lambda: pd.read_csv(path).shape)


def write_simulation(folder: Path, enrolments: int) -> None:
    from stagewise.data.simulation import simulate

    draft = folder.with_suffix(".draft")
    simulate(draft, layout="kdd2015", people=enrolments)
    draft.rename(folder)


def simulated(parent: Path, enrolments: int) -> Path:
    if not (folder := parent / f"kdd2015-{enrolments}").exists():
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write_simulation, folder, enrolments).result()
    return folder


def cost_of(step: Callable[..., None], *arguments: object) -> Cost:
    program = f"import sys; sys.path.insert(0, sys.argv[1]); import features; features.{step.__name__}(*sys.argv[2:])"
    return measure(sys.executable, "-c", program, HERE, *arguments)


def print_row(data: str, step: str, cost: Cost, against: tuple[str, Cost] | None = None) -> None:
    ratios = ""
    if against:
        name, other = against
        ratios = f"{cost.seconds / other.seconds:.3g} x the time and {cost.peak_mb / other.peak_mb:.2g} x the memory"
        ratios += f" of {name}"
    size = f"{cost.rows:,} x {cost.columns}"
    print(f"| {data} | {step} | {size} | {cost.seconds:.2f} | {cost.peak_mb:,.0f} | {ratios} |", flush=True)


def compare(tasks: Path, featuretools: str, simulations: Path, large: bool) -> None:
    print("| data | step | rows x columns | seconds | peak MB | ratio |\n|---|---|--:|--:|--:|---|")
    oulad, title = tasks / f"oulad_day{OULAD_CUTOFF}" / "train", f"OULAD, day {OULAD_CUTOFF}"
    peer = measure(featuretools, HERE / "featuretools_peer.py", "cost", oulad, OULAD_CUTOFF)
    ours = cost_of(feature_step, "oulad", oulad)
    if ours.rows != peer.rows:
        raise SystemExit(f"The rows differ: Stagewise has {ours.rows:,} and Featuretools {peer.rows:,}.")
    print_row(title, "Featuretools", peer)
    print_row(title, "Stagewise", ours, ("Featuretools", peer))

    folder = simulated(simulations, ENROLMENTS)
    reading, ours = cost_of(read_csv, folder / "log_train.csv"), cost_of(feature_step, "kdd2015", folder)
    title = f"simulated log, {reading.rows / 1e6:.1f}M events"
    print_row(title, "`pandas.read_csv`", reading)
    print_row(title, "Stagewise", ours, ("pandas", reading))
    if large:
        tenfold = cost_of(feature_step, "kdd2015", simulated(simulations, 10 * ENROLMENTS))
        print_row("ten times as many", "Stagewise", tenfold, ("the row above", ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path, help="the folder of benchmark tasks")
    parser.add_argument("--featuretools", required=True, metavar="PYTHON", help="a Python that has Featuretools")
    parser.add_argument("--large", action="store_true", help="also ten times the log, which needs 7 GB of disk")
    parser.add_argument("--simulated", type=Path, metavar="DIR", help="keep the simulated logs here, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(options.tasks, options.featuretools, options.simulated or Path(scratch), options.large)


if __name__ == "__main__":
    main()
