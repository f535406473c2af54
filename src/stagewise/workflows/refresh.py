"""`stagewise refresh`: a new term's cohort statistics as a new version, with no retraining."""

from dataclasses import replace

from stagewise.data.checks.profile import ExportProfile
from stagewise.data.dataset import Dataset
from stagewise.data.export import ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.hashing import fingerprint
from stagewise.stacking.scorer import Predictor
from stagewise.tracking import registry, versions
from stagewise.tracking.aliases import Registration
from stagewise.tracking.datasets import dataset_input, datasets_of
from stagewise.tracking.opening import opened_store
from stagewise.tracking.runs import top_run


def refresh(reference: str, data: Data, options: ExportOptions | None = None) -> Registration | None:
    """None if the model has these statistics already. Scores in the cohorts that it was trained on never change."""
    with opened_store() as store:
        version = versions.find(store, reference)
        scorer = registry.load(store, version)
        export, predictors = scorer.open(data, options), list(scorer.predictors)
        cutoffs = [each.cutoff for each in predictors if each.cutoff is not None]
        reached = (
            list(export.to_refresh(cutoffs, [each.export_profile for each in predictors])) if scorer.recipe.logs else []
        )
        for index, people, profile in reached:
            predictors[index] = _with_cohorts_of(people, profile, predictors[index])
        if all(new is old for new, old in zip(predictors, scorer.predictors, strict=True)):
            return None
        with top_run(store, "pipeline", version.name, f"refresh {version.name}") as run:
            mean = scorer.cv_auc if len(predictors) > 1 else None
            scores = predictors[0].record.logged_scores(scorer.metric) | {"mean_cv_auc": mean}
            run.log(scores | {"test_auc": None}, {"refreshed_version": version.version})
            statistics = fingerprint([each.pool_key for each in predictors])
            new = dataset_input("refresh", data, statistics, len(reached[0][1]), reached[0][1].period)
            run.tag(export.findings.tags)
            run.log_inputs([*datasets_of(store.run(version.run_id)), new])
            refreshed = replace(scorer, predictors=tuple(predictors))
            return registry.register(run, version.name, refreshed, refreshes=str(version.version))


def _with_cohorts_of(people: Dataset, profile: ExportProfile, predictor: Predictor) -> Predictor:
    if (featurizer := predictor.featurizer.refresh(people)) is predictor.featurizer:
        return predictor
    scored = replace(predictor, featurizer=featurizer).score(people)
    # Under a key of its own, so that no later blend, which lacks these statistics, takes its place unasked.
    pool_key = fingerprint(predictor.pool_key, scored.features.values)
    # Their outcomes are not known yet, so those who are not flagged stand for those who do well.
    featurizer = featurizer.with_yardstick(people, scored.features, do_well=~scored.table["at_risk"].to_numpy())
    known = predictor.export_profile and predictor.export_profile.with_cohorts_of(profile)
    return replace(predictor, featurizer=featurizer, pool_key=pool_key, export_profile=known)
