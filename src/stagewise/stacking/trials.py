"""From a preset's listed models to trials."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import Metric
from stagewise.features.matrix import Matrix
from stagewise.learners.greedy import Greedy
from stagewise.stacking.inputs import wanted_columns
from stagewise.stacking.pool_model import PoolModel, Trial
from stagewise.stacking.preset import ModelSpec, Preset
from stagewise.stacking.tuning import grid_points


def base_trials(preset: Preset, features: Matrix) -> list[Trial]:
    """The preset's base models, less those for which this data has no features or that cannot keep `monotone`."""
    specs = [spec.model_copy(update={"without": sorted({*spec.without, *preset.without})}) for spec in preset.models]
    specs = [spec if features.items is not None and spec.wants("items") else _without_items(spec) for spec in specs]
    trials = _base_trials(preset, specs, features)
    if not trials:
        raise StagewiseError("No feature is left for any model: every column is constant, an identifier or left out.")
    return trials


def new_cohort_trials(preset: Preset, features: Matrix) -> list[Trial]:
    """The models that do without what a new cohort lacks. None if it lacks nothing, or if nothing would blend them."""
    if not (
        preset.blend
        and any(each.needs_statistics and each.feature_set not in preset.without for each in features.columns)
    ):
        return []

    def unaided(spec: ModelSpec) -> ModelSpec:
        changes = {"name": f"{spec.name} for new cohorts", "without": sorted({*spec.without, *preset.without})}
        return _without_items(spec.model_copy(update=changes | {"cohort_statistics": False}))

    return _base_trials(preset, map(unaided, preset.new_cohorts), features)


def stage_trials(preset: Preset, stage: int, earlier: Sequence[PoolModel]) -> list[Trial]:
    """A listed stage's models, less those whose inputs all failed or ran out of time."""
    trials = []
    for spec in filter(preset.admits, preset.stages[stage - 1]):
        if inputs := tuple(each for each in earlier if _feeds(each, spec, stage)):
            without = sorted({*spec.without, *preset.without}) if "predictors" in spec.extras else []
            trials.append(_trial(preset, spec.model_copy(update={"without": without}), stage, inputs))
    return trials


def _base_trials(preset: Preset, specs: Iterable[ModelSpec], features: Matrix) -> list[Trial]:
    usable = (spec for spec in specs if preset.admits(spec) and wanted_columns(spec, features.columns))
    return [_trial(preset, spec, 0, ()) for spec in usable]


def _without_items(spec: ModelSpec) -> ModelSpec:
    return spec.model_copy(update={"settings": {key: value for key, value in spec.settings.items() if key != "items"}})


def _feeds(model: PoolModel, spec: ModelSpec, stage: int) -> bool:
    if spec.inputs is None:
        return model.record.stage == stage - 1
    return any(fnmatchcase(model.record.name, pattern) for pattern in spec.inputs)


def _trial(preset: Preset, spec: ModelSpec, stage: int, inputs: tuple[PoolModel, ...]) -> Trial:
    if spec.learner.is_blender:
        return blend_trial(spec, stage, inputs, preset.metric)
    return Trial(spec, stage, tuple(range(preset.seed, preset.seed + preset.seeds)), preset.refit, inputs)


def blender(metric: Metric) -> Greedy:
    """For the AUC too it chooses by likelihood, which tells close rivals apart with fewer rows."""
    return Greedy(metric=metric) if metric == "average_precision" else Greedy()


def blend_trial(spec: ModelSpec, stage: int, inputs: Sequence[PoolModel], metric: Metric) -> Trial:
    """A blend is always refitted: its folds may choose differently, and only one set of members is served."""
    aimed = spec.model_copy(update={"settings": blender(metric).model_dump(exclude_defaults=True) | spec.settings})
    return Trial(aimed, stage, (0,), refit=True, inputs=tuple(inputs))


def grid_trials(listed: Trial) -> list[Trial]:
    def named(point: dict[str, Any]) -> ModelSpec:
        return listed.spec.varied(" ".join([listed.spec.name, *(f"{k}={v}" for k, v in point.items())]), point)

    return [replace(listed, spec=named(point)) for point in grid_points(listed.spec.grid)]
