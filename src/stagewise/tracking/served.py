"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run."""

import atexit
import importlib
import numbers
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from stagewise import storage
from stagewise.data.columns.casting import text_of
from stagewise.data.columns.names import name_key
from stagewise.data.export import Export, request_columns
from stagewise.data.sources.request import AS_OF
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.notation import parse_day
from stagewise.stacking.scorer import Scorer
from stagewise.tracking.bundling import PACKAGE, bundle


class ServedStack:
    def __init__(self, state: bytes) -> None:
        self._state = state
        self.scorer = scorer = storage.loads(state, "The model's stack.zip")
        scorer.warm_up()
        self._columns = RequestColumns(scorer)

    def get_raw_model(self) -> bytes:
        """For the evaluator, which runs on the installed Stagewise and not on this model's copy."""
        return self._state

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """One answer for each row, in their order. A row that is scored less well, or not at all, has a `note`."""
        params = params or {}
        try:
            rows = self._columns.of(model_input)
            as_of = parse_day(params["as_of"]) if params.get("as_of") else None
            export = Export.from_request(self.scorer.recipe, rows, self.scorer.schema, as_of)
            parts, skipped = self.scorer.score(export, int(params.get("reasons", 0)))
        except StagewiseError as error:
            # MLflow hides the message of any other exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None

        # Objects, because a missing value must reach the client as null: a bare NaN is not JSON.
        answer = {name: np.full(len(rows), None) for name in ("risk", "at_risk")}
        for part in parts:
            for column in part.listed(with_shown=False):
                answer.setdefault(column.name, np.full(len(rows), None))[part.people.position] = column.to_list()
        if notes := {row: note for part in parts for row, note in part.notes.items()} | skipped:
            answer["note"] = np.array([notes.get(row) for row in range(len(rows))])
        if skipped:
            for key in set(self.scorer.recipe.row_key) & set(rows.columns):
                sent = rows[key].to_numpy(object, na_value=None)
                answer[key] = np.where(
                    np.equal(answer["risk"], None),  # type: ignore[call-overload]
                    sent,
                    answer.get(key, sent),
                )
        whole = {name: values.tolist() for name, values in answer.items() if None not in values}
        partial = {name: pd.Series(values, dtype=object) for name, values in answer.items() if name not in whole}
        order = [*(parts[0].people.keys.columns if parts else ()), *answer]
        return pd.DataFrame({name: (whole | partial)[name] for name in order})


class RequestColumns:
    """The columns that a model reads, under its own names. As in a file, case and spaces do not matter."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._inputs = set(input_names(scorer))
        self._optional = self._inputs & {AS_OF, scorer.recipe.people.left_at}
        self._by_spelling = {name_key(name): name for name in input_names(scorer)}

    def of(self, request: Any) -> pd.DataFrame:
        rows = self._inputs_in(_as_frame(request, [*self.scorer.recipe.logs, *self.scorer.recipe.histories]))
        padded = {name: width for name, width in self.scorer.padded_keys.items() if name in rows.columns}
        return (
            rows.assign(**{name: _with_zeros(rows[name], width) for name, width in padded.items()}) if padded else rows
        )

    def _inputs_in(self, request: pd.DataFrame) -> pd.DataFrame:
        if self._inputs.issuperset(sent := request.columns.tolist()):
            return request
        places: dict[str, list[int]] = {}
        for place, each in sorted(enumerate(sent), key=lambda column: column[1] not in self._inputs):
            if name := each if each in self._inputs else self._by_spelling.get(name_key(str(each))):
                places.setdefault(name, []).append(place)
        for name in self._optional - places.keys():  # whose loss nothing else would notice
            if hint := did_you_mean(
                name, [str(each) for each in sent if name_key(str(each)) not in self._by_spelling], 0.85
            ):
                raise StagewiseError(f"The request has no column {name!r}.{hint}")
        rows = request.iloc[:, [first for first, *_ in places.values()]].set_axis(list(places), axis=1)
        for name, (_, *others) in places.items():
            for place in others:  # each JSON record may spell it in its own way
                rows[name] = np.where(rows[name].isna(), request.iloc[:, place].astype(object), rows[name])
        return rows


def input_names(scorer: Scorer) -> list[str]:
    """Every column that a request may hold."""
    recipe = scorer.recipe
    used = [name for each in scorer.predictors for name in each.featurizer.attributes.kinds]
    attributes = [name for name in used if name in scorer.schema.features]  # the others are made of logs and histories
    names = [
        *attributes,
        *sorted(recipe.people.sources_of([*attributes, *recipe.needed_people_columns]) - {*attributes}),
        *request_columns(recipe),
        *recipe.people.columns,
        *scorer.schema.identifiers,
        *filter(None, [scorer.schema.person, recipe.people.weight]),
    ]
    return list(dict.fromkeys(names))


def _as_frame(request: Any, logs: Collection[str]) -> pd.DataFrame:
    """MLflow makes a frame of CSV and of `dataframe_` JSON. Rows and columns in any other form come as they are."""

    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        return [plain(each) for each in value] if value.ndim else value.item()

    if isinstance(request, pd.DataFrame):
        return request
    if isinstance(request, np.ndarray) and request.dtype.names:
        return pd.DataFrame(request)
    if isinstance(request, Mapping):
        columns = {name: plain(values) for name, values in request.items()}
        lists = [values for values in columns.values() if isinstance(values, list)]
        if len(lists) == len(columns) and len(set(map(len, lists))) == 1:
            return pd.DataFrame(columns)
        request = [columns] if all(name in logs or not isinstance(columns[name], list) for name in columns) else None
    if isinstance(request, list) and all(isinstance(row, Mapping) for row in request):
        return pd.DataFrame([{name: plain(value) for name, value in row.items()} for row in request])
    raise StagewiseError("Send a table: `dataframe_records`, `dataframe_split` or CSV.")


def _with_zeros(ids: pd.Series, width: int | None) -> pd.Series:
    """MLflow reads the id 007 in a CSV request as 7. Where all ids have one width, that can be undone."""

    def restored(value: object) -> object:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or value != value:
            return value
        if width is None:
            raise StagewiseError(
                f"Column {ids.name!r} arrived as numbers, so its ids have lost any leading zeros. "
                "Send them as text in JSON."
            )
        return str(text_of(value)).zfill(width)

    return pd.Series([*map(restored, ids)], ids.index, object)


def _load_pyfunc(path: str) -> Any:
    model = Path(path).parents[1]
    if (model / "code" / PACKAGE).is_dir():
        return _loader_of_format_1(model / "code")(path)
    return ServedStack(Path(path).read_bytes())


def _loader_of_format_1(code: Path) -> Callable[[str], Any]:
    """Its code has the package's own name, and MLflow has put it first on the path, where workers would find it."""
    sys.path[:] = [each for each in sys.path if Path(each) != code]
    folder = tempfile.mkdtemp(prefix="stagewise-model-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    package = bundle(code / PACKAGE, Path(folder))
    sys.path.append(folder)
    served = importlib.import_module(f"{package}.tracking.served")
    served.__name__ = __name__  # by which it knows its own requests
    return served._load_pyfunc
