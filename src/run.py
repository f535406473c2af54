"""What `mlflow run` starts. Run as a script, it finds the package beside it, installed or not."""

import os
import sys
from pathlib import Path

import psutil

from stagewise.cli import main


def is_given(argument: str) -> bool:
    """MLproject has no optional parameters: one not given arrives empty, or if a path, as a new temporary folder."""
    option, is_option, value = argument.partition("=")
    if not is_option:
        return bool(argument)
    path = Path(value)
    is_temporary = option == "--data" and path.match("tmp*/param_*") and path.is_dir()
    return bool(value) and not (is_temporary and not any(path.iterdir()))


def callers_folder() -> str:
    """Where `mlflow run` was typed. MLflow starts us in the project, which for a git URL is a temporary clone."""
    run_id = os.environ.get("MLFLOW_RUN_ID")
    outside_the_run = (each for each in psutil.Process().parents() if each.environ().get("MLFLOW_RUN_ID") != run_id)
    return next(outside_the_run, psutil.Process()).cwd() if run_id else os.curdir


if __name__ == "__main__":
    os.chdir(callers_folder())
    main([argument for argument in sys.argv[1:] if is_given(argument)])
