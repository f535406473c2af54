"""Times one student's raw events through `mlflow models serve`, on a model that `measure.py --store STORE` trained.

python benchmarks/latency.py TASK_DIR STORE
"""

import contextlib
import subprocess
import sys
from pathlib import Path

from measure import NAME, seconds_for

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from data.as_request import as_request
from support import post, served

import stagewise
from stagewise.data.export import Export

EVENTS, REQUESTS = 500, 201


def main(task: Path) -> None:
    recipe = stagewise.load(NAME).scorer.recipe

    def events(row: dict) -> int:
        return sum(len(row[log]) for log in recipe.logs)

    rows = [row for row in as_request(Export.open(recipe, task / "test")) if events(row) >= EVENTS]
    request = {"dataframe_records": [student := min(rows, key=events)]}
    with served(f"models:/{NAME}@champion", stderr=subprocess.DEVNULL) as url:
        assert post(url, request)[1]["predictions"][0]["risk"] > 0
        print(f"{events(student)} events: {1000 * seconds_for(lambda: post(url, request), REQUESTS):.1f} ms")


if __name__ == "__main__":
    task = Path(sys.argv[1]).resolve()
    with contextlib.chdir(sys.argv[2]):
        main(task)
