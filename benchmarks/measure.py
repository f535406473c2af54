"""Train Stagewise on one task, as a user would, and print a JSON line with its held-out AUC, time and memory.

python benchmarks/measure.py TASK_DIR [--budget SECONDS] [--store DIR] [--predictions FILE.npy] [options of `train`]
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from tasks import has_logs, oulad_cutoff

import stagewise
from stagewise.evaluation.metrics import auc_estimate, calibration_error

STAGEWISE = [sys.executable, "-m", "stagewise"]
NAME = "benchmark"


def timed(command: list[str]) -> tuple[float, int]:
    """Wall seconds, and the peak of all its processes' memory in MB, with shared pages counted in each."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=sys.stderr)
    while True:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        with contextlib.suppress(psutil.TimeoutExpired):
            if process.wait(0.25):
                sys.exit(f"{command} failed")
            return time.perf_counter() - started, peak >> 20


def seconds_for(call: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))


def training_arguments(task: Path) -> list[str]:
    if not has_logs(task):
        return ["--data", str(task / "train.csv"), "--target", "label"]
    if cutoff := oulad_cutoff(task):
        return ["oulad", "--data", str(task / "train"), "--cutoff", str(cutoff)]
    return [str(Path(__file__).resolve().parent / "recipes" / f"{task.name}.yaml"), "--data", str(task / "train")]


def score_table(model: stagewise.Model, rows: pd.DataFrame) -> tuple[np.ndarray, float, float]:
    """The risks, then the seconds for all rows and for one."""
    risk = model.predict(rows).risk.to_numpy()
    return risk, seconds_for(lambda: model.predict(rows), 3), seconds_for(lambda: model.predict(rows[:1]), 21)


def score_export(model: stagewise.Model, people: pd.DataFrame, folder: Path) -> tuple[np.ndarray, float, float]:
    """As `score_table`, but from features on, where the peers start: their table is made before their clock runs."""
    scores, key = model.predict(folder), model.scorer.recipe.people.key
    assert len(scores) == len(people), "it must score exactly the people in test.csv"
    risk = people[key].merge(scores, how="left", validate="1:1").risk.to_numpy()
    ((scored,), _) = model.scorer.score(model.scorer.open(folder))
    stack, top, first = scored.predictor.stack, scored.predictor.top, scored.features.take(np.arange(1))
    return (
        risk,
        seconds_for(lambda: stack.predict(top, scored.features), 3),
        seconds_for(lambda: stack.predict(top, first), 21),
    )


def measure(task: Path, options: list[str], predictions: Path | None) -> dict[str, object]:
    seconds, peak = timed([*STAGEWISE, "train", *training_arguments(task), "--name", NAME, *options])
    rows, from_files = pd.read_csv(task / "test.csv"), {}
    labels = rows.pop("label").to_numpy()
    if "next_term" in task.name:
        unrefreshed = score_export(stagewise.load(NAME), rows, task / "test")[0]
        from_files["auc_without_refresh"] = round(auc_estimate(labels, unrefreshed).value, 5)
        subprocess.run([*STAGEWISE, "refresh", NAME, "--data", task / "test"], stdout=sys.stderr, check=True)
    model = stagewise.load(NAME)
    risk, all_rows, one_row = score_export(model, rows, task / "test") if has_logs(task) else score_table(model, rows)
    if has_logs(task):
        from_files["rows_per_s_from_files"] = round(len(rows) / seconds_for(lambda: model.predict(task / "test"), 3))
    if predictions:
        np.save(predictions, risk)
    held_out = auc_estimate(labels, risk)
    return {
        "seconds": round(seconds, 1),
        "auc": round(held_out.value, 5),
        "auc_error": round(held_out.error, 4),
        "cv_auc": round(model.scorer.cv_auc, 5),
        "calibration_error": round(calibration_error(labels, risk), 4),
        "peak_mb": peak,
        "rows_per_s": round(len(rows) / all_rows),
        "one_row_ms": round(1000 * one_row, 1),
    } | from_files


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", type=absolute)
    parser.add_argument("--budget", type=int)
    parser.add_argument("--store", type=absolute, help="keep the MLflow store in this folder")
    parser.add_argument("--predictions", type=absolute, help="save the held-out risks in this file")
    given, options = parser.parse_known_args()
    options += ["--budget", str(given.budget)] if given.budget else []
    with tempfile.TemporaryDirectory() as scratch:
        (store := given.store or Path(scratch)).mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(store):
            result = measure(given.task, options, given.predictions)
    print(json.dumps({"task": given.task.name, "system": "stagewise", "budget_s": given.budget} | result))


if __name__ == "__main__":
    main()
