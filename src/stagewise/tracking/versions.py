"""Which version of a registered model a name means."""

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


def promote(store: Store, name: str, version: str | None) -> tuple[str, str | None]:
    """Make a version champion, by default the challenger. Returns it and the champion before it."""
    challenger, champion = aliased(store, name, CHALLENGER), aliased(store, name, CHAMPION)
    chosen = find(store, f"{name}/{version}" if version else f"{name}@{CHALLENGER if challenger else CHAMPION}")
    store.client.set_registered_model_alias(name, CHAMPION, chosen.version)
    if challenger and challenger.version == chosen.version:
        store.client.delete_registered_model_alias(name, CHALLENGER)
    return str(chosen.version), str(champion.version) if champion else None
