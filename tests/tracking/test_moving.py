import shutil
from pathlib import Path

import mlflow
import pytest
from faults import TRAIN
from support import customers

import stagewise


@pytest.fixture
def go_to(monkeypatch):
    def go(folder, database=None):
        monkeypatch.chdir(folder)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{database or folder / 'mlflow.db'}")

    return go


@pytest.fixture
def original(client, command):
    customers(300).to_csv("customers.csv", index=False)
    assert command(*TRAIN)[0] == 0
    return Path.cwd()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def risks():
    return stagewise.load("churn/1").predict(customers(20, seed=1)).risk.tolist()


def test_commands_in_a_copy_leave_the_original_alone(original, go_to, command, tmp_path):
    expected, before = risks(), contents(original)
    go_to(copy := shutil.copytree(original, tmp_path / "a copy, 50%_é"))
    for arguments in (["blend", "churn"], [*TRAIN, "--seed", 1], ["prune", "churn", "--all"]):
        assert command(*arguments)[0] == 0
    assert contents(original) == before
    assert not list(copy.rglob("oof.parquet"))
    assert risks() == expected


def test_a_renamed_folder_scores_and_serves(original, go_to, tmp_path):
    expected = risks()
    go_to(original.rename(tmp_path / "renamed"))
    assert risks() == expected
    served = mlflow.pyfunc.load_model("models:/churn@champion").predict(customers(20, seed=1))
    assert served.risk.tolist() == pytest.approx(expected)
    assert not original.exists()


@pytest.mark.parametrize(("folder", "query"), [("../elsewhere", ""), ("backup", "?timeout=30")])
def test_a_copy_of_the_database_alone_deletes_none_of_the_originals_files(original, go_to, command, folder, query):
    before = contents(original / "mlruns")
    (copy := (original / folder).resolve()).mkdir()
    go_to(copy, f"{shutil.copy(original / 'mlflow.db', copy)}{query}")
    command("prune", "churn", "--all")
    assert contents(original / "mlruns") == before


def test_a_database_may_keep_its_files_in_another_folder(original, go_to, command, tmp_path):
    """Even beside another store, whose `mlruns` it then shares."""
    go_to(original, database := tmp_path / "shared" / "mlflow.db")
    assert command(*TRAIN)[0] == 0
    expected = risks()
    go_to(tmp_path, database)
    assert risks() == expected
    assert not (database.parent / "mlruns").exists()
