"""The MLflow store: its files and its registered models."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import mlflow
import psutil
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities import ViewType
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from stagewise.errors import StagewiseError, did_you_mean, without_passwords
from stagewise.tracking.database import prepare_database, sqlite_file


class Unreadable(StagewiseError):
    """A file could not be fetched, which says nothing of whether it is whole."""


class Store:
    """The store that `MLFLOW_TRACKING_URI` names, or else `mlflow.db` in the current folder."""

    def __init__(self) -> None:
        self.uri = mlflow.get_tracking_uri()
        # A new database takes a second to create, in which the command can read its data.
        background = ThreadPoolExecutor(1)
        self._prepared = background.submit(prepare_database, self.uri)
        background.shutdown(wait=False)

    @functools.cached_property
    def client(self) -> mlflow.MlflowClient:
        self._prepared.result()
        return mlflow.MlflowClient(self.uri)

    @property
    def address(self) -> str:
        """Of the server that shows it: its own, or the one that `mlflow ui` starts."""
        is_server = self.uri.startswith(("http://", "https://"))
        return without_passwords(self.uri).rstrip("/") if is_server else "http://127.0.0.1:5000"

    def check_will_do(self, name: str) -> None:
        """Find out now what a shared store would otherwise refuse after the training."""
        _refuse_unity_catalog()
        if sqlite_file(self.uri):
            return
        try:
            self.client.search_logged_models(["0"], max_results=1)
        except MlflowException as error:
            if error.error_code == "ENDPOINT_NOT_FOUND":
                raise StagewiseError(
                    f"The server at {self.address} is older than MLflow 3, or is not MLflow. "
                    "Upgrade it, or correct MLFLOW_TRACKING_URI."
                ) from error
            if error.error_code not in ("PERMISSION_DENIED", "RESOURCE_DOES_NOT_EXIST"):  # of that one experiment
                raise
        with unless("RESOURCE_DOES_NOT_EXIST"):
            self.client.update_registered_model(name, self.client.get_registered_model(name).description or "")

    def read(self, folder_uri: str, name: str) -> bytes:
        self._prepared.result()
        uri = f"{folder_uri.rstrip('/')}/{name}"
        try:
            with tempfile.TemporaryDirectory() as copies:
                is_local = uri.startswith(("/", "file:"))  # and is read where it lies
                path = download_artifacts(uri, dst_path=None if is_local else copies, tracking_uri=self.uri)
                return Path(path).read_bytes()
        except (MlflowException, OSError) as error:
            raise Unreadable(without_passwords(f"{uri} cannot be read: {error}")) from error

    def files(self, folder_uri: str) -> list[str]:
        """The names of what a folder holds."""
        return [each.path.rpartition("/")[2] for each in list_artifacts(folder_uri, tracking_uri=self.uri)]

    def delete(self, folder_uri: str, path: str) -> None:
        # MLflow has no call of its own for this, only the interface that its storage plugins implement.
        mlflow.artifacts.get_artifact_repository(folder_uri, tracking_uri=self.uri).delete_artifacts(path)

    def experiment_ids(self) -> list[str]:
        return [each.experiment_id for each in every_page(self.client.search_experiments, ViewType.ALL)]

    def run(self, run_id: str | None) -> mlflow.entities.Run | None:
        """None if it is gone, or not this user's to see."""
        with unless("RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED"):
            return self.client.get_run(run_id) if run_id else None
        return None

    def model(self, name: str) -> RegisteredModel:
        _refuse_unity_catalog()
        if "'" not in name and (found := self.client.search_registered_models(f"name = '{name}'")):
            return found[0]
        known = [each.name for each in self.client.search_registered_models(max_results=1000)]
        raise StagewiseError(
            f"There is no registered model {name!r} in this store.{did_you_mean(name, known)} "
            "Run from the folder where you trained, or set MLFLOW_TRACKING_URI."
        )

    def ensure_model(self, name: str, description: str) -> None:
        with unless("RESOURCE_ALREADY_EXISTS"):
            self.client.create_registered_model(name, description=description)

    def versions(self, name: str, *conditions: str) -> list[ModelVersion]:
        """The registered model's versions, oldest first."""
        found = every_page(self.client.search_model_versions, " and ".join([f"name = '{name}'", *conditions]))
        return sorted(found, key=lambda version: int(version.version))


def upsert(setter: Callable[..., None], *arguments: str) -> None:
    """Set a tag or an alias. Of two commands that set a new one at once, MLflow refuses one, which asks again."""
    try:
        setter(*arguments)
    except MlflowException as error:
        if error.error_code != "BAD_REQUEST":
            raise
        setter(*arguments)


@contextlib.contextmanager
def unless(*error_codes: str) -> Iterator[None]:
    """Passes over these refusals of MLflow."""
    try:
        yield
    except MlflowException as error:
        if error.error_code not in error_codes:
            raise


def every_page(search: Callable[..., Any], *arguments: Any) -> list[Any]:
    found = list(page := search(*arguments))
    while page.token:
        found += (page := search(*arguments, page_token=page.token))
    return found


def user_name() -> str:
    return os.environ.get("MLFLOW_TRACKING_USERNAME") or psutil.Process().username()


def _refuse_unity_catalog() -> None:
    if mlflow.get_registry_uri().startswith(("databricks-uc", "uc:")):
        raise StagewiseError(
            "The model registry is Unity Catalog, which cannot hold the pool: it takes only whole models with a "
            "signature. Train against an MLflow server or a local store; check MLFLOW_TRACKING_URI and "
            "MLFLOW_REGISTRY_URI."
        )
