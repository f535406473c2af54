"""`stagewise study`: a grid of configurations, each on several random splits, as in the Marist paper."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import polars as pl
from threadpoolctl import threadpool_limits

from stagewise.config import override
from stagewise.errors import StagewiseError
from stagewise.evaluation.comparison import SeedResult
from stagewise.evaluation.flagging import corner_threshold
from stagewise.recipe import Recipe
from stagewise.report.study import auc_table, correlation_table
from stagewise.risks import weights_of
from stagewise.stacking.assembly import Tops
from stagewise.stacking.budget import Budget
from stagewise.stacking.fitting import Problem
from stagewise.stacking.pool_model import PoolModel
from stagewise.stacking.preset import Preset
from stagewise.stacking.workers import Workers, start_workers
from stagewise.tracking.datasets import dataset_input
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import Pool
from stagewise.tracking.runs import Run, top_run
from stagewise.workflows.blending import add_blends
from stagewise.workflows.sources import only_cutoff, opened_export
from stagewise.workflows.stages import Stages
from stagewise.workflows.train import Sources, prepare_cutoff


@dataclass(frozen=True)
class Study:
    aucs: pl.DataFrame
    correlations: pl.DataFrame
    run: Run


def study(recipe: Recipe, preset: Preset, sources: Sources, seeds: int, cluster: str | None = None) -> Study:
    """Every seed splits the rows into A, B and C anew. The pool sees to it that a shared model is trained once."""
    presets = configurations(preset)
    results: dict[str, list[SeedResult]] = defaultdict(list)
    with (
        start_workers(preset, cluster) as workers,
        opened_store() as store,
        opened_export(recipe, sources.training, sources.options) as export,
    ):
        store.check_will_do(recipe.name + "-study-pool")
        people, setup, problem = prepare_cutoff(export, preset, only_cutoff(export), sources)
        workers.share(problem)
        with top_run(store, "study", recipe.name, f"study {recipe.name}") as run, threadpool_limits(1):
            run.log_inputs(
                [dataset_input("training", sources.training, setup.data_fingerprint, len(people), people.period)]
            )
            run.tag(export.findings.tags)
            for seed in range(preset.seed, preset.seed + seeds):
                with run.child("seed", f"seed {seed}") as seed_run:
                    pools: dict[str, Pool] = {}
                    for name, each in presets.items():
                        seeded = each.model_copy(update={"seed": seed, "split_seed": seed})
                        if (key := (own := setup.under(seeded)).pool_key) not in pools:
                            pools[key] = Pool.create(seed_run, f"{recipe.name}-study", own)
                        top, result = _run(Stages(seed_run, pools[key], f"{name}, "), seeded, problem, workers)
                        results[name].append(result)
                        if name == next(iter(presets)):
                            pools[key].summarise(seed_run, top.record.id)
                    seed_run.log(params={"seed": seed})
            aucs, correlations = auc_table(results, test_to_train=1 / 2), correlation_table(results)
            run.log(params={"configurations": len(presets), "splits": seeds})
            run.log_files({"aucs.csv": aucs.write_csv(), "correlations.csv": correlations.write_csv()})
    return Study(aucs, correlations, run)


def configurations(preset: Preset) -> dict[str, Preset]:
    """One preset for each combination of the levels of the study's factors."""
    presets = {}
    for levels in itertools.product(*(factor.items() for factor in preset.study.values())):
        changes = {key: value for _, level in levels for key, value in level.items()}
        if fixed := {key.partition(".")[0] for key in changes} & {"metric", "monotone"}:
            raise StagewiseError(f"A study has one `{fixed.pop()}` for all its configurations.")
        if "autoencoders" in changes:
            raise StagewiseError("A study fits its features once. Vary `features` or `without`, not `autoencoders`.")
        document = override(preset.model_dump(exclude={"study"}), changes | {"protocol": "abc"})
        presets[", ".join(name for name, _ in levels) or "the preset"] = Preset.parse(document)
    return presets


def _run(stages: Stages, preset: Preset, problem: Problem, workers: Workers) -> tuple[PoolModel, SeedResult]:
    winners = stages.fit_listed(preset, problem, workers, Budget.of(preset.budget))
    top = (add_blends(stages, winners) if preset.blend else Tops.best_of(winners, preset.metric)).served
    test, labels, weights = stages.pool.setup.split.test, problem.labels, problem.features.weights
    bases = {each.record.name: each.risk[test] for each in winners if each.record.stage == 0}
    fitting = stages.pool.setup.split.fitting(top.record.stage)
    threshold = corner_threshold(labels[fitting], top.risk[fitting], weights_of(fitting, weights))
    return top, SeedResult.of(labels[test], top.risk[test], bases, threshold, weights_of(test, weights))
