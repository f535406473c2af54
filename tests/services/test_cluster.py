import contextlib

import numpy as np
import pytest
from distributed import Client
from faults import IMPORTABLE, faulty, runs
from support import QUICK_MODELS, customers, fit, free_port, running

from stagewise.errors import StagewiseError
from stagewise.workflows.predict import ListOptions, predict

pytestmark = pytest.mark.services


@contextlib.contextmanager
def cluster(workers, *worker_options):
    address = f"tcp://127.0.0.1:{free_port()}"
    scheduler = ["dask", "scheduler", "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["dask", "worker", address, "--host", "127.0.0.1", "--nthreads", 1, *worker_options]
    worker += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(scheduler))
        processes = [stack.enter_context(running(worker, env=IMPORTABLE)) for _ in range(workers)]
        dask = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        dask.wait_for_workers(workers, timeout=60)
        yield address, dask, processes


def times_sent_the_data(dask):
    """For each worker, by its own log."""
    logs = dask.run(lambda dask_worker: [(str(entry[0]), entry[1]) for entry in dask_worker.state.log])
    arrivals = ("receive-from-scatter", "receive-dep")
    return [sum(key.startswith("Problem") and event in arrivals for key, event in log) for log in logs.values()]


def risks(trained):
    return predict(trained.scorer, customers(100, seed=1), ListOptions()).table["risk"].to_numpy()


def test_a_cluster_that_loses_a_worker_predicts_what_this_machine_does(new_store, tmp_path):
    # The worker that first reaches the second model is killed in the middle of that fit.
    models = [QUICK_MODELS[0], faulty("crashes once", tmp_path / "killed"), QUICK_MODELS[1], "xgboost"]
    with new_store() as store, cluster(2, "--no-nanny") as (address, dask, workers):
        fit(customers(), cluster=address, name="whole")
        assert times_sent_the_data(dask) == [1, 1]
        remote = fit(customers(), cluster=address, models=models)
        assert sorted(each.poll() or 0 for each in workers) == [-9, 0]
        assert times_sent_the_data(dask) == [2]
        assert {run.info.status for run in runs(store)} == {"FINISHED"}
    with new_store():
        local = fit(customers(), models=models, workers=2)
    assert {each.name: each.cv_auc for each in remote.models} == {each.name: each.cv_auc for each in local.models}
    np.testing.assert_allclose(risks(remote), risks(local), atol=1e-7, rtol=0)


def test_the_data_is_sent_again_when_the_only_worker_is_replaced(client, tmp_path):
    with cluster(1) as (address, _, _):
        fit(customers(), cluster=address, models=[faulty("crashes once", tmp_path / "killed"), "logistic"])
    assert (tmp_path / "killed").exists()
    assert {run.info.status for run in runs(client)} == {"FINISHED"}


def test_an_address_with_no_cluster_gets_a_clear_error(client):
    with pytest.raises(StagewiseError, match="There is no Dask cluster"):
        fit(customers(), cluster=f"tcp://127.0.0.1:{free_port()}")
