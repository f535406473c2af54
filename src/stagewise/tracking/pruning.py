"""Removing the pool's old models, and with them the ids and labels that their runs hold."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from mlflow.entities import Run, ViewType
from mlflow.entities.model_registry import ModelVersion

from stagewise.tracking.model_runs import FITS, OOF, RECORD
from stagewise.tracking.pool import SETUPS, latest_training, pool_name, remember_training, setup_files
from stagewise.tracking.runs import PARENT, is_in_progress
from stagewise.tracking.store import Store, every_page


@dataclass(frozen=True)
class Pruning:
    """What would be removed. Runs keep their params and metrics, and registered stacks need none of this."""

    store: Store
    name: str
    versions: list[ModelVersion]
    files: dict[str, list[str]]  # by their run's artifact URI
    removes_latest: bool

    @classmethod
    def plan(cls, store: Store, name: str, everything: bool) -> "Pruning":
        """All but what the latest training shares a pool key with, or with `everything`, that too.

        What a command is using right now always stays.
        """
        training = latest_training(store, name)
        latest = {PurePosixPath(file).stem for file in setup_files(store, training)} if training else set()
        versions = store.versions(pool_name(name))  # before the runs, so that none belongs to a command not seen
        runs = runs_of_pool(store, name)
        kept = keys_under([run for run in runs if is_in_progress(run)], runs)
        if not everything:
            # A training that stopped before its last cutoff has left no bases, but it can be resumed.
            kept |= latest or keys_under([run for run in runs if run.data.tags["kind"] == "pipeline"][:1], runs)
        files = {run.info.artifact_uri: paths for run in runs if (paths := _stale_files(store, run, kept))}
        stale = [each for each in versions if each.tags.get("pool_key") not in kept]
        return cls(store, name, stale, files, removes_latest=not latest <= kept)

    def __bool__(self) -> bool:
        return bool(self.versions or self.files)

    def __str__(self) -> str:
        if not self:
            return f"{pool_name(self.name)} holds nothing to remove."
        return (
            f"To be removed: {len(self.versions):,} versions of {pool_name(self.name)}, and the models, ids and labels "
            f"in {len(self.files):,} runs. Params, metrics, reports and every version of {self.name} stay."
        )

    def carry_out(self) -> None:
        if self.removes_latest:
            remember_training(self.store, self.name, None)
        for version in self.versions:  # first, so that no pool model is ever left without its files
            self.store.client.delete_model_version(version.name, version.version)
        for uri, paths in self.files.items():
            for path in paths:
                self.store.delete(uri, path)


def runs_of_pool(store: Store, name: str) -> list[Run]:
    """Newest first, and deleted ones too."""
    ours = f"tags.pool = '{pool_name(name)}'"
    return every_page(store.client.search_runs, store.experiment_ids(), ours, ViewType.ALL)


def keys_under(parents: list[Run], runs: list[Run]) -> set[str]:
    """A pipeline is tagged with one key, and its stages with that of each cutoff."""
    ids = {parent.info.run_id for parent in parents}
    return {run.data.tags["pool_key"] for run in runs if {run.info.run_id, run.data.tags.get(PARENT)} & ids}


def _stale_files(store: Store, run: Run, kept: set[str]) -> list[str]:
    holds_setups = run.data.tags["kind"] not in ("stage", "model")
    bases = [f"{SETUPS}/{file}" for file in setup_files(store, run)] if holds_setups else []
    own = [] if run.data.tags["pool_key"] in kept else store.files(run.info.artifact_uri)
    return [
        *(path for path in own if path in (OOF, RECORD, FITS)),
        *(path for path in bases if PurePosixPath(path).stem not in kept),
    ]
