"""From the pool's models to the predictor that is registered."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from stagewise.evaluation.aims import Metric
from stagewise.evaluation.drift import Profile
from stagewise.evaluation.flagging import corner_threshold, recall_threshold
from stagewise.risks import weights_of
from stagewise.stacking.pool_model import ModelRecord, PoolModel
from stagewise.stacking.preset import LEARNED_SETS
from stagewise.stacking.scorer import Predictor, risk_matrix
from stagewise.stacking.stack import Member, Stack, lineage
from stagewise.stacking.thinning import thinned
from stagewise.stacking.training_setup import TrainingSetup


class Tops(NamedTuple):
    """The models whose risks are served."""

    served: PoolModel
    for_new_cohorts: PoolModel  # whose items no model has seen
    without_statistics: PoolModel  # for those among them that have had no refresh

    @classmethod
    def best_of(cls, models: Sequence[PoolModel], metric: Metric) -> "Tops":
        """Without a blend, the last stage's best model serves everyone."""
        best = max(models, key=lambda each: (each.record.stage, each.record.merit(metric)))
        return cls(best, best, best)


def assemble(
    setup: TrainingSetup,
    tops: Tops,
    pool: Mapping[str, ModelRecord],
    fits_of: Callable[[ModelRecord], tuple[bytes, ...]],
) -> Predictor:
    top_records = [pool[each.record.id] for each in tops]
    records = lineage(top_records, pool)
    members = {record.id: Member(record, fits_of(record)) for record in records}
    if not setup.split.test.any():  # or the test AUC would not be that of the stack that is served
        members = thinned(members, top_records)
    rows = setup.split.fitting(tops.served.record.stage)
    labels, risk, weights = setup.labels[rows], tops.served.risk[rows], weights_of(rows, setup.weights)
    recall = setup.recall
    threshold = recall_threshold(labels, risk, recall, weights) if recall else corner_threshold(labels, risk, weights)
    reads_learned_sets = any(each in LEARNED_SETS for record in records for each in record.document["features"] or ())
    return Predictor(
        cutoff=setup.cutoff,
        pool_key=setup.pool_key,
        featurizer=setup.featurizer,
        stack=Stack(members, setup.autoencoders if reads_learned_sets else ()),
        top=tops.served.record.id,
        top_for_new_cohorts=tops.for_new_cohorts.record.id,
        top_without_statistics=tops.without_statistics.record.id,
        metric=setup.metric,
        threshold=threshold,
        explainer=setup.explainer,
        profile=setup.profile,
        training_rows=setup.training_rows,
        export_profile=setup.export_profile,
        risk_profile=Profile.fit(risk_matrix(risk)),
        breakdown=None,
    )
