"""Fits in processes on this machine."""

import contextlib
import functools
import os
import queue
import re
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from stagewise.stacking.fitting import Problem, load_library
from stagewise.stacking.preset import ModelSpec
from stagewise.stacking.workers.base import Result, Workers

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "POLARS_MAX_THREADS"), "1"
)


class LocalWorkers(Workers):
    """A process per core, each in a pool of its own, so that a crash fails one fit and no other."""

    def __init__(self, count: int | None, first: ModelSpec) -> None:
        super().__init__(count)
        # Loky replaces a process whose memory has grown, and no fit is lost by it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
        self._first = first
        self._folder = tempfile.mkdtemp(prefix="stagewise-")
        self._closed = False
        self._busy: set[ProcessPoolExecutor] = set()
        self._idle: queue.SimpleQueue[ProcessPoolExecutor | None] = queue.SimpleQueue()
        for _ in range(self.count):
            self._idle.put(self._start_process())

    def share(self, problem: Problem) -> None:
        previous, self._problem = self._problem, Path(self._folder) / f"{time.time_ns()}.joblib"
        joblib.dump(problem, self._problem)
        if previous and os.name == "posix":  # elsewhere a mapped file cannot be removed
            previous.unlink()

    def interrupt(self) -> None:
        for process in filter(self._release, list(self._busy)):
            process.shutdown(kill_workers=True)

    def close(self) -> None:
        self._closed = True
        super().close()
        self.interrupt()
        self._threads.shutdown()
        while not self._idle.empty():
            if process := self._idle.get():
                process.shutdown(kill_workers=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start_process(self) -> ProcessPoolExecutor:
        process = ProcessPoolExecutor(
            1, initializer=_follow_parent, initargs=(os.getpid(), self._folder), env=_ONE_THREAD
        )
        with _holding_ctrl_c():
            process.submit(load_library, self._first)  # meanwhile the data is read
        return process

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        process = self._idle.get() or self._start_process()
        self._busy.add(process)
        try:
            if self._closed:  # before this process counted as busy
                raise CancelledError
            return process.submit(_call_with_mapped, self._problem, function, *arguments).result()
        except BrokenProcessPool as error:
            self._release(process)
            how = "".join(re.findall(r" \{.*\}", str(error))[:1])  # the signal or exit code
            raise ChildProcessError(f"Its process crashed, or was ended for want of memory.{how}") from error
        finally:
            self._idle.put(process if self._release(process) else None)

    def _release(self, process: ProcessPoolExecutor) -> bool:
        """True for one caller only, so that a process is never both ended and given the next fit."""
        try:
            self._busy.remove(process)
        except KeyError:
            return False
        return True


@contextlib.contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """A process started meanwhile inherits the hold, so Ctrl-C cannot break into its imports with a traceback."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # whose start would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(parent: int, folder: str) -> None:
    """In a worker: leave Ctrl-C to the parent, and if the parent is killed, remove its data and end too."""
    import psutil

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.2)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@functools.lru_cache(maxsize=1)
def _mapped(path: Path) -> Problem:
    return joblib.load(path, mmap_mode="r")


def _call_with_mapped(path: Path, function: Callable[..., Result], *arguments: Any) -> Result:
    return function(_mapped(path), *arguments)
