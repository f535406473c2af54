"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run."""

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from stagewise import storage
from stagewise.data.columns.names import name_key
from stagewise.data.export import Export, request_columns
from stagewise.errors import StagewiseError
from stagewise.notation import parse_day
from stagewise.stacking.scorer import Scorer


class ServedStack:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._inputs = set(input_names(scorer))
        self._by_spelling = {name_key(name): name for name in input_names(scorer)}

    def predict(self, model_input: pd.DataFrame, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """One answer for each row, in their order. A row that cannot be scored has no risk, and a `note`."""
        params = params or {}
        try:
            self._refuse_lost_zeros(model_input)
            rows = self._inputs_in(model_input)
            export = Export.from_request(self.scorer.recipe, rows)
            as_of = parse_day(params["as_of"]) if params.get("as_of") else None
            parts, skipped = self.scorer.score(export, as_of, int(params.get("reasons", 0)))
            for part in parts:
                part.predictor.featurizer.attributes.refuse_stray_words(part.people.attributes)
        except StagewiseError as error:
            # MLflow hides the message of any other exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None

        # Objects, because a missing value must reach the client as null: a bare NaN is not JSON.
        answer = {name: np.full(len(rows), None) for name in ("risk", "at_risk")}
        for part in parts:
            for column in part.listed(with_shown=False):
                answer.setdefault(column.name, np.full(len(rows), None))[part.people.position] = column.to_list()
        if skipped:
            answer["note"] = np.array([skipped.get(row) for row in range(len(rows))])
            for key in set(self.scorer.recipe.people.key) & set(rows.columns):
                sent = rows[key].to_numpy(object, na_value=None)
                answer[key] = np.where(answer["note"].astype(bool), sent, answer.get(key, sent))
        whole = {name: values.tolist() for name, values in answer.items() if None not in values}
        partial = {name: pd.Series(values, dtype=object) for name, values in answer.items() if name not in whole}
        order = [*(parts[0].people.keys.columns if parts else ()), *answer]
        return pd.DataFrame({name: (whole | partial)[name] for name in order})

    def _refuse_lost_zeros(self, request: pd.DataFrame) -> None:
        for name in self.scorer.padded_keys:
            spellings = [sent for sent in request.columns if name_key(str(sent)) == name_key(name)]
            if request[spellings].infer_objects().select_dtypes("number").notna().to_numpy().any():
                raise StagewiseError(
                    f"Column {name!r} arrived as numbers, so its ids have lost any leading zeros. "
                    "Send them as text, and in CSV spell the column exactly so."
                )

    def _inputs_in(self, request: pd.DataFrame) -> pd.DataFrame:
        """The columns that the model reads, under its own names. As in a file, case and spaces do not matter."""
        if self._inputs.issuperset(sent := request.columns.tolist()):
            return request
        places: dict[str, list[int]] = {}
        for place, each in sorted(enumerate(sent), key=lambda column: column[1] not in self._inputs):
            if name := each if each in self._inputs else self._by_spelling.get(name_key(str(each))):
                places.setdefault(name, []).append(place)
        rows = request.iloc[:, [first for first, *_ in places.values()]].set_axis(list(places), axis=1)
        for name, (_, *others) in places.items():
            for place in others:  # each JSON record may spell it in its own way
                rows[name] = np.where(rows[name].isna(), request.iloc[:, place].astype(object), rows[name])
        return rows


def input_names(scorer: Scorer) -> list[str]:
    """Every column that a request may hold."""
    recipe = scorer.recipe
    attributes = [name for each in scorer.predictors for name in each.featurizer.attributes.kinds]
    names = [*attributes, *request_columns(recipe), *recipe.people.columns, *(recipe.identifiers or ())]
    return list(dict.fromkeys(names))


def _load_pyfunc(path: str) -> ServedStack:
    scorer: Scorer = storage.load(Path(path))
    scorer.warm_up()
    _receive_tables_whole()
    return ServedStack(scorer)


@functools.cache
def _receive_tables_whole() -> None:
    """MLflow drops each column that is not spelt as in the signature, and has no setting for that.

    Without a signature it would read the id 007 in a CSV request as 7. So the signature stays, and this skips that one
    step, for this loader's models only.
    """
    pyfunc: Any = importlib.import_module("mlflow.pyfunc")  # the attribute of that name may be a lazy stand-in
    validate = pyfunc._validate_prediction_input

    def validate_others(data: Any, params: Any, input_schema: Any, params_schema: Any, flavor: Any = None) -> Any:
        is_ours = flavor == __name__ and isinstance(data, pd.DataFrame)
        return validate(data, params, None if is_ours else input_schema, params_schema, flavor)

    pyfunc._validate_prediction_input = validate_others
