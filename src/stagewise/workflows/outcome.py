"""What training or blending produced."""

from dataclasses import dataclass

import polars as pl

from stagewise.report.content import ModelResult, NextTerm, TrainingSummary
from stagewise.stacking.candidate import Card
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
    next_term: NextTerm | None = None

    @property
    def summary(self) -> TrainingSummary:
        predictors, registered = self.scorer.predictors, self.registration
        return TrainingSummary(
            models=self.models,
            served=predictors[0].card.name,
            auc_by_cutoff={f"day {each.cutoff}": each.card.cv_auc for each in predictors},
            next_term=self.next_term,
            simulated=self.scorer.recipe.simulated,
            registration=str(registered),
            reference=registered.reference,
            link=self.run.link,
        )


def publish(run: Run, name: str, pool: Pool, predictors: list[Predictor], next_term: NextTerm | None = None) -> Trained:
    """Give the pipeline run its result and register the stack. `pool` is the earliest cutoff's."""
    basis, served = pool.basis, predictors[0].card
    scorer = Scorer(basis.recipe, basis.schema, tuple(predictors), _padded(basis.keys))
    metrics = {
        "mean_cv_auc": scorer.cv_auc if len(predictors) > 1 else None,
        "next_term_auc": next_term.auc.value if next_term else None,
    }
    run.log(metrics, {"pool_key": ", ".join(each.pool_key for each in predictors)})
    run.tag(pool.key_tags)
    pool.summarise(run, served.id)
    return Trained(scorer, register(run, name, scorer), run, leaderboard(pool, served), next_term)


def leaderboard(pool: Pool, served: Card) -> list[ModelResult]:
    """Every model in the pool, best first, under its run's name."""
    cards = [served, *(each.card for each in pool.candidates() if each.card.id != served.id)]
    names = {card.id: card.name for card in cards}
    weights = served.weights or {}
    return [
        ModelResult(
            names[card.id],
            card.stage,
            card.family,
            card.cv_auc,
            card.test_auc,
            weights.get(card.id),
            [names[id_] for id_ in card.inputs],
        )
        for card in sorted(cards, key=lambda card: -card.cv_auc)
    ]


def _padded(keys: pl.DataFrame) -> dict[str, int | None]:
    padded = (key for key in keys.select(pl.selectors.string()) if key.str.contains(r"^0\d+$").any())
    widths = {key.name: key.filter(key.str.contains(r"^\d+$")).str.len_chars().unique() for key in padded}
    return {name: found.item() if len(found) == 1 else None for name, found in widths.items()}
