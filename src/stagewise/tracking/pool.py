"""The pool: every base and stage model, as a version of the registered model `NAME-pool`."""

import logging
import re
from dataclasses import replace

import mlflow
from mlflow.entities.model_registry import ModelVersion

from stagewise import storage
from stagewise.errors import StagewiseError
from stagewise.stacking.cross_fitting import Failure, Proposal, Success
from stagewise.stacking.pool_model import ModelRecord, PoolModel, Trial, fitting_code
from stagewise.stacking.training_setup import TrainingSetup
from stagewise.tracking.model_runs import FITS, OOF, log_failure, log_success, oof_parquet, read_pool_model
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store, Unreadable, upsert

logger = logging.getLogger(__name__)

SETUPS = "basis"
_DAMAGED, _LATEST_BASES = "damaged", "latest_bases"


class Pool:
    """The models under one pool key."""

    def __init__(self, store: Store, name: str, setup: TrainingSetup, with_older_code: bool = False) -> None:
        """`with_older_code` also offers each family's latest models, if another release or library fitted them."""
        self.setup = setup
        self._store, self._name = store, pool_name(name)
        self._models: dict[str, PoolModel] = {}  # by id, oldest first
        self._sources: dict[str, str] = {}  # by id
        self._names: set[str] = set()
        self._last_version_seen = 0
        latest = {each.tags["family"]: each.tags["code"] for each in self._unseen()} if with_older_code else {}
        self._older_code = set(latest.values())

    @classmethod
    def create(cls, run: Run, name: str, setup: TrainingSetup) -> "Pool":
        run.store.ensure_model(pool_name(name), f"Every base and stage model of {name}. Serve {name}, not these.")
        pool = cls(run.store, name, setup)
        run.tag(pool.key_tags)
        run.log_files({f"{SETUPS}/{setup.pool_key}.zip": storage.dumps(setup)})
        pool._catch_up(checks_fits=True)  # now, while what is damaged can still be fitted again
        return pool

    @property
    def key_tags(self) -> dict[str, str]:
        """For every run that holds these people's ids, so that pruning finds it."""
        return {"pool": self._name, "pool_key": self.setup.pool_key}

    @property
    def tags(self) -> dict[str, str]:
        """For the runs of this pool's stages and models."""
        known = {"cutoff": self.setup.cutoff, "step": self.setup.step}
        return self.key_tags | {key: str(value) for key, value in known.items() if value is not None}

    def models(self) -> list[PoolModel]:
        """What the registry holds under this key from today's learners and libraries, oldest first."""
        self._catch_up(checks_fits=False)
        whole: dict[str, PoolModel] = {}
        for id_, model in sorted(self._models.items(), key=lambda item: item[1].record.stage):
            if all(each in whole for each in model.record.inputs):
                whole[id_] = model
        return [model for id_, model in self._models.items() if id_ in whole]

    def fits(self, record: ModelRecord) -> tuple[bytes, ...]:
        source = self._sources[record.id]
        try:
            return storage.loads(self._store.read(source, FITS), f"{source}/{FITS}")
        except StagewiseError as error:
            raise StagewiseError(f"{error} Train again, and the model {record.name!r} is fitted anew.") from error

    def add(self, stage: Run, success: Success) -> None:
        """Log the model's run, and register it last, so that nothing half written is ever offered."""
        record, tags = success.model.record, self._tags(success.trial)
        run = log_success(stage, self.setup, success, tags, self._models)
        tags |= {"model": record.name, "cv_auc": f"{record.cv_auc:.6f}", "code": fitting_code(record.document)}
        self._store.client.create_model_version(self._name, run.artifact_uri, run.id, tags)

    def add_failure(self, stage: Run, failure: Failure) -> None:
        log_failure(stage, failure, self._tags(failure.trial))

    def summarise(self, run: Run, model_id: str) -> None:
        """Give a run the score and the predictions of the model that stands for it."""
        self._catch_up(checks_fits=False)
        best = self._models[model_id]
        record = best.record
        run.log(
            record.logged_scores(self.setup.metric),
            {"best_model": record.name, "best_run_id": record.run_id},
        )
        run.log_files({OOF: oof_parquet(self.setup, best.risk, record.stage)})

    def _unseen(self) -> list[ModelVersion]:
        ours = f"tags.pool_key = '{self.setup.pool_key}'"
        return self._store.versions(self._name, ours, f"version_number > {self._last_version_seen}")

    def _catch_up(self, checks_fits: bool) -> None:
        for version in self._unseen():
            self._last_version_seen = int(version.version)
            if _DAMAGED not in version.tags and (model := self._read(version, checks_fits)):
                self._take_in(version, model)

    def _read(self, version: ModelVersion, checks_fits: bool) -> PoolModel | None:
        source = str(version.source)
        try:
            if checks_fits and not storage.is_whole(self._store.read(source, FITS)):
                raise StagewiseError(f"{source}/{FITS} is damaged.")
            return read_pool_model(self._store, self.setup, source)
        except StagewiseError as error:
            logger.warning("Version %s of %s is left out. %s", version.version, self._name, error)
            if not isinstance(error, Unreadable):
                upsert(self._store.client.set_model_version_tag, self._name, version.version, _DAMAGED, str(error))
            return None

    def _take_in(self, version: ModelVersion, model: PoolModel) -> None:
        if model.record.id not in self._models:
            record = replace(model.record, name=self._own_name(version), run_id=version.run_id)
            if version.tags["code"] in (fitting_code(record.document), *self._older_code):
                self._models[record.id] = PoolModel(record, model.risk)
        self._sources[model.record.id] = str(version.source)

    def _own_name(self, version: ModelVersion) -> str:
        """A model whose name is taken gets its version's number, and so does its run: a name finds one run."""
        if (name := version.tags["model"]) in self._names:
            name = f"{name} #{version.version}"
            if (run := self._store.run(version.run_id)) and run.info.lifecycle_stage == "active":
                self._store.client.update_run(run.info.run_id, name=name)
            self._store.client.set_model_version_tag(self._name, version.version, "model", name)
        self._names.add(name)
        return name

    def _tags(self, trial: Trial) -> dict[str, str]:
        return {"stage": str(trial.stage), "family": trial.spec.family} | self.tags


def pool_name(name: str) -> str:
    return f"{name}-pool"


def latest_pools(store: Store, name: str) -> list[Pool]:
    """The last training's: one for each cutoff and further risk, earliest first."""
    if not (training := latest_training(store, name)) or not (files := setup_files(store, training)):
        raise StagewiseError(f"The last training of {name!r} was pruned or cut short. Train again.")
    folder = f"{training.info.artifact_uri}/{SETUPS}"
    bases = [storage.loads(store.read(folder, file), f"{folder}/{file}") for file in files]
    return [
        Pool(store, name, setup, with_older_code=True) for setup in sorted(bases, key=lambda each: each.cutoff or 0)
    ]


def latest_training(store: Store, name: str) -> mlflow.entities.Run | None:
    """The run that holds what the pool's latest models share."""
    # Format 1 lists that run's files here, and each path holds its id.
    run_ids = re.findall("[0-9a-f]{32}", store.model(pool_name(name)).tags.get(_LATEST_BASES, ""))
    return store.run(run_ids[-1] if run_ids else None)


def remember_training(store: Store, name: str, run_id: str | None) -> None:
    upsert(store.client.set_registered_model_tag, pool_name(name), _LATEST_BASES, run_id or "none")


def setup_files(store: Store, run: mlflow.entities.Run) -> list[str]:
    """Each is named after its pool key."""
    return store.files(f"{run.info.artifact_uri}/{SETUPS}")


def already_fitted(proposal: Proposal, models: list[PoolModel]) -> PoolModel | None:
    """The pool's model for this trial, unless it was hurried and there is now much more time."""
    for each in reversed(models):
        had = each.record.hurried_to
        if each.record.trial_id == proposal.trial.id and (had is None or proposal.seconds_per_fit < 2 * had):
            return each
    return None
