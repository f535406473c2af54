"""Writes a scorer as an MLflow model that needs only its own folder and requirements."""

import importlib.metadata
import tempfile
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from stagewise import storage
from stagewise.data.export import example_request
from stagewise.learners.catalog import learner_class
from stagewise.learners.imported import ImportedModel
from stagewise.stacking.scorer import Scorer
from stagewise.tracking import served
from stagewise.tracking.bundling import bundle
from stagewise.version import library_versions

STATE_FILE = "stack.zip"

_ALWAYS_NEEDED = (
    "mlflow",
    "joblib",
    "numpy",
    "pandas",
    "polars",
    "pydantic",
    "pyyaml",
    "scipy",
    "threadpoolctl",
)
_MADE_UP = {"number": 0, "category": "example", "date": "2024-01-01", "text": "example"}


def save_model(scorer: Scorer, path: Path, model: Model) -> None:
    with tempfile.TemporaryDirectory() as folder:
        storage.save(scorer, state := Path(folder, STATE_FILE))
        package = bundle(Path(__file__).parents[1], Path(folder))
        mlflow.pyfunc.save_model(
            path,
            loader_module=f"{package}.tracking.served",
            data_path=str(state),
            code_paths=[str(Path(folder, package))],
            mlflow_model=model,
            signature=_signature(scorer),
            input_example=pd.DataFrame([_made_up_row(scorer)]),
            pip_requirements=_requirements(scorer),
            # By default MLflow copies in the uv project of the current folder, and serves with that one's packages.
            uv_project_path=folder,
            metadata={
                "format_version": storage.FORMAT_VERSION,
                "simulated": scorer.recipe.simulated,
                "inputs": served.input_names(scorer),
            },
        )


def _made_up_row(scorer: Scorer) -> dict[str, Any]:
    """A request that holds nothing of any real person, not even a category's level."""
    kinds = {name: kind for each in scorer.predictors for name, kind in each.featurizer.attributes.kinds.items()}
    inputs = served.input_names(scorer)
    return {name: _MADE_UP[kind] for name, kind in kinds.items() if name in inputs} | example_request(scorer.recipe)


def _signature(scorer: Scorer) -> ModelSignature:
    """It lists no inputs: MLflow would drop, without a word, each column that is not spelt exactly as listed."""
    outputs = [ColSpec(AnyType(), key) for key in scorer.recipe.row_key or ["row"]]
    outputs += [ColSpec("double", "risk"), ColSpec("boolean", "at_risk")]
    outputs += [ColSpec("double", name) for name in scorer.label.parts]
    params = [ParamSpec("reasons", "long", 0), ParamSpec("as_of", "string", "")]
    return ModelSignature(None, Schema([*outputs]), ParamSchema(params))


def _requirements(scorer: Scorer) -> list[str]:
    members = [member for each in scorer.predictors for member in each.members]
    needed = {*_ALWAYS_NEEDED, *(name for member in members for name in learner_class(member.record.family).requires)}
    for member in members:
        if member.record.family == "imported" and isinstance(model := member.fits(rough=True)[0].model, ImportedModel):
            needed |= model.versions.keys()
    return [pin for name in sorted(needed) for pin in _pins(name)]


def _pins(distribution: str) -> list[str]:
    if distribution != "xgboost":
        return [f"{distribution}=={importlib.metadata.version(distribution)}"]
    # One library under two names, and the model may be served on another system than it was trained on.
    version = next(iter(library_versions("xgboost-cpu", "xgboost").values()))
    return [f"xgboost-cpu=={version}; sys_platform != 'darwin'", f"xgboost=={version}; sys_platform == 'darwin'"]
