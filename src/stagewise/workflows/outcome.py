"""What training or blending produced."""

from dataclasses import dataclass

import polars as pl

from stagewise.evaluation.aims import AIMS
from stagewise.evaluation.forecast import NextPeriod
from stagewise.report.content import ModelResult, TrainingSummary
from stagewise.stacking.pool_model import ModelRecord
from stagewise.stacking.scorer import Predictor, Scorer
from stagewise.tracking.aliases import Registration
from stagewise.tracking.pool import Pool
from stagewise.tracking.registry import register
from stagewise.tracking.runs import Run


@dataclass(frozen=True)
class Trained:
    scorer: Scorer
    registration: Registration
    run: Run
    models: list[ModelResult]  # at the earliest cutoff
    next_period: NextPeriod | None = None
    why_no_forecast: str | None = None

    @property
    def summary(self) -> TrainingSummary:
        predictors, registered = self.scorer.predictors, self.registration
        return TrainingSummary(
            models=self.models,
            served=predictors[0].record.name,
            auc_by_cutoff={f"day {each.cutoff}": each.record.cv_auc for each in predictors},
            next_period=self.next_period,
            why_no_forecast=self.why_no_forecast,
            simulated=self.scorer.recipe.simulated,
            registration=str(registered),
            reference=registered.reference,
            link=self.run.link,
            metric=self.scorer.metric,
        )


def publish(
    run: Run, name: str, pool: Pool, predictors: list[Predictor], next_period: NextPeriod | None = None
) -> Trained:
    """Give the pipeline run its result and register the stack. `pool` is the earliest cutoff's."""
    setup, served = pool.setup, predictors[0].record
    scorer = Scorer(setup.recipe, setup.schema, tuple(predictors), _padded(setup.keys))
    metrics = next_period.as_metrics if next_period else {}
    if len(predictors) > 1:
        metrics |= {f"mean_{AIMS[metric].key}": scorer.cv_scores[metric] for metric in ("auc", setup.metric)}
    run.log(metrics, {"pool_key": ", ".join(each.pool_key for each in predictors)})
    run.tag(pool.key_tags)
    pool.summarise(run, served.id)
    return Trained(scorer, register(run, name, scorer), run, leaderboard(pool, served), next_period)


def leaderboard(pool: Pool, served: ModelRecord) -> list[ModelResult]:
    """Every model in the pool, best first, under its run's name."""
    records = [served, *(each.record for each in pool.models() if each.record.id != served.id)]
    names = {record.id: record.name for record in records}
    weights, metric = served.weights or {}, pool.setup.metric
    return [
        ModelResult(
            names[record.id],
            record.stage,
            record.family,
            record.cv_auc,
            record.test_auc,
            weights.get(record.id),
            [names[id_] for id_ in record.inputs],
            cv_log_loss=record.cv_scores[metric] if metric == "log_loss" else None,
            cv_average_precision=record.cv_scores[metric] if metric == "average_precision" else None,
        )
        for record in sorted(records, key=lambda record: -record.merit(metric))
    ]


def _padded(keys: pl.DataFrame) -> dict[str, int | None]:
    padded = (key for key in keys.select(pl.selectors.string()) if key.str.contains(r"^0\d+$").any())
    widths = {key.name: key.filter(key.str.contains(r"^\d+$")).str.len_chars().unique() for key in padded}
    return {name: found.item() if len(found) == 1 else None for name, found in widths.items()}
