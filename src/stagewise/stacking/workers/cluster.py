"""Fits on a Dask cluster."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from stagewise.errors import StagewiseError
from stagewise.hashing import code_fingerprint
from stagewise.stacking.fitting import Problem
from stagewise.stacking.workers.base import Result, Workers


class ClusterWorkers(Workers):
    """A Dask cluster, which redoes the fits of a worker that it loses."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client

            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=60)
        except ImportError:
            raise StagewiseError("--cluster needs Dask: install Stagewise with its `cluster` extra.") from None
        except (OSError, ValueError) as error:
            raise StagewiseError(f"There is no Dask cluster with a worker at {address}: {error}") from None
        super().__init__(sum(self._client.nthreads().values()))
        self._sending = threading.Lock()
        self._sent: Any = None
        found = self._client.run(code_fingerprint, on_error="return")
        if others := [worker for worker, code in found.items() if code != code_fingerprint()]:
            self.close()
            raise StagewiseError(f"The Dask worker at {others[0]} needs the same Stagewise as this machine has.")

    def share(self, problem: Problem) -> None:
        self._problem, self._sent = problem, None

    def close(self) -> None:
        super().close()
        self._client.close()

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with contextlib.suppress(CancelledError):  # as it is when the last worker that held the data is lost
            return self._client.submit(function, self._on_cluster(), *arguments, pure=False).result()
        return self._client.submit(function, self._on_cluster(), *arguments, pure=False).result()

    def _on_cluster(self) -> Any:
        with self._sending:
            if self._sent is None or self._sent.status != "finished":
                self._sent = self._client.scatter(self._problem, broadcast=True, hash=False, timeout=60)
            return self._sent
