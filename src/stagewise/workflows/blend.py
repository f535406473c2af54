"""`stagewise blend`: a new stack from the registry's pool, with no data and no base model trained."""

from threadpoolctl import threadpool_limits

from stagewise.data.schema.model import Schema
from stagewise.recipe import Recipe
from stagewise.tracking.datasets import datasets_of
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import latest_pools, latest_training
from stagewise.tracking.registry import check_same_question
from stagewise.tracking.runs import top_run
from stagewise.workflows.blending import add_blends, predictor_from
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
            stages = [Stages(run, pool, f"day {pool.setup.cutoff}, " if len(pools) > 1 else "") for pool in pools]
            return publish(run, name, pools[0], [predictor_from(each.pool, add_blends(each)) for each in stages])
