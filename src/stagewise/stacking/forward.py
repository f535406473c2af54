"""How the stack would have done on the latest term, had it learned from the earlier ones alone."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from stagewise.arrays import Floats, Mask
from stagewise.data.dataset import Dataset
from stagewise.data.periods import periods_of
from stagewise.errors import StagewiseError
from stagewise.evaluation.aims import Metric
from stagewise.evaluation.forecast import FEWEST_OF_A_CLASS, NextPeriod, aucs_by_period, forecast
from stagewise.evaluation.metrics import auc_estimate
from stagewise.learners.stopping import Stopping
from stagewise.risks import weights_of
from stagewise.stacking.budget import LEAST_SECONDS_PER_FIT, Budget, Shortcuts
from stagewise.stacking.fitting import Job, Problem, run_job
from stagewise.stacking.inputs import predictions_matrix
from stagewise.stacking.pool_model import ModelRecord, PoolModel
from stagewise.stacking.preset import ModelSpec
from stagewise.stacking.split import Split
from stagewise.stacking.stack import lineage
from stagewise.stacking.trials import blender
from stagewise.stacking.workers import Workers


def has_next_period(people: Dataset, split: Split) -> bool:
    """Whether both the latest term and those before it hold enough of each outcome."""
    if not (people.periods and people.periods.levels) or people.labels is None:
        return False
    latest, known = _latest_and_known(people, split)
    sides = [latest, split.fitting(0) & known, split.fitting(1) & known]
    counts = [np.bincount(people.labels[side[: len(people)]], minlength=2) for side in sides]
    return bool(np.min(counts) >= FEWEST_OF_A_CLASS)


def estimate_next_period(
    top: PoolModel,
    pool: Sequence[PoolModel],
    people: Dataset,
    problem: Problem,
    split: Split,
    workers: Workers,
    budget: Budget,
    metric: Metric,
) -> NextPeriod:
    assert people.periods
    latest, known = _latest_and_known(people, split)
    risk = _predict_latest(top.record, pool, latest, problem, split.holding_out(~known), workers, budget, metric)
    labels, persons, weights = (
        problem.labels[latest],
        problem.persons[latest],
        weights_of(latest, problem.features.weights),
    )
    auc, term = auc_estimate(labels, risk, persons, weights), people.periods.levels[people.periods.codes.max()]
    own = slice(len(people))
    by_period = aucs_by_period(problem.labels[own], top.risk[own], people.periods.codes, people.weights)
    return NextPeriod(term, auc, forecast(auc, list(by_period.values())), labels, risk, persons, weights)


def _latest_and_known(people: Dataset, split: Split) -> tuple[Mask, Mask]:
    """An outcome that was still open at the latest cutoff shares its days with the latest rows' own."""
    *_, latest = periods_of(people)
    tested = (0, len(split.parts) - len(people))
    return np.pad(latest.rows, tested), np.pad(latest.known, tested)


def _predict_latest(
    top: ModelRecord,
    pool: Sequence[PoolModel],
    latest: Mask,
    problem: Problem,
    split: Split,
    workers: Workers,
    budget: Budget,
    metric: Metric,
) -> Floats:
    """The risks of the `latest` rows, from the models under `top` fitted again on the rows that `split` leaves."""
    if top.reads_items:
        raise StagewiseError("Every model depends on items, which a new term does not share.")
    records = {each.record.id: each.record for each in pool}
    risks = {each.record.id: each.risk for each in pool}

    blend, tops = None, [top]
    if top.weights is not None:  # a blend chooses again, since the latest labels had a say in its members
        earlier = split.fitting(top.stage)
        usable = [c for c in records.values() if c.stage < top.stage and not c.reads_items and not c.is_external]
        offered = {record.id: risks[record.id][earlier] for record in usable}
        predictions = predictions_matrix(offered, weights_of(earlier, problem.features.weights))
        blend = blender(metric).fit(predictions, problem.labels[earlier], 0, Stopping())
        tops = [records[id_] for id_ in blend.weights]

    needed = lineage(tops, records)
    seconds = budget.remaining * min(workers.count / len(needed), 1) * 1.5
    for _, stage in groupby(needed, key=lambda record: record.stage):
        fits = {}
        for record in sorted(stage, key=lambda record: -record.seconds):
            job = Job(
                ModelSpec.parse(record.document),
                record.stage,
                record.seed,
                split,
                fold=0,  # of the earlier terms, to stop on
                predictions=predictions_matrix({id_: risks[id_] for id_ in record.inputs}) if record.inputs else None,
                shortcuts=Shortcuts.within(
                    seconds, int((~split.test).sum()), len(record.inputs or problem.features.columns)
                ),
                seconds=max(seconds, LEAST_SECONDS_PER_FIT),
            )
            fits[record.id] = workers.submit(run_job, job)
        for fit in fits.values():
            if error := fit.exception():
                raise StagewiseError(f"A model failed on the earlier terms: {error}")
        risks |= {id_: np.where(latest, fit.result().risk, risks[id_]) for id_, fit in fits.items()}
    ahead = {record.id: risks[record.id][latest] for record in tops}
    return ahead[top.id] if blend is None else blend.predict(predictions_matrix(ahead))
