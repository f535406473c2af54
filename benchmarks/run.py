"""Run Stagewise and its peers on the same tasks, one at a time, and summarise the results.

python benchmarks/run.py DATA_DIR [--out DIR] [--autogluon PYTHON] [--flaml PYTHON] [--featuretools PYTHON]

Each peer needs an environment of its own: see peer.py. On a log task, the peers start from Featuretools' table.
A result that is already in the output folder is not measured again.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import summary
import tasks
from results import AUTOGLUON_PRESETS, files_of

HERE = Path(__file__).parent
AUTOGLUON_SECONDS, FLAML_SECONDS = 240, 60


def runs(task: Path, options: argparse.Namespace) -> Iterator[tuple[Path, list[object]]]:
    """Each result's file, and the command that prints it."""
    for budget in options.budgets:
        result, risks = files_of(options.out, task.name, "stagewise", budget)
        yield result, [sys.executable, HERE / "measure.py", task, "--budget", budget, "--predictions", risks]
    if tasks.has_logs(task) and not options.featuretools:
        return
    table = featuretools_table(task, options) if tasks.has_logs(task) else task
    peers = [(options.autogluon, preset, AUTOGLUON_SECONDS) for preset in AUTOGLUON_PRESETS]
    for python, peer, seconds in [*peers, (options.flaml, "flaml", FLAML_SECONDS)]:
        if python:
            result, risks = files_of(options.out, task.name, peer, seconds)
            yield result, [python, HERE / "peer.py", table, peer, seconds, risks]


def featuretools_table(task: Path, options: argparse.Namespace) -> Path:
    subprocess.run([options.featuretools, HERE / "featuretools_peer.py", "table", options.data, task], check=True)
    return task.with_name(f"{task.name}_ft")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that tasks.py reads")
    parser.add_argument("--out", type=Path, default=Path("bench-results"))
    parser.add_argument("--tasks", nargs="+", default=tasks.COMPARED)
    parser.add_argument("--budgets", nargs="*", type=int, default=[15, 24, 60, 240], metavar="SECONDS")
    for peer in ("autogluon", "flaml", "featuretools"):
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        tasks.main(options.data, Path(folder))
        for name in options.tasks:
            for result, command in runs(Path(folder, name), options):
                if not result.exists():
                    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
                    result.write_bytes(printed.splitlines()[-1])
        summary.main(Path(folder), options.out)


if __name__ == "__main__":
    main()
