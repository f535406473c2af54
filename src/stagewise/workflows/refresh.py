"""`stagewise refresh`: a new term's cohort statistics as a new version, with no retraining."""

from dataclasses import replace

from stagewise.data.dataset import Dataset
from stagewise.hashing import fingerprint
from stagewise.notation import parse_day
from stagewise.stacking.scorer import Predictor
from stagewise.tracking import registry, versions
from stagewise.tracking.aliases import Registration
from stagewise.tracking.datasets import dataset_input, datasets_of
from stagewise.tracking.opening import opened_store
from stagewise.tracking.runs import top_run
from stagewise.workflows.sources import Data


def refresh(reference: str, data: Data, as_of: str | None = None) -> Registration | None:
    """None if the model has these statistics already. Scores in the cohorts that it was trained on never change."""
    day = parse_day(as_of) if as_of else None
    with opened_store() as store:
        version = versions.find(store, reference)
        scorer = registry.load(store, version)
        export, predictors = scorer.open(data), list(scorer.predictors)
        reached = export.present([each.cutoff for each in predictors], day).parts
        for index, predictor in enumerate(predictors[: max(index for index, _ in reached) + 1]):
            for _, people in reached if len(predictors) == 1 else export.present([predictor.cutoff], day).parts:
                predictors[index] = _with_cohorts_of(people, predictors[index])
        if all(new is old for new, old in zip(predictors, scorer.predictors, strict=True)):
            return None
        with top_run(store, "pipeline", version.name, f"refresh {version.name}") as run:
            mean = scorer.cv_auc if len(predictors) > 1 else None
            run.log(
                {"cv_auc": predictors[0].record.cv_auc, "mean_cv_auc": mean}, {"refreshed_version": version.version}
            )
            statistics = fingerprint([each.pool_key for each in predictors])
            rows = sum(len(people) for _, people in reached)
            new = dataset_input("refresh", data, statistics, rows, reached[0][1].period)
            run.log_inputs([*datasets_of(store.run(version.run_id)), new])
            refreshed = replace(scorer, predictors=tuple(predictors))
            return registry.register(run, version.name, refreshed, refreshes=str(version.version))


def _with_cohorts_of(people: Dataset, predictor: Predictor) -> Predictor:
    if not people.logs or (featurizer := predictor.featurizer.refresh(people)) is predictor.featurizer:
        return predictor
    # Under a key of its own, so that no later blend, which lacks these statistics, takes its place unasked.
    pool_key = fingerprint(predictor.pool_key, featurizer.transform(people).values)
    return replace(predictor, featurizer=featurizer, pool_key=pool_key)
