"""The cost of one step, measured in a process of its own. Needs only the standard library, so a peer can use it."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

RUNS = 3
LONG_SECONDS = 15  # a step that takes this long is run once


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the whole process, its imports included
    rows: int
    columns: int


def report(step: Callable[[], tuple[int, int]]) -> None:
    """In the child: run a step that gives the shape of its table, and print what it cost."""
    start = time.perf_counter()
    rows, columns = step()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps(Cost(seconds, peak / 1e6, rows, columns)))


def measure(*command: object) -> Cost:
    """In the parent: the best time and the highest peak of a few runs of a command that calls `report`."""
    costs: list[Cost] = []
    while len(costs) < RUNS and all(each.seconds < LONG_SECONDS for each in costs):
        printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
        costs.append(Cost(*json.loads(printed.splitlines()[-1])))
    return min(costs)._replace(peak_mb=max(each.peak_mb for each in costs))
