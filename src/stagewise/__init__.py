"""Predict who will drop out, fail or churn, with a stacked ensemble tracked in MLflow."""

import importlib
from typing import TYPE_CHECKING, Any

from stagewise.errors import StagewiseError
from stagewise.version import __version__

if TYPE_CHECKING:
    from stagewise.api import Model, add_model, backtest, feature_table, folds, init, load, train
    from stagewise.estimator import StackClassifier

__all__ = [
    "Model",
    "StackClassifier",
    "StagewiseError",
    "__version__",
    "add_model",
    "backtest",
    "feature_table",
    "folds",
    "init",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import on first use: workers and `--help` start here too, and need none of it."""
    if name not in __all__:
        raise AttributeError(f"module 'stagewise' has no attribute {name!r}")
    return getattr(importlib.import_module(".estimator" if name == "StackClassifier" else ".api", __name__), name)


def __dir__() -> list[str]:
    """For a notebook's completion, which would not see what is not yet imported."""
    return __all__
