"""What runs fits, and its simplest form: threads of this process."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import joblib

from stagewise.stacking.fitting import Problem

Result = TypeVar("Result")


class Workers:
    """Runs functions of the shared `Problem`, `count` at a time. This base runs them in threads of this process."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or joblib.cpu_count()  # which respects a container's limit
        self._threads = ThreadPoolExecutor(self.count)
        self._problem: Any = None

    def __enter__(self) -> Self:
        if os.name == "posix":
            # Polars has the system resume any wait that Ctrl-C breaks, so it would go unheard until a fit ends.
            signal.siginterrupt(signal.SIGINT, True)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def share(self, problem: Problem) -> None:
        self._problem = problem

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._threads.submit(self._call, function, *arguments)

    def interrupt(self) -> None:
        """Abandon what is running, where that can be done."""

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(self._problem, *arguments)
