"""Where fits run: in local processes, on a Dask cluster, or right here."""

from stagewise.stacking.plan import Plan
from stagewise.stacking.workers.base import Workers
from stagewise.stacking.workers.cluster import ClusterWorkers
from stagewise.stacking.workers.local import LocalWorkers

__all__ = ["Workers", "start_workers"]


def start_workers(plan: Plan, cluster: str | None) -> Workers:
    if cluster:
        return ClusterWorkers(cluster)
    return Workers(1) if plan.workers == 0 else LocalWorkers(plan.workers, plan.models[0])
