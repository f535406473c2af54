"""The MLflow store: its files and its registered models."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from stagewise.errors import StagewiseError, did_you_mean
from stagewise.tracking.database import prepare_database


class Unreadable(StagewiseError):
    """A file could not be fetched, which says nothing of whether it is whole."""


class Store:
    """The store that `MLFLOW_TRACKING_URI` names, or else `mlflow.db` in the current folder."""

    def __init__(self) -> None:
        self.uri = mlflow.get_tracking_uri()
        prepare_database(self.uri)
        self.client = mlflow.MlflowClient(self.uri)

    @property
    def address(self) -> str:
        """Of the server that shows it: its own, or the one that `mlflow ui` starts."""
        is_server = self.uri.startswith(("http://", "https://"))
        return without_passwords(self.uri).rstrip("/") if is_server else "http://127.0.0.1:5000"

    def folder(self, uri: str) -> ArtifactRepository:
        return get_artifact_repository(uri, self.uri)

    def read(self, folder_uri: str, name: str) -> bytes:
        try:
            if isinstance(folder := self.folder(folder_uri), LocalArtifactRepository):
                return Path(folder.artifact_dir, name).read_bytes()  # where it lies, with no copy
            with tempfile.TemporaryDirectory() as copies:
                return Path(folder.download_artifacts(name, copies)).read_bytes()
        except (MlflowException, OSError) as error:
            raise Unreadable(without_passwords(f"{folder_uri}/{name} cannot be read: {error}")) from error

    def model(self, name: str) -> RegisteredModel:
        if "'" not in name and (found := self.client.search_registered_models(f"name = '{name}'")):
            return found[0]
        known = [each.name for each in self.client.search_registered_models(max_results=1000)]
        raise StagewiseError(
            f"There is no registered model {name!r} in this store.{did_you_mean(name, known)} "
            "Run from the folder where you trained, or set MLFLOW_TRACKING_URI."
        )

    def ensure_model(self, name: str, description: str) -> None:
        with unless_it_exists():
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
def unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def every_page(search: Callable[..., Any], *arguments: Any) -> list[Any]:
    found = list(page := search(*arguments))
    while page.token:
        found += (page := search(*arguments, page_token=page.token))
    return found


def without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)
