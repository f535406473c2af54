"""`stagewise evaluate`: how a model does on newly labelled data, and the challenger beside the champion."""

import logging

from stagewise.data.export import Export, ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.evaluation.flagging import Capacity
from stagewise.evaluation.metrics import Estimate
from stagewise.hashing import fingerprint
from stagewise.stacking.assessment import Evaluation, NewRows
from stagewise.stacking.scorer import Scorer
from stagewise.tracking import registry, versions
from stagewise.tracking.datasets import dataset_input
from stagewise.tracking.opening import opened_store
from stagewise.tracking.runs import top_run

logger = logging.getLogger(__name__)


def evaluate(
    reference: str, data: Data, top: str | None = None, options: ExportOptions | None = None
) -> list[Evaluation]:
    """One result for each of the model's cutoffs."""
    capacity = Capacity.parse(top) if top else None
    with opened_store() as store:
        version = None if registry.is_location(reference) else versions.find(store, reference)
        is_bare_name = version is not None and version.name == reference  # which asks for the comparison
        rival = versions.aliased(store, reference, versions.CHALLENGER) if is_bare_name else None
        scorer, challenger = registry.load(store, version or reference), rival and registry.load(store, rival)
        title = f"{version.name} version {version.version}" if version else reference
        model_id = versions.model_id_of(version) if version else None
        export = scorer.open(data, options)
        export.read_ahead([each.cutoff for each in scorer.predictors])
        logger.info("Evaluating %s%s.", title, f", beside the challenger, version {rival.version}" if rival else "")
        with top_run(store, "evaluation", scorer.recipe.name, f"evaluate {title}") as run:
            numbers = {"evaluated_version": version and version.version, "challenger_version": rival and rival.version}
            run.log(params={"evaluated_model": reference} | numbers)
            results = []
            for step, predictor in enumerate(scorer.predictors):
                people = export.to_judge_by(predictor.cutoff, predictor.export_profile)
                rows = NewRows.scored_by(predictor, people)
                if step == 0:
                    content = fingerprint(people.labels, people.keys.write_csv())
                    run.log_inputs([dataset_input("evaluation", data, content, len(people), people.period)], model_id)
                results.append(
                    rows.evaluate(capacity, _gain_of(challenger, data, export, rows) if challenger else None)
                )
                run.log(results[-1].as_metrics, step=step, model_id=model_id)
            run.tag(export.findings.tags)
        return results


def _gain_of(challenger: Scorer, data: Data, export: Export, ours: NewRows) -> Estimate | None:
    rivals = [each for each in challenger.predictors if each.cutoff == ours.cutoff or challenger.recipe.dated]
    try:
        if not rivals:
            raise StagewiseError(f"It has no cutoff {ours.cutoff}.")
        options = ExportOptions.parse(export.timeline.as_of, list(export.findings.accepted))
        people = challenger.open(data, options).to_judge_by(rivals[0].cutoff, rivals[0].export_profile)
        return ours.gain_of(NewRows.scored_by(rivals[0], people, "the challenger"))
    except StagewiseError as error:
        logger.warning("The challenger is not compared. %s", error)
        return None
