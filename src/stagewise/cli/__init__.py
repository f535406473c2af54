"""The command line. Each command imports what it needs when it runs, so that `--help` answers at once."""

import atexit
import gc
import logging
import os
import sys
import time

from stagewise.cli import data, models, training
from stagewise.cli.options import app
from stagewise.errors import StagewiseError, without_passwords

__all__ = ["app", "data", "main", "models", "training"]

# MLflow reads these when it is imported.
_QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "WARNING"}


class _Progress(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.time()

    def format(self, record: logging.LogRecord) -> str:
        warning = "WARNING: " if record.levelno >= logging.WARNING else ""
        return f"{record.created - self._started:5.0f} s  {warning}{record.getMessage()}"


def _spare_the_collector() -> None:
    """The libraries' objects are never garbage, yet full collections walk them all, on import and at exit."""
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    os.environ.update(_QUIET_MLFLOW | os.environ.copy())
    _spare_the_collector()
    handler = logging.StreamHandler()
    handler.setFormatter(_Progress())
    logger = logging.getLogger("stagewise")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        if arguments and (run_id := os.environ.get("MLFLOW_RUN_ID")):
            from stagewise.tracking.parameters import downloaded, erase_passwords

            erase_passwords(run_id, arguments)
            arguments = downloaded(arguments)
        app(arguments, prog_name="stagewise")
    except (StagewiseError, OSError) as error:
        if "MLFLOW_RUN_ID" in os.environ:
            from stagewise.tracking.opening import explain_failure

            explain_failure(str(error))
        sys.exit(f"Error: {without_passwords(str(error))}")
