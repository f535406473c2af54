"""Removing the pool's old models, and with them the ids and labels that their runs hold."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from mlflow.entities import Run, ViewType
from mlflow.entities.model_registry import ModelVersion
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from stagewise.tracking.pool import BASES, CARD, FITS, OOF, pool_name
from stagewise.tracking.registry import latest_bases, remember_bases
from stagewise.tracking.store import Store, every_page


@dataclass(frozen=True)
class Pruning:
    """What would be removed. Runs keep their params and metrics, and registered stacks need none of this."""

    store: Store
    name: str
    versions: list[ModelVersion]
    runs: list[Run]
    kept_keys: set[str]

    @classmethod
    def plan(cls, store: Store, name: str, everything: bool) -> "Pruning":
        """All but what the latest training shares a pool key with, or with `everything`, that too."""
        latest = {PurePosixPath(uri).stem for uri in latest_bases(store, name)}
        kept = set() if everything else latest
        experiments = [each.experiment_id for each in every_page(store.client.search_experiments, ViewType.ALL)]
        runs = every_page(store.client.search_runs, experiments, f"tags.pool = '{pool_name(name)}'", ViewType.ALL)
        kept |= {run.data.tags["pool_key"] for run in runs if store.is_in_progress(run)}
        versions = [each for each in store.versions(pool_name(name)) if each.tags.get("pool_key") not in kept]
        stale = [run for run in runs if run.data.tags["pool_key"] not in kept and "pruned" not in run.data.tags]
        return cls(store, name, versions, stale, kept)

    def __str__(self) -> str:
        if not self.runs:
            return f"{pool_name(self.name)} holds nothing to remove."
        return (
            f"To be removed: {len(self.versions):,} versions of {pool_name(self.name)}, and the models, ids and labels "
            f"in {len(self.runs):,} runs. Params, metrics, reports and every version of {self.name} stay."
        )

    def carry_out(self) -> None:
        client = self.store.client
        if not self.kept_keys:
            remember_bases(self.store, self.name, [])
        for version in self.versions:  # first, so that no candidate is ever left without its files
            client.delete_model_version(version.name, version.version)
        for run in self.runs:
            files = get_artifact_repository(run.info.artifact_uri, self.store.uri)
            held = [each.path for each in files.list_artifacts() if each.path in (OOF, CARD, FITS)]
            bases = [each.path for each in files.list_artifacts(BASES)]
            for path in [*held, *(each for each in bases if PurePosixPath(each).stem not in self.kept_keys)]:
                files.delete_artifacts(path)
            if run.info.lifecycle_stage == "active":
                client.set_tag(run.info.run_id, "pruned", "true")
