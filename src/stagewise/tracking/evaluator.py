"""The plugin behind `mlflow.models.evaluate(..., evaluators="stagewise")`.

MLflow imports this for every evaluation of any model, so the rest of Stagewise is imported only for one of ours.
"""

import logging
from typing import TYPE_CHECKING, Any

from mlflow.exceptions import MlflowException
from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from stagewise.errors import StagewiseError, did_you_mean

if TYPE_CHECKING:
    from stagewise.data.dataset import Dataset
    from stagewise.stacking.scorer import Predictor, Scorer
    from stagewise.tracking.store import Store

logger = logging.getLogger(__name__)

_CONFIG = {"top", "data"}


class StagewiseEvaluator(ModelEvaluator):
    """Gives what `stagewise evaluate` does. Its config takes `top`, and `data` for a folder in place of the rows."""

    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **_: Any) -> bool:
        return model_type == "classifier"

    def evaluate(
        self,
        *,
        model_type: str,
        dataset: Any,
        run_id: str,
        evaluator_config: dict[str, Any],
        model: Any = None,
        extra_metrics: Any = None,
        custom_artifacts: Any = None,
        predictions: Any = None,
        **others: Any,
    ) -> EvaluationResult | None:
        flavors = getattr(getattr(model, "metadata", None), "flavors", {})
        if not flavors.get("python_function", {}).get("loader_module", "").startswith("stagewise"):
            return None
        from stagewise.tracking.opening import opened_store
        from stagewise.tracking.runs import existing_run

        try:
            if extra_metrics or custom_artifacts:
                raise StagewiseError("The stagewise evaluator takes no `extra_metrics` or `custom_artifacts`.")
            for key in evaluator_config.keys() - _CONFIG if evaluator_config else ():
                if hint := did_you_mean(str(key), _CONFIG):  # any other may be meant for another evaluator
                    raise StagewiseError(f"The stagewise evaluator has no setting {key!r}.{hint}")
            with opened_store() as store:
                metrics = _metrics(_scorer_of(model, store), dataset, evaluator_config)
                if not others.get("model_id"):  # with one, MLflow logs them
                    existing_run(store, run_id).log(metrics, model_id=_id_in_store(model, store))
        except StagewiseError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return EvaluationResult(metrics, {})


def _scorer_of(model: Any, store: "Store") -> "Scorer":
    from stagewise import storage
    from stagewise.tracking import registry

    try:
        return storage.loads(model.get_raw_model(), "The model")
    except (NotImplementedError, AttributeError):  # it is of format 1, or runs in another environment
        return registry.load(store, f"models:/{model.metadata.model_id}")


def _id_in_store(model: Any, store: "Store") -> str | None:
    from stagewise.tracking.store import unless

    with unless("RESOURCE_DOES_NOT_EXIST"):
        return store.client.get_logged_model(model.metadata.model_id).model_id
    return None


def _metrics(scorer: "Scorer", dataset: Any, config: dict[str, Any]) -> dict[str, float]:
    """Of the earliest cutoff, and where there are several, of each under `day_27/`."""
    from stagewise.evaluation.flagging import Capacity
    from stagewise.stacking.assessment import NewRows, TrainedOnError

    top = Capacity.parse(str(config["top"])) if "top" in config else None

    def measured(predictor: "Predictor", people: "Dataset") -> dict[str, float]:
        try:
            return NewRows.scored_by(predictor, people).evaluate(top).as_metrics
        except TrainedOnError as error:
            if not error.is_whole_training_set:
                raise
        # A pipeline often evaluates on its training set. The one honest AUC on those rows is the out-of-fold one.
        logger.warning("These are the rows that the model was trained on, so `roc_auc` is their out-of-fold AUC.")
        return {"roc_auc": predictor.record.cv_auc, "cv_auc": predictor.record.cv_auc, "example_count": len(people)}

    pairs = zip(scorer.predictors, _labelled(scorer, dataset, config.get("data")), strict=True)
    results = {predictor.cutoff: measured(predictor, people) for predictor, people in pairs}
    by_cutoff = {f"day_{cutoff}/{name}": value for cutoff, each in results.items() for name, value in each.items()}
    return next(iter(results.values())) | (by_cutoff if len(results) > 1 else {})


def _labelled(scorer: "Scorer", dataset: Any, folder: str | None) -> list["Dataset"]:
    """The rows for each cutoff."""
    from pathlib import Path

    import pandas as pd

    from stagewise.data.export import Export
    from stagewise.tracking.served import RequestColumns

    cutoffs = [each.cutoff for each in scorer.predictors]
    if folder is not None:
        export = scorer.open(Path(folder))
        return [export.to_judge_by(each.cutoff, each.export_profile) for each in scorer.predictors]
    export = Export.from_request(scorer.recipe, RequestColumns(scorer).of(dataset.features_data), scorer.schema)
    return [export.with_outcomes(cutoff, pd.Series(dataset.labels_data, name="targets")) for cutoff in cutoffs]
