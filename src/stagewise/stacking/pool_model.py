"""A model before it is fitted (a trial) and after (a pool model)."""

import functools
from dataclasses import dataclass
from typing import Any

from stagewise.arrays import Floats
from stagewise.evaluation.aims import AIMS, Metric
from stagewise.hashing import fingerprint
from stagewise.learners.catalog import learner_class
from stagewise.stacking.inputs import PREPARATION_VERSION
from stagewise.stacking.preset import ModelSpec
from stagewise.storage import stored
from stagewise.version import library_versions


@stored("card")
@dataclass(frozen=True)
class ModelRecord:
    """What the pool says of a fitted model."""

    id: str
    trial_id: str
    name: str
    stage: int
    document: dict[str, Any]  # of its `ModelSpec`
    seed: int
    inputs: tuple[str, ...]  # ids of the earlier models that it needs
    reads_items: bool  # itself or through its inputs
    cv_scores: dict[Metric, float]  # by every metric; format 1 kept only the AUC
    test_auc: float | None
    seconds: float  # of one core
    hurried_to: float | None  # the seconds per fit that it had, if they were too few for all its rows or rounds
    weights: dict[str, float] | None = None  # of a blend's inputs
    is_external: bool = False  # trained elsewhere, so that it cannot be fitted again
    run_id: str | None = None  # of its MLflow run, once it is in the pool

    @property
    def cv_auc(self) -> float:
        return self.cv_scores["auc"]

    def merit(self, metric: Metric) -> float:
        """Higher is better."""
        return AIMS[metric].merit(self.cv_scores[metric])

    def logged_scores(self, metric: Metric) -> dict[str, float | None]:
        return {"cv_auc": self.cv_auc, "test_auc": self.test_auc, AIMS[metric].key: self.cv_scores[metric]}

    @property
    def needs_no_statistics(self) -> bool:
        return self.stage == 0 and not self.reads_items and self.document.get("cohort_statistics") is False

    @property
    def family(self) -> str:
        return str(self.document["family"])


@dataclass(frozen=True, eq=False)
class PoolModel:
    record: ModelRecord
    risk: Floats  # out of fold on its stage's rows, and predicted ahead on all others


@dataclass(frozen=True)
class Trial:
    spec: ModelSpec
    stage: int
    seeds: tuple[int, ...]
    refit: bool
    inputs: tuple[PoolModel, ...] = ()

    @functools.cached_property
    def id(self) -> str:
        """Equal for trials that give the same model under one pool key."""
        document = self.spec.model_dump(exclude={"name", "inputs"}) | {"settings": self.spec.learner.model_dump()}
        inputs = [each.record.id for each in self.inputs]
        return fingerprint(document, self.stage, self.seeds, self.refit, inputs, fitting_code(document))


def fitting_code(document: dict[str, Any]) -> str:
    """What would fit the model of this `ModelSpec` today: "logistic learner 1, preparation 1, numpy 2.4.0, ..."."""
    learner = learner_class(document["family"])
    ranking_columns = ["lightgbm"] if document["engineered"] or document["select"] else []
    ours = {f"{document['family']} learner": learner.version, "preparation": PREPARATION_VERSION}
    versions = ours | library_versions(*learner.libraries(document["settings"]), *ranking_columns)
    return ", ".join(f"{name} {version}" for name, version in versions.items())
