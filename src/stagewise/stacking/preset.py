"""What to train. A recipe or `--set` may override any key of it."""

from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from stagewise.config import Section
from stagewise.errors import did_you_mean
from stagewise.evaluation.aims import Metric
from stagewise.features.autoencoder import AutoencoderSettings
from stagewise.features.directions import Direction
from stagewise.learners.base import Learner
from stagewise.learners.catalog import families, learner_class

FeatureSet = Literal[
    "attributes", "counts", "rhythm", "items", "person", "cohort", "weekly", "gradebook", "deep_stack", "bottleneck"
]
LEARNED_SETS = ("deep_stack", "bottleneck")
_UNAIDED = ("lightgbm", "logistic")  # on other terms than their own these did best together, and a neural net worst


class ModelSpec(Section):
    """One model: an algorithm, its settings and what it is shown."""

    family: str
    name: str
    settings: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        default_factory=dict
    )  # every point is fitted, and the best goes on
    features: list[FeatureSet] | None = None  # by default all but the autoencoders'
    without: list[FeatureSet] = Field(default_factory=list)
    select: PositiveInt | None = None  # keep this many columns, as a random forest ranks them
    engineered: bool = False
    cohort_statistics: bool = True  # without them, it can score a cohort that is new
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
        if self.learner.is_blender and (self.extras or self.engineered or self.select):
            raise ValueError(f"`{self.family}` weighs earlier models as they are: no extras, `engineered` or `select`")
        return self

    @property
    def learner(self) -> Learner:
        return learner_class(self.family).parse(self.settings)

    def wants(self, feature_set: str) -> bool:
        listed = feature_set not in LEARNED_SETS if self.features is None else feature_set in self.features
        return listed and feature_set not in self.without

    def varied(self, name: str, settings: dict[str, Any]) -> Self:
        return self.model_copy(update={"name": name, "settings": self.settings | settings, "grid": {}})


class Tuning(Section):
    """The search that follows the listed base models while time remains."""

    trials: int = Field(default=0, ge=0)  # at most
    patience: PositiveInt = 12  # trials in a row that may add nothing to the blend


class Flag(Section):
    """Who is `at_risk`: by default those past the ROC point nearest the corner."""

    recall: float | None = Field(default=None, gt=0, le=1)


class Preset(Section):
    budget: PositiveFloat | None = None  # seconds for the whole command
    workers: int | None = Field(None, ge=0)  # processes; by default one per core, and 0 fits in this process
    metric: Metric = "auc"  # by which models are tuned, chosen and promoted
    monotone: dict[str, Direction] = Field(default_factory=dict)  # by feature: the only way that it may move the risk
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
    new_cohorts: list[ModelSpec] = Field(
        default_factory=lambda: [ModelSpec.parse({"family": each}) for each in _UNAIDED]
    )
    stages: list[Annotated[list[ModelSpec], Field(min_length=1)]] = Field(default_factory=list)
    blend: bool = True  # end with greedy stages; otherwise the last stage's best model is served
    flag: Flag = Flag()
    study: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)  # factor, level, keys that it overrides

    def admits(self, spec: ModelSpec) -> bool:
        return not self.monotone or spec.learner.keeps_directions

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        earlier: list[str] = []
        unmade = set(LEARNED_SETS) - {each.kind for each in self.autoencoders}
        for specs in [self.models, *self.stages]:
            if not any(map(self.admits, specs)):
                able = ", ".join(each for each in families() if learner_class(each).keeps_directions)
                raise ValueError(f"{specs[0].family} cannot keep `monotone`. Each stage needs one of: {able}")
            names = [*earlier, *(spec.name for spec in specs)]
            for spec in specs:
                if names.count(spec.name) > 1:
                    raise ValueError(f"each model needs a `name` of its own, and {spec.name!r} names several")
                if not earlier and (spec.learner.is_blender or spec.inputs or spec.extras):
                    raise ValueError(f"{spec.name} works on earlier models, so it belongs under `stages`")
                if lacking := unmade.intersection(spec.features or ()):
                    raise ValueError(f"{spec.name} needs `autoencoders: [{{kind: {lacking.pop()}}}]`")
                for pattern in spec.inputs or ():
                    if not any(fnmatchcase(name, pattern) for name in earlier):
                        raise ValueError(
                            f"no model before {spec.name} matches {pattern!r}.{did_you_mean(pattern, earlier)}"
                        )
            earlier = names
        return self
