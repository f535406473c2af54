"""A study's statistics: does the stack beat its best base model over repeated splits, and how alike are the models?"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from stagewise.arrays import Floats, Ints
from stagewise.evaluation.flagging import sensitivity_specificity
from stagewise.evaluation.metrics import REDUNDANT_ABOVE, correlations
from stagewise.risks import auc


@dataclass(frozen=True)
class SeedResult:
    """One configuration on one split, judged on its test rows."""

    base_aucs: dict[str, float]
    stack_auc: float
    sensitivity: float
    specificity: float
    correlations: dict[tuple[str, str], float]

    @classmethod
    def of(
        cls,
        labels: Ints,
        risk: Floats,
        base_risks: Mapping[str, Floats],
        threshold: float,
        weights: Floats | None = None,
    ) -> "SeedResult":
        names = sorted(base_risks)
        between = correlations([base_risks[name] for name in names])
        return cls(
            {name: auc(labels, each, weights) for name, each in base_risks.items()},
            auc(labels, risk, weights),
            *sensitivity_specificity(labels, risk, threshold, weights),
            {(names[i], names[j]): float(between[i, j]) for i, j in itertools.combinations(range(len(names)), 2)},
        )


@dataclass(frozen=True)
class Comparison:
    """Means over the seeds of one configuration. With one seed the error and the p-values are NaN."""

    base_aucs: dict[str, float]
    best_base: str
    stack_auc: float
    standard_error: float
    p_value: float
    corrected_p_value: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class PairCorrelation:
    pair: tuple[str, str]
    mean: float
    deviation: float
    minimum: float
    maximum: float

    @property
    def redundant(self) -> bool:
        return self.mean > REDUNDANT_ABOVE


def compare(seeds: Sequence[SeedResult], test_to_train: float) -> Comparison:
    """Test the stack against the base model of best mean AUC. `test_to_train` is the ratio of the two row counts."""
    base_aucs = {name: float(np.mean([seed.base_aucs[name] for seed in seeds])) for name in seeds[0].base_aucs}
    best = max(base_aucs, key=base_aucs.__getitem__)
    stack_aucs = np.array([seed.stack_auc for seed in seeds])
    gains = stack_aucs - [seed.base_aucs[best] for seed in seeds]
    return Comparison(
        base_aucs=base_aucs,
        best_base=best,
        stack_auc=float(stack_aucs.mean()),
        standard_error=_deviation(stack_aucs) / math.sqrt(len(seeds)),
        p_value=paired_p_value(gains),
        corrected_p_value=paired_p_value(gains, test_to_train),
        sensitivity=float(np.mean([seed.sensitivity for seed in seeds])),
        specificity=float(np.mean([seed.specificity for seed in seeds])),
    )


def paired_p_value(gains: Floats, test_to_train: float = 0.0) -> float:
    """One-tailed t-test that the mean gain is above zero.

    Repeated splits of one data set overlap; a `test_to_train` above zero allows for that (Nadeau and Bengio).
    """
    error = _deviation(gains) * math.sqrt(1 / len(gains) + test_to_train)
    if error == 0:
        return float(gains.mean() <= 0)
    return float(stdtr(len(gains) - 1, -gains.mean() / error))


def pair_correlations(seeds: Iterable[SeedResult]) -> list[PairCorrelation]:
    """Each pair of base models, over the seeds of any number of configurations."""
    # Configurations that share fitted base models repeat the very same number, which counts once.
    seen: dict[tuple[str, str], set[float]] = defaultdict(set)
    for seed in seeds:
        for pair, correlation in seed.correlations.items():
            seen[pair].add(correlation)
    ordered = {pair: np.sort(list(values)) for pair, values in seen.items()}
    return [
        PairCorrelation(pair, float(values.mean()), _deviation(values), float(values[0]), float(values[-1]))
        for pair, values in ordered.items()
    ]


def _deviation(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan
