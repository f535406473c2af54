"""The registered model `NAME`: its versions, and which of them is champion."""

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
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.hashing import fingerprint
from stagewise.recipe import Recipe
from stagewise.stacking.scorer import Scorer
from stagewise.tracking.packaging import STATE_FILE, save_model
from stagewise.tracking.pool import is_whole, pool_name
from stagewise.tracking.store import Run, Store, Unreadable, upsert

CHAMPION, CHALLENGER = "champion", "challenger"
_LATEST_BASES = "latest_bases"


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
    store, client = run.store, run.store.client
    logged = client.create_logged_model(run.experiment_id, name, run.id)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        save_model(scorer, path, Model(logged.artifact_location, run.id, model_id=logged.model_id))
        client.log_model_artifacts(logged.model_id, str(path))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])

    keys = [each.pool_key for each in scorer.predictors]
    key = keys[0] if len(keys) == 1 else fingerprint(keys)
    tags = {"pool_key": key, "cv_auc": repr(scorer.cv_auc), "question": _question(scorer.recipe)}
    simulated = " It was trained on simulated data." if scorer.recipe.simulated else ""
    store.ensure_model(name, f"A Stagewise stack that returns each person's risk.{simulated}")
    version = client.create_model_version(name, f"models:/{logged.model_id}", run.id, tags, model_id=logged.model_id)

    champion = aliased(store, name, CHAMPION)
    if champion is None:
        alias, why = CHAMPION, "it is the first" if str(version.version) == "1" else "there was none"
    elif str(champion.version) == supersedes:
        alias, why = CHAMPION, f"it is version {supersedes} with the new statistics"
    elif champion.tags.get("pool_key") != key:
        alias, why = CHALLENGER, f"the champion, version {champion.version}, learned from other data or features"
    elif scorer.cv_auc > (to_beat := float(champion.tags["cv_auc"])):
        alias, why = CHAMPION, f"it beats version {champion.version}, whose CV AUC is {to_beat:.4f}"
    elif _is_damaged(store, champion):
        alias, why = CHAMPION, f"the file of version {champion.version} is damaged"
    else:
        alias, why = CHALLENGER, f"it does not beat the champion, version {champion.version} (CV AUC {to_beat:.4f})"
    upsert(client.set_registered_model_alias, name, alias, version.version)
    return Registration(name, str(version.version), alias, why)


def promote(store: Store, name: str, version: str | None) -> tuple[str, str | None]:
    """Make a version champion, by default the challenger. Returns it and the champion before it."""
    challenger, champion = aliased(store, name, CHALLENGER), aliased(store, name, CHAMPION)
    chosen = find(store, f"{name}/{version}" if version else f"{name}@{CHALLENGER if challenger else CHAMPION}")
    store.client.set_registered_model_alias(name, CHAMPION, chosen.version)
    if challenger and challenger.version == chosen.version:
        store.client.delete_registered_model_alias(name, CHALLENGER)
    return str(chosen.version), str(champion.version) if champion else None


def aliased(store: Store, name: str, alias: str) -> ModelVersion | None:
    version = _aliases(store, name).get(alias)
    return None if version is None else store.client.get_model_version(name, version)


def find(store: Store, reference: str) -> ModelVersion:
    """The version that `NAME`, `NAME@alias` or `NAME/3` means, with or without `models:/` before it."""
    rest, _, alias = reference.removeprefix("models:/").partition("@")
    name, _, number = rest.partition("/")
    aliases = _aliases(store, name)
    versions = {str(each.version): each for each in store.versions(name)}
    known = versions | {each: versions[number] for each, number in aliases.items()}
    if versions:
        known["latest"] = [*versions.values()][-1]
    if (wanted := number or alias or CHAMPION) not in known:
        raise StagewiseError(f"{name} has no version or alias {wanted!r}. It has: {', '.join(known) or 'none'}.")
    return known[wanted]


def load(store: Store, reference: str | ModelVersion) -> Scorer:
    """The model behind a name, a version or any of MLflow's model URIs."""
    if isinstance(reference, str) and not is_location(reference):
        reference = find(store, reference)
    uri = reference if isinstance(reference, str) else f"models:/{reference.name}/{reference.version}"
    return storage.loads(store.read(uri, f"data/{STATE_FILE}"), f"data/{STATE_FILE} of the model {uri}")


def is_location(reference: str) -> bool:
    """Whether this names a model's files, not an entry in the registry."""
    if reference.startswith("models:/"):
        return not {"@", "/"} & set(reference.removeprefix("models:/"))
    return ":/" in reference or Path(reference, "MLmodel").is_file()


def remember_bases(store: Store, name: str, basis_uris: list[str]) -> None:
    upsert(store.client.set_registered_model_tag, pool_name(name), _LATEST_BASES, json.dumps(basis_uris))


def latest_bases(store: Store, name: str) -> list[str]:
    """Where the last training kept what its models share: one file per cutoff."""
    _require_model(store, pool_name(name))
    return list(json.loads(store.client.get_registered_model(pool_name(name)).tags.get(_LATEST_BASES, "[]")))


def _is_damaged(store: Store, version: ModelVersion) -> bool:
    with contextlib.suppress(Unreadable):
        return not is_whole(store.read(f"models:/{version.name}/{version.version}", f"data/{STATE_FILE}"))
    return False


def _aliases(store: Store, name: str) -> dict[str, str]:
    _require_model(store, name)
    return {alias: str(version) for alias, version in store.client.get_registered_model(name).aliases.items()}


def _require_model(store: Store, name: str) -> None:
    if "'" in name or not store.client.search_registered_models(f"name = '{name}'"):
        known = [each.name for each in store.client.search_registered_models(max_results=1000)]
        raise StagewiseError(
            f"There is no registered model {name!r} in this store.{did_you_mean(name, known)} "
            "Run from the folder where you trained, or set MLFLOW_TRACKING_URI."
        )


def _question(recipe: Recipe) -> str:
    assert recipe.label
    label = recipe.label.model_dump(include={"column", "below", "inactive_for", "leaves_within"}, exclude_none=True)
    label |= {"positive": sorted(recipe.label.positive)} if recipe.label.positive else {}
    return json.dumps(label | {"key": sorted(recipe.people.key)}, ensure_ascii=False).casefold()
