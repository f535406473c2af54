"""What `mlflow run` starts. Run as a script, it finds the package beside it, installed or not."""

import os
import sys

import psutil

from stagewise.cli import main


def is_given(argument: str) -> bool:
    """MLproject has no optional parameters: one that is not given arrives empty."""
    _, is_option, value = argument.partition("=")
    return bool(value if is_option and argument.startswith("--") else argument)


def callers_folder() -> str:
    """Where `mlflow run` was typed. MLflow starts us in the project, which for a git URL is a temporary clone."""
    run_id = os.environ.get("MLFLOW_RUN_ID")
    outside_the_run = (each for each in psutil.Process().parents() if each.environ().get("MLFLOW_RUN_ID") != run_id)
    return next(outside_the_run, psutil.Process()).cwd() if run_id else os.curdir


if __name__ == "__main__":
    os.chdir(callers_folder())
    main([argument for argument in sys.argv[1:] if is_given(argument)])
