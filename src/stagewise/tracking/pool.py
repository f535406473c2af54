"""The pool: every base and stage model, as a version of the registered model `NAME-pool`."""

import hashlib
import io
import json
import logging
import zipfile
from dataclasses import asdict

import numpy as np
import polars as pl
from mlflow.entities.model_registry import ModelVersion

from stagewise import storage
from stagewise.arrays import Floats
from stagewise.errors import StagewiseError
from stagewise.evaluation.metrics import auc
from stagewise.stacking.basis import Basis
from stagewise.stacking.budget import Economy
from stagewise.stacking.candidate import Candidate, Card, Trial
from stagewise.stacking.cross_fitting import Failure, Proposal, Success
from stagewise.tracking.store import Run, Store, Unreadable, upsert

logger = logging.getLogger(__name__)

OOF, CARD, FITS = "oof.parquet", "card.zip", "fits.zip"
BASES = "basis"
_DAMAGED = "damaged"


def pool_name(name: str) -> str:
    return f"{name}-pool"


class Pool:
    """The models under one pool key."""

    def __init__(self, store: Store, name: str, basis: Basis, basis_uri: str) -> None:
        self.basis, self.basis_uri = basis, basis_uri
        self._store, self._name = store, pool_name(name)
        self._by_version: dict[str, Candidate | None] = {}
        self._sources: dict[str, str] = {}

    @classmethod
    def create(cls, run: Run, name: str, basis: Basis) -> "Pool":
        run.store.ensure_model(pool_name(name), f"Every base and stage model of {name}. Serve {name}, not these.")
        pool = cls(run.store, name, basis, f"{run.artifact_uri}/{BASES}/{basis.pool_key}.zip")
        run.tag(pool.tags)
        run.log_files({f"{BASES}/{basis.pool_key}.zip": storage.dumps(basis)})
        pool._take_in(checks_fits=True)  # now, while what is damaged can still be fitted again
        return pool

    @classmethod
    def open(cls, store: Store, name: str, basis_uri: str) -> "Pool":
        folder, _, file = basis_uri.rpartition("/")
        return cls(store, name, storage.loads(store.read(folder, file), basis_uri), basis_uri)

    @property
    def tags(self) -> dict[str, str]:
        """For every run that holds these people's ids, so that pruning finds it."""
        return {"pool": self._name, "pool_key": self.basis.pool_key}

    def candidates(self) -> list[Candidate]:
        """All that the registry holds under this key from the basis's code, oldest first, as downloaded from there."""
        self._take_in(checks_fits=False)
        whole: dict[str, Candidate] = {}
        for each in filter(None, self._by_version.values()):
            if all(id_ in whole for id_ in each.card.inputs):
                whole.setdefault(each.card.id, each)
        return list(whole.values())

    def fits(self, card: Card) -> tuple[bytes, ...]:
        source = self._sources[card.id]
        try:
            return storage.loads(self._store.read(source, FITS), f"{source}/{FITS}")
        except StagewiseError as error:
            raise StagewiseError(f"{error} Train again, and the model {card.name!r} is fitted anew.") from error

    def add(self, stage: Run, success: Success) -> None:
        """Log the model's run, and register it last, so that nothing half written is ever a candidate."""
        trial, card, risk = success.trial, success.candidate.card, success.candidate.risk
        tags = self._tags(trial)
        params = _params(trial, success.economy)
        if any(success.rounds_run):
            params["rounds_run"] = success.rounds_run
        with stage.child("model", card.name, tags, seconds_ago=card.seconds) as run:
            run.log({"cv_auc": card.cv_auc, "test_auc": card.test_auc, "fit_seconds": card.seconds}, params)
            oof = self.oof_parquet(risk, card.stage)
            ahead = risk[~self.basis.split.fitting(card.stage)]
            about = {"card": card, "ahead": ahead, "oof_sha256": hashlib.sha256(oof).hexdigest()}
            run.log_files({OOF: oof, CARD: storage.dumps(about), FITS: storage.dumps(success.fits)})
            if len(trial.seeds) > 1:
                self._log_seeds(run, success)
            if success.blend:
                _log_selection(run, success)
        tags |= {
            "model": card.name,
            "cv_auc": f"{card.cv_auc:.6f}",
            "basis": self.basis_uri,
            "code": self.basis.code,
        }
        self._store.client.create_model_version(self._name, run.artifact_uri, run.id, tags)

    def add_failure(self, stage: Run, failure: Failure) -> None:
        tags = self._tags(failure.trial) | {"mlflow.parentRunId": stage.id}
        run = self._store.create_run(stage.experiment_id, "model", failure.trial.spec.name, tags)
        run.log(params=_params(failure.trial, Economy()))
        run.fail(failure.reason)

    def summarise(self, run: Run, best: Candidate) -> None:
        """Give a stage or a pipeline the score and the predictions of the model that stands for it."""
        run.log({"cv_auc": best.card.cv_auc, "test_auc": best.card.test_auc}, {"best_model": best.card.name})
        run.log_files({OOF: self.oof_parquet(best.risk, best.card.stage)})

    def oof_parquet(self, risk: Floats, stage: int) -> bytes:
        basis, rows = self.basis, self.basis.split.fitting(stage)
        columns = {"fold": basis.split.folds, "label": basis.labels, "oof": risk.astype(np.float32)}
        keys = basis.keys.rename({name: f"{name} (key)" for name in columns}, strict=False)
        keys.hstack(pl.DataFrame(columns)).filter(rows).write_parquet(packed := io.BytesIO(), compression="lz4")
        return packed.getvalue()

    def _take_in(self, checks_fits: bool) -> None:
        ours = f"and tags.pool_key = '{self.basis.pool_key}' and tags.code = '{self.basis.code}'"
        for version in self._store.versions(self._name, ours):
            if version.version not in self._by_version and _DAMAGED not in version.tags:
                self._by_version[version.version] = self._whole_candidate(version, checks_fits)

    def _whole_candidate(self, version: ModelVersion, checks_fits: bool) -> Candidate | None:
        try:
            return self._download(str(version.source), checks_fits)
        except StagewiseError as error:
            logger.warning("Version %s of %s is left out. %s", version.version, self._name, error)
            if not isinstance(error, Unreadable):
                upsert(self._store.client.set_model_version_tag, self._name, version.version, _DAMAGED, str(error))
            return None

    def _download(self, source: str, checks_fits: bool) -> Candidate:
        if checks_fits and not is_whole(self._store.read(source, FITS)):
            raise StagewiseError(f"{source}/{FITS} is damaged.")
        about, oof = storage.loads(self._store.read(source, CARD), f"{source}/{CARD}"), self._store.read(source, OOF)
        if hashlib.sha256(oof).hexdigest() != about["oof_sha256"]:
            raise StagewiseError(f"{source}/{OOF} is damaged.")
        rows = self.basis.split.fitting(about["card"].stage)
        risk = np.empty(len(rows), dtype=np.float32)
        risk[rows], risk[~rows] = pl.read_parquet(oof, columns=["oof"])["oof"], about["ahead"]
        self._sources[about["card"].id] = source
        return Candidate(about["card"], risk)

    def _log_seeds(self, model: Run, success: Success) -> None:
        trial, rows = success.trial, self.basis.split.fitting(success.trial.stage)
        for seed, risk in success.seed_risks.items():
            with model.child("seed", f"{trial.spec.name}, seed {seed}", self._tags(trial)) as run:
                run.log(
                    {"cv_auc": auc(self.basis.labels[rows], risk[rows])},
                    _params(trial, success.economy) | {"seeds": [seed]},
                )
                run.log_files({OOF: self.oof_parquet(risk, trial.stage)})

    def _tags(self, trial: Trial) -> dict[str, str]:
        return {"stage": str(trial.stage), "family": trial.spec.family} | self.tags


def is_whole(packed: bytes) -> bool:
    """Whether a stored file's checksums hold. Unlike loading it, this does not depend on what is installed."""
    try:
        return zipfile.ZipFile(io.BytesIO(packed)).testzip() is None
    except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError):
        return False


def already_fitted(proposal: Proposal, candidates: list[Candidate]) -> Candidate | None:
    """The pool's model for this trial, unless it was hurried and there is now much more time."""
    for each in reversed(candidates):
        had = each.card.hurried_to
        if each.card.trial_id == proposal.trial.id and (had is None or proposal.seconds_per_fit < 2 * had):
            return each
    return None


def _params(trial: Trial, economy: Economy) -> dict[str, object]:
    spec = trial.spec
    shown = spec.model_dump(exclude={"name", "settings", "grid"}, exclude_defaults=True)
    inputs = {"input_models": len(trial.inputs)} if trial.inputs else {}
    settings = spec.learner.hastened(economy.haste).model_dump() | {"fitting_rows": economy.max_rows}
    return settings | shown | inputs | {"seeds": list(trial.seeds), "refit": trial.refit}


def _log_selection(run: Run, success: Success) -> None:
    assert success.blend
    cards = {each.card.id: each.card for each in success.trial.inputs}
    path = [asdict(step) | {"model": cards[step.column].name} for step in success.blend.path]
    weights = [
        {"model": card.name, "stage": card.stage, "family": card.family, "cv_auc": card.cv_auc, "weight": weight}
        for card, weight in ((cards[id_], weight) for id_, weight in success.blend.weights.items())
    ]
    selection = {"members": weights, "intercept": success.blend.intercept, "path": path}
    run.log_files({"selection.json": json.dumps(selection, indent=2)})
    for number, step in enumerate(success.blend.path, start=1):
        run.log({"selection_log_loss": step.log_loss}, step=number)
