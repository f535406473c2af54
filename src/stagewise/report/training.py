"""The report of one training run: a single page with no script, no outside resource and no person's row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from stagewise.arrays import Floats
from stagewise.evaluation import metrics
from stagewise.evaluation.aims import AIMS
from stagewise.evaluation.audit import Measure, audit
from stagewise.evaluation.flagging import sensitivity_specificity
from stagewise.report import plots
from stagewise.report.content import ModelResult, TrainingReport, stage_name
from stagewise.report.pages import render
from stagewise.risks import average_precision, or_ones

CAPACITIES = (0.05, 0.1, 0.2, 0.3, 0.5)
MAX_CORRELATED = 10
MAX_TOPICS = 15


@dataclass(frozen=True)
class Stage:
    name: str
    best: ModelResult
    gain: float | None  # over the best of all earlier stages
    trained: Counter[str]  # models by family
    used: Counter[str]  # of those, the ones in the served stack


def render_report(content: TrainingReport) -> str:
    covered = np.isfinite(content.risk)
    labels, risk = content.labels[covered], content.risk[covered]
    persons = None if content.persons is None else content.persons[covered]
    flagged = risk >= content.threshold
    weights = or_ones(content.weights, len(covered))[covered]
    weights = weights / weights.mean()  # so that they add up to the rows that the page counts in
    curve, flagged_share = metrics.Curve.of(labels, risk, weights), float(np.average(flagged, weights=weights))
    precision, recall = metrics.precision_recall(labels, flagged, weights)
    false_alarm_rate = 1 - sensitivity_specificity(labels, risk, content.threshold, weights)[1]
    audited = None if content.audit is None else content.audit.filter(covered)
    groups = [] if audited is None else audit(audited, labels, risk, flagged, persons, weights)
    used = _used_by(content.served, {model.name: model for model in content.models})
    tested = any(model.test_auc is not None for model in content.models)
    aim = AIMS[content.metric]

    def merit(model: ModelResult) -> float:
        return aim.merit(model.aimed_score or model.cv_auc)

    return render(
        "report.html",
        content=content,
        rows=len(labels),
        people=len(labels) if persons is None else metrics.count_people(persons),
        base_rate=np.average(labels, weights=weights),
        auc=metrics.auc_estimate(labels, risk, persons, weights),
        average_precision=average_precision(labels, risk, weights),
        brier=metrics.brier(labels, risk, weights),
        calibration_error=metrics.calibration_error(labels, risk, weights),
        flagged_share=flagged_share,
        precision=precision,
        recall=recall,
        capacities={share: _contacting(share, curve) for share in CAPACITIES},
        topics=dict(islice(content.importance.items(), MAX_TOPICS)),
        groups=groups,
        measures=Measure,
        stages=_stages(content.models, used),
        aim=None if content.metric == "auc" else aim.title,
        leaderboard=sorted(content.models, key=lambda model: (model.name not in used, -merit(model))),
        used=used,
        stage_name=stage_name,
        correlations=_correlations(content.member_risks),
        redundant_above=metrics.REDUNDANT_ABOVE,
        capacity=plots.capacity(curve, flagged_share, recall),
        roc=plots.roc(curve, false_alarm_rate, recall),
        precision_recall=plots.precision_recall(curve, precision, recall),
        calibration=plots.calibration(metrics.Calibration.of(labels, risk, weights)),
        earliness=plots.earliness(content.auc_by_cutoff) if len(content.auc_by_cutoff) > 1 else None,
        held_out=plots.cv_against_held_out(content.models) if tested else None,
    )


def _contacting(share: float, curve: metrics.Curve) -> tuple[int, float, float]:
    """The number of rows, precision and recall at the top of the list. Rows that tie at its end count in part."""
    flagged = np.append(0, curve.hits + curve.false_alarms)
    rows = max(round(share * round(flagged[-1])), 1)
    hits = float(np.interp(rows, flagged, np.append(0, curve.hits)))
    return rows, hits / rows, hits / curve.hits[-1]


def _used_by(name: str, models: Mapping[str, ModelResult]) -> set[str]:
    return {name}.union(*(_used_by(member, models) for member in models[name].members))


def _stages(models: Sequence[ModelResult], used: set[str]) -> list[Stage]:
    stages: list[Stage] = []
    for number in sorted({model.stage for model in models}):
        own = [model for model in models if model.stage == number]
        best = max(own, key=lambda model: model.cv_auc)
        gain = best.cv_auc - max(earlier.best.cv_auc for earlier in stages) if stages else None
        trained = Counter(model.family for model in own)
        in_use = Counter(model.family for model in own if model.name in used)
        stages.append(Stage(stage_name(number), best, gain, trained, in_use))
    return stages


def _correlations(risks: Mapping[str, Floats]) -> dict[str, list[float]]:
    names = list(risks)[:MAX_CORRELATED]
    if len(names) < 2:
        return {}
    return dict(zip(names, metrics.correlations([risks[name] for name in names]).tolist(), strict=True))
