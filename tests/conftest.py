import contextlib
import logging
import os
import shutil

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def new_store(tmp_path_factory):
    """Makes a fresh, real MLflow store the current one. Copying an empty database is quicker than creating it."""
    from mlflow import MlflowClient

    empty = tmp_path_factory.mktemp("empty") / "mlflow.db"
    with contextlib.chdir(empty.parent):
        MlflowClient(f"sqlite:///{empty}").search_registered_models()

    @contextlib.contextmanager
    def make():
        folder = tmp_path_factory.mktemp("store")
        uri = f"sqlite:///{shutil.copy(empty, folder)}"
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            patch.setenv("MLFLOW_TRACKING_URI", uri)
            yield MlflowClient(uri)

    return make


@pytest.fixture
def client(new_store):
    with new_store() as client:
        yield client


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    """A folder of simulated course files, which the `demo` recipe describes."""
    from stagewise.data.simulation import simulate

    simulate(folder := tmp_path_factory.mktemp("course"), people=900)
    return folder


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its exit code and all that it printed."""
    from stagewise.cli import main

    def run(*arguments):
        if arguments[:1] in [("train",), ("backtest",)] and not any("budget" in str(each) for each in arguments):
            arguments += ("--budget", 86_400)  # it counts from the start of the process, which has run other tests
        with pytest.raises(SystemExit) as ended:
            main([str(each) for each in arguments])
        code = ended.value.code
        return (1, code) if isinstance(code, str) else (code or 0, "".join(capsys.readouterr()))

    yield run
    logger = logging.getLogger("stagewise")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)
