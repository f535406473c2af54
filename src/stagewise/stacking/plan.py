"""What to train. A preset is a plan, and a recipe or `--set` may override any key of it."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from stagewise.config import Section
from stagewise.features.autoencoder import AutoencoderSettings
from stagewise.learners.base import Learner
from stagewise.learners.catalog import learner_class

FeatureSet = Literal[
    "attributes", "counts", "rhythm", "items", "person", "cohort", "weekly", "gradebook", "deep_stack", "bottleneck"
]


class ModelSpec(Section):
    """One model: an algorithm, its settings and what it is shown."""

    family: str
    name: str
    settings: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)  # every point is fitted, and the best goes on
    features: list[FeatureSet] | None = None  # by default all but the autoencoders'
    without: list[FeatureSet] = Field(default_factory=list)
    select: PositiveInt | None = None  # keep this many columns, as a random forest ranks them
    engineered: bool = False
    inputs: list[str] | None = None  # in a later stage: patterns of earlier models' names; by default the stage before
    extras: list[Literal["ranks", "classes", "predictors"]] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _name_after_family(cls, given: Any) -> Any:
        given = {"family": given} if isinstance(given, str) else given
        return {"name": given.get("family"), **given} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        for point in [{}, *({key: value} for key, values in self.grid.items() for value in values)]:
            learner_class(self.family).parse(self.settings | point)
        return self

    @property
    def learner(self) -> Learner:
        return learner_class(self.family).parse(self.settings)

    def varied(self, name: str, settings: dict[str, Any]) -> Self:
        return self.model_copy(update={"name": name, "settings": self.settings | settings, "grid": {}})


class Tuning(Section):
    """The search that follows the listed base models while time remains."""

    trials: int = Field(default=0, ge=0)  # at most
    patience: PositiveInt = 12  # trials in a row that may add nothing to the blend


class Flag(Section):
    """Who is `at_risk`: by default those past the ROC point nearest the corner."""

    recall: float | None = Field(default=None, gt=0, le=1)


class Plan(Section):
    budget: PositiveFloat | None = None  # seconds for the whole command
    workers: int | None = Field(None, ge=0)  # processes; by default one per core, and 0 fits in this process
    protocol: Literal["kfold", "abc"] = "kfold"
    folds: int = Field(5, ge=2, le=50)
    split_seed: int = Field(0, ge=0)
    seed: int = Field(0, ge=0, lt=2**30)
    seeds: PositiveInt = 1  # runs of each model that are averaged
    refit: bool = False  # predict with one model fitted on all rows, not with the average of the fold models
    autoencoders: list[AutoencoderSettings] = Field(default_factory=list)
    without: list[FeatureSet] = Field(default_factory=list)  # left out of every model
    models: list[ModelSpec] = Field(min_length=1)
    tuning: Tuning = Tuning()
    stages: list[list[ModelSpec]] = Field(default_factory=list)
    blend: bool = True  # end with greedy stages; otherwise the last stage's best model is served
    flag: Flag = Flag()
    study: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)  # factor, level, keys that it overrides

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [spec.name for stage in [self.models, *self.stages] for spec in stage]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"each model needs a `name` of its own, and {repeated[0]!r} names several")
        return self
