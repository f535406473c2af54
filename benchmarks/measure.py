"""Train Stagewise on one task, as a user would, and print a JSON line with its held-out AUC, time and memory.

python benchmarks/measure.py TASK_DIR [--store DIR] [options of `stagewise train`]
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

import pandas as pd
import psutil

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
    if not (task / "train").is_dir():
        return ["--data", str(task / "train.csv"), "--target", "label"]
    if task.name.startswith("oulad"):
        return ["oulad", "--data", str(task / "train"), "--cutoff", task.name.split("_")[1].removeprefix("day")]
    return [str(Path(__file__).resolve().parent / "recipes" / f"{task.name}.yaml"), "--data", str(task / "train")]


def measure(task: Path, options: list[str]) -> dict[str, object]:
    seconds, peak = timed([*STAGEWISE, "train", *training_arguments(task), "--name", NAME, *options])
    answers, result = pd.read_csv(task / "test.csv"), {}
    labels = answers.pop("label").to_numpy()
    if (task / "test").is_dir():
        if "next_term" in task.name:
            subprocess.run([*STAGEWISE, "refresh", NAME, "--data", task / "test"], stdout=sys.stderr, check=True)
        model = stagewise.load(NAME)
        scores, key = model.predict(task / "test"), model.scorer.recipe.people.key
        assert len(scores) == len(answers), "it must score exactly the people in test.csv"
        risk = answers[key].merge(scores, how="left", validate="1:1").risk.to_numpy()
    else:
        model = stagewise.load(NAME)
        risk = model.predict(answers).risk.to_numpy()
        result["rows_per_s"] = round(len(answers) / seconds_for(lambda: model.predict(answers), 3))
        result["one_row_ms"] = round(1000 * seconds_for(lambda: model.predict(answers[:1]), 21), 1)
    held_out = auc_estimate(labels, risk)
    return {
        "task": task.name,
        "options": " ".join(options),
        "wall_s": round(seconds, 1),
        "auc": round(held_out.value, 5),
        "auc_error": round(held_out.error, 4),
        "cv_auc": round(model.scorer.cv_auc, 5),
        "calibration_error": round(calibration_error(labels, risk), 4),
        "peak_mb": peak,
    } | result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", type=Path)
    parser.add_argument("--store", type=Path, help="keep the MLflow store in this folder")
    arguments, options = parser.parse_known_args()
    task = arguments.task.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        (store := arguments.store or Path(scratch)).mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(store):
            print(json.dumps(measure(task, options)))
