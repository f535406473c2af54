"""Classifiers that misbehave, and what must hold of a store after any fault."""

import collections
import io
import os
import signal
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from support import BIN, QUICK_OPTIONS

TRAIN = ["train", "--data", "customers.csv", "--target", "left", "--name", "churn", *QUICK_OPTIONS]
STAGEWISE = str(BIN / "stagewise")
IMPORTABLE = {"PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))}


class Faulty(ClassifierMixin, BaseEstimator):
    """Predicts from the second column, unless its fault comes first. `sign` is a file that shows it was reached."""

    def __init__(self, fault="", sign=""):
        self.fault, self.sign = fault, sign

    def fit(self, rows, labels):
        is_first = self.sign and not Path(self.sign).exists()
        if self.sign:
            Path(self.sign).touch()
        if self.fault == "raises":
            raise ZeroDivisionError("a bug in the learner")
        if self.fault == "greedy for memory":
            np.empty(2**60, np.uint8)
        if self.fault == "crashes" or (self.fault == "crashes once" and is_first):
            os.kill(os.getpid(), signal.SIGKILL)  # as the system does when memory runs out
        if self.fault == "hangs":
            time.sleep(120)
        return self

    def decision_function(self, rows):
        return -rows[:, 1]


def faulty(fault, sign=""):
    settings = {"path": "faults.Faulty", "params": {"fault": fault, "sign": str(sign)}}
    return {"name": fault, "family": "imported", "settings": settings}


def wait_until(condition, seconds=120):
    deadline = time.time() + seconds
    while not condition():
        assert time.time() < deadline, "waited in vain"
        time.sleep(0.05)


def runs(client, condition=""):
    return client.search_runs([each.experiment_id for each in client.search_experiments()], condition)


def pool_names(client):
    return collections.Counter(each.tags["model"] for each in client.search_model_versions("name = 'churn-pool'"))


def files_holding(text):
    def holds(content):
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            return any(holds(archive.read(name)) for name in archive.namelist())
        return text in (pd.read_parquet(io.BytesIO(content)).to_csv() if content[:4] == b"PAR1" else repr(content))

    return [path for path in Path().rglob("*") if path.is_file() and holds(path.read_bytes())]


def assert_clean(client):
    """Nothing is left unfinished, and no base model is in the pool twice."""
    assert not runs(client, "attributes.status = 'RUNNING'")
    logged = client.search_logged_models([each.experiment_id for each in client.search_experiments()])
    assert "PENDING" not in [each.status for each in logged]
    assert {count for name, count in pool_names(client).items() if not name.startswith("blend")} == {1}
