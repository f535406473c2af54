"""Opening the store for a command, and telling its faults in a user's words."""

import contextlib
import errno
import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.utils.autologging_utils import disable_autologging
from sqlalchemy.exc import SQLAlchemyError

from stagewise.errors import StagewiseError, without_passwords
from stagewise.tracking.runs import run_of_project
from stagewise.tracking.store import Store

_SETTINGS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default a server that is down is tried for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}
_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": (
        "Its certificate is not trusted, has expired or is for another name. "
        "To trust your own authority, give its file in MLFLOW_TRACKING_SERVER_CERT_PATH."
    ),
    "SSLError": "No secure connection could be made. Does its address start with http://?",
    "Max retries exceeded": "The server does not answer. Start it, or correct MLFLOW_TRACKING_URI.",
    "UNAUTHENTICATED": "It asks for a login. Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD.",
    "PERMISSION_DENIED": "Your login has no right to this model or experiment. Ask for it, or give another --name.",
    "disk I/O error|disk is full": "Its file cannot be written. Is the disk full?",
}
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


@contextlib.contextmanager
def opened_store() -> Iterator[Store]:
    try:
        with _default_settings(), disable_autologging():  # which would log every fold's fit to the caller's run
            yield Store()
    except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
        message = f"The MLflow store at {mlflow.get_tracking_uri()} failed; what it holds is unharmed. {_cause(error)}"
        raise StagewiseError(without_passwords(message)) from error
    except OSError as error:
        # By its text, since copying a folder gathers its errors into one that has no number.
        if not (cause := next((each for each in _NO_ROOM if each in str(error)), "")):
            raise
        raise StagewiseError(
            f"A file cannot be written: {cause}. Make room for the MLflow store and in {tempfile.gettempdir()}, "
            "and run the command again; finished models are kept."
        ) from error


def explain_failure(reason: str) -> None:
    """On the run that `mlflow run` started, for a command that failed before it took that run over."""
    with contextlib.suppress(StagewiseError), opened_store() as store:
        if run := run_of_project(store):
            run.tag({"kind": "pipeline"})
            run.fail(reason)


def _cause(error: Exception) -> str:
    text = f"{getattr(error, 'error_code', '')} {error}"
    told = (words for sign, words in _CAUSES.items() if re.search(sign, text))
    return next(told, str(error).partition("\n")[0])


@contextlib.contextmanager
def _default_settings() -> Iterator[None]:
    """MLflow takes these only from the environment. The caller's own values win, and nothing is left behind."""
    added = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
