"""Getting a database ready for MLflow, which neither survives a kill while creating one nor gives up on one quickly."""

import contextlib
import sqlite3
import uuid
from pathlib import Path

import mlflow
import sqlalchemy

from stagewise.errors import StagewiseError


def prepare_database(uri: str) -> None:
    """Does nothing for a tracking server's address."""
    if uri.startswith(("postgresql", "mysql", "mssql")):
        try:
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        except ImportError as error:
            raise StagewiseError(f"MLFLOW_TRACKING_URI names a database whose driver is missing: {error}.") from None
    elif uri.startswith("sqlite:///") and not (url := sqlalchemy.make_url(uri)).query and url.database:
        _create_whole(Path(url.database))


def _create_whole(path: Path) -> None:
    """MLflow's migrations cannot be resumed, so they run in memory, and one transaction writes what they made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
        if _has_tables(database):
            return
        statements = _new_store()
        database.execute("BEGIN IMMEDIATE")
        if not _has_tables(database):  # another command may have been quicker
            for statement in statements:
                database.execute(statement)
        database.execute("COMMIT")


def _new_store() -> list[str]:
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with contextlib.closing(sqlite3.connect(name, uri=True)) as draft:
        mlflow.MlflowClient(f"sqlite:///{name}&uri=true").search_experiments()
        return [each for each in draft.iterdump() if each not in ("BEGIN TRANSACTION;", "COMMIT;")]


def _has_tables(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT count(*) FROM sqlite_master").fetchall()[0][0])
