"""Train one peer on one task and print a JSON line with its held-out AUC, time and memory.

    python benchmarks/peer.py TASK_DIR PEER SECONDS [PREDICTIONS.npy]

PEER is `flaml` or an AutoGluon preset (`medium`, `best`, `best_v150`). Give each an environment of its own:
    pip install "torch==2.13.0" "autogluon.tabular[lightgbm,catboost,fastai]==1.6.3" xgboost-cpu
    pip install flaml==2.8.0 lightgbm catboost xgboost-cpu scikit-learn "pandas<3"
"""

import json
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

Scorer = Callable[[pd.DataFrame], np.ndarray]


def fit_autogluon(train: pd.DataFrame, preset: str, seconds: int, folder: str) -> Scorer:
    from autogluon.tabular import TabularPredictor

    model = TabularPredictor("label", eval_metric="roc_auc", path=folder, verbosity=0)
    model.fit(train, presets=preset, time_limit=seconds)
    model.persist()
    return lambda rows: model.predict_proba(rows)[1].to_numpy()


def fit_flaml(train: pd.DataFrame, seconds: int) -> Scorer:
    from flaml import AutoML

    model = AutoML()
    model.fit(dataframe=train, label="label", task="classification", metric="roc_auc", time_budget=seconds, verbose=0)
    return lambda rows: model.predict_proba(rows)[:, 1]


def seconds_for(score: Scorer, rows: pd.DataFrame) -> float:
    start = time.perf_counter()
    score(rows)
    return time.perf_counter() - start


def main(task: Path, peer: str, seconds: int, predictions: str | None) -> None:
    train, test = pd.read_csv(task / "train.csv"), pd.read_csv(task / "test.csv")
    labels = test.pop("label")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        score = fit_flaml(train, seconds) if peer == "flaml" else fit_autogluon(train, peer, seconds, folder)
        fit_s = time.perf_counter() - start
        risk = score(test)
        result = {
            "task": task.name.removesuffix("_ft"),
            "system": peer,
            "budget_s": seconds,
            "seconds": round(fit_s, 1),
            "auc": round(roc_auc_score(labels, risk), 5),
            "rows_per_s": round(len(test) / seconds_for(score, test)),
            "one_row_ms": round(1000 * statistics.median(seconds_for(score, test[i : i + 1]) for i in range(7)), 1),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
    if predictions:
        np.save(predictions, risk)
    print(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4] if len(sys.argv) > 4 else None)
