"""What a run read, as an MLflow dataset: where the data lay and how much it covered, but none of its rows."""

import json
from pathlib import Path

import mlflow.entities
from mlflow.entities import DatasetInput, InputTag

from stagewise.data.databases.address import Address
from stagewise.hashing import fingerprint

_CONTEXT = "mlflow.data.context"


def dataset_input(context: str, source: object, content: str, rows: int, period: str | None = None) -> DatasetInput:
    """`source` is a path, a database, frames, or None for the demo. `content` is a fingerprint of what was read."""
    where: dict[str, object]
    if isinstance(source, Path):
        name, kind, where = source.resolve().name, "local", {"uri": str(source.resolve())}
    elif isinstance(source, Address):
        name, kind, where = source.name, "database", {"uri": source.place, "table": source.table}
    else:
        name, kind, where = "simulated course" if source is None else "data frame", "code", {"tags": {}}
    profile = {"num_rows": rows} | ({"period": period} if period else {})
    # MLflow keeps one record for each name and digest, so the same content from another place needs another digest.
    digest = fingerprint(content, where, profile)
    dataset = mlflow.entities.Dataset(name, digest, kind, json.dumps(where), profile=json.dumps(profile))
    return DatasetInput(dataset, [InputTag(_CONTEXT, context)])


def datasets_of(run: mlflow.entities.Run | None) -> list[DatasetInput]:
    return list(run.inputs.dataset_inputs) if run and run.inputs else []


def context_of(used: DatasetInput) -> str:
    return next((tag.value for tag in used.tags if tag.key == _CONTEXT), "")
