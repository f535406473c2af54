"""`stagewise evaluate`: how a model does on newly labelled data, and the challenger beside the champion."""

import logging

import numpy as np
import polars as pl

from stagewise.data.dataset import Cutoff
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.evaluation import metrics
from stagewise.evaluation.audit import audit
from stagewise.evaluation.flagging import Capacity
from stagewise.report.content import Evaluation
from stagewise.stacking.scorer import Predictor, Scorer
from stagewise.tracking import registry, versions
from stagewise.tracking.opening import opened_store
from stagewise.tracking.runs import top_run
from stagewise.tracking.store import Store
from stagewise.workflows.sources import Data

logger = logging.getLogger(__name__)


def evaluate(reference: str, data: Data, top: str | None = None) -> list[Evaluation]:
    """One result for each of the model's cutoffs."""
    capacity = Capacity.parse(top) if top else None
    with opened_store() as store:
        scorer, challenger = registry.load(store, reference), _challenger(store, reference)
        export = Export.open(scorer.recipe, data)
        with top_run(store, "evaluation", scorer.recipe.name, f"evaluate {reference}") as run:
            run.log(params={"evaluated_model": reference})
            results = []
            for step, predictor in enumerate(scorer.predictors):
                rows, groups = _new_rows(predictor, export, "the model")
                gain = _gain_of(challenger, data, predictor.cutoff, rows) if challenger else None
                results.append(_measure(predictor.cutoff, rows, groups, capacity, gain))
                run.log(_metrics(results[-1]), step=step)
        return results


def _new_rows(predictor: Predictor, export: Export, whose: str) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The scores and labels of the rows that the model was not trained on, and their audited columns."""
    people = export.labelled(predictor.cutoff)
    scored = predictor.score(people)
    new = ~predictor.training_rows.among(scored.features)
    if not new.any():
        raise StagewiseError(f"These are the rows that {whose} was trained on. Evaluate on newly labelled data.")
    if not new.all():
        logger.warning("Left out %s rows that %s was trained on.", f"{np.count_nonzero(~new):,}", whose)
    persons = np.arange(len(people)) if people.persons is None else people.persons
    rows = scored.table.with_columns(label=people.labels, person=persons, position=people.position, day=people.last_day)
    return rows.filter(new), None if people.audit is None else people.audit.filter(new)


def _measure(
    cutoff: Cutoff, rows: pl.DataFrame, groups: pl.DataFrame | None, top: Capacity | None, gain: metrics.Estimate | None
) -> Evaluation:
    labels, risk, persons = (rows[name].to_numpy() for name in ("label", "risk", "person"))
    flagged = top.flag(risk, persons) if top else rows["at_risk"].to_numpy()
    precision, recall = metrics.precision_recall(labels, flagged)
    measures = {
        "average_precision": metrics.average_precision(labels, risk),
        "brier_score": metrics.brier(labels, risk),
        "calibration_error": metrics.calibration_error(labels, risk),
        "flagged": int(flagged.sum()),
        "precision": precision,
        "recall": recall,
    }
    audited = [] if groups is None else audit(groups, labels, risk, flagged, persons)
    return Evaluation(cutoff, rows.height, metrics.auc_estimate(labels, risk, persons), measures, audited, gain)


def _challenger(store: Store, reference: str) -> Scorer | None:
    """Only a bare name asks for the comparison."""
    if registry.is_location(reference) or {"@", "/"} & set(reference):
        return None
    version = versions.aliased(store, reference, versions.CHALLENGER)
    return registry.load(store, version) if version else None


def _gain_of(challenger: Scorer, data: Data, cutoff: Cutoff, ours: pl.DataFrame) -> metrics.Estimate | None:
    """On the rows that are new to both."""
    rivals = [each for each in challenger.predictors if each.cutoff == cutoff or challenger.recipe.dated]
    try:
        if not rivals:
            raise StagewiseError(f"It has no cutoff {cutoff}.")
        theirs, _ = _new_rows(rivals[0], Export.open(challenger.recipe, data), "the challenger")
        both = ours.join(theirs, on=["position", "day"], nulls_equal=True)
        return metrics.auc_gain(*(both[name].to_numpy() for name in ("label", "risk_right", "risk", "person")))
    except StagewiseError as error:
        logger.warning("The challenger is not compared. %s", error)
        return None


def _metrics(result: Evaluation) -> dict[str, float]:
    estimates = {"test_auc": result.auc} | ({"challenger_gain": gain} if (gain := result.challenger_gain) else {})
    logged = dict(result.measures)
    for name, estimate in estimates.items():
        logged |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return logged
