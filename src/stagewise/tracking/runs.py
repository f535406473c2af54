"""Nested runs. Every call names its run, so a caller's active run is left alone."""

import contextlib
import itertools
import json
import os
import socket
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import mlflow
import psutil
from mlflow.entities import DatasetInput, LoggedModelInput, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from stagewise.errors import StagewiseError, without_passwords
from stagewise.tracking.datasets import datasets_of
from stagewise.tracking.store import Store, every_page, unless, upsert, user_name

Kind = Literal["pipeline", "stage", "model", "seed", "study", "evaluation", "backtest", "period"]

PARENT, NOTE = "mlflow.parentRunId", "mlflow.note.content"
_PROCESS = "process"
_LEADERBOARD_VIEW = {
    "selectedColumns": ["attributes.`Models`", "metrics.`cv_auc`", "tags.`kind`", "tags.`family`"],
    "orderByKey": "metrics.`cv_auc`",
    "orderByAsc": False,
}
_EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    "mlflow.sharedViewState.leaderboard": json.dumps(_LEADERBOARD_VIEW),  # the view that `Run.link` opens
}


@dataclass(frozen=True)
class Run:
    """It ends with its `with` block: finished, failed or killed."""

    store: Store
    id: str
    experiment_id: str
    artifact_uri: str

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            self.store.client.set_terminated(self.id)
            return
        # The store may be what failed; the next command then closes the run.
        with contextlib.suppress(MlflowException, SQLAlchemyError):
            if isinstance(error, KeyboardInterrupt):
                self.store.client.set_terminated(self.id, "KILLED")
            else:
                self.fail(str(error) if isinstance(error, StagewiseError) else f"{type(error).__name__}: {error}")

    def child(self, kind: Kind, name: str, tags: Mapping[str, object] = {}, seconds_ago: float = 0) -> "Run":
        return _start(self.store, self.experiment_id, name, {PARENT: self.id, **_own_tags(kind), **tags}, seconds_ago)

    def log(
        self,
        metrics: Mapping[str, float | None] = {},
        params: Mapping[str, object] = {},
        step: int = 0,
        model_id: str | None = None,
    ) -> None:
        """With `model_id`, the metrics show on that logged model too, under the run's data."""
        read = datasets_of(self.store.run(self.id)) if model_id else []
        about = (model_id, read[0].dataset.name, read[0].dataset.digest) if read else (model_id,)
        known = {key: value for key, value in metrics.items() if value is not None}
        self.store.client.log_batch(
            self.id,
            metrics=[Metric(key, value, _milliseconds(), step, *about) for key, value in known.items()],
            params=[Param(key, str(value)) for key, value in params.items() if value is not None],
            synchronous=True,
        )

    def log_inputs(self, datasets: Sequence[DatasetInput], model_id: str | None = None) -> None:
        self.store.client.log_inputs(self.id, datasets, [LoggedModelInput(model_id)] if model_id else None)

    def log_curve(self, key: str, values: Sequence[float]) -> None:
        points = [Metric(key, value, _milliseconds(), step) for step, value in enumerate(values, start=1)]
        self.store.client.log_batch(self.id, points, synchronous=True)

    def log_files(self, files: Mapping[str, bytes | str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            self.store.client.log_artifacts(self.id, folder)

    def tag(self, tags: Mapping[str, str]) -> None:
        self.store.client.log_batch(self.id, tags=[RunTag(key, value) for key, value in tags.items()], synchronous=True)

    def fail(self, reason: str) -> None:
        self.tag({NOTE: without_passwords(reason)[:4000]})
        self.store.client.set_terminated(self.id, "FAILED")

    @property
    def link(self) -> str:
        """MLflow's home page leads to traces. This is the table of runs, sorted by `cv_auc`."""
        view = "workflowType=machine_learning&viewStateShareKey=leaderboard"
        return f"{self.store.address}/#/experiments/{self.experiment_id}/runs?{view}"


def top_run(store: Store, kind: Kind, experiment: str, name: str) -> Run:
    """A new top-level run, or the one that `mlflow run` has started for this command."""
    if run := run_of_project(store):
        store.client.update_run(run.id, name=name)
        run.tag(_own_tags(kind))
    else:
        experiment_id = _experiment(store, os.environ.get("MLFLOW_EXPERIMENT_NAME", experiment))
        run = _start(store, experiment_id, name, _own_tags(kind))
    for key, value in _EXPERIMENT_TAGS.items():
        upsert(store.client.set_experiment_tag, run.experiment_id, key, value)
    _close_dead_runs(store, run.experiment_id)
    return run


def run_of_project(store: Store) -> Run | None:
    """The run that `mlflow run` has started for this command. Only the first caller gets it."""
    started = os.environ.pop("MLFLOW_RUN_ID", None)
    return existing_run(store, started) if started else None


def existing_run(store: Store, run_id: str) -> Run:
    info = store.client.get_run(run_id).info
    return Run(store, run_id, info.experiment_id, info.artifact_uri)


def is_in_progress(run: mlflow.entities.Run) -> bool:
    """A run on another machine is taken at its word, and so is the caller's own, which names no process."""
    host, pid, born = json.loads(run.data.tags.get(_PROCESS, "[null, 0, 0]"))
    return run.info.status == "RUNNING" and (host != socket.gethostname() or _is_alive(pid, born))


def _start(store: Store, experiment_id: str, name: str, tags: Mapping[str, object], seconds_ago: float = 0) -> Run:
    who = {"mlflow.user": user_name(), "mlflow.source.name": "stagewise"}
    texts = who | {key: str(value) for key, value in tags.items()}
    info = store.client.create_run(experiment_id, _milliseconds(seconds_ago), texts, name).info
    return Run(store, info.run_id, experiment_id, info.artifact_uri)


def _experiment(store: Store, name: str) -> str:
    """A deleted experiment keeps its name, and the user wanted it gone: so start one beside it."""
    for numbered in itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2))):
        if not store.client.get_experiment_by_name(numbered):
            with unless("RESOURCE_ALREADY_EXISTS"):
                store.client.create_experiment(numbered)
        experiment = store.client.get_experiment_by_name(numbered)
        if experiment and experiment.lifecycle_stage == "active":
            break
    assert experiment
    return str(experiment.experiment_id)


def _close_dead_runs(store: Store, experiment_id: str) -> None:
    client = store.client
    for run in every_page(client.search_runs, [experiment_id], "attributes.status = 'RUNNING'"):
        if not is_in_progress(run):
            for model in client.search_logged_models([experiment_id], f"source_run_id = '{run.info.run_id}'"):
                if model.status == "PENDING":
                    client.finalize_logged_model(model.model_id, "FAILED")
            client.set_tag(run.info.run_id, NOTE, "Its process was killed, or ran out of memory.")
            client.set_terminated(run.info.run_id, "KILLED")


def _own_tags(kind: Kind) -> dict[str, str]:
    return {"kind": kind, _PROCESS: json.dumps([socket.gethostname(), os.getpid(), psutil.Process().create_time()])}


def _is_alive(pid: int, born: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _milliseconds(seconds_ago: float = 0) -> int:
    return int((time.time() - seconds_ago) * 1000)
