"""The command line. Each command imports what it needs when it runs, so that `--help` answers at once."""

import logging
import os
import sys
import time

from stagewise.cli import data, models, training
from stagewise.cli.options import app
from stagewise.errors import StagewiseError

__all__ = ["app", "data", "main", "models", "training"]

_QUIET_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default a server that is down is tried for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


class _Progress(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.time()

    def format(self, record: logging.LogRecord) -> str:
        warning = "WARNING: " if record.levelno >= logging.WARNING else ""
        return f"{record.created - self._started:5.0f} s  {warning}{record.getMessage()}"


def main(arguments: list[str] | None = None) -> None:
    os.environ.update(_QUIET_MLFLOW | os.environ.copy())
    handler = logging.StreamHandler()
    handler.setFormatter(_Progress())
    logger = logging.getLogger("stagewise")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="stagewise")
    except (StagewiseError, OSError) as error:
        sys.exit(f"Error: {error}")
