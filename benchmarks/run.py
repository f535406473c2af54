"""Run Stagewise and its peers on the same tasks, one at a time, and print each result as a JSON line.

python benchmarks/run.py DATA_DIR [--budgets 24 60] [--autogluon PYTHON] [--flaml PYTHON]

Each peer needs an environment of its own (see peer.py), and runs on the plain tables only.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import tasks

HERE = Path(__file__).parent
AUTOGLUON_PRESETS = ("medium", "best", "best_v150")
AUTOGLUON_SECONDS, FLAML_SECONDS = 240, 60


def commands(task: Path, options: argparse.Namespace) -> list[list[object]]:
    ours = [[sys.executable, HERE / "measure.py", task, "--budget", budget] for budget in options.budgets]
    peers = [(options.autogluon, preset, AUTOGLUON_SECONDS) for preset in AUTOGLUON_PRESETS]
    peers.append((options.flaml, "flaml", FLAML_SECONDS))
    is_table = not (task / "train").is_dir()
    return ours + [[python, HERE / "peer.py", task, *run] for python, *run in peers if python and is_table]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that tasks.py reads")
    parser.add_argument("--tasks", nargs="+", help="by default all")
    parser.add_argument("--budgets", nargs="*", type=int, default=[24, 60], metavar="SECONDS")
    parser.add_argument("--autogluon", metavar="PYTHON")
    parser.add_argument("--flaml", metavar="PYTHON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tasks.main(options.data, Path(folder))
        for name in options.tasks or sorted(each.name for each in Path(folder).iterdir()):
            for command in commands(Path(folder, name), options):
                subprocess.run(list(map(str, command)), check=True)


if __name__ == "__main__":
    main()
