"""`stagewise evaluate`: how a model does on newly labelled data, and the challenger beside the champion."""

import polars as pl

from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.evaluation import metrics
from stagewise.evaluation.audit import audit
from stagewise.evaluation.flagging import Capacity
from stagewise.report.terminal import Evaluation
from stagewise.stacking.scorer import Predictor, Scorer
from stagewise.tracking import registry
from stagewise.tracking.store import Store, opened_store
from stagewise.workflows.settings import Data


def evaluate(reference: str, data: Data, top: str | None = None) -> list[Evaluation]:
    capacity = Capacity.parse(top) if top else None
    with opened_store() as store:
        scorer, challenger = registry.load(store, reference), _challenger(store, reference)
        name, export = scorer.recipe.name, Export.open(scorer.recipe, data)
        with store.top_run("evaluation", name, f"evaluate {reference}") as run:
            results = [
                _evaluate(each, export.labelled(each.cutoff), capacity, challenger, data) for each in scorer.predictors
            ]
            run.log(params={"evaluated_model": reference})
            for step, result in enumerate(results):
                run.log(_metrics(result), step=step)
        return results


def _evaluate(
    predictor: Predictor, people: Dataset, top: Capacity | None, challenger: Scorer | None, data: Data
) -> Evaluation:
    labels, persons = people.labels, people.persons
    assert labels is not None
    scores = predictor.score(people).table
    risk = scores["risk"].to_numpy()
    flagged = top.flag(risk, persons) if top else scores["at_risk"].to_numpy()
    precision, recall = metrics.precision_recall(labels, flagged)
    measures = {
        "average_precision": metrics.average_precision(labels, risk),
        "brier_score": metrics.brier(labels, risk),
        "calibration_error": metrics.calibration_error(labels, risk),
        "flagged": int(flagged.sum()),
        "precision": precision,
        "recall": recall,
    }
    groups = [] if people.audit is None else audit(people.audit, labels, risk, flagged, persons)
    gain = _gain_of(challenger, data, predictor.cutoff, people, scores["risk"]) if challenger else None
    return Evaluation(
        predictor.cutoff, len(people), metrics.auc_estimate(labels, risk, persons), measures, groups, gain
    )


def _challenger(store: Store, reference: str) -> Scorer | None:
    """Only a bare name asks for the comparison."""
    if registry.is_location(reference) or {"@", "/"} & set(reference):
        return None
    version = registry.aliased(store, reference, registry.CHALLENGER)
    return registry.load(store, version) if version else None


def _gain_of(
    challenger: Scorer, data: Data, cutoff: Cutoff, people: Dataset, risk: pl.Series
) -> metrics.Estimate | None:
    """On the rows that both score, where the challenger has this cutoff too."""
    rival = next((each for each in challenger.predictors if each.cutoff == cutoff or challenger.recipe.dated), None)
    if rival is None:
        return None
    theirs = Export.open(challenger.recipe, data).labelled(rival.cutoff)
    ours = _by_row(people, risk).with_columns(label=people.labels, person=people.persons)
    both = ours.join(_by_row(theirs, rival.score(theirs).table["risk"]), on=["position", "day"], nulls_equal=True)
    if both["label"].n_unique() < 2:
        raise StagewiseError("The champion and the challenger share too few rows of this data to be compared.")
    persons = None if people.persons is None else both["person"].to_numpy()
    return metrics.auc_gain(both["label"].to_numpy(), both["risk_right"].to_numpy(), both["risk"].to_numpy(), persons)


def _by_row(people: Dataset, risk: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"position": people.position, "risk": risk}).with_columns(day=people.last_day)


def _metrics(result: Evaluation) -> dict[str, float]:
    estimates = {"test_auc": result.auc} | ({"challenger_gain": gain} if (gain := result.challenger_gain) else {})
    logged = dict(result.measures)
    for name, estimate in estimates.items():
        logged |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return logged
