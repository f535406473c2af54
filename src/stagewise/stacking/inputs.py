"""What one model is shown: its feature sets or earlier models' predictions, prepared inside each fold."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.autoencoder import Autoencoder
from stagewise.features.engineered import Engineered
from stagewise.features.matrix import Column, Matrix
from stagewise.features.selection import important_columns
from stagewise.features.word_scores import WordScores
from stagewise.risks import log_odds
from stagewise.stacking.preset import ModelSpec
from stagewise.storage import stored

PREDICTIONS = "predictions"
PREPARATION_VERSION = 1  # raise it when the same rows would be prepared in another way

_PERCENTILES = np.linspace(0, 1, 101)


def mean_risk(risks: Sequence[Floats]) -> Floats:
    return risks[0] if len(risks) == 1 else expit(log_odds(np.array(risks)).mean(axis=0))


def predictions_matrix(risks: Mapping[str, Floats], weights: Floats | None = None) -> Matrix:
    """Earlier models' predictions as log odds, in columns named by their ids."""
    values = np.empty((len(next(iter(risks.values()))), len(risks)), dtype=np.float32, order="F")
    for index, risk in enumerate(risks.values()):
        values[:, index] = log_odds(risk)
    return Matrix(values, tuple(Column(id_, id_, PREDICTIONS, id_) for id_ in risks), weights=weights)


def rising(predictions: Matrix) -> Matrix:
    """A later stage keeps the directions of earlier models if its risk never falls as theirs rises."""
    return replace(predictions, columns=tuple(replace(each, direction=1) for each in predictions.columns))


def with_learned_features(features: Matrix, autoencoders: Sequence[Autoencoder]) -> Matrix:
    return functools.reduce(Matrix.beside, [each.transform(features) for each in autoencoders], features)


def model_inputs(extras: Sequence[str], features: Matrix, predictions: Matrix | None) -> Matrix:
    if predictions is None:
        return features
    predictions = replace(predictions, weights=features.weights)
    return predictions.beside(features) if "predictors" in extras else predictions


def wanted_columns(spec: ModelSpec, columns: tuple[Column, ...]) -> list[int]:
    def is_wanted(column: Column) -> bool:
        is_at_hand = not column.is_withheld and (spec.cohort_statistics or not column.needs_statistics)
        return is_at_hand and spec.wants(column.feature_set)

    return [place for place, each in enumerate(columns) if each.feature_set == PREDICTIONS or is_wanted(each)]


@stored("preparation")
@dataclass(frozen=True)
class Preparation:
    columns: Ints | None  # None keeps all
    percentiles: Floats | None = None  # of each earlier model's predictions, so that one row has a rank alone
    classes: bool = False
    engineered: Engineered | None = None
    word_scores: WordScores | None = None  # which come first, and are among the columns to choose from

    @staticmethod
    def fit(spec: ModelSpec, rows: Matrix, labels: Ints, persons: Ints, seed: int) -> tuple["Preparation", Matrix]:
        """Also returns the rows prepared for fitting, whose encodings and word scores never saw their own labels."""
        wanted, word_scores = (rows.columns[place] for place in wanted_columns(spec, rows.columns)), None
        if texts := [column.name for column in wanted if column.words]:
            word_scores, rows = WordScores.fit(rows, texts, labels, persons, seed)
        columns = np.array(wanted_columns(spec, rows.columns))
        if spec.select and spec.select < len(columns):
            columns = np.sort(columns[important_columns(rows.select(columns), labels, spec.select, seed)])
        percentiles = None
        if "ranks" in spec.extras:
            percentiles = np.quantile(_predictions_in(rows.select(columns)).values, _PERCENTILES, axis=0).T
        keeps_all = len(columns) == len(rows.columns)
        preparation = Preparation(None if keeps_all else columns, percentiles, "classes" in spec.extras)
        prepared, preparation = preparation.transform(rows), replace(preparation, word_scores=word_scores)
        if not spec.engineered or all(column.direction for column in prepared.columns):
            return preparation, prepared
        engineered, widened = Engineered.fit(prepared, labels, persons, seed)
        return replace(preparation, engineered=engineered), widened

    def transform(self, rows: Matrix) -> Matrix:
        if self.word_scores is not None:
            rows = self.word_scores.transform(rows)
        if self.columns is not None:
            rows = rows.select(self.columns)
        if self.percentiles is not None:
            earlier = _predictions_in(rows)
            pairs = zip(earlier.values.T, self.percentiles, strict=True)
            ranks = np.column_stack([np.interp(odds, knots, _PERCENTILES) for odds, knots in pairs])
            rows = rows.beside(_derived(earlier, "rank", ranks))
        if self.classes:
            earlier = _predictions_in(rows)
            rows = rows.beside(_derived(earlier, "class", earlier.values > 0))
        return rows if self.engineered is None else self.engineered.transform(rows)


def _predictions_in(rows: Matrix) -> Matrix:
    return rows.select([index for index, column in enumerate(rows.columns) if column.feature_set == PREDICTIONS])


def _derived(earlier: Matrix, kind: str, values: np.ndarray) -> Matrix:
    columns = tuple(replace(each, name=f"{kind} of {each.name}", feature_set=kind) for each in earlier.columns)
    return Matrix(values.astype(np.float32), columns)
