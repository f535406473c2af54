import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from faults import STAGEWISE, TRAIN, pool_names, runs
from support import customers, free_port, post, running, served

pytestmark = pytest.mark.services


@pytest.fixture
def database():
    """A PostgreSQL of our own on loopback. Debian keeps its programs off the PATH, and it refuses to run as root."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
    assert found[-1], "PostgreSQL's server programs are not installed"
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run([found[-1], "--pgdata", f"{folder}/data", *arguments], user=user, cwd=folder, check=True)

        control("init", "-o", "--username=mlflow --auth=trust --encoding=UTF8 --no-sync")
        control("start", "--log", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
        finally:
            control("stop", "--mode", "immediate")


@pytest.fixture
def server(database, tmp_path, monkeypatch):
    port = free_port()
    command = ["mlflow", "server", "--backend-store-uri", database, "--artifacts-destination", tmp_path / "artifacts"]
    command += ["--host", "127.0.0.1", "--port", port, "--workers", 1]
    options = {"env": {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}, "cwd": tmp_path, "stdout": subprocess.DEVNULL}
    with running(command, f"http://127.0.0.1:{port}/health", **options):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        yield mlflow.MlflowClient()


def stagewise(*arguments):
    return subprocess.check_output([STAGEWISE, *arguments], text=True)


def test_train_in_one_folder_then_blend_prune_and_serve_in_another(server, tmp_path):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seed in (0, 1):
            customers(seed=seed).to_csv("customers.csv", index=False)
            stagewise(*TRAIN)
        assert [path.name for path in Path().iterdir()] == ["customers.csv"]
    assert all(run.info.artifact_uri.startswith("mlflow-artifacts:") for run in runs(server))

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        stagewise("prune", "churn")
        assert pool_names(server)["logistic"] == 1
        assert len(list((tmp_path / "artifacts").rglob("fits.zip"))) == pool_names(server).total()
        assert "Version 3 of churn" in stagewise("blend", "churn")
        stagewise("promote", "churn")
        stagewise("prune", "churn", "--all")
        assert not [*(tmp_path / "artifacts").rglob("oof.parquet"), *(tmp_path / "artifacts").rglob("basis/*")]

        (people := customers(20, seed=2).drop(columns="left")).to_csv("new.csv", index=False)
        stagewise("predict", "churn/2", "--data", "new.csv", "--out", "risk.csv")
        with served("models:/churn@champion") as url:
            status, answer = post(url, {"dataframe_records": json.loads(people.to_json(orient="records"))})
        assert status == 200
        risks = [row["risk"] for row in answer["predictions"]]
        assert risks == pytest.approx(pd.read_csv("risk.csv").risk.tolist(), abs=1e-4)
    assert {run.info.status for run in runs(server)} == {"FINISHED"}
