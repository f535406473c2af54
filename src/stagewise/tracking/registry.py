"""A stack's way into the registered model `NAME`, as champion or challenger, and back out."""

import contextlib
import functools
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import Model

from stagewise import storage
from stagewise.data.schema.model import Schema
from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import AIMS
from stagewise.hashing import fingerprint
from stagewise.recipe import Recipe
from stagewise.stacking.scorer import Scorer
from stagewise.stacking.stack import Member
from stagewise.tracking.aliases import UNDECIDED, Registration, give_alias, score_tags
from stagewise.tracking.descriptions import describe
from stagewise.tracking.packaging import STATE_FILE, save_model
from stagewise.tracking.pruning import runs_of_pool
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store, Unreadable, every_page
from stagewise.tracking.versions import find, uri_of

_STATE = f"data/{STATE_FILE}"
_REGISTERED_NAME = "registered_name"


def check_same_question(store: Store, recipe: Recipe, schema: Schema) -> None:
    """Programs that call `NAME` rely on what its risk means and on its key."""
    versions = store.versions(recipe.name)
    if versions and (asked := versions[-1].tags.get("question")) != _question(recipe, schema):
        raise StagewiseError(
            f"The registered model {recipe.name!r} predicts {asked or 'something else'}, and this run would predict "
            f"{_question(recipe, schema)}. Give it another --name."
        )


def register(run: Run, name: str, scorer: Scorer, refreshes: str | None = None) -> Registration:
    """Register a version that describes itself, and give it its alias. `refreshes` names the version it came from."""
    store, scorer = run.store, _with_run_ids(run.store, name, scorer)
    model_id, keys = _log_model(run, name, scorer), [each.pool_key for each in scorer.predictors]
    tags = {
        "pool_key": keys[0] if len(keys) == 1 else fingerprint(keys),
        **score_tags(scorer),
        "question": _question(scorer.recipe, scorer.schema),
    }
    simulated = " It was trained on simulated data." if scorer.recipe.simulated else ""
    store.ensure_model(name, f"A Stagewise stack that returns each person's risk.{simulated}")
    version = store.client.create_model_version(
        name, f"models:/{model_id}", run.id, tags | UNDECIDED, description=describe(run, scorer), model_id=model_id
    )
    registered_as = json.dumps([{"name": name, "version": version.version}])
    store.client.set_logged_model_tags(model_id, {"mlflow.modelVersions": registered_as})
    return give_alias(store, version, refreshes, functools.partial(_is_damaged, store))


def load(store: Store, reference: str | ModelVersion) -> Scorer:
    """The model behind a name, a version or any of MLflow's model URIs."""
    if isinstance(reference, str) and not is_location(reference):
        reference = find(store, reference)
    uri = reference if isinstance(reference, str) else uri_of(reference)
    if uri.startswith("models:/") and is_location(uri):  # MLflow cannot fetch a single file by a logged model's id
        uri = store.client.get_logged_model(uri.removeprefix("models:/")).artifact_location
    return storage.loads(store.read(uri, _STATE), f"{_STATE} of the model {uri}")


def is_location(reference: str) -> bool:
    """Whether this names a model's files, not an entry in the registry."""
    if reference.startswith("models:/"):
        return not {"@", "/"} & set(reference.removeprefix("models:/"))
    return ":/" in reference or Path(reference, "MLmodel").is_file()


def logged_models(store: Store, name: str) -> list[LoggedModel]:
    """All that were made for this name, registered or not."""
    found = every_page(store.client.search_logged_models, store.experiment_ids(), f"name = '{_logged_name(name)}'")
    return [each for each in found if each.tags.get(_REGISTERED_NAME, each.name) == name and _is_ours(store, each)]


def _is_ours(store: Store, model: LoggedModel) -> bool:
    run = store.run(model.source_run_id)
    return _REGISTERED_NAME in model.tags or (run is not None and run.data.tags.get("kind") == "pipeline")


def _logged_name(name: str) -> str:
    """A registered model's name may hold a dot, and a logged model's may not."""
    return name.replace(".", "_")


def _with_run_ids(store: Store, name: str, scorer: Scorer) -> Scorer:
    """A stack of format 1 does not know its members' runs. Their names and scores find them."""
    if all(member.record.run_id for each in scorer.predictors for member in each.stack.members.values()):
        return scorer
    runs = [run for run in runs_of_pool(store, name) if run.data.tags["kind"] == "model"]
    ids = {(run.data.params.get("family"), run.data.metrics.get("cv_auc")): run.info.run_id for run in runs}
    by_name = {(run.info.run_name, run.data.metrics.get("cv_auc")): run.info.run_id for run in runs}

    def linked(member: Member) -> Member:
        record = member.record
        run_id = record.run_id or by_name.get((record.name, record.cv_auc)) or ids.get((record.family, record.cv_auc))
        return replace(member, record=replace(record, run_id=run_id))

    predictors = (
        replace(each, stack=replace(each.stack, members={id_: linked(m) for id_, m in each.stack.members.items()}))
        for each in scorer.predictors
    )
    return replace(scorer, predictors=tuple(predictors))


def _log_model(run: Run, name: str, scorer: Scorer) -> str:
    client, cutoffs = run.store.client, [str(each.cutoff) for each in scorer.predictors if each.cutoff is not None]
    params = {"served_model": scorer.predictors[0].record.name} | ({"cutoffs": ", ".join(cutoffs)} if cutoffs else {})
    logged = client.create_logged_model(run.experiment_id, _logged_name(name), run.id, {_REGISTERED_NAME: name}, params)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        save_model(scorer, path, Model(logged.artifact_location, run.id, model_id=logged.model_id))
        client.log_model_artifacts(logged.model_id, str(path))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])
    own = client.get_run(run.id).data.metrics
    scores = {key: value for key, value in own.items() if key.endswith(("_auc", AIMS[scorer.metric].key))}
    run.log(scores, model_id=logged.model_id)
    return logged.model_id


def _is_damaged(store: Store, version: ModelVersion) -> bool:
    with contextlib.suppress(Unreadable):
        return not storage.is_whole(store.read(uri_of(version), _STATE))
    return False


def _question(recipe: Recipe, schema: Schema) -> str:
    assert recipe.label
    label = recipe.label.model_dump(include={"column", "below", "inactive_for", "leaves_within"}, exclude_none=True)
    if recipe.label.log:
        label |= recipe.label.model_dump(include={"log", "where", "within", "happens"}, exclude_none=True)
    label |= {"positive": sorted(positive)} if (positive := schema.settled(recipe.label).positive) else {}
    return json.dumps(label | {"key": sorted(recipe.people.key)}, ensure_ascii=False).casefold()
