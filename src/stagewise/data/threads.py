"""Parts of one job on two cores. NumPy and Polars let go of Python's lock while they work."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

THREADED_FROM_SIZE = 4_000_000  # below this, a second thread saves little and costs memory


def in_threads(work: Callable[[Part], Result], parts: Iterable[Part], size: int) -> list[Result]:
    """The work's result for each part, in order. `size` counts the events or cells of all parts together.

    >>> in_threads(abs, [-1, 2, -3], size=10**9)
    [1, 2, 3]
    """
    if size < THREADED_FROM_SIZE:
        return list(map(work, parts))
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, parts))
