"""What training or blending produced."""

from dataclasses import dataclass

import polars as pl

from stagewise.report.content import ModelResult, NextTerm, TrainingSummary
from stagewise.stacking.candidate import Candidate, Card
from stagewise.stacking.scorer import Predictor, Scorer
from stagewise.tracking.pool import Pool
from stagewise.tracking.registry import Registration, register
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
            reference=f"{registered.name}@{registered.alias}",
            link=self.run.link,
        )


def publish(run: Run, name: str, pool: Pool, predictors: list[Predictor], next_term: NextTerm | None = None) -> Trained:
    """Give the pipeline run its result and register the stack. `pool` is the earliest cutoff's."""
    basis, served = pool.basis, predictors[0].card
    text_keys = basis.keys.select(pl.selectors.string())
    padded_keys = tuple(key.name for key in text_keys if key.str.contains(r"^0\d+$").any())
    scorer = Scorer(basis.recipe, tuple(predictors), padded_keys)
    metrics = {
        "mean_cv_auc": scorer.cv_auc if len(predictors) > 1 else None,
        "next_term_auc": next_term.auc.value if next_term else None,
    }
    run.log(metrics, {"pool_key": ", ".join(each.pool_key for each in predictors)})
    run.tag(pool.tags)
    pool.summarise(run, Candidate(served, next(each.risk for each in pool.candidates() if each.card.id == served.id)))
    return Trained(scorer, register(run, name, scorer), run, leaderboard(pool, served), next_term)


def leaderboard(pool: Pool, served: Card) -> list[ModelResult]:
    """Every model in the pool, best first, under a name of its own."""
    cards = [served, *(each.card for each in pool.candidates() if each.card.id != served.id)]
    names: dict[str, str] = {}
    for card in cards:
        names[card.id] = f"{card.name} ({card.id[:4]})" if card.name in names.values() else card.name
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
