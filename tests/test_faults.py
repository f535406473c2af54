import contextlib
import json
import logging
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import pandas as pd
import psutil
import pytest
from faults import IMPORTABLE, STAGEWISE, TRAIN, assert_clean, faulty, files_holding, pool_names, runs, wait_until
from support import QUICK_MODELS, customers, fit, free_port, running

from stagewise.errors import StagewiseError
from stagewise.workflows.blend import blend
from stagewise.workflows.predict import ListOptions, load_scorer, predict

TABLE = Path("customers.csv")

# Runs the command line, and is killed just before the nth SQL statement that starts with the given words.
KILLED_AT = """
import os, signal, sys
from sqlalchemy import Engine, event
from stagewise.cli import main

words, nth, seen = sys.argv[1], int(sys.argv[2]), []

@event.listens_for(Engine, "before_cursor_execute")
def watch(connection, cursor, statement, *_):
    seen.append(statement.lstrip().startswith(words))
    if sum(seen) == nth:
        os.kill(os.getpid(), signal.SIGKILL)

main(sys.argv[3:])
"""


@pytest.fixture
def store(client):
    customers().to_csv(TABLE, index=False)
    return client


@pytest.fixture
def no_store_yet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    customers().to_csv(TABLE, index=False)


def train_until_killed(words, nth):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, words, str(nth), *TRAIN]).returncode == -signal.SIGKILL


def risks(reference="churn"):
    return predict(load_scorer(reference), customers(20, seed=1), ListOptions()).table["risk"].to_list()


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0xFF
    path.write_bytes(content)


def pool_file(client, model, name):
    version = next(each for each in client.search_model_versions("name = 'churn-pool'") if each.tags["model"] == model)
    return Path(version.source.removeprefix("file://"), name)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_training_resumes_and_the_champion_serves_throughout(store):
    fit(TABLE, models=[{"family": "naive_bayes"}])
    before = risks()
    train_until_killed("INSERT INTO model_versions", 2)  # one model is in the pool, and the next has only its files
    assert risks() == before
    assert runs(store, "attributes.status = 'RUNNING'")
    finished = pool_names(store).keys() & {"logistic", "lightgbm"}
    assert len(finished) == 1

    fit(TABLE)
    assert_clean(store)
    assert len(runs(store, f"attributes.run_name = '{finished.pop()}'")) == 1
    assert {run.data.tags["kind"] for run in runs(store, "attributes.status = 'KILLED'")} == {"pipeline", "stage"}


def test_a_kill_while_the_store_is_created_or_before_the_alias_is_set_leaves_nothing_in_the_way(no_store_yet):
    train_until_killed("ALTER TABLE", 12)
    train_until_killed("INSERT INTO registered_model_aliases", 1)
    with pytest.raises(StagewiseError, match="no version or alias 'champion'"):
        risks()
    assert str(fit(TABLE).registration) == "Version 2 of churn is the champion: there was none."
    assert len(risks()) == 20
    assert_clean(mlflow.MlflowClient())


def test_a_larger_budget_continues_from_the_pool(store):
    fit(TABLE, budget=0.01)
    assert "lightgbm" not in pool_names(store)
    fit(TABLE, budget=60, tuning__trials=1)
    assert pool_names(store)["lightgbm"] == 1
    before = pool_names(store)
    fit(TABLE, budget=120, tuning__trials=2)
    added = [name for name in pool_names(store) - before if not name.startswith("blend")]
    assert 1 <= len(added) <= 2
    assert not before.keys() & added


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_training_leaves_no_worker_and_no_data_behind(store, tmp_path, ending):
    plan = [f"--set=models={json.dumps([faulty('hangs', 'fitting')])}", "--set=workers=1"]
    options = {"env": IMPORTABLE | {"TMPDIR": str(tmp_path)}, "stderr": subprocess.PIPE, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores Ctrl-C
    with running(["stagewise", *TRAIN, *plan], **options) as training:
        wait_until(Path("fitting").exists)
        family = [training, *training.children(recursive=True)]
        # A terminal sends Ctrl-C to the workers too.
        (os.killpg if ending == signal.SIGINT else os.kill)(training.pid, ending)
        wait_until(lambda: all(map(has_ended, family)), seconds=10)
        printed = training.stderr.read().decode()
    assert not list(tmp_path.glob("stagewise-*"))
    if ending == signal.SIGINT:
        assert training.wait() == 130
        assert "Traceback" not in printed
        assert "Warning" not in printed
        assert {run.info.status for run in runs(store)} == {"KILLED"}


def test_a_learner_that_fails_is_a_failed_run_and_the_rest_go_on(store):
    reasons = {"raises": "a bug in the learner", "greedy for memory": "MemoryError", "crashes": "SIGKILL"}
    trained = fit(TABLE, models=[*map(faulty, reasons), "logistic"], workers=1, folds=2)
    failed = {run.info.run_name: run.data.tags for run in runs(store, "attributes.status = 'FAILED'")}
    assert failed.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in failed[name]["mlflow.note.content"]
    assert trained.scorer.cv_auc > 0.7
    assert_clean(store)


@pytest.mark.parametrize(
    ("room", "message"), [(100_000, "Is the disk full"), (2_000_000, "A file cannot be written.*Make room")]
)
def test_a_full_disk_gets_one_clear_error_and_damages_nothing(store, room, message):
    fit(TABLE, models=["logistic"])
    before, limits = risks(), resource.getrlimit(resource.RLIMIT_FSIZE)
    larger_than_the_database = customers(100_000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(StagewiseError, match=message):
            fit(larger_than_the_database, workers=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert risks() == before
    fit(TABLE)
    assert_clean(store)


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_an_unreachable_store_gets_one_clear_error_quickly(store, command, monkeypatch, scheme):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://analyst:hunter2@{address}")
    started = time.time()
    code, message = command(*TRAIN)
    assert time.time() - started < 20
    assert (code, len(message.splitlines())) == (1, 1)
    assert f"The MLflow store at {scheme}://{address} failed" in message
    assert "hunter2" not in message


def test_two_trainings_at_once_on_a_new_store_both_finish(no_store_yet):
    trainings = [subprocess.Popen([STAGEWISE, *TRAIN], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [each.wait() for each in trainings] == [0, 0]
    assert {run.info.status for run in runs(mlflow.MlflowClient())} == {"FINISHED"}
    assert risks("churn/1") == pytest.approx(risks("churn/2"))
    assert len(risks()) == 20


@pytest.mark.parametrize("name", ["oof.parquet", "card.zip", "fits.zip"])
def test_a_damaged_pool_file_is_named_and_training_heals_it(store, caplog, name):
    fit(TABLE)
    damage(path := pool_file(store, "logistic", name))
    healed = fit(TABLE).registration
    assert f"{path} is damaged" in caplog.text
    assert (pool_names(store)["logistic"], pool_names(store)["lightgbm"]) == (2, 1)
    assert risks(f"churn/{healed.version}") == pytest.approx(risks("churn/1"))
    caplog.clear()
    blend("churn")
    assert "damaged" not in caplog.text


def test_blending_a_damaged_model_names_it_and_the_cure(store):
    fit(TABLE)
    damage(path := pool_file(store, "logistic", "fits.zip"))
    with pytest.raises(StagewiseError, match=f"{path} is damaged.*Train again"):
        blend("churn")


def test_a_damaged_champion_is_named_and_training_replaces_it(store):
    fit(TABLE)
    before = risks()
    damage(next(Path().rglob("stack.zip")))
    with pytest.raises(StagewiseError, match=r"stack.zip of the model models:/churn/1 is damaged"):
        risks()
    assert fit(TABLE).registration.alias == "champion"
    assert risks() == before


def test_the_callers_run_and_autologging_are_left_alone(store):
    from sklearn.dummy import DummyClassifier

    learner = {"family": "imported", "settings": {"path": "sklearn.linear_model.LogisticRegression"}}
    mlflow.sklearn.autolog(log_models=False, log_datasets=False)
    try:
        with mlflow.start_run(experiment_id=store.create_experiment("churn")) as own:
            fit(TABLE, models=[learner])
            assert mlflow.active_run().info.run_id == own.info.run_id
            untouched = store.get_run(own.info.run_id)
            assert (untouched.info.status, untouched.data.params) == ("RUNNING", {})
            assert [run.info.run_id for run in runs(store) if "kind" not in run.data.tags] == [own.info.run_id]
            DummyClassifier().fit([[0], [1]], [0, 1])
            assert "strategy" in store.get_run(own.info.run_id).data.params
    finally:
        mlflow.sklearn.autolog(disable=True)


def test_training_blending_and_pruning_go_on_after_the_experiment_was_deleted(store, command):
    store.delete_experiment(fit(TABLE).run.experiment_id)
    assert store.get_experiment(fit(TABLE).run.experiment_id).name == "churn (2)"
    assert blend("churn").scorer.cv_auc > 0.7
    assert_clean(store)
    assert "Removed." in command("prune", "churn", "--all")[1]
    assert not list(Path().rglob("oof.parquet"))


def test_pruning_says_what_goes_and_leaves_no_id_of_an_old_training(client, command):
    fit(customers().assign(customer_id=lambda table: "old-" + table.customer_id))
    fit(customers(seed=2).assign(customer_id=lambda table: "new-" + table.customer_id))
    before, held = [risks("churn@champion"), risks("churn@challenger")], files_holding("old-00017")
    versions = pool_names(client).total()
    assert held

    warning = command("prune", "churn", "--dry-run")[1].splitlines()[0]
    assert files_holding("old-00017") == held
    assert command("prune", "churn") == (0, f"{warning}\nRemoved.\n")
    assert f"To be removed: {versions - pool_names(client).total()} versions" in warning
    assert not files_holding("old-00017")
    assert [risks("churn@champion"), risks("churn@challenger")] == before
    assert "nothing to remove" in command("prune", "churn")[1]
    assert blend("churn").scorer.cv_auc > 0.7

    command("prune", "churn", "--all")
    assert not pool_names(client)
    assert not files_holding("new-00017")
    assert risks() == before[0]


def test_pruning_spares_a_training_in_progress(store, command):
    trained = fit(TABLE)
    store.update_run(trained.run.id, "RUNNING")
    assert "nothing to remove" in command("prune", "churn", "--all")[1]


def test_the_command_turns_telemetry_off_before_mlflow_is_imported():
    script = (
        "import contextlib, os, sys; from stagewise.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "print(os.environ['MLFLOW_DISABLE_TELEMETRY'], 'mlflow' in sys.modules)"
    )
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).endswith(b"true False\n")


def test_messages_hold_no_personal_values(client, caplog):
    caplog.set_level(logging.INFO, "stagewise")
    table = customers().assign(customer_id=lambda table: "private-" + table.customer_id).astype({"age": object})
    table.loc[3, "age"], table.loc[4, "joined"], table.loc[5, "left"] = "private age", "private day", None
    scorer = fit(table, models=QUICK_MODELS[:1]).scorer
    predict(scorer, table.assign(plan="private plan"), ListOptions())
    assert "'age'" in caplog.text
    told = caplog.text
    for mistake in (
        lambda: fit(pd.concat([table, table[:1]]), people__key=["customer_id"]),
        lambda: fit(table, label__column="customer_id", name="other"),
        lambda: predict(scorer, table.drop(columns="visits"), ListOptions()),
    ):
        with pytest.raises(StagewiseError) as refusal:
            mistake()
        told += str(refusal.value)
    assert "private" not in told
