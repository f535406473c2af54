"""Removing all that was learnt before the latest training, so that nothing is left of whoever it went without."""

from dataclasses import dataclass

from mlflow.entities import Run, ViewType
from mlflow.entities.model_registry import ModelVersion

from stagewise.errors import StagewiseError
from stagewise.tracking.database import wipe_free_space
from stagewise.tracking.pool import pool_name
from stagewise.tracking.pruning import Pruning, keys_under, runs_of_pool
from stagewise.tracking.registry import load, logged_models
from stagewise.tracking.runs import NOTE, is_in_progress
from stagewise.tracking.store import Store, every_page, unless
from stagewise.tracking.versions import find, model_id_of

REPORT = "report.html"
_FAILED = "attributes.status = 'FAILED' and tags.kind != ''"


@dataclass(frozen=True)
class Forgetting:
    """What would be removed. Only params and metrics stay of it."""

    store: Store
    name: str
    prunings: list[Pruning]
    versions: list[ModelVersion]
    models: dict[str, str]  # the logged models' folders, by id
    runs: list[Run]  # whose report, or reason for failing, may quote the data

    @classmethod
    def plan(cls, store: Store, name: str, everything: bool) -> "Forgetting":
        champion, runs = find(store, name), runs_of_pool(store, name)
        side_runs = {side: runs_of_pool(store, side) for side in (f"{name}-study", f"{name}-backtest")}
        all_runs = [*runs, *(run for each in side_runs.values() for run in each)]
        training = next((run for run in runs if "data_fingerprint" in run.data.params), None)
        if not training or not _learnt_from(store, champion, training, runs):
            raise StagewiseError(
                f"--forget keeps the champion, so that must come from the latest training of {name!r}. "
                "Train without the people to forget, promote that version, and run this again."
            )
        if any(map(is_in_progress, all_runs)):
            raise StagewiseError(f"A command is using {pool_name(name)}. Run this again when it has ended.")
        prunings = [Pruning.plan(store, name, everything)]
        prunings += [Pruning.plan(store, side, everything=True) for side, own in side_runs.items() if own]
        versions = [each for each in store.versions(name) if str(each.version) != str(champion.version)]
        models = _logged_models(store, name, {each.run_id for each in versions} | _pipelines(runs))
        models.pop(str(model_id_of(champion)), None)
        # A run that failed before it had a pool does not say whose it was.
        failed = every_page(store.client.search_runs, store.experiment_ids(), _FAILED, ViewType.ALL)
        quoting = [*all_runs, *(run for run in failed if "pool" not in run.data.tags)]
        earlier = [run for run in quoting if run.info.start_time < training.info.start_time]
        return cls(store, name, prunings, versions, models, earlier)

    def __str__(self) -> str:
        pooled = sum(len(each.versions) for each in self.prunings)
        return (
            f"To be removed for good: every version of {self.name} but the champion ({len(self.versions):,}), "
            f"{pooled:,} pool versions, and the models, ids, labels and reports of earlier trainings."
        )

    def carry_out(self) -> None:
        client = self.store.client
        for pruning in self.prunings:
            pruning.carry_out()
        for version in self.versions:
            client.delete_model_version(version.name, version.version)
        for model_id, folder in self.models.items():  # files first, so that a second try still finds what is left
            for path in self.store.files(folder):
                self.store.delete(folder, path)
            with unless("RESOURCE_DOES_NOT_EXIST"):
                client.delete_logged_model(model_id)
        for run in self.runs:
            if run.data.tags["kind"] == "pipeline" and REPORT in self.store.files(run.info.artifact_uri):
                self.store.delete(run.info.artifact_uri, REPORT)
            if run.info.status == "FAILED" and NOTE in run.data.tags:
                self._remove_note(run)
        wipe_free_space(self.store.uri)

    def _remove_note(self, run: Run) -> None:
        """MLflow changes no run that is in its bin."""
        client, run_id, is_binned = self.store.client, run.info.run_id, run.info.lifecycle_stage != "active"
        if is_binned:
            client.restore_run(run_id)
        client.delete_tag(run_id, NOTE)
        if is_binned:
            client.delete_run(run_id)


def _learnt_from(store: Store, champion: ModelVersion, training: Run, runs: list[Run]) -> bool:
    """A refresh gives an older model a new version and a key of its own, so its members' runs have to tell."""
    keys, key_of = keys_under([training], runs), {run.info.run_id: run.data.tags["pool_key"] for run in runs}
    is_of_its_data = all(
        {each.pool_key, key_of.get(each.record.run_id)} & keys for each in load(store, champion).predictors
    )
    return is_of_its_data and champion.creation_timestamp >= training.info.start_time


def _pipelines(runs: list[Run]) -> set[str | None]:
    return {run.info.run_id for run in runs if run.data.tags["kind"] == "pipeline"}


def _logged_models(store: Store, name: str, run_ids: set[str | None]) -> dict[str, str]:
    """No search finds one that is in MLflow's bin, but its run still names it."""
    found = {each.model_id: each.artifact_location for each in logged_models(store, name)}
    for run in filter(None, map(store.run, run_ids)):
        root = store.client.get_experiment(run.info.experiment_id).artifact_location
        for output in run.outputs.model_outputs if run.outputs else ():
            found.setdefault(output.model_id, f"{root}/models/{output.model_id}/artifacts")
    return found
