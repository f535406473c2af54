"""The pool: every base and stage model, as a version of the registered model `NAME-pool`."""

import json
import logging

from mlflow.entities.model_registry import ModelVersion

from stagewise import storage
from stagewise.errors import StagewiseError
from stagewise.stacking.basis import Basis
from stagewise.stacking.candidate import Candidate, Card, Trial
from stagewise.stacking.cross_fitting import Failure, Proposal, Success
from stagewise.tracking.model_runs import FITS, OOF, log_failure, log_success, oof_parquet, read_candidate
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store, Unreadable, upsert

logger = logging.getLogger(__name__)

BASES = "basis"
_DAMAGED, _LATEST_BASES = "damaged", "latest_bases"


class Pool:
    """The models under one pool key."""

    def __init__(self, store: Store, name: str, basis: Basis, basis_uri: str) -> None:
        self.basis, self.basis_uri = basis, basis_uri
        self._store, self._name = store, pool_name(name)
        self._candidates: dict[str, Candidate] = {}  # by id, oldest first
        self._sources: dict[str, str] = {}  # by id
        self._last_version_seen = 0

    @classmethod
    def create(cls, run: Run, name: str, basis: Basis) -> "Pool":
        run.store.ensure_model(pool_name(name), f"Every base and stage model of {name}. Serve {name}, not these.")
        pool = cls(run.store, name, basis, f"{run.artifact_uri}/{BASES}/{basis.pool_key}.zip")
        run.tag(pool.tags)
        run.log_files({f"{BASES}/{basis.pool_key}.zip": storage.dumps(basis)})
        pool._catch_up(checks_fits=True)  # now, while what is damaged can still be fitted again
        return pool

    @property
    def tags(self) -> dict[str, str]:
        """For every run that holds these people's ids, so that pruning finds it."""
        return {"pool": self._name, "pool_key": self.basis.pool_key}

    def candidates(self) -> list[Candidate]:
        """All that the registry holds under this key from the basis's code, oldest first, as downloaded from there."""
        self._catch_up(checks_fits=False)
        whole: dict[str, Candidate] = {}
        for id_, candidate in sorted(self._candidates.items(), key=lambda item: item[1].card.stage):
            if all(each in whole for each in candidate.card.inputs):
                whole[id_] = candidate
        return [candidate for id_, candidate in self._candidates.items() if id_ in whole]

    def fits(self, card: Card) -> tuple[bytes, ...]:
        source = self._sources[card.id]
        try:
            return storage.loads(self._store.read(source, FITS), f"{source}/{FITS}")
        except StagewiseError as error:
            raise StagewiseError(f"{error} Train again, and the model {card.name!r} is fitted anew.") from error

    def add(self, stage: Run, success: Success) -> None:
        """Log the model's run, and register it last, so that nothing half written is ever a candidate."""
        card, tags = success.candidate.card, self._tags(success.trial)
        run = log_success(stage, self.basis, success, tags)
        tags |= {"model": card.name, "cv_auc": f"{card.cv_auc:.6f}", "code": self.basis.code}
        self._store.client.create_model_version(self._name, run.artifact_uri, run.id, tags)

    def add_failure(self, stage: Run, failure: Failure) -> None:
        log_failure(stage, failure, self._tags(failure.trial))

    def summarise(self, run: Run, best: Candidate) -> None:
        """Give a run the score and the predictions of the model that stands for it."""
        run.log({"cv_auc": best.card.cv_auc, "test_auc": best.card.test_auc}, {"best_model": best.card.name})
        run.log_files({OOF: oof_parquet(self.basis, best.risk, best.card.stage)})

    def _catch_up(self, checks_fits: bool) -> None:
        ours = f"tags.pool_key = '{self.basis.pool_key}'", f"tags.code = '{self.basis.code}'"
        for version in self._store.versions(self._name, *ours, f"version_number > {self._last_version_seen}"):
            self._last_version_seen = int(version.version)
            if _DAMAGED not in version.tags:
                self._take_in(version, checks_fits)

    def _take_in(self, version: ModelVersion, checks_fits: bool) -> None:
        source = str(version.source)
        try:
            if checks_fits and not storage.is_whole(self._store.read(source, FITS)):
                raise StagewiseError(f"{source}/{FITS} is damaged.")
            candidate = read_candidate(self._store, self.basis, source)
        except StagewiseError as error:
            logger.warning("Version %s of %s is left out. %s", version.version, self._name, error)
            if not isinstance(error, Unreadable):
                upsert(self._store.client.set_model_version_tag, self._name, version.version, _DAMAGED, str(error))
        else:
            self._candidates.setdefault(candidate.card.id, candidate)
            self._sources[candidate.card.id] = source

    def _tags(self, trial: Trial) -> dict[str, str]:
        return {"stage": str(trial.stage), "family": trial.spec.family} | self.tags


def pool_name(name: str) -> str:
    return f"{name}-pool"


def latest_pools(store: Store, name: str) -> list[Pool]:
    """Those of the last training: one for each cutoff."""
    if not (uris := latest_bases(store, name)):
        raise StagewiseError(f"The last training of {name!r} was pruned or cut short. Train again.")
    return [Pool(store, name, storage.loads(store.read(*uri.rsplit("/", 1)), uri), uri) for uri in uris]


def latest_bases(store: Store, name: str) -> list[str]:
    """Where the last training kept what its models share."""
    return list(json.loads(store.model(pool_name(name)).tags.get(_LATEST_BASES, "[]")))


def remember_bases(store: Store, name: str, basis_uris: list[str]) -> None:
    upsert(store.client.set_registered_model_tag, pool_name(name), _LATEST_BASES, json.dumps(basis_uris))


def already_fitted(proposal: Proposal, candidates: list[Candidate]) -> Candidate | None:
    """The pool's model for this trial, unless it was hurried and there is now much more time."""
    for each in reversed(candidates):
        had = each.card.hurried_to
        if each.card.trial_id == proposal.trial.id and (had is None or proposal.seconds_per_fit < 2 * had):
            return each
    return None
