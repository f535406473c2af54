"""Getting a database ready for MLflow, which neither survives a kill while creating one nor gives up on one quickly."""

import contextlib
import sqlite3
import uuid
from pathlib import Path

import mlflow
import sqlalchemy

from stagewise.errors import StagewiseError

# What `migrated_schema` gives for the pinned MLflow, kept because it takes longer than all the rest of the tracking.
SCHEMA = Path(__file__).with_name(f"mlflow-{mlflow.__version__}.sql")


def prepare_database(uri: str) -> None:
    """Does nothing for a tracking server's address."""
    if uri.startswith(("postgresql", "mysql", "mssql")):
        try:
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        except ImportError as error:
            raise StagewiseError(f"MLFLOW_TRACKING_URI names a database whose driver is missing: {error}.") from None
    elif uri.startswith("sqlite:///") and not (url := sqlalchemy.make_url(uri)).query and url.database:
        _create_whole(Path(url.database))


def migrated_schema() -> str:
    """The statements that make an empty store, a blank line apart, from MLflow's migrations run in memory."""
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with contextlib.closing(sqlite3.connect(name, uri=True)) as draft:
        mlflow.MlflowClient(f"sqlite:///{name}&uri=true").search_experiments()
        draft.execute("DELETE FROM experiments")  # the default one holds this folder's path, and MLflow adds it again
        statements = [each for each in draft.iterdump() if each not in ("BEGIN TRANSACTION;", "COMMIT;")]
    credit = f"-- Made by the migrations of MLflow {mlflow.__version__} (Apache License 2.0)."
    return "\n\n".join([credit, *statements]) + "\n"


def _create_whole(path: Path) -> None:
    """In one transaction, since MLflow's migrations cannot be resumed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
        if _has_tables(database):
            return
        schema = SCHEMA.read_text(encoding="utf-8") if SCHEMA.exists() else migrated_schema()
        database.execute("BEGIN IMMEDIATE")
        if not _has_tables(database):  # another command may have been quicker
            for statement in schema.split("\n\n"):
                database.execute(statement)
        database.execute("COMMIT")


def _has_tables(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT count(*) FROM sqlite_master").fetchall()[0][0])
