"""`stagewise blend`: a new stack from the registry's pool, with no data and no base model trained."""

from threadpoolctl import threadpool_limits

from stagewise.data.schema.model import Schema
from stagewise.recipe import Recipe
from stagewise.tracking.datasets import datasets_of
from stagewise.tracking.opening import opened_store
from stagewise.tracking.pool import latest_pools, latest_training
from stagewise.tracking.registry import check_same_question
from stagewise.tracking.runs import top_run
from stagewise.workflows.outcome import Trained, publish
from stagewise.workflows.stages import Stacker


def blend(name: str) -> Trained:
    """Blend all models, from any run, that share the pool key of the latest training."""
    with opened_store() as store:
        store.check_will_do(name)
        pools = latest_pools(store, name)
        check_same_question(store, Recipe.parse(pools[0].basis.recipe), Schema.parse(pools[0].basis.schema))
        with top_run(store, "pipeline", name, f"blend {name}") as run, threadpool_limits(1):
            run.log_inputs(datasets_of(latest_training(store, name)))
            stackers = [Stacker(run, pool, f"day {pool.basis.cutoff}, " if len(pools) > 1 else "") for pool in pools]
            return publish(run, name, pools[0], [each.assemble(*each.blend()) for each in stackers])
