"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from stagewise import storage
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.recipe import parse_day
from stagewise.stacking.scorer import Scorer


class ServedStack:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    def predict(self, model_input: pd.DataFrame, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """One answer for each row, in their order. A row that cannot be scored has no risk, and a `note`."""
        params = params or {}
        try:
            export = Export.from_request(self.scorer.recipe, model_input)
            as_of = parse_day(params["as_of"]) if params.get("as_of") else None
            parts, skipped = self.scorer.score(export, as_of, int(params.get("reasons", 0)))
            for part in parts:
                part.predictor.featurizer.attributes.refuse_stray_words(part.people.attributes)
        except StagewiseError as error:
            # MLflow hides the message of any other exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None

        # Objects, because a missing value must reach the client as null: a bare NaN is not JSON.
        answer = {name: np.full(len(model_input), None) for name in ("risk", "at_risk")}
        for part in parts:
            for column in part.listed(with_shown=False):
                answer.setdefault(column.name, np.full(len(model_input), None))[part.people.position] = column.to_list()
        if skipped:
            answer["note"] = np.array([skipped.get(row) for row in range(len(model_input))])
            for key in set(self.scorer.recipe.people.key) & set(model_input.columns):
                sent = model_input[key].to_numpy(object, na_value=None)
                answer[key] = np.where(answer["note"].astype(bool), sent, answer.get(key, sent))
        whole = {name: values.tolist() for name, values in answer.items() if None not in values}
        partial = {name: pd.Series(values, dtype=object) for name, values in answer.items() if name not in whole}
        order = [*(parts[0].people.keys.columns if parts else ()), *answer]
        return pd.DataFrame({name: (whole | partial)[name] for name in order})


def _load_pyfunc(path: str) -> ServedStack:
    scorer: Scorer = storage.load(Path(path))
    scorer.warm_up()
    return ServedStack(scorer)
