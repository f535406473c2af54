"""Kills `stagewise train` at random moments, and checks that the same command then finishes the work.

    python benchmarks/kills.py [KILLS]

Each kill has a new folder of simulated customers. Every other one starts with a champion, which must go on serving;
the rest start without a store. It ends with an error at the first check that fails.
"""

import contextlib
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}

import mlflow
import numpy as np
import psutil
from faults import STAGEWISE, TRAIN, assert_clean
from support import customers, fit

COMMAND = [STAGEWISE, *TRAIN, "--set=workers=1"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextlib.contextmanager
def new_folder(with_champion: bool) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        customers().to_csv("customers.csv", index=False)
        if with_champion:
            fit(Path("customers.csv"), models=["naive_bayes"])
        yield


def champions_risks() -> np.ndarray:
    risks = mlflow.pyfunc.load_model("models:/churn@champion").predict(customers(50, seed=1))["risk"].to_numpy()
    assert ((risks > 0) & (risks < 1)).all()
    return risks


def train(killed_at: float = math.inf) -> tuple[bool, float]:
    """Whether it was killed, and its CPU seconds, which unlike the clock do not depend on what else is running."""
    training, seconds = psutil.Popen(COMMAND, **QUIET), 0.0
    while training.poll() is None:
        if (seconds := sum(training.cpu_times()[:2])) >= killed_at:
            training.kill()
        time.sleep(0.01)
    assert training.wait() in (0, -signal.SIGKILL)
    return training.wait() != 0, seconds


def undisturbed(with_champion: bool) -> tuple[float, np.ndarray]:
    with new_folder(with_champion):
        return train()[1], champions_risks()


def main(kills: int) -> None:
    references, chance, done = [undisturbed(False), undisturbed(True)], random.Random(0), 0
    for _ in range(3 * kills):  # a training that finishes before its moment does not count
        with_champion = bool(done % 2)
        seconds, expected = references[with_champion]
        with new_folder(with_champion):
            killed, moment = train(killed_at=chance.uniform(0.4, 1) * seconds)  # before that it only imports
            if not killed:
                continue
            if with_champion:
                champions_risks()
            told = subprocess.run(COMMAND, check=True, capture_output=True, text=True).stderr
            assert_clean(mlflow.MlflowClient())
            np.testing.assert_allclose(champions_risks(), expected, atol=1e-6)
            print(f"Killed at {moment:.2f} of {seconds:.2f} CPU s; {told.count('(from the pool)')} models reused.")
        if (done := done + 1) == kills:
            print(f"All {kills} resumed runs ended with a clean store and the champion of an undisturbed run.")
            return
    sys.exit(f"Only {done} trainings were killed before they finished.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
