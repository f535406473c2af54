"""Times every interface on simulated tables of awkward shapes, and prints a Markdown row for each.

python benchmarks/extremes.py [SHAPE ...]
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import STAGEWISE, seconds_for, timed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

from support import BIN, ROOT, post, served

import stagewise

BUDGET = 24
POOL = 1_000
SHAPES = {  # rows, columns of numbers, levels of the one category
    "small": (300, 19, 5),
    "long": (1_000_000, 29, 20),
    "wide": (5_000, 1_999, 20),
    "levels": (300_000, 9, 100_000),
    "pool": (2_000, 9, 5),
}
TRAIN = ["train", "--data", "table.csv", "--target", "left"]
COMMANDS = {
    "train": [*TRAIN, "--budget", str(BUDGET)],
    "blend": ["blend", "table"],
    "predict": ["predict", "table", "--data", "new.csv", "--out", "risk.csv"],
    "evaluate": ["evaluate", "table@champion", "--data", "new.csv"],
    "init": ["init", "table.csv"],
    "features": ["features", "recipe.yaml", "--data", "table.csv", "--out", "features.parquet"],
    "promote": ["promote", "table", "1"],
}


def simulated(rows: int, columns: int, levels: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    numbers, level = random.normal(size=(rows, columns)).round(3), random.integers(levels, size=rows)
    odds = numbers[:, 0] - numbers[:, 1] * numbers[:, 2] + np.sin(level) - 1
    table = pl.DataFrame(numbers, schema=[f"x{number}" for number in range(columns)])
    return table.with_columns(town="town " + pl.Series(level).cast(pl.String), left=random.logistic(size=rows) < odds)


def fill_pool() -> None:
    models = [{"family": "logistic", "grid": {"l2": np.geomspace(0.01, 1e4, POOL).round(5).tolist()}}]
    Path("many.yaml").write_text(json.dumps({"models": models, "tuning": {"trials": 0}}))
    subprocess.run([*STAGEWISE, *TRAIN, "--preset", "many.yaml"], check=True, capture_output=True)


def scoring(row: pl.DataFrame) -> dict[str, float]:
    model, frame, request = stagewise.load("table"), row.to_pandas(), {"dataframe_records": row.to_dicts()}
    with served("models:/table@champion", stderr=subprocess.DEVNULL) as url:
        assert post(url, request)[0] == 200
        return {
            "Python, one row, ms": 1000 * seconds_for(lambda: model.predict(frame), 21),
            "HTTP, one row, ms": 1000 * seconds_for(lambda: post(url, request), 21),
        }


def measure(shape: str) -> dict[str, float]:
    simulated(*SHAPES[shape], seed=0).write_csv("table.csv")
    (new := simulated(*SHAPES[shape], seed=1)).write_csv("new.csv")
    Path("recipe.yaml").write_text("label: {column: left}")
    if shape == "pool":
        fill_pool()
    seconds = {name: timed([*STAGEWISE, *arguments])[0] for name, arguments in COMMANDS.items()}
    one_row = scoring(new[:1])
    seconds["prune"] = timed([*STAGEWISE, "prune", "table", "--all"])[0]
    project = [f"-P{each}" for each in ("data=table.csv", "target=left", "name=project", f"budget={BUDGET}")]
    seconds["mlflow run"] = timed([str(BIN / "mlflow"), "run", str(ROOT), "--env-manager", "local", *project])[0]
    return seconds | one_row


def main(shapes: list[str]) -> None:
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    for shape in shapes:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
            figures = measure(shape)
        if shape == shapes[0]:
            print("| shape |", " | ".join(figures), "|")
        print(f"| {shape} |", " | ".join(f"{value:.1f}" for value in figures.values()), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(SHAPES))
