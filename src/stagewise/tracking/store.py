"""The MLflow store and its runs. Every call names its run, so a caller's active run is left alone."""

import contextlib
import itertools
import json
import os
import re
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import mlflow
import psutil
from mlflow.entities import Metric, Param, RunTag
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy.exc import SQLAlchemyError

from stagewise.errors import StagewiseError
from stagewise.tracking.database import prepare_database

Kind = Literal["pipeline", "stage", "model", "seed", "study", "evaluation"]

_PROCESS_TAG = "process"
_LEADERBOARD_VIEW = {
    "selectedColumns": ["attributes.`Models`", "metrics.`cv_auc`", "tags.`kind`", "tags.`family`"],
    "orderByKey": "metrics.`cv_auc`",
    "orderByAsc": False,
}
_EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    "mlflow.sharedViewState.leaderboard": json.dumps(_LEADERBOARD_VIEW),  # the view that `Run.link` opens
}


class Unreadable(StagewiseError):
    """A file could not be fetched, which says nothing of whether it is whole."""


@dataclass(frozen=True)
class Run:
    store: "Store"
    id: str
    experiment_id: str
    artifact_uri: str

    @contextlib.contextmanager
    def child(self, kind: Kind, name: str, tags: Mapping[str, object] = {}, seconds_ago: float = 0) -> Iterator["Run"]:
        tags = {"mlflow.parentRunId": self.id, **tags}
        with self.store.running(self.store.create_run(self.experiment_id, kind, name, tags, seconds_ago)) as run:
            yield run

    def log(self, metrics: Mapping[str, float | None] = {}, params: Mapping[str, object] = {}, step: int = 0) -> None:
        now = int(time.time() * 1000)
        self.store.client.log_batch(
            self.id,
            metrics=[Metric(key, value, now, step) for key, value in metrics.items() if value is not None],
            params=[Param(key, str(value)) for key, value in params.items() if value is not None],
            synchronous=True,
        )

    def log_files(self, files: Mapping[str, bytes | str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            get_artifact_repository(self.artifact_uri, self.store.uri).log_artifacts(folder)

    def tag(self, tags: Mapping[str, str]) -> None:
        self.store.client.log_batch(self.id, tags=[RunTag(key, value) for key, value in tags.items()], synchronous=True)

    def fail(self, reason: str) -> None:
        self.tag({"mlflow.note.content": reason[:4000]})
        self.store.client.set_terminated(self.id, "FAILED")

    @property
    def link(self) -> str:
        server = without_passwords(self.store.uri) if self.store.is_remote else "http://127.0.0.1:5000"
        view = "workflowType=machine_learning&viewStateShareKey=leaderboard"
        return f"{server.rstrip('/')}/#/experiments/{self.experiment_id}/runs?{view}"


class Store:
    """The store that `MLFLOW_TRACKING_URI` names, or else `mlflow.db` in the current folder."""

    def __init__(self) -> None:
        self.uri = mlflow.get_tracking_uri()
        prepare_database(self.uri)
        self.client = mlflow.MlflowClient(self.uri)

    @property
    def is_remote(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @contextlib.contextmanager
    def top_run(self, kind: Kind, experiment: str, name: str) -> Iterator[Run]:
        """A new top-level run, or the one that `mlflow run` has started for this command."""
        if started := os.environ.pop("MLFLOW_RUN_ID", None):
            info = self.client.get_run(started).info
            run = Run(self, started, info.experiment_id, info.artifact_uri)
            self.client.update_run(started, name=name)
            run.tag(_own_tags(kind))
        else:
            run = self.create_run(self._experiment(os.environ.get("MLFLOW_EXPERIMENT_NAME", experiment)), kind, name)
        for key, value in _EXPERIMENT_TAGS.items():
            upsert(self.client.set_experiment_tag, run.experiment_id, key, value)
        self._close_dead_runs(run.experiment_id)
        with self.running(run):
            yield run

    def create_run(
        self, experiment_id: str, kind: Kind, name: str, tags: Mapping[str, object] = {}, seconds_ago: float = 0
    ) -> Run:
        all_tags = _own_tags(kind) | {key: str(value) for key, value in tags.items()}
        info = self.client.create_run(experiment_id, int((time.time() - seconds_ago) * 1000), all_tags, name).info
        return Run(self, info.run_id, experiment_id, info.artifact_uri)

    @contextlib.contextmanager
    def running(self, run: Run) -> Iterator[Run]:
        try:
            yield run
        except BaseException as error:
            # The store may be what failed; the next command then closes the run.
            with contextlib.suppress(MlflowException, SQLAlchemyError):
                self.client.set_terminated(run.id, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise
        self.client.set_terminated(run.id)

    def read(self, folder_uri: str, name: str) -> bytes:
        try:
            with tempfile.TemporaryDirectory() as folder:
                return Path(get_artifact_repository(folder_uri, self.uri).download_artifacts(name, folder)).read_bytes()
        except (MlflowException, OSError) as error:
            raise Unreadable(without_passwords(f"{folder_uri}/{name} cannot be read: {error}")) from error

    def versions(self, name: str, condition: str = "") -> list[ModelVersion]:
        """The registered model's versions, oldest first."""
        found = every_page(self.client.search_model_versions, f"name = '{name}' {condition}")
        return sorted(found, key=lambda version: int(version.version))

    def ensure_model(self, name: str, description: str) -> None:
        with _unless("RESOURCE_ALREADY_EXISTS"):
            self.client.create_registered_model(name, description=description)

    def is_in_progress(self, run: mlflow.entities.Run) -> bool:
        """A run on another machine is taken at its word."""
        host, pid, born = json.loads(run.data.tags.get(_PROCESS_TAG, "[null, 0, 0]"))
        return run.info.status == "RUNNING" and (host != socket.gethostname() or _is_alive(pid, born))

    def _experiment(self, name: str) -> str:
        """A deleted experiment keeps its name, and the user wanted it gone: so start one beside it."""
        for numbered in itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2))):
            if not self.client.get_experiment_by_name(numbered):
                with _unless("RESOURCE_ALREADY_EXISTS"):
                    self.client.create_experiment(numbered)
            experiment = self.client.get_experiment_by_name(numbered)
            if experiment and experiment.lifecycle_stage == "active":
                break
        assert experiment
        return str(experiment.experiment_id)

    def _close_dead_runs(self, experiment_id: str) -> None:
        """Only our own: a run that the caller has open in this experiment has no process tag, and stays open."""
        for run in every_page(self.client.search_runs, [experiment_id], "attributes.status = 'RUNNING'"):
            if not self.is_in_progress(run):
                for model in self.client.search_logged_models([experiment_id], f"source_run_id = '{run.info.run_id}'"):
                    if model.status == "PENDING":
                        self.client.finalize_logged_model(model.model_id, "FAILED")
                self.client.set_terminated(run.info.run_id, "KILLED")


def upsert(setter: Callable[..., None], *arguments: str) -> None:
    """Set a tag or an alias. Of two commands that set a new one at once, MLflow refuses one, which asks again."""
    try:
        setter(*arguments)
    except MlflowException as error:
        if error.error_code != "BAD_REQUEST":
            raise
        setter(*arguments)


def every_page(search: Callable[..., Any], *arguments: Any, **options: Any) -> list[Any]:
    found = list(page := search(*arguments, **options))
    while page.token:
        found += (page := search(*arguments, **options, page_token=page.token))
    return found


@contextlib.contextmanager
def _unless(error_code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != error_code:
            raise


def without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _own_tags(kind: Kind) -> dict[str, str]:
    process = [socket.gethostname(), os.getpid(), psutil.Process().create_time()]
    return {"kind": kind, _PROCESS_TAG: json.dumps(process)}


def _is_alive(pid: int, born: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
