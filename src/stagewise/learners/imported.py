"""Any scikit-learn classifier, named by its import path."""

import pkgutil
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import metadata
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.features.dense import DenseInputs, Scaling
from stagewise.features.matrix import Matrix
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping
from stagewise.storage import stored
from stagewise.version import library_versions

TRUSTED_PACKAGES = ("sklearn", "numpy", "scipy")
TRUSTED_TYPES = ("collections.OrderedDict", "collections.defaultdict")


@stored("imported")
@dataclass(frozen=True)
class ImportedModel:
    inputs: DenseInputs | None  # None passes the columns on as they are
    path: str
    versions: dict[str, str]  # by distribution
    archive: bytes  # in skops's format

    @classmethod
    def of(cls, estimator: Any, inputs: DenseInputs | None) -> Self:
        import skops.io

        path = f"{type(estimator).__module__}.{type(estimator).__qualname__}"
        versions = library_versions(*_distributions_behind(path))
        return cls(inputs, path, versions, skops.io.dumps(estimator))

    def __post_init__(self) -> None:
        for name, needed in self.versions.items():
            found = library_versions(name).get(name, "none")
            if found != needed:
                raise StagewiseError(
                    f"The model {self.path} was fitted with {name} {needed}, and this environment has {found}. "
                    f"Install {name}=={needed}, or train again."
                )

    @cached_property
    def estimator(self) -> Any:
        import skops.io

        types = skops.io.get_untrusted_types(data=self.archive)
        packages = (*TRUSTED_PACKAGES, _package(self.path))
        foreign = [name for name in types if _package(name) not in packages and name not in TRUSTED_TYPES]
        if foreign:
            raise StagewiseError(
                f"The model {self.path} holds {', '.join(foreign)}, which cannot be stored safely. "
                "Choose a classifier made only of its own package's and scikit-learn's parts."
            )
        return skops.io.loads(self.archive, trusted=types)

    def predict(self, rows: Matrix) -> Floats:
        return self._risk(rows.values) if self.inputs is None else self.inputs.apply(self._risk, rows)

    def _risk(self, dense: Floats) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(dense.astype(float))[:, 1]
        return expit(self.estimator.decision_function(dense.astype(float)))


class Imported(Learner):
    requires: ClassVar[tuple[str, ...]] = ("scikit-learn", "skops")

    path: str  # such as sklearn.svm.LinearSVC
    params: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    scaling: Scaling | None = "rank"  # None for a classifier that takes blanks and codes as they are

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        estimator = self._estimator(seed)
        inputs = DenseInputs.fit(rows, self.scaling) if self.scaling else None
        dense = (inputs.transform(rows) if inputs else rows.values).astype(np.float64)
        try:
            estimator.fit(dense, labels, **weighting(estimator, rows.weights))
        except ValueError as error:
            raise StagewiseError(f"{self.path} could not be fitted: {error}") from error
        model = replace(ImportedModel.of(estimator, inputs), path=self.path)
        model.predict(rows.take(np.arange(1)))  # what cannot be opened again must fail now, not in the server
        return model

    @classmethod
    def libraries(cls, settings: dict[str, Any]) -> tuple[str, ...]:
        return (*super().libraries(settings), *_distributions_behind(settings["path"]))

    def _estimator(self, seed: int) -> Any:
        from sklearn.base import ClassifierMixin

        try:
            found = pkgutil.resolve_name(self.path)
        except (ImportError, AttributeError, ValueError) as error:
            hint = did_you_mean(error.name or "", dir(error.obj)) if isinstance(error, AttributeError) else ""
            raise StagewiseError(f"The classifier {self.path!r} cannot be imported: {error}.{hint}") from None
        if not (isinstance(found, type) and issubclass(found, ClassifierMixin)):
            raise StagewiseError(f"{self.path} is not a scikit-learn classifier, such as sklearn.svm.LinearSVC.")
        try:
            estimator = found(**self.params)
        except TypeError as error:
            raise StagewiseError(f"The params of {self.path} are not valid: {error}") from None
        if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
            raise StagewiseError(f"{self.path} gives neither probabilities nor scores. Choose a classifier that does.")
        if "random_state" in estimator.get_params() and "random_state" not in self.params:
            estimator.set_params(random_state=seed)
        return estimator


def weighting(estimator: Any, weights: Floats | None) -> dict[str, Floats]:
    """The arguments that give the rows' weights to this classifier's `fit`."""
    from sklearn.utils.validation import has_fit_parameter

    if weights is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise StagewiseError(f"The rows have weights, and {type(estimator).__name__} takes no `sample_weight`.")
    return {} if weights is None else {"sample_weight": weights}


def _package(path: str) -> str:
    return path.partition(".")[0]


@cache
def _distributions_behind(path: str) -> tuple[str, ...]:
    package = _package(path)
    return ("scikit-learn", *([] if package == "sklearn" else metadata.packages_distributions().get(package, [])))
