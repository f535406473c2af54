import re

import mlflow
import pytest

from stagewise.tracking import database


def test_the_kept_schema_is_what_the_pinned_mlflow_makes(tmp_path, monkeypatch):
    """After a change of pin, write `migrated_schema()` to `SCHEMA`, and delete the old file."""

    def words(schema):  # the migrations order a table's constraints by chance
        return sorted(sorted(re.findall(r"[^\s,]+", each)) for each in schema.split("\n\n"))

    monkeypatch.chdir(tmp_path)
    assert words(database.SCHEMA.read_text(encoding="utf-8")) == words(database.migrated_schema())


@pytest.mark.parametrize("is_pinned", [True, False])
def test_a_new_store_keeps_its_files_in_the_current_folder(tmp_path, monkeypatch, is_pinned):
    monkeypatch.chdir(tmp_path)
    if not is_pinned:
        monkeypatch.setattr(database, "SCHEMA", tmp_path / "absent.sql")
    database.prepare_database(uri := f"sqlite:///{tmp_path}/mlflow.db")
    assert tmp_path.as_posix() in mlflow.MlflowClient(uri).create_run("0").info.artifact_uri
