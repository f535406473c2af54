"""A store that was moved or copied still names the files where they were. This points it at its own.

MLflow keeps absolute paths and has no call that changes them, so they are changed in its tables.
"""

import contextlib
import logging
import sqlite3
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

_ARTIFACTS = "mlruns"
_COLUMNS_WITH_PATHS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def follow_move(database: sqlite3.Connection, file: Path) -> None:
    locations = database.execute("SELECT artifact_location FROM experiments").fetchall()
    for root in {location.rpartition("/")[0] for (location,) in locations if location}:
        before = _artifact_folder(root)
        if before and (now := _new_place(database, file, root, before)):
            try:
                _rewrite(database, root, now.as_uri() if root.startswith("file:") else now.as_posix())
            except sqlite3.OperationalError as error:
                raise StagewiseError(
                    f"This store was moved or copied from {before.parent}, so {file} must be updated: {error}."
                ) from error
            logger.info("This store was moved or copied from %s. It now uses the files in %s.", before.parent, now)


def _artifact_folder(root: str) -> Path | None:
    """Only a local one of MLflow's own choosing. Any other place was named by the user, and stays."""
    address = urlparse(root)
    path = Path(url2pathname(address.path) if address.scheme == "file" else root)
    return path if path.is_absolute() and path.name == _ARTIFACTS else None


def _new_place(database: sqlite3.Connection, file: Path, root: str, before: Path) -> Path | None:
    """None if nothing has moved: a database may well keep its files in another folder."""
    beside = file.parent / _ARTIFACTS
    if beside.resolve() == before.resolve():
        return None
    if _is_original_of(database, file, before.with_name(file.name)):
        return beside
    query = "SELECT experiment_id, run_uuid FROM runs WHERE instr(artifact_uri, ?) = 1"
    runs = database.execute(query, [f"{root}/"]).fetchall()
    for folder in (each / _ARTIFACTS for each in file.parents):
        if folder.is_dir() and any((folder / str(experiment) / run).is_dir() for experiment, run in runs):
            return None if folder.resolve() == before.resolve() else folder
    return beside if not runs and not before.parent.exists() else None


def _is_original_of(database: sqlite3.Connection, file: Path, other: Path) -> bool:
    """Then the files beside that database are its own, even if the copy came without any."""
    if not other.is_file() or other.samefile(file):
        return False
    birth = "SELECT min(creation_time) FROM experiments"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"{other.as_uri()}?mode=ro", uri=True)) as theirs,
    ):
        return bool(theirs.execute(birth).fetchall() == database.execute(birth).fetchall())
    return False


def _rewrite(database: sqlite3.Connection, old: str, new: str) -> None:
    database.execute("BEGIN IMMEDIATE")
    for table, column in _COLUMNS_WITH_PATHS:
        database.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) WHERE instr({column}, :old) = 1",
            {"old": f"{old}/", "new": f"{new}/"},
        )
    database.execute("COMMIT")
