"""Removing all that was learnt before the latest training, so that nothing is left of whoever it went without."""

from dataclasses import dataclass

from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion

from stagewise.errors import StagewiseError
from stagewise.tracking.database import wipe_free_space
from stagewise.tracking.pool import latest_training, pool_name
from stagewise.tracking.pruning import Pruning, runs_of_pool
from stagewise.tracking.registry import logged_models
from stagewise.tracking.runs import NOTE, is_in_progress
from stagewise.tracking.store import Store
from stagewise.tracking.versions import CHAMPION, aliased, model_id_of

REPORT = "report.html"


@dataclass(frozen=True)
class Forgetting:
    """What would be removed. Only params and metrics stay of it."""

    store: Store
    name: str
    prunings: list[Pruning]
    versions: list[ModelVersion]
    models: list[LoggedModel]
    runs: list[Run]  # whose report, or reason for failing, may quote the data

    @classmethod
    def plan(cls, store: Store, name: str, everything: bool) -> "Forgetting":
        champion, training = aliased(store, name, CHAMPION), latest_training(store, name)
        if not champion or not training or champion.creation_timestamp < training.info.start_time:
            raise StagewiseError(
                f"--forget keeps the champion, so that must come from the latest training of {name!r}. "
                "Train without the people to forget, promote that version, and run this again."
            )
        study = f"{name}-study"
        runs, study_runs = runs_of_pool(store, name), runs_of_pool(store, study)
        if any(map(is_in_progress, [*runs, *study_runs])):
            raise StagewiseError(f"A command is using {pool_name(name)}. Run this again when it has ended.")
        prunings = [Pruning.plan(store, name, everything)]
        prunings += [Pruning.plan(store, study, everything=True)] if study_runs else []
        return cls(
            store,
            name,
            prunings,
            versions=[each for each in store.versions(name) if str(each.version) != str(champion.version)],
            models=[each for each in logged_models(store, name) if each.model_id != model_id_of(champion)],
            runs=[run for run in [*runs, *study_runs] if run.info.start_time < training.info.start_time],
        )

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
        for model in self.models:  # files first, so that a second try still finds what is left
            for path in self.store.files(model.artifact_location):
                self.store.delete(model.artifact_location, path)
            client.delete_logged_model(model.model_id)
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
