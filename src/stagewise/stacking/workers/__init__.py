"""Where fits run: in local processes, on a Dask cluster, or right here."""

from stagewise.stacking.preset import Preset
from stagewise.stacking.workers.base import Workers
from stagewise.stacking.workers.cluster import ClusterWorkers
from stagewise.stacking.workers.local import LocalWorkers

__all__ = ["Workers", "start_workers"]


def start_workers(preset: Preset, cluster: str | None) -> Workers:
    if cluster:
        return ClusterWorkers(cluster)
    return Workers(1) if preset.workers == 0 else LocalWorkers(preset.workers, preset.models[0])
