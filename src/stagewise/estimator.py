"""The engine as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from stagewise import api, storage
from stagewise.arrays import Floats, Ints

_LABEL, _WEIGHT = "stagewise label", "stagewise weight"


class StackClassifier(ClassifierMixin, BaseEstimator):
    """A stack for two classes. Each `fit` is tracked in MLflow and registered as a version of `name`.

    A data frame may hold text, categories, dates and blanks, and is checked for identifiers and leaks as a file is.
    The columns of an array are all taken as features. `settings` is `--set`.

        stack = StackClassifier("churn", budget=30, settings={"seeds": 3}).fit(X, y)
        stack.leaderboard_, stack.predict_proba(X_new)
    """

    def __init__(
        self,
        name: str = "stack",
        budget: float | None = None,
        preset: str = "auto",
        random_state: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.name = name
        self.budget = budget
        self.preset = preset
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table, y = self._table(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(table, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported. The target has {len(self.classes_)} class(es).")
        vouched = {} if isinstance(X, pd.DataFrame) else {"known_in_time": list(table.columns)}
        weighted = {} if sample_weight is None else {"people.weight": _WEIGHT}
        if sample_weight is not None:
            table = table.assign(**{_WEIGHT: _checked_weights(sample_weight, labels)})
        trained = api.train(
            data=table.assign(**{_LABEL: labels}),
            target=_LABEL,
            positive=1,
            name=self.name,
            budget=self.budget,
            preset=self.preset,
            settings={"seed": self.random_state, **vouched, **weighted, **(self.settings or {})},
        )
        self.model_ = api.Model(trained.scorer)
        self.leaderboard_, self.cv_auc_, self.run_id_ = trained.leaderboard, trained.cv_auc, trained.run_id
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        risk = self.model_.predict(self._table(X, reset=False))["risk"].to_numpy()
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class. For the threshold that flags people, use `model_.predict(X)["at_risk"]`."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        is_frame = isinstance(X, pd.DataFrame)
        checks = {"skip_check_array": True} if is_frame else {"ensure_all_finite": "allow-nan", "dtype": np.float64}
        table = pd.DataFrame(validate_data(self, X, reset=reset, **checks))
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(table.shape[1])])
        return table.set_axis(names, axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The stack travels in its own stored format, which later releases read."""
        state = dict(super().__getstate__())
        return state | {"model_": storage.dumps(self.model_.scorer)} if "model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self.model_ = api.Model(storage.loads(state["model_"], "The pickled stack"))


def _checked_weights(sample_weight: Any, labels: Ints) -> Floats:
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, ensure_non_negative=True, input_name="sample_weight"
    )
    if weights.shape != labels.shape:
        raise ValueError(
            f"sample_weight has the shape {weights.shape}, and needs one number for each of {len(labels)} rows."
        )
    if not np.bincount(labels, weights).all():
        raise ValueError("sample_weight is zero for all rows of a class, and training needs both classes.")
    return weights
