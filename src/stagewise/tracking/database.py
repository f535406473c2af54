"""Getting a database ready for MLflow, which neither survives a kill while creating one nor gives up on one quickly."""

import contextlib
import re
import sqlite3
import uuid
from pathlib import Path

import mlflow
import sqlalchemy

from stagewise.errors import StagewiseError
from stagewise.tracking.relocation import follow_move


def prepare_database(uri: str) -> None:
    """Does nothing for a tracking server's address."""
    if uri.startswith(("postgresql", "mysql", "mssql")):
        try:
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        except ImportError as error:
            raise StagewiseError(f"MLFLOW_TRACKING_URI names a database whose driver is missing: {error}.") from None
    elif path := sqlite_file(uri):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _connected(path) as database:
            if _has_tables(database):
                follow_move(database, path)
            else:
                _create_whole(database)


def sqlite_file(uri: str) -> Path | None:
    name = sqlalchemy.make_url(uri).database if re.match(r"sqlite(\+\w+)?:///", uri) else None
    return Path(name.removeprefix("file:")).absolute() if name and not re.search(":memory:|mode=memory", uri) else None


def wipe_free_space(uri: str) -> None:
    """SQLite leaves deleted text in its file."""
    if path := sqlite_file(uri):
        with _connected(path) as database:
            database.execute("VACUUM")


def _connected(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None))


def _create_whole(database: sqlite3.Connection) -> None:
    """MLflow's migrations cannot be resumed. So they run in memory, and their result is written in one transaction."""
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with contextlib.closing(sqlite3.connect(name, uri=True)) as draft:
        mlflow.MlflowClient(f"sqlite:///{name}&uri=true").search_experiments()
        statements = [each for each in draft.iterdump() if each not in ("BEGIN TRANSACTION;", "COMMIT;")]
    database.execute("BEGIN IMMEDIATE")
    if not _has_tables(database):  # another command may have been quicker
        for statement in statements:
            database.execute(statement)
    database.execute("COMMIT")


def _has_tables(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT count(*) FROM sqlite_master").fetchall()[0][0])
