"""The benchmark's results as Markdown tables, and a plot of AUC against time.

python benchmarks/summary.py TASKS_DIR RESULTS_DIR
"""

import math
import sys
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from results import AUTOGLUON_PRESETS, read_results
from tasks import COMPARED

from stagewise.report.charts import Axis, Chart, Series
from stagewise.risks import auc

TOLERANCE = 0.002  # a loss counts if it exceeds both this and two standard errors
RESAMPLES = 300
COSTS = {"one_row_ms": "one row, ms", "rows_per_s": "rows a second", "peak_mb": "peak MB"}


def markdown(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---", *["--:"] * (len(header) - 1)], *rows])


def by_task(runs: pd.DataFrame, figure: str) -> pd.DataFrame:
    table = runs.pivot(index="task", columns="entrant", values=figure)
    return table.loc[[task for task in COMPARED if task in table.index], runs.entrant.unique()]


def overview(runs: pd.DataFrame) -> str:
    """An entrant that lacks a task has no mean."""

    def cells(values: pd.Series, pattern: str) -> list[str]:
        return ["" if math.isnan(value) else format(value, pattern) for value in values]

    aucs = by_task(runs, "auc")
    rows = [[f"`{task}`", *cells(values, ".4f")] for task, values in aucs.iterrows()]
    rows.append(["**mean AUC**", *cells(aucs.mean(skipna=False), ".4f")])
    rows.append(["mean CV AUC", *cells(by_task(runs, "cv_auc").mean(skipna=False), ".4f")])
    rows.append(["mean seconds", *cells(by_task(runs, "seconds").mean(skipna=False), ".0f")])
    for figure, title in COSTS.items():
        means = by_task(runs, figure).apply(geometric_mean)
        rows.append([title, *cells(means, ",.1f" if figure == "one_row_ms" else ",.0f")])
    return markdown(["task", *aucs.columns], rows)


def references(runs: pd.DataFrame) -> pd.DataFrame:
    """For each task, AutoGluon's best run."""
    return runs[runs.system.isin(AUTOGLUON_PRESETS)].sort_values("auc").groupby("task").tail(1).set_index("task")


def race(runs: pd.DataFrame) -> str:
    rows = []
    for task, best in references(runs).reindex(COMPARED).dropna(subset="auc").iterrows():
        level = runs[runs.ours & (runs.task == task) & (runs.auc >= best.auc)].seconds
        ours = f"{level.min():.0f}" if len(level) else "not reached"
        rows.append([f"`{task}`", f"{best.auc:.4f}", best.entrant, f"{best.seconds:.0f}", ours])
    return markdown(["task", "reference", "its preset", "its seconds", "our seconds"], rows)


def losses(runs: pd.DataFrame, tasks: Path) -> Iterator[str]:
    """Every run of ours that is more than `TOLERANCE` below a peer, or below a run of ours with less time."""
    for task, rivals in runs.groupby("task"):
        labels = pd.read_csv(tasks / task / "test.csv", usecols=["label"]).label.to_numpy()
        ours, peers = list(rivals[rivals.ours].itertuples()), list(rivals[~rivals.ours].itertuples())
        for rival, run in [*combinations(ours, 2), *((peer, run) for peer in peers for run in ours)]:
            if (gap := rival.auc - run.auc) > TOLERANCE:
                error = paired_error(labels, rival, run)
                verdict = "a loss" if gap > 2 * error else "within noise"
                yield f"- `{task}`, {run.entrant}: {gap:.4f} (SE {error:.4f}) below {rival.entrant}: {verdict}"


def paired_error(labels: np.ndarray, one: Any, other: Any) -> float:
    """Of the difference between two runs' AUCs, by resampling the held-out rows for both alike."""
    first, second = np.load(one.risks), np.load(other.risks)
    samples = np.random.default_rng(0).integers(len(labels), size=(RESAMPLES, len(labels)))
    return float(np.std([auc(labels[rows], first[rows]) - auc(labels[rows], second[rows]) for rows in samples]))


def auc_against_time(runs: pd.DataFrame) -> Chart:
    means = pd.DataFrame({figure: by_task(runs, figure).mean(skipna=False) for figure in ("seconds", "auc")}).dropna()
    systems = runs.drop_duplicates("entrant").set_index("entrant").system
    series = [
        Series(system, np.log10(points.seconds.to_numpy()), points.auc.to_numpy(), "dotted line")
        for system, points in means.groupby(systems, sort=False)
    ]
    ticks = {math.log10(seconds): str(seconds) for seconds in (15, 30, 60, 120, 240)}
    time = Axis("seconds to train", ticks, 1, math.log10(300))
    return Chart("Mean held-out AUC against time", time, Axis.around("mean held-out AUC", list(means.auc)), series)


def main(tasks: Path, folder: Path) -> None:
    runs = read_results(folder)
    runs = runs[runs.task.isin(COMPARED)]
    print(overview(runs), race(runs), *losses(runs, tasks), sep="\n")
    (folder / "auc_against_time.svg").write_text(auc_against_time(runs).svg(), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
