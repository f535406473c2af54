"""What all models under one pool key share, so that they can be blended and served without the data."""

import functools
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.checks.profile import ExportProfile
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import Metric
from stagewise.evaluation.drift import Profile
from stagewise.evaluation.overlap import TrainingRows
from stagewise.evaluation.reasons import Explainer
from stagewise.features.autoencoder import Autoencoder
from stagewise.features.directions import directed
from stagewise.features.featurizer import Featurizer
from stagewise.features.matrix import Matrix
from stagewise.features.phrases import phrases_of
from stagewise.hashing import fingerprint
from stagewise.risks import in_rows, weights_of
from stagewise.stacking.breakdown import Question, questions
from stagewise.stacking.copies import fold_groups
from stagewise.stacking.fitting import Problem
from stagewise.stacking.inputs import with_learned_features
from stagewise.stacking.preset import Preset
from stagewise.stacking.split import Split, make_split
from stagewise.storage import stored

_FEWEST_FOR_A_STEP = 20  # people of each outcome


@stored("basis")
@dataclass(frozen=True)
class TrainingSetup:
    data_fingerprint: str  # of the rows, their labels and weights, and every feature value
    recipe: dict[str, Any]  # with its defaults, which a later release may change
    definition: dict[str, Any]  # what of the recipe bears on a fit; without defaults, so that a new key keeps the pool
    schema: dict[str, Any]
    cutoff: Cutoff
    without: tuple[str, ...]
    metric: Metric  # no part of the pool key: a model is the same, whatever it is then judged by
    recall: float | None  # that the threshold must reach
    keys_parquet: bytes
    labels: Ints
    weights: Floats | None
    persons: Ints
    split: Split
    featurizer: Featurizer
    autoencoders: tuple[Autoencoder, ...]
    explainer: Explainer
    profile: Profile
    training_rows: TrainingRows
    export_profile: ExportProfile | None  # format 1 kept none
    steps: dict[str, float | None]  # to each further risk: the rate for everyone, or None if it has a pool
    step: str | None  # that this pool is for

    @functools.cached_property
    def keys(self) -> pl.DataFrame:
        return pl.read_parquet(self.keys_parquet)

    @property
    def monotone(self) -> dict[str, int]:
        return self.featurizer.directions

    @functools.cached_property
    def pool_key(self) -> str:
        """Models are blended or compared only under one key, or one that saw a leaking column would always win."""
        split = self.split
        return fingerprint(
            self.data_fingerprint,
            self.definition,
            self.cutoff,
            self.without,
            split.parts,
            split.folds,
            split.first_half,
            *([self.monotone] if self.monotone else []),
        )

    def under(self, preset: Preset) -> "TrainingSetup":
        """The same rows and features, split and limited as another preset says."""
        return replace(self, split=_split(self.labels, self.persons, preset), without=tuple(sorted(preset.without)))


def prepare(
    export: Export,
    preset: Preset,
    cutoff: Cutoff,
    training: Dataset,
    export_profile: ExportProfile,
    test: Dataset | None,
    unlabelled: Sequence[Dataset],
) -> tuple[TrainingSetup, Problem]:
    """Fit everything that needs no model. Test rows follow the training rows, and teach nothing."""
    assert training.labels is not None
    recipe = export.recipe
    persons = fold_groups(training)
    featurizer, features = Featurizer.fit(training, writers=persons)
    assert recipe.label
    if preset.monotone:
        featurizer = replace(featurizer, columns=directed(featurizer.columns, preset.monotone, recipe))
    features = _weighted(replace(features, columns=featurizer.columns), training)
    keys, labels = training.keys, training.labels
    split = _split(labels, persons, preset)
    featurizer = featurizer.with_yardstick(training, features, do_well=labels == 0)
    explainer = Explainer.fit(features, labels, recipe.audit, phrases_of(featurizer.definitions))
    profile = Profile.fit(features)
    training_rows = TrainingRows.fit(features, persons)

    autoencoders: tuple[Autoencoder, ...] = ()
    if preset.autoencoders and not preset.monotone:  # what they learn from a column has no direction
        examples = functools.reduce(Matrix.above, map(featurizer.transform, unlabelled), features)
        autoencoders = tuple(Autoencoder.fit(examples, settings, preset.split_seed) for settings in preset.autoencoders)
    if test is not None:
        assert test.labels is not None
        if seen := training_rows.among(test_features := featurizer.transform(test)).sum():
            raise StagewiseError(f"{seen:,} of the {len(test):,} rows under --test are training rows. Give other rows.")
        features, split = features.above(_weighted(test_features, test)), split.with_test_rows(len(test))
        keys, labels = pl.concat([keys, test.keys], how="diagonal_relaxed"), np.concatenate([labels, test.labels])
        persons = np.concatenate([persons, persons.max() + 1 + np.arange(len(test))])
    features = with_learned_features(features, autoencoders)

    columns = [(column.name, column.levels) for column in features.columns]
    tables = [*([] if features.items is None else [features.items]), *features.words.values()]
    sparse = [part for table in tables for part in (table.indptr, table.indices, table.data)]
    sparse += [column.words for column in features.columns if column.words]
    weights = () if features.weights is None else (features.weights,)
    setup = TrainingSetup(
        data_fingerprint=fingerprint(keys.write_csv(), labels, persons, columns, features.values, *sparse, *weights),
        recipe=recipe.model_dump(mode="json", by_alias=True),
        definition=recipe.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"name", "audit", "show"}
        ),
        schema=export.schema.model_dump(mode="json"),
        cutoff=cutoff,
        without=tuple(sorted(preset.without)),
        metric=preset.metric,
        recall=preset.flag.recall,
        keys_parquet=_as_parquet(keys),
        labels=labels,
        weights=features.weights,
        persons=persons,
        split=split,
        featurizer=featurizer,
        autoencoders=autoencoders,
        explainer=explainer,
        profile=profile,
        training_rows=training_rows,
        export_profile=export_profile,
        steps={each.name: _rate_if_too_few(each, persons, training) for each in questions(recipe.label, training)},
        step=None,
    )
    return setup, Problem(features, labels, persons)


def prepare_step(
    setup: TrainingSetup, problem: Problem, question: Question, preset: Preset
) -> tuple[TrainingSetup, Problem]:
    """The same features, of the rows for which the question arises."""
    rows = np.flatnonzero(question.rows)
    labels, persons, features = question.labels[rows].astype(np.int8), setup.persons[rows], problem.features.take(rows)
    own = replace(
        setup,
        data_fingerprint=fingerprint(setup.data_fingerprint, question.name, rows, labels),
        keys_parquet=_as_parquet(setup.keys[rows]),
        labels=labels,
        weights=features.weights,
        persons=persons,
        split=_split(labels, persons, preset),
        steps={},
        step=question.name,
    )
    return own, Problem(features, labels, persons)


def _rate_if_too_few(question: Question, persons: Ints, people: Dataset) -> float | None:
    labels, weights = question.labels[question.rows], weights_of(question.rows, people.weights)
    sides = (persons[: len(people)][question.rows][labels == each] for each in (0, 1))
    if min(len(np.unique(each)) for each in sides) >= _FEWEST_FOR_A_STEP:
        return None
    return float(np.average(labels, weights=weights)) if len(labels) else 0.5


def _as_parquet(keys: pl.DataFrame) -> bytes:
    keys.write_parquet(written := io.BytesIO())
    return written.getvalue()


def _weighted(features: Matrix, people: Dataset) -> Matrix:
    """Equal weights are none."""
    weights = people.weights
    return features if weights is None or not np.ptp(weights) else replace(features, weights=in_rows(weights))


def _split(labels: Ints, persons: Ints, preset: Preset) -> Split:
    return make_split(labels, persons, preset.folds, preset.split_seed, preset.protocol)
