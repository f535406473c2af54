"""From a plan's listed models to trials."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from stagewise.errors import StagewiseError
from stagewise.features.matrix import Matrix
from stagewise.stacking.candidate import Candidate, Trial
from stagewise.stacking.inputs import wanted_columns
from stagewise.stacking.plan import ModelSpec, Plan
from stagewise.stacking.tuning import grid_points


def base_trials(plan: Plan, features: Matrix) -> list[Trial]:
    """The plan's base models, less those for which this data has no features."""
    specs = [spec.model_copy(update={"without": sorted({*spec.without, *plan.without})}) for spec in plan.models]
    specs = [spec if features.items is not None and spec.wants("items") else _without_items(spec) for spec in specs]
    trials = [_trial(plan, spec, 0, ()) for spec in specs if wanted_columns(spec, features.columns)]
    if not trials:
        raise StagewiseError("No feature is left for any model: every column is constant, an identifier or left out.")
    return trials


def stage_trials(plan: Plan, stage: int, earlier: Sequence[Candidate]) -> list[Trial]:
    """A listed stage's models, less those whose inputs all failed or ran out of time."""
    trials = []
    for spec in plan.stages[stage - 1]:
        if inputs := tuple(each for each in earlier if _feeds(each, spec, stage)):
            without = sorted({*spec.without, *plan.without}) if "predictors" in spec.extras else []
            trials.append(_trial(plan, spec.model_copy(update={"without": without}), stage, inputs))
    return trials


def _without_items(spec: ModelSpec) -> ModelSpec:
    return spec.model_copy(update={"settings": {key: value for key, value in spec.settings.items() if key != "items"}})


def _feeds(candidate: Candidate, spec: ModelSpec, stage: int) -> bool:
    if spec.inputs is None:
        return candidate.card.stage == stage - 1
    return any(fnmatchcase(candidate.card.name, pattern) for pattern in spec.inputs)


def _trial(plan: Plan, spec: ModelSpec, stage: int, inputs: tuple[Candidate, ...]) -> Trial:
    if spec.family == "greedy":
        return blend_trial(spec, stage, inputs)
    return Trial(spec, stage, tuple(range(plan.seed, plan.seed + plan.seeds)), plan.refit, inputs)


def blend_trial(spec: ModelSpec, stage: int, inputs: Sequence[Candidate]) -> Trial:
    """A blend is always refitted: its folds may choose differently, and only one set of members is served."""
    return Trial(spec, stage, (0,), refit=True, inputs=tuple(inputs))


def grid_trials(listed: Trial) -> list[Trial]:
    def named(point: dict[str, Any]) -> ModelSpec:
        return listed.spec.varied(" ".join([listed.spec.name, *(f"{k}={v}" for k, v in point.items())]), point)

    return [replace(listed, spec=named(point)) for point in grid_points(listed.spec.grid)]
