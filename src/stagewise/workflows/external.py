"""Bringing a model that was trained elsewhere into the pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stagewise import storage
from stagewise.arrays import Floats, Ints
from stagewise.data.export import Export, ExportOptions
from stagewise.data.schema.model import Schema
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import cv_scores
from stagewise.evaluation.metrics import auc_gain
from stagewise.features.matrix import Matrix
from stagewise.hashing import fingerprint
from stagewise.learners.imported import ImportedModel, weighting
from stagewise.recipe import Recipe
from stagewise.risks import auc, weights_of
from stagewise.stacking.budget import Shortcuts
from stagewise.stacking.cross_fitting import Success
from stagewise.stacking.fitting import Fit
from stagewise.stacking.inputs import Preparation, wanted_columns
from stagewise.stacking.pool_model import ModelRecord, PoolModel, Trial
from stagewise.stacking.preset import ModelSpec
from stagewise.tracking.datasets import datasets_of
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import Pool, latest_pools, latest_training
from stagewise.tracking.runs import top_run
from stagewise.tracking.store import Store
from stagewise.workflows.blending import add_blends, predictor_from
from stagewise.workflows.outcome import Trained, publish
from stagewise.workflows.stages import Stages

_SUSPICIOUS_GAIN = 0.01


@dataclass(frozen=True)
class Folds:
    """The training rows as the pool's models saw them. Categories are codes, and blanks are NaN."""

    features: Floats
    labels: Ints
    fold: Ints
    columns: list[str]
    weights: Floats | None = None  # in proportion to `people.weight`

    def training_sets(self) -> list[tuple[Floats, Ints]]:
        """For each fold, the features and labels of all the others."""
        return [(self.features[self.fold != k], self.labels[self.fold != k]) for k in range(self.fold.max() + 1)]

    def training_weights(self) -> list[Floats | None]:
        """The `sample_weight` for each of the training sets."""
        return [weights_of(self.fold != k, self.weights) for k in range(self.fold.max() + 1)]


def export_folds(name: str, data: Data) -> Folds:
    with opened_store() as store:
        pool, features, preparation = _training_rows(store, name, data)
    return _folds(pool, preparation.transform(features))


def add_model(name: str, data: Data, classifiers: Sequence[Any], title: str) -> Trained:
    """Check and track one fitted classifier for each fold, then blend again."""
    with opened_store() as store:
        pool, features, preparation = _training_rows(store, name, data)
        if pool.setup.monotone:
            raise StagewiseError("This model is `monotone`, and a classifier from elsewhere cannot be held to that.")
        split, shown = pool.setup.split, preparation.transform(features)
        if len(classifiers) != split.fold_count:
            raise StagewiseError(
                f"Give one classifier for each of the {split.fold_count} folds, not {len(classifiers)}."
            )
        models = [ImportedModel.of(classifier, inputs=None) for classifier in classifiers]
        fits = [Fit(preparation, model) for model in models]
        by_model = np.array([fit.predict(features) for fit in fits], dtype=np.float32)
        risk = np.choose(split.folds, by_model)
        if not ((risk >= 0) & (risk <= 1)).all():
            raise StagewiseError("The classifiers must give a probability from 0 to 1 for every row.")
        in_fold = np.choose((split.folds + 1) % split.fold_count, by_model)
        if _is_suspicious(pool, risk, in_fold) and not _is_borne_out(classifiers[0], _folds(pool, shown), risk):
            raise StagewiseError(
                "These classifiers beat the whole pool, and seem to have seen the folds that they predict. "
                "Fit one on each of `Folds.training_sets()`, and give them in that order."
            )

        spec = ModelSpec(family="imported", name=title, settings={"path": models[0].path, "scaling": None})
        id_, scores = fingerprint(title, by_model), cv_scores(pool.setup.labels, risk, pool.setup.weights)
        record = ModelRecord(
            id_, id_, title, 0, spec.model_dump(), 0, (), False, scores, None, 0, None, is_external=True
        )
        packed = tuple(map(storage.dumps, fits))
        success = Success(
            Trial(spec, 0, (0,), False), PoolModel(record, risk), packed, {0: risk}, Shortcuts(), [], None
        )
        with top_run(store, "pipeline", name, f"add {title} to {name}") as run:
            run.log_inputs(datasets_of(latest_training(store, name)))
            with run.child("stage", "stage 0: a model from elsewhere", {"stage": 0} | pool.tags) as stage:
                pool.add(stage, success)
                pool.summarise(stage, record.id)
            return publish(run, name, pool, [predictor_from(pool, add_blends(Stages(run, pool)))])


def _training_rows(store: Store, name: str, data: Data) -> tuple[Pool, Matrix, Preparation]:
    """The latest pool, its features made again from the data, and the choice of columns that its key allows."""
    pool, *others = latest_pools(store, name)
    setup = pool.setup
    if others or setup.split.test.any():
        raise StagewiseError("Models can be added to a training with one cutoff, one risk, plain folds and no --test.")
    then = setup.export_profile
    said = ExportOptions.parse(then.as_of, then.accepted) if then else None
    people = Export.open(Recipe.parse(setup.recipe), data, Schema.parse(setup.schema), said).labelled(setup.cutoff)
    features = setup.featurizer.transform(people)
    same_people = people.keys.equals(setup.keys) and np.array_equal(np.asarray(people.labels), setup.labels)
    if not (same_people and setup.training_rows.holds(features).all()):
        raise StagewiseError(f"This is not the data that {name!r} was last trained on. Give that, unchanged.")
    allowed = ModelSpec.parse({"family": "logistic", "without": setup.without})
    return pool, features, Preparation(np.array(wanted_columns(allowed, features.columns)))


def _folds(pool: Pool, shown: Matrix) -> Folds:
    setup = pool.setup
    return Folds(shown.values, setup.labels, setup.split.folds, [each.label for each in shown.columns], setup.weights)


def _is_suspicious(pool: Pool, risk: Floats, in_fold: Floats) -> bool:
    """A model that saw its own fold beats the whole pool, and does no better on rows that it admits to having seen."""
    labels, persons, weights = pool.setup.labels, pool.setup.persons, pool.setup.weights
    best = max(pool.models(), key=lambda each: each.record.cv_auc, default=None)
    beats_the_pool = best is not None and auc_gain(labels, risk, best.risk, persons, weights).low > _SUSPICIOUS_GAIN
    return beats_the_pool and auc_gain(labels, in_fold, risk, persons, weights).low <= 0


def _is_borne_out(first: Any, folds: Folds, risk: Floats) -> bool:
    """An honest model that is too simple to overfit looks suspicious too. Fitted again here, it does as well."""
    from sklearn.base import clone

    own = folds.fold == 0
    try:
        again = clone(first).fit(*folds.training_sets()[0], **weighting(first, folds.training_weights()[0]))
    except (TypeError, ValueError, StagewiseError):  # its `fit` takes other arguments than these
        return False
    honest = ImportedModel.of(again, inputs=None).predict(Matrix(folds.features[own], ()))
    labels, weights = folds.labels[own], weights_of(own, folds.weights)
    return auc(labels, risk[own], weights) - auc(labels, honest, weights) <= _SUSPICIOUS_GAIN
