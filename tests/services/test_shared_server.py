import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import boto3
import mlflow
import pandas as pd
import pytest
from databases import postgresql
from faults import STAGEWISE, TRAIN, pool_names, runs
from mlflow.server.auth.client import AuthServiceClient
from support import QUICK_OPTIONS, customers, free_port, post, running, served

from stagewise.data.simulation import simulate

pytestmark = pytest.mark.services


@pytest.fixture
def database():
    with postgresql() as url:
        yield url


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """SeaweedFS on loopback, as an S3 store. Gives the settings that reach it, and a function that lists its files."""
    weed = shutil.which("weed")
    assert weed, "SeaweedFS is not installed"
    (folder := tmp_path / "seaweed").mkdir()
    identity = {"name": "mlflow", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}
    (config := folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    command = [weed, "server", "-s3", f"-dir={folder}", f"-s3.config={config}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    address = f"http://127.0.0.1:{ports['s3.port']}"
    with running(command, f"{address}/healthz", cwd=folder, stderr=subprocess.DEVNULL):
        keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret"}
        s3 = boto3.client("s3", "us-east-1", endpoint_url=address, **keys)
        s3.create_bucket(Bucket="artifacts")
        settings = {name.upper(): value for name, value in keys.items()} | {"MLFLOW_S3_ENDPOINT_URL": address}

        def files(name):
            found = s3.get_paginator("list_objects_v2").paginate(Bucket="artifacts").search("Contents[].Key")
            return [key for key in found if key and Path(key).match(name)]

        yield settings | {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}, files


@contextlib.contextmanager
def tracking_server(database, folder, monkeypatch, *options, env={}):  # noqa: B006
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [
        "mlflow",
        "server",
        "--backend-store-uri",
        database,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
    ]
    environment = env | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running([*command, *options], f"{address}/health", env=environment, cwd=folder, stdout=subprocess.DEVNULL):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        yield address


def log_in(monkeypatch, user):
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", f"password of {user}")


@pytest.fixture
def server(database, bucket, tmp_path, monkeypatch):
    """With a login, and artifacts in S3. Its users are `analyst` and `guest`, who may read each other's work."""
    (config := tmp_path / "auth.ini").write_text(
        f"[mlflow]\ndefault_permission = READ\ndatabase_uri = sqlite:///{tmp_path}/auth.db\nadmin_username = admin\n"
        "admin_password = password of admin\nauth_cache_ttl_seconds = 600\n"
        "authorization_function = mlflow.server.auth:authenticate_request_basic_auth\n"
    )
    environment = bucket[0] | {
        "MLFLOW_AUTH_CONFIG_PATH": str(config),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "for this test",
    }
    options = ["--app-name", "basic-auth", "--artifacts-destination", "s3://artifacts"]
    with tracking_server(database, tmp_path, monkeypatch, *options, env=environment) as address:
        log_in(monkeypatch, "admin")
        for user in ("analyst", "guest"):
            AuthServiceClient(address).create_user(user, f"password of {user}")
        log_in(monkeypatch, "analyst")
        yield mlflow.MlflowClient()


def stagewise(*arguments):
    return subprocess.check_output([STAGEWISE, *arguments], text=True)


def test_train_in_one_folder_then_blend_prune_and_serve_in_another(server, bucket, command, monkeypatch):
    _, files = bucket
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seed in (0, 1):
            customers(seed=seed).to_csv("customers.csv", index=False)
            stagewise(*TRAIN)
        assert [path.name for path in Path().iterdir()] == ["customers.csv"]
    assert all(run.info.artifact_uri.startswith("mlflow-artifacts:") for run in runs(server))

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        stagewise("prune", "churn")
        assert pool_names(server)["logistic"] == 1
        assert len(files("fits.zip")) == pool_names(server).total()
        assert "Version 3 of churn" in stagewise("blend", "churn")
        stagewise("promote", "churn")
        stagewise("prune", "churn", "--all", "--forget")
        assert len(files("stack.zip")) == len(files("report.html")) == 1
        assert not [*files("oof.parquet"), *files("basis/*")]

        (people := customers(20, seed=2).drop(columns="left")).to_csv("new.csv", index=False)
        stagewise("predict", "churn/3", "--data", "new.csv", "--out", "risk.csv")
        with served("models:/churn@champion") as url:
            status, answer = post(url, {"dataframe_records": json.loads(people.to_json(orient="records"))})
        assert status == 200
        risks = [row["risk"] for row in answer["predictions"]]
        assert risks == pytest.approx(pd.read_csv("risk.csv").risk.tolist(), abs=1e-4)

        customers().to_csv("customers.csv", index=False)
        for user, cause in (("guest", "has no right"), ("nobody", "asks for a login")):
            with monkeypatch.context() as other:
                log_in(other, user)
                assert cause in command(*TRAIN)[1]
    assert {run.info.status for run in runs(server)} == {"FINISHED"}


def test_sixty_cutoffs_train_and_blend_on_postgresql(database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
    simulate(Path("course"), people=200)
    cutoffs = ["--cutoff", ",".join(map(str, range(6, 66))), "--set=models=[naive_bayes]", "--set=folds=2"]
    assert "day 65" in stagewise("train", "demo", "--data", "course", *QUICK_OPTIONS, *cutoffs)
    assert "day 65" in stagewise("blend", "demo")
    version = mlflow.MlflowClient().get_model_version("demo", "2")
    assert version.description.endswith(f"{version.run_id}/artifacts/members.md)")
