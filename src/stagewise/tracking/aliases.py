"""Which version is champion and which challenger, by merit or by a person's choice. Each is told why."""

import datetime
import re
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from mlflow.entities.model_registry import ModelVersion

from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import AIMS, Aim, Metric
from stagewise.stacking.scorer import Scorer
from stagewise.tracking.runs import is_in_progress
from stagewise.tracking.store import Store, unless, upsert, user_name
from stagewise.tracking.versions import CHALLENGER, CHAMPION, aliased, find

_REASON, _WAS_CHAMPION, _CHOSEN_OVER, _DAMAGED = "alias_reason", "was_champion", "chosen_over", "damaged"
UNDECIDED = {_REASON: "not decided yet"}  # the tags that a version is created with

_LONGEST_WAIT = 30  # seconds; deciding takes less than one
_STATUS = re.compile(r"\A\*\*(Champion|Challenger|No alias)\*\* since .*\n*")
_LONGEST_DESCRIPTION = 5_000


@dataclass(frozen=True)
class Registration:
    name: str
    version: str
    alias: str | None
    why: str

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.alias}" if self.alias else f"{self.name}/{self.version}"

    def __str__(self) -> str:
        role = f"is the {self.alias}" if self.alias else "has no alias"
        promoting = f" To serve it as champion: stagewise promote {shlex.quote(self.name)} {self.version}"
        return f"Version {self.version} of {self.name} {role}: {self.why}.{promoting * (self.alias != CHAMPION)}"


def score_tags(scorer: Scorer) -> dict[str, str]:
    """What a version is compared by. It has every score, since a later version may aim at another metric."""
    return {"metric": scorer.metric} | {AIMS[metric].key: repr(score) for metric, score in scorer.cv_scores.items()}


def give_alias(
    store: Store, new: ModelVersion, refreshes: str | None, is_damaged: Callable[[ModelVersion], bool]
) -> Registration:
    """The alias that a new version has earned. `refreshes` is the version to which it only adds statistics."""
    others = _once_earlier_ones_are_decided(store, new)
    champion, challenger = aliased(store, new.name, CHAMPION), aliased(store, new.name, CHALLENGER)
    if champion and _is_comparable(champion, new) and is_damaged(champion):
        _tag(store, champion, _DAMAGED, "true")
        wins, why = True, f"the file of version {champion.version} is damaged"
    else:
        wins, why = _verdict(new, champion, others, refreshes)

    alias: str | None = CHAMPION if wins else CHALLENGER
    if wins:
        _crown(store, new, why)
    elif challenger and _beats(challenger, new) and _came_meanwhile(store, challenger, new):
        alias, why = None, f"version {challenger.version}, trained at the same time, is the better challenger"
        _explain(store, new, None, why)
    else:
        upsert(store.client.set_registered_model_alias, new.name, CHALLENGER, new.version)
        _explain(store, new, CHALLENGER, why)
    _explain_other_moves(store, new)
    return Registration(new.name, str(new.version), alias, why)


def promote(store: Store, name: str, version: str | None) -> tuple[str, str | None]:
    """Make a version champion, by default the challenger. Returns it and the champion before it."""
    challenger, champion = aliased(store, name, CHALLENGER), aliased(store, name, CHAMPION)
    if not version and challenger and champion and _number(challenger) < _number(champion):
        raise StagewiseError(
            f"The challenger, version {challenger.version}, is older than the champion, version {champion.version}. "
            f"If you do want it: stagewise promote {shlex.quote(name)} {challenger.version}"
        )
    chosen = find(store, f"{name}/{version}" if version else f"{name}@{CHALLENGER if challenger else CHAMPION}")
    if not champion or _number(champion) != _number(chosen):
        how = "rolled back to it" if champion and _number(chosen) < _number(champion) else "promoted it"
        _crown(store, chosen, f"{user_name()} {how}")
        # Kept on the version itself, so that the choice stands when the other one is deleted.
        is_a_choice = champion and (_number(chosen) < _number(champion) or _beats(champion, chosen))
        _tag(store, chosen, _CHOSEN_OVER, str(champion.version) if champion and is_a_choice else "none")
    _explain_other_moves(store, chosen)
    return str(chosen.version), str(champion.version) if champion else None


def _verdict(
    new: ModelVersion, champion: ModelVersion | None, others: list[ModelVersion], refreshes: str | None
) -> tuple[bool, str]:
    """Whether the new version takes the champion's place, and why."""
    if champion is None:
        return True, "it is the first" if _number(new) == 1 else "there was none"
    rolled_back = [each for each in others if _number(each) > _number(champion) and _WAS_CHAMPION in each.tags]
    if str(champion.version) == refreshes:
        if same := [each for each in rolled_back if _is_comparable(each, new)]:
            return False, f"it is the same as version {same[0].version}, which was rolled back"
        return True, f"it is version {refreshes} with the new statistics"
    if not _is_comparable(champion, new):
        return False, (
            f"the champion, version {champion.version}, learned from other data or features, "
            "so their AUCs cannot be compared"
        )
    aim = _aim(new)
    to_beat = f"{_score(champion, aim):.4f}"
    if not _beats(new, champion):
        return False, f"it does not beat the champion, version {champion.version} (CV {aim.title} {to_beat})"
    # By merit alone the best version is champion. So if another is, a person moved the alias, here or in MLflow.
    # That shows nothing of the versions before the champion, if the metric has changed on the way.
    has_one_aim = len({_aim(each) for each in others if _is_comparable(each, champion)}) == 1
    rivals = [each for each in others if has_one_aim or _number(each) > _number(champion)]
    passed_over = [str(each.version) for each in rolled_back or rivals if rolled_back or _beats(each, champion)]
    if (other := passed_over[-1] if passed_over else champion.tags.get(_CHOSEN_OVER, "none")) != "none":
        return False, f"a person chose version {champion.version} over version {other}, and that choice stands"
    return True, f"it beats version {champion.version}, whose CV {aim.title} is {to_beat}"


def _once_earlier_ones_are_decided(store: Store, new: ModelVersion) -> list[ModelVersion]:
    """The sound, decided versions. MLflow has no lock, so commands take turns in the order of their versions."""

    def is_being_decided(version: ModelVersion) -> bool:
        run = store.run(version.run_id) if _is_undecided(version) and _number(version) < _number(new) else None
        return run is not None and is_in_progress(run)

    deadline = time.monotonic() + _LONGEST_WAIT
    while any(map(is_being_decided, versions := store.versions(new.name))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return [each for each in versions if not _is_undecided(each) and _DAMAGED not in each.tags]


def _crown(store: Store, version: ModelVersion, why: str) -> None:
    champion, challenger = aliased(store, version.name, CHAMPION), aliased(store, version.name, CHALLENGER)
    upsert(store.client.set_registered_model_alias, version.name, CHAMPION, version.version)
    if champion:
        _tag(store, champion, _WAS_CHAMPION, "true")
    if challenger and (_number(challenger) == _number(version) or _is_outdone(challenger, version)):
        with unless("PERMISSION_DENIED"):  # a login may have the right to set an alias, and not to delete one
            store.client.delete_registered_model_alias(version.name, CHALLENGER)
    _tag(store, version, _WAS_CHAMPION, "true")
    _explain(store, version, CHAMPION, why)


def _explain_other_moves(store: Store, cause: ModelVersion) -> None:
    """Corrects each version that still claims an alias it has lost, or lacks one that a person gave it in MLflow."""
    holders = {
        str(number): alias
        for alias, number in sorted(store.model(cause.name).aliases.items())
        if alias in (CHAMPION, CHALLENGER)
    }
    for version in store.versions(cause.name):
        claim, alias = _STATUS.match(version.description or ""), holders.get(str(version.version))
        if claim and (claimed := claim[1].lower()) != (alias or "no alias"):
            successor = next((number for number, held in holders.items() if held == claimed), cause.version)
            lost = f"it was the {claimed} until version {successor} took its place"
            _explain(store, version, alias, "a person moved the alias in MLflow" if alias else lost)


def _explain(store: Store, version: ModelVersion, alias: str | None, why: str) -> None:
    """In the first line of its description. The rest, which a person may have added to, stays."""
    status = f"**{(alias or 'no alias').capitalize()}** since {datetime.date.today()}: {why}."
    description = f"{status}\n\n{_STATUS.sub('', version.description or '')}"
    if len(description) <= _LONGEST_DESCRIPTION:
        store.client.update_model_version(version.name, version.version, description)
    _tag(store, version, _REASON, why)  # last, since it gives the next command its turn


def _tag(store: Store, version: ModelVersion, key: str, value: str) -> None:
    upsert(store.client.set_model_version_tag, version.name, version.version, key, value)


def _came_meanwhile(store: Store, other: ModelVersion, new: ModelVersion) -> bool:
    run = store.run(new.run_id)
    return run is not None and other.creation_timestamp >= run.info.start_time


def _is_outdone(challenger: ModelVersion, champion: ModelVersion) -> bool:
    return _number(challenger) < _number(champion) and _beats(champion, challenger)


def _beats(one: ModelVersion, other: ModelVersion) -> bool:
    """By the metric of the newer one."""
    aim = _aim(max(one, other, key=_number))
    return _is_comparable(one, other) and aim.merit(_score(one, aim)) > aim.merit(_score(other, aim))


def _is_comparable(one: ModelVersion, other: ModelVersion) -> bool:
    return "pool_key" in one.tags and one.tags["pool_key"] == other.tags.get("pool_key")


def _is_undecided(version: ModelVersion) -> bool:
    return bool(UNDECIDED.items() <= version.tags.items())


def _aim(version: ModelVersion) -> Aim:
    return AIMS[cast(Metric, version.tags.get("metric", "auc"))]


def _score(version: ModelVersion, aim: Aim) -> float:
    return float(version.tags[aim.key])


def _number(version: ModelVersion) -> int:
    return int(version.version)
