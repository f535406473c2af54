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
from stagewise.report import plots
from stagewise.report.content import ModelResult, TrainingReport, stage_name
from stagewise.report.pages import render
from stagewise.report.scorecard import Scorecard
from stagewise.risks import average_precision, weights_of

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
    persons = None if content.persons is None else content.persons[covered]
    labels, risk, weights = content.labels[covered], content.risk[covered], weights_of(covered, content.weights)
    pooled, ahead = Scorecard(labels, risk, content.threshold, persons, weights), content.next_period
    # A list is drawn up for one period at a time, and ahead of it.
    listed = Scorecard(ahead.labels, ahead.risk, content.threshold, ahead.persons, ahead.weights) if ahead else pooled
    cutoffs = {
        each.name: Scorecard(each.labels, each.risk, each.threshold, each.persons, each.weights)
        for each in content.cutoffs
    }
    audited = None if content.audit is None else content.audit.filter(covered)
    groups = [] if audited is None else audit(audited, labels, risk, pooled.flagged, persons, weights)
    used = _used_by(content.served, {model.name: model for model in content.models})
    tested = any(model.test_auc is not None for model in content.models)
    aim = AIMS[content.metric]

    def merit(model: ModelResult) -> float:
        return aim.merit(model.aimed_score or model.cv_auc)

    return render(
        "report.html",
        content=content,
        pooled=pooled,
        listed=listed,
        cutoffs=cutoffs,
        average_precision=average_precision(labels, risk, weights),
        brier=metrics.brier(labels, risk, weights),
        calibration_error=metrics.calibration_error(labels, risk, weights),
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
        capacity=plots.capacity(listed),
        roc=plots.roc(pooled),
        precision_recall=plots.precision_recall(pooled),
        calibration=plots.calibration(metrics.Calibration.of(labels, risk, weights)),
        earliness=plots.earliness({name: each.auc.value for name, each in cutoffs.items()}) if cutoffs else None,
        held_out=plots.cv_against_held_out(content.models) if tested else None,
    )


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
