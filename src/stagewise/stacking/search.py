"""Which model to fit next: a stage's listed models and their grids, then tuning while it pays."""

import math
import statistics
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from stagewise.arrays import Mask
from stagewise.evaluation.aims import AIMS, Metric
from stagewise.learners.stopping import Stopping
from stagewise.risks import weights_of
from stagewise.stacking.budget import Budget
from stagewise.stacking.cross_fitting import Proposal
from stagewise.stacking.fitting import Problem
from stagewise.stacking.inputs import predictions_matrix
from stagewise.stacking.pool_model import PoolModel, Trial
from stagewise.stacking.preset import Preset
from stagewise.stacking.trials import blender, grid_trials
from stagewise.stacking.tuning import Tuner

# Of the remaining time, while others wait. A few whole models blend better than many that were cut short.
_LARGEST_SHARE = 0.8
# With less than this share of what the others took, a model is not worth starting.
_SMALLEST_USEFUL_SHARE = 0.6
# A family that has no weight in the blend still gets a little time, in case tuning changes that.
_BENEFIT_OF_DOUBT = 0.03
_WAIT_FOR_A_CORE = 0.5  # in fits: the model before is still running
_MIN_GAIN = 1.0  # in the blend's log likelihood


@dataclass
class Arm:
    """One listed model, with all that has been tried in its name."""

    listed: Trial
    metric: Metric
    started: int = 0
    results: list[tuple[Trial, PoolModel]] = field(default_factory=list)
    tuner: Tuner | None = None

    @property
    def best(self) -> tuple[Trial, PoolModel]:
        return max(self.results, key=lambda result: result[1].record.merit(self.metric))

    @property
    def seconds_per_trial(self) -> float:
        return sum(model.record.seconds for _, model in self.results) / len(self.results)


@dataclass(frozen=True)
class TimeAllowance:
    budget: Budget
    cores: int
    folds: int

    def affords(self, core_seconds: float) -> bool:
        return core_seconds <= self.budget.remaining * self.cores

    def proposal(self, trial: Trial, share: float) -> Proposal:
        fits = len(trial.seeds) * (self.folds + trial.refit)
        turns = math.ceil(fits / self.cores) + _WAIT_FOR_A_CORE
        return Proposal(trial, self.budget.remaining * share / turns)


class Search:
    """Fits the listed trials in order. Ask with `propose`, and answer with `record`."""

    def __init__(self, trials: Iterable[Trial], allowance: TimeAllowance, metric: Metric) -> None:
        self._allowance, self._metric = allowance, metric
        self._arms = [Arm(trial, metric) for trial in trials]
        self._waiting = deque((arm, trial) for arm in self._arms for trial in grid_trials(arm.listed))
        self._arm_of: dict[str, Arm] = {}

    @property
    def winners(self) -> list[PoolModel]:
        """The best result of each listed model, under that model's name."""
        best = [(arm.listed.spec.name, arm.best[1]) for arm in self._arms if arm.results]
        return [replace(model, record=replace(model.record, name=name)) for name, model in best]

    @property
    def budget(self) -> Budget:
        return self._allowance.budget

    def has_result(self) -> bool:
        return any(arm.results for arm in self._arms)

    def propose(self) -> Proposal | None:
        costs = [arm.seconds_per_trial for arm in self._arms if arm.results]
        if not self._waiting or (
            costs and not self._allowance.affords(_SMALLEST_USEFUL_SHARE * statistics.mean(costs))
        ):
            return None
        return self._start(*self._waiting.popleft(), _LARGEST_SHARE if self._waiting else 1.0)

    def record(self, trial: Trial, model: PoolModel | None) -> None:
        if model is not None:
            self._arm_of[trial.spec.name].results.append((trial, model))

    def _start(self, arm: Arm, trial: Trial, share: float) -> Proposal:
        self._arm_of[trial.spec.name] = arm
        arm.started += 1
        return self._allowance.proposal(trial, share)


class TunedSearch(Search):
    """Then spends what time is left on whichever listed model has brought the blend most weight per second."""

    def __init__(
        self, trials: Iterable[Trial], allowance: TimeAllowance, preset: Preset, problem: Problem, rows: Mask
    ) -> None:
        super().__init__(trials, allowance, preset.metric)
        self._tuning, self._labels, self._rows = preset.tuning, problem.labels[rows], rows
        self._row_weights = weights_of(rows, problem.features.weights)
        self._tuned = self._fruitless = 0
        self._members: list[PoolModel] = []
        self._unblended: list[PoolModel] = []
        self._weights: Counter[str] = Counter()
        self._loss, self._seconds_at_last_gain = math.inf, 0.0

    def propose(self) -> Proposal | None:
        if listed := super().propose():
            return listed
        arms = [arm for arm in self._arms if arm.results and self._allowance.affords(arm.seconds_per_trial)]
        if not arms or self._tuned == self._tuning.trials:
            return None
        self._blend()
        # Counted in time too, or a dozen quick trials of one family would end the search for all.
        if self._fruitless >= self._tuning.patience and self._seconds_spent > 2 * self._seconds_at_last_gain:
            return None
        arm = max(arms, key=self._weight_per_second)
        self._tuned += 1
        self._fruitless += 1
        return self._start(arm, self._variation(arm), 1.0)

    def record(self, trial: Trial, model: PoolModel | None) -> None:
        super().record(trial, model)
        if model is not None:
            self._unblended.append(model)
        if tuner := self._arm_of[trial.spec.name].tuner:
            aim = AIMS[self._metric]
            tuner.tell(trial.spec.name, model.record.merit(self._metric) if model else aim.merit(aim.useless))

    def _blend(self) -> None:
        if not self._unblended:
            return
        contenders, self._unblended = self._members + self._unblended, []
        predictions = predictions_matrix(
            {each.record.id: each.risk[self._rows] for each in contenders}, self._row_weights
        )
        blend = blender(self._metric).fit(predictions, self._labels, 0, Stopping())
        self._members = [each for each in contenders if each.record.id in blend.weights]
        self._weights = Counter(blend.weights)
        rows = float(predictions.weights_or_ones.sum())
        if blend.path and (loss := blend.path[-1].log_loss * rows) < self._loss - _MIN_GAIN:
            self._loss, self._fruitless, self._seconds_at_last_gain = loss, 0, self._seconds_spent

    @property
    def _seconds_spent(self) -> float:
        return sum(model.record.seconds for arm in self._arms for _, model in arm.results)

    def _weight_per_second(self, arm: Arm) -> float:
        weight = sum(self._weights[model.record.id] for _, model in arm.results)
        # The nth model in an average adds about 1/n² of what the first did.
        return (weight + _BENEFIT_OF_DOUBT) / (arm.seconds_per_trial * arm.started**2)

    def _variation(self, arm: Arm) -> Trial:
        """New settings from Optuna, or every third time the best so far with other seeds."""
        listed, (best, _) = arm.listed, arm.best
        seeds = tuple(seed + arm.started * len(listed.seeds) for seed in listed.seeds)
        if arm.started % 3 == 0 and listed.spec.learner.varies_by_seed:
            return replace(best, spec=best.spec.varied(f"{listed.spec.name} seed {seeds[0]}", {}), seeds=seeds)
        name = f"{listed.spec.name} trial {arm.started}"
        arm.tuner = arm.tuner or Tuner(listed.spec.family, listed.seeds[0] + self._arms.index(arm))
        return replace(listed, spec=listed.spec.varied(name, arm.tuner.ask(name)), seeds=seeds)
