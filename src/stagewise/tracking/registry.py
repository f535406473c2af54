"""A stack's way into the registered model `NAME`, as champion or challenger, and back out."""

import contextlib
import json
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities import LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import Model

from stagewise import storage
from stagewise.errors import StagewiseError
from stagewise.hashing import fingerprint
from stagewise.recipe import Recipe
from stagewise.stacking.scorer import Scorer
from stagewise.tracking.packaging import STATE_FILE, save_model
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store, Unreadable, upsert
from stagewise.tracking.versions import CHALLENGER, CHAMPION, aliased, find

_STATE = f"data/{STATE_FILE}"


@dataclass(frozen=True)
class Registration:
    name: str
    version: str
    alias: str
    why: str

    def __str__(self) -> str:
        promoting = f" To serve it as champion: stagewise promote {shlex.quote(self.name)}" * (self.alias != CHAMPION)
        return f"Version {self.version} of {self.name} is the {self.alias}: {self.why}.{promoting}"


def check_same_question(store: Store, recipe: Recipe) -> None:
    """Programs that call `NAME` rely on what its risk means and on its key."""
    versions = store.versions(recipe.name)
    if versions and (asked := versions[-1].tags.get("question")) != _question(recipe):
        raise StagewiseError(
            f"The registered model {recipe.name!r} predicts {asked or 'something else'}, and this run would predict "
            f"{_question(recipe)}. Give it another --name."
        )


def register(run: Run, name: str, scorer: Scorer, supersedes: str | None = None) -> Registration:
    """Register a version. It is champion if it is the first, beats it under its pool key, or `supersedes` it."""
    store, model_id = run.store, _log_model(run, name, scorer)
    keys = [each.pool_key for each in scorer.predictors]
    key = keys[0] if len(keys) == 1 else fingerprint(keys)
    tags = {"pool_key": key, "cv_auc": repr(scorer.cv_auc), "question": _question(scorer.recipe)}
    simulated = " It was trained on simulated data." if scorer.recipe.simulated else ""
    store.ensure_model(name, f"A Stagewise stack that returns each person's risk.{simulated}")
    version = store.client.create_model_version(name, f"models:/{model_id}", run.id, tags, model_id=model_id)
    alias, why = _alias_earned(store, version, supersedes)
    upsert(store.client.set_registered_model_alias, name, alias, version.version)
    return Registration(name, str(version.version), alias, why)


def load(store: Store, reference: str | ModelVersion) -> Scorer:
    """The model behind a name, a version or any of MLflow's model URIs."""
    if isinstance(reference, str) and not is_location(reference):
        reference = find(store, reference)
    uri = reference if isinstance(reference, str) else _uri(reference)
    return storage.loads(store.read(uri, _STATE), f"{_STATE} of the model {uri}")


def is_location(reference: str) -> bool:
    """Whether this names a model's files, not an entry in the registry."""
    if reference.startswith("models:/"):
        return not {"@", "/"} & set(reference.removeprefix("models:/"))
    return ":/" in reference or Path(reference, "MLmodel").is_file()


def _log_model(run: Run, name: str, scorer: Scorer) -> str:
    client = run.store.client
    logged = client.create_logged_model(run.experiment_id, name, run.id)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        save_model(scorer, path, Model(logged.artifact_location, run.id, model_id=logged.model_id))
        client.log_model_artifacts(logged.model_id, str(path))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])
    return logged.model_id


def _alias_earned(store: Store, new: ModelVersion, supersedes: str | None) -> tuple[str, str]:
    """The alias, and why."""
    champion = aliased(store, new.name, CHAMPION)
    if champion is None:
        return CHAMPION, "it is the first" if str(new.version) == "1" else "there was none"
    if str(champion.version) == supersedes:
        return CHAMPION, f"it is version {supersedes} with the new statistics"
    if champion.tags.get("pool_key") != new.tags["pool_key"]:
        return CHALLENGER, f"the champion, version {champion.version}, learned from other data or features"
    if float(new.tags["cv_auc"]) > (to_beat := float(champion.tags["cv_auc"])):
        return CHAMPION, f"it beats version {champion.version}, whose CV AUC is {to_beat:.4f}"
    if _is_damaged(store, champion):
        return CHAMPION, f"the file of version {champion.version} is damaged"
    return CHALLENGER, f"it does not beat the champion, version {champion.version} (CV AUC {to_beat:.4f})"


def _is_damaged(store: Store, version: ModelVersion) -> bool:
    with contextlib.suppress(Unreadable):
        return not storage.is_whole(store.read(_uri(version), _STATE))
    return False


def _uri(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def _question(recipe: Recipe) -> str:
    assert recipe.label
    label = recipe.label.model_dump(include={"column", "below", "inactive_for", "leaves_within"}, exclude_none=True)
    label |= {"positive": sorted(recipe.label.positive)} if recipe.label.positive else {}
    return json.dumps(label | {"key": sorted(recipe.people.key)}, ensure_ascii=False).casefold()
