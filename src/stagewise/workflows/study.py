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
from stagewise.stacking.budget import Budget
from stagewise.stacking.candidate import Candidate
from stagewise.stacking.fitting import Problem
from stagewise.stacking.plan import Plan
from stagewise.stacking.workers import Workers, start_workers
from stagewise.tracking.datasets import dataset_input
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import Pool
from stagewise.tracking.runs import Run, top_run
from stagewise.workflows.sources import only_cutoff, opened_export
from stagewise.workflows.stages import Stacker
from stagewise.workflows.train import Sources, prepare_cutoff


@dataclass(frozen=True)
class Study:
    aucs: pl.DataFrame
    correlations: pl.DataFrame
    run: Run


def study(recipe: Recipe, plan: Plan, sources: Sources, seeds: int, cluster: str | None = None) -> Study:
    """Every seed splits the rows into A, B and C anew. The pool sees to it that a shared model is trained once."""
    plans = configurations(plan)
    results: dict[str, list[SeedResult]] = defaultdict(list)
    with (
        start_workers(plan, cluster) as workers,
        opened_store() as store,
        opened_export(recipe, sources.training) as export,
    ):
        store.check_will_do(recipe.name + "-study-pool")
        people, basis, problem = prepare_cutoff(export, plan, only_cutoff(export), sources)
        workers.share(problem)
        with top_run(store, "study", recipe.name, f"study {recipe.name}") as run, threadpool_limits(1):
            run.log_inputs(
                [dataset_input("training", sources.training, basis.data_fingerprint, len(people), people.period)]
            )
            for seed in range(plan.seed, plan.seed + seeds):
                with run.child("seed", f"seed {seed}") as seed_run:
                    pools: dict[str, Pool] = {}
                    for name, each in plans.items():
                        seeded = each.model_copy(update={"seed": seed, "split_seed": seed})
                        if (key := (own := basis.under(seeded)).pool_key) not in pools:
                            pools[key] = Pool.create(seed_run, f"{recipe.name}-study", own)
                        top, result = _run(
                            Stacker(seed_run, pools[key], f"{name}, ", keeps_to_its_own=True), seeded, problem, workers
                        )
                        results[name].append(result)
                        if name == next(iter(plans)):
                            pools[key].summarise(seed_run, top.card.id)
                    seed_run.log(params={"seed": seed})
            aucs, correlations = auc_table(results, test_to_train=1 / 2), correlation_table(results)
            run.log(params={"configurations": len(plans), "splits": seeds})
            run.log_files({"aucs.csv": aucs.write_csv(), "correlations.csv": correlations.write_csv()})
    return Study(aucs, correlations, run)


def configurations(plan: Plan) -> dict[str, Plan]:
    """One plan for each combination of the levels of the study's factors."""
    plans = {}
    for levels in itertools.product(*(factor.items() for factor in plan.study.values())):
        changes = {key: value for _, level in levels for key, value in level.items()}
        if "autoencoders" in changes:
            raise StagewiseError("A study fits its features once. Vary `features` or `without`, not `autoencoders`.")
        document = override(plan.model_dump(exclude={"study"}), changes | {"protocol": "abc"})
        plans[", ".join(name for name, _ in levels) or "the preset"] = Plan.parse(document)
    return plans


def _run(stacker: Stacker, plan: Plan, problem: Problem, workers: Workers) -> tuple[Candidate, SeedResult]:
    winners = stacker.fit_listed(plan, problem, workers, Budget.of(plan.budget))
    top, _ = stacker.choose(plan, winners)
    test, labels = stacker.pool.basis.split.test, problem.labels
    bases = {each.card.name: each.risk[test] for each in winners if each.card.stage == 0}
    fitting = stacker.pool.basis.split.fitting(top.card.stage)
    threshold = corner_threshold(labels[fitting], top.risk[fitting])
    return top, SeedResult.of(labels[test], top.risk[test], bases, threshold)
