"""`stagewise blend`: a new stack from the registry's pool, with no data and no base model trained."""

from threadpoolctl import threadpool_limits

from stagewise.data.schema.model import Schema
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe
from stagewise.stacking.scorer import Predictor
from stagewise.tracking.datasets import datasets_of
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import Pool, latest_pools, latest_training
from stagewise.tracking.registry import check_same_question
from stagewise.tracking.runs import Run, top_run
from stagewise.workflows.blending import add_blends, predictor_from, with_breakdown
from stagewise.workflows.outcome import Trained, publish
from stagewise.workflows.stages import Stages


def blend(name: str) -> Trained:
    """Blend all models, from any run, that share the pool key of the latest training."""
    with opened_store() as store:
        store.check_will_do(name)
        pools = latest_pools(store, name)
        check_same_question(store, Recipe.parse(pools[0].setup.recipe), Schema.parse(pools[0].setup.schema))
        with top_run(store, "pipeline", name, f"blend {name}") as run, threadpool_limits(1):
            run.log_inputs(datasets_of(latest_training(store, name)))
            mains = [pool for pool in pools if pool.setup.step is None]
            predictors = [_blended(run, each, pools, len(mains) > 1) for each in mains]
            return publish(run, name, mains[0], predictors)


def _blended(run: Run, main: Pool, pools: list[Pool], names_its_day: bool) -> Predictor:
    title = f"day {main.setup.cutoff}, " * names_its_day
    steps = {pool.setup.step: pool for pool in pools if pool.setup.cutoff == main.setup.cutoff}

    def answer(step: str) -> Predictor:
        if step not in steps:
            raise StagewiseError(f"The last training was cut short before {step}. Train again.")
        return predictor_from(steps[step], add_blends(Stages(run, steps[step], f"{title}{step}, ")))

    return with_breakdown(predictor_from(main, add_blends(Stages(run, main, title))), main.setup, answer)
