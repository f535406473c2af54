"""Which version of a registered model a name means."""

import re

from mlflow.entities.model_registry import ModelVersion

from stagewise.errors import StagewiseError
from stagewise.tracking.store import Store

CHAMPION, CHALLENGER = "champion", "challenger"


def find(store: Store, reference: str) -> ModelVersion:
    """The version that `NAME`, `NAME@alias` or `NAME/3` means, with or without `models:/` before it."""
    rest, _, alias = reference.removeprefix("models:/").partition("@")
    name, _, number = rest.partition("/")
    aliases = store.model(name).aliases
    numbered = {str(each.version): each for each in store.versions(name)}
    known = numbered | {each: numbered[str(version)] for each, version in aliases.items()}
    if numbered:
        known["latest"] = [*numbered.values()][-1]
    if (wanted := number or alias or CHAMPION) not in known:
        raise StagewiseError(f"{name} has no version or alias {wanted!r}. It has: {', '.join(known) or 'none'}.")
    return known[wanted]


def aliased(store: Store, name: str, alias: str) -> ModelVersion | None:
    version = store.model(name).aliases.get(alias)
    return None if version is None else store.client.get_model_version(name, str(version))


def model_id_of(version: ModelVersion) -> str | None:
    """Of its logged model. The registry does not keep the id, but the version's source names it."""
    found = re.fullmatch(r"models:/(m-\w+)", str(version.source))
    return found[1] if found else None


def uri_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"
