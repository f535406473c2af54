"""Logistic regression with stepwise greedy forward selection: the blender."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy.special import expit

from stagewise.arrays import Floats, Ints
from stagewise.features.matrix import Matrix
from stagewise.learners._linear import log_losses, prior_log_odds
from stagewise.learners.base import Learner
from stagewise.learners.stopping import Stopping
from stagewise.risks import average_precision
from stagewise.storage import stored

# In log likelihood, about four standard errors: the best of many noise models stays below it.
_EVIDENCE_OF_SIGNAL = 8.0
_LEAST_SLOPE = 0.25
_ENOUGH_ROWS = 200_000  # to fit a handful of weights
_SHORTLIST = 4  # columns whose average precision is measured at each step


@stored("blend_step")
@dataclass(frozen=True)
class Step:
    column: str
    added: bool  # or dropped, once later members had made it needless
    log_loss: float


@stored("blend")
@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]  # by column name, so that the columns not chosen need never be computed
    intercept: float
    path: tuple[Step, ...]

    def predict(self, rows: Matrix) -> Floats:
        position = {column.name: index for index, column in enumerate(rows.columns)}
        chosen = rows.values[:, [position[name] for name in self.weights]].astype(np.float64)
        return expit(chosen @ np.fromiter(self.weights.values(), float) + self.intercept)


@dataclass(frozen=True)
class _Outcomes:
    labels: Ints
    counts: Floats  # how much each row counts


@dataclass(frozen=True)
class _Regression:
    members: list[int]
    design: Floats  # the members' columns, then ones
    coefficients: Floats
    risk: Floats
    errors: Floats  # and `variances`: each row's, times its count
    variances: Floats
    loss: float  # negative log likelihood
    penalised_loss: float


class Greedy(Learner):
    """Adds the column that helps most and drops those that no longer help. All weights are positive."""

    is_blender: ClassVar[bool] = True
    keeps_directions: ClassVar[bool] = True

    max_members: PositiveInt = 8
    min_gain: NonNegativeFloat = 0.5  # in log likelihood, for a member to be worth its time at scoring
    ridge: NonNegativeFloat = 8.0  # on standardised columns; shares the weight among members that are much alike
    metric: Literal["log_loss", "average_precision"] = "log_loss"  # that chooses the members

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> Blend:
        if len(rows) > _ENOUGH_ROWS:
            sample = np.sort(np.random.default_rng(seed).choice(len(rows), _ENOUGH_ROWS, replace=False))
            rows, labels = rows.take(sample), labels[sample]
        names, outcomes = [column.name for column in rows.columns], _Outcomes(labels, rows.weights_or_ones)
        values = np.nan_to_num(rows.values)
        values /= (spread := np.maximum(values.std(axis=0), 1e-6))
        squares = np.square(values)
        current = base_rate = _regress(values, outcomes, [], self.ridge)
        path, tried, total = [], set[int](), float(outcomes.counts.sum())
        while len(current.members) < self.max_members:
            gains = _promised_gains(values, squares, current, self.ridge)
            gains[list(tried)] = 0
            if (widened := self._widened(current, gains, values, outcomes)) is None:
                break
            current = widened
            tried.add(best := current.members[-1])
            path.append(Step(names[best], True, current.loss / total))
            while (needless := _needless_member(current, self.ridge, self.min_gain)) is not None:
                current = _regress(values, outcomes, [m for m in current.members if m != needless], self.ridge, current)
                path.append(Step(names[needless], False, current.loss / total))

        if base_rate.loss - current.loss < _EVIDENCE_OF_SIGNAL:
            return _plain_average(rows, outcomes, self.max_members)
        # The ridge also shrinks the sum, which a last free slope undoes: this is the calibration.
        weights = current.coefficients[:-1]
        slope, intercept = _regress((current.design[:, :-1] @ weights)[:, None], outcomes, [0], 0.1).coefficients
        scaled = slope * weights / spread[current.members]
        by_name = {names[member]: float(weight) for member, weight in zip(current.members, scaled, strict=True)}
        return Blend(by_name, float(intercept), tuple(path))

    def _widened(self, current: _Regression, gains: Floats, values: Floats, outcomes: _Outcomes) -> _Regression | None:
        """With one more member, if any helps. Weights are always fitted by likelihood, so risks stay calibrated."""
        by_precision = self.metric == "average_precision"
        promising = np.argsort(-gains, kind="stable")[: _SHORTLIST if by_precision else 1]
        options = [
            _regress(values, outcomes, [*current.members, int(column)], self.ridge, current)
            for column in promising[gains[promising] > self.min_gain]
        ]
        if not (options and by_precision):
            return next(iter(options), None)
        # It picks among those that help, and ends no search: its chance dips would lose members that it gains from.
        return max(options, key=lambda each: average_precision(outcomes.labels, each.risk, outcomes.counts))


def _plain_average(rows: Matrix, outcomes: _Outcomes, members: int) -> Blend:
    """Where any choice would be a choice among noise: the first columns, which no label chose."""
    columns = rows.columns[:members]
    mean = np.nan_to_num(rows.values[:, :members]).mean(axis=1, dtype=np.float64)
    slope = max(float(_regress(mean[:, None], outcomes, [0], 1.0).coefficients[0]), _LEAST_SLOPE)
    weights = {column.name: slope / len(columns) for column in columns}
    centre = float(np.average(mean, weights=outcomes.counts))
    return Blend(weights, prior_log_odds(outcomes.labels, outcomes.counts) - slope * centre, ())


def _regress(
    values: Floats, outcomes: _Outcomes, members: list[int], ridge: float, start: _Regression | None = None
) -> _Regression:
    """Newton's method, from the coefficients of a similar regression."""
    labels, counts = outcomes.labels, outcomes.counts
    design = np.vstack([values[:, members].T, np.ones(len(labels))]).T
    known = {} if start is None else dict(zip([*start.members, None], start.coefficients, strict=True))
    coefficients = np.array([known.get(member, 0.0) for member in [*members, None]])
    penalty = _penalty(len(members), ridge)

    def at(coefficients: Floats) -> _Regression:
        odds = design @ coefficients
        risk, loss = expit(odds), float((counts * log_losses(odds, labels)).sum())
        errors, variances = counts * (labels - risk), counts * risk * (1 - risk)
        penalised_loss = loss + float(penalty @ coefficients**2) / 2
        return _Regression(members, design, coefficients, risk, errors, variances, loss, penalised_loss)

    current = at(coefficients)
    for _ in range(50):
        gradient = current.errors @ design - penalty * current.coefficients
        step = np.linalg.solve(_curvature(current, ridge), gradient)
        if gradient @ step < 1e-3:
            break
        while (moved := at(current.coefficients + step)).penalised_loss > current.penalised_loss:
            step /= 2
        current = moved
    return current


def _penalty(members: int, ridge: float) -> Floats:
    return np.append(np.full(members, ridge), 0.0) + 1e-9


def _curvature(fitted: _Regression, ridge: float) -> Floats:
    weighted = fitted.design.T * fitted.variances
    return weighted @ fitted.design + np.diag(_penalty(len(fitted.members), ridge))


def _promised_gains(values: Floats, squares: Floats, fitted: _Regression, ridge: float) -> Floats:
    """Rao's score test for every column at once, in place of one regression each."""
    variance = fitted.variances.astype(values.dtype)
    slope = fitted.errors.astype(values.dtype) @ values
    overlap = (fitted.design.T * variance).astype(values.dtype) @ values
    explained = np.sum(overlap * np.linalg.solve(_curvature(fitted, ridge), overlap), axis=0)
    return np.maximum(slope, 0) ** 2 / (2 * (np.maximum(variance @ squares - explained, 1e-9) + ridge))


def _needless_member(fitted: _Regression, ridge: float, min_gain: float) -> int | None:
    """The member that is missed least by Wald's test, if it has a negative weight or is not missed enough."""
    if not fitted.members:
        return None
    weights = fitted.coefficients[:-1]
    worth = np.sign(weights) * weights**2 / (2 * np.diag(np.linalg.inv(_curvature(fitted, ridge)))[:-1])
    return fitted.members[int(worth.argmin())] if worth.min() <= min_gain else None
