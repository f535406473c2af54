"""The AUC to expect of a period that is still to come. Periods differ by more than one period's interval allows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stagewise.arrays import Floats, Ints
from stagewise.evaluation.metrics import Estimate
from stagewise.risks import auc, weights_of

COVERAGE = 0.9
FEWEST_OF_A_CLASS = 10
# Two or three periods say little of how periods differ, so this counts as two more.
_USUAL_DEVIATION, _USUAL_PERIODS = 0.02, 2


@dataclass(frozen=True)
class Forecast:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class NextPeriod:
    """The latest term, as predicted from the earlier ones alone."""

    term: str
    auc: Estimate
    forecast: Forecast
    labels: Ints
    risk: Floats
    persons: Ints
    weights: Floats | None

    @property
    def as_metrics(self) -> dict[str, float]:
        return {"next_term_auc": self.auc.value, "forecast_low": self.forecast.low, "forecast_high": self.forecast.high}


def aucs_by_period(labels: Ints, risk: Floats, periods: Ints, weights: Floats | None = None) -> dict[int, float]:
    """Of those with enough of each outcome, earliest first."""
    groups = {int(code): (periods == code) & np.isfinite(risk) for code in np.unique(periods[periods >= 0])}
    return {
        code: auc(labels[rows], risk[rows], weights_of(rows, weights))
        for code, rows in groups.items()
        if np.bincount(labels[rows], minlength=2).min() >= FEWEST_OF_A_CLASS
    }


def forecast(ahead: Estimate, cross_validated: list[float]) -> Forecast:
    """From the latest period's AUC as predicted from the earlier ones, and every period's out of fold.

    The middle is their mean, less what the latest lost by being predicted ahead.
    """
    cross_validated = cross_validated or [ahead.value]
    periods, freedom = len(cross_validated), len(cross_validated) - 1 + _USUAL_PERIODS
    middle = float(np.mean(cross_validated)) - max(cross_validated[-1] - ahead.value, 0)
    squares = periods * np.var(cross_validated) + _USUAL_PERIODS * (_USUAL_DEVIATION**2 + ahead.error**2)
    margin = float(stdtrit(freedom, (1 + COVERAGE) / 2) * np.sqrt(squares / freedom * (1 + 1 / periods)))
    return Forecast(middle, max(middle - margin, 0), min(middle + margin, 1))
