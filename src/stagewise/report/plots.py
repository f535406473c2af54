"""The charts of a training report."""

from collections.abc import Mapping, Sequence

import numpy as np

from stagewise.evaluation.metrics import Calibration
from stagewise.report.charts import Axis, Chart, Numbers, Series
from stagewise.report.content import ModelResult, stage_name
from stagewise.report.scorecard import Scorecard

MIN_ROWS_PER_DOT = 10
FOUND = "Cases found"


def roc(scores: Scorecard) -> Chart:
    series = [
        _from_origin("Model", scores.curve.false_alarm_rate, scores.curve.recall),
        Series("Default flag", [scores.false_alarm_rate], [scores.recall], "dots"),
        _diagonal("Chance"),
    ]
    return Chart("ROC curve", Axis.shares("Others flagged in error"), Axis.shares(FOUND), series)


def precision_recall(scores: Scorecard) -> Chart:
    curve, base_rate = scores.curve, scores.base_rate
    series = [
        Series("Model", np.append(0, curve.recall), np.append(curve.precision[0], curve.precision)),
        Series("Default flag", [scores.recall], [scores.precision], "dots"),
        Series("Chance", [0, 1], [base_rate, base_rate], "guide"),
    ]
    return Chart("Precision and recall", Axis.shares(FOUND), Axis.shares("Flags that are right"), series)


def capacity(scores: Scorecard) -> Chart:
    flagged = scores.curve.hits + scores.curve.false_alarms
    series = [
        _from_origin("Model", flagged / flagged[-1], scores.curve.recall),
        Series("Default flag", [scores.flagged_share], [scores.recall], "dots"),
        _diagonal("Chance"),
    ]
    return Chart("Capacity", Axis.shares("Share of rows contacted, riskiest first"), Axis.shares(FOUND), series)


def calibration(bins: Calibration) -> Chart:
    shown = bins.rows >= MIN_ROWS_PER_DOT
    series = [Series("Model", bins.predicted[shown], bins.observed[shown], "dotted line"), _diagonal("Perfect")]
    return Chart("Calibration", Axis.shares("Predicted risk"), Axis.shares("How often it happened"), series)


def earliness(auc_by_cutoff: Mapping[str, float]) -> Chart:
    aucs = list(auc_by_cutoff.values())
    x, y = Axis.steps("Last day of data used", list(auc_by_cutoff)), Axis.around("AUC", aucs)
    return Chart("Accuracy against earliness", x, y, [Series("", range(len(aucs)), aucs, "dotted line")])


def cv_against_held_out(models: Sequence[ModelResult]) -> Chart:
    """A dot for each model with a held-out AUC; there must be at least one."""
    dots = np.array([(model.stage, model.cv_auc, model.test_auc) for model in models if model.test_auc is not None])
    stages, cv, held_out = dots.T
    x, y = Axis.around("Cross-validated AUC", cv), Axis.around("Held-out AUC", held_out)
    series = [
        Series(stage_name(int(stage)), cv[stages == stage], held_out[stages == stage], "dots")
        for stage in np.unique(stages)
    ]
    shared = [max(x.low, y.low), min(x.high, y.high)]
    equal = [Series("", shared, shared, "guide")] if shared[0] < shared[1] else []
    return Chart("Cross-validated against held-out AUC", x, y, [*equal, *series])


def _from_origin(name: str, xs: Numbers, ys: Numbers) -> Series:
    return Series(name, np.append(0, xs), np.append(0, ys))


def _diagonal(name: str) -> Series:
    return Series(name, [0, 1], [0, 1], "guide")
