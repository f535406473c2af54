import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK_OPTIONS, ROOT, customers, running

TRAIN = ["train", "--data", "customers.csv", "--target", "left", *QUICK_OPTIONS]


@pytest.fixture
def table(client):
    customers(300).to_csv("customers.csv", index=False)


def test_help_imports_no_heavy_library():
    script = "import sys\nfrom stagewise.cli import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "predict" in printed
    assert not {"mlflow", "numpy", "pandas", "polars", "lightgbm", "sklearn"} & set(printed.split())


def test_training_prints_what_to_do_next_and_that_works(table, command):
    code, printed = command(*TRAIN)
    assert code == 0
    for part in ("'left' is 'yes'", "Leaderboard", "weight", "/#/experiments/", "serve -m models:/customers@champion"):
        assert part in printed
    suggested = next(line for line in printed.splitlines() if line.startswith("Predict:")).split()[2:]
    assert command(*suggested)[0] == 0
    assert pd.read_csv("risk.csv").row.tolist() == list(range(300))


def test_promote_and_roll_back(table, client, command):
    command(*TRAIN)
    assert "is the challenger" in command(*TRAIN, "--set", "drop=[age]")[1]
    customers(300, seed=1).to_csv("later.csv", index=False)
    assert "challenger's AUC less the champion's" in command("evaluate", "customers", "--data", "later.csv")[1]
    assert command("promote", "customers")[1].endswith("To roll back: stagewise promote customers 1\n")
    assert client.get_registered_model("customers").aliases == {"champion": 2}
    command("promote", "customers", "1")
    assert client.get_registered_model("customers").aliases == {"champion": 1}
    assert command("promote", "customers", "9") == (
        1,
        "Error: customers has no version or alias '9'. It has: 1, 2, champion, latest.",
    )


def test_no_model_is_judged_on_rows_that_it_was_trained_on(table, command):
    command(*TRAIN)
    assert "Evaluate on newly labelled data" in command("evaluate", "customers", "--data", "customers.csv")[1]
    later = customers(200, seed=1).assign(customer_id=range(1000, 1200))
    pd.concat([customers(300), later]).to_csv("customers.csv", index=False)
    command(*TRAIN)
    code, printed = command("evaluate", "customers", "--data", "customers.csv")
    assert code == 0
    for part in ("Left out 300 rows", "\n200 rows", "The challenger is not compared"):
        assert part in printed


def test_an_output_never_replaces_the_data(table, course, command):
    command(*TRAIN)
    assert (
        "would be overwritten"
        in command("predict", "customers", "--data", "customers.csv", "--out", "./customers.csv")[1]
    )
    assert "would be overwritten" in command("features", "demo", "--data", course, "--out", course / "clicks.csv")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--data", "customers.csv", "--target", "lefft"], "Did you mean 'left'?"),
        (["train", "--data", "customers.csv"], "--target"),
        (["train", "--data", "absent.csv", "--target", "left"], "absent.csv"),
        (["train", "--data", "customers.csv", "--target", "plan"], "--positive"),
        (["train", "oulda"], "Did you mean 'oulad'?"),
        (["train", "oulad"], "needs --data"),
        ([*TRAIN, "--set", "sedes=3"], "Did you mean 'seeds'?"),
        ([*TRAIN, "--set", "models=[lightgmb]"], "Did you mean 'lightgbm'?"),
        ([*TRAIN, "--name", "it's"], "may hold letters"),
        ([*TRAIN, "--budget", "-1"], "greater than 0"),
        (["predict", "nothing", "--data", "customers.csv", "--out", "risk.csv"], "no registered model 'nothing'"),
        ([*TRAIN, "--set", "models=[greedy]"], "belongs under `stages`"),
        ([*TRAIN, "--set", "stages=[[{family: greedy, inputs: [logistc]}]]"], "Did you mean 'logistic'?"),
        ([*TRAIN, "--set", "models=[{family: logistic, features: [bottleneck]}]"], "needs `autoencoders"),
        ([*TRAIN, "--test", "customers.csv"], "are training rows"),
        (["blend", "nothing"], "no registered model"),
    ],
)
def test_a_mistake_gets_one_message(table, command, arguments, message):
    code, printed = command(*arguments, *(["--set=workers=0"] if arguments[0] == "train" else []))
    assert code == 1
    assert message in printed


def test_check_shows_each_column_and_what_would_stop_training(table, command, course):
    code, printed = command("check", "--data", "customers.csv", "--target", "left")
    assert code == 0
    assert re.search(r"customer_id +id +text +id +each row has its own +--set", printed)
    assert "300 rows" in printed
    assert "The log 'clicks' runs from day" in command("check", "demo", "--data", course)[1]
    command(*TRAIN)
    assert re.search(r"joined +date +feature", command("check", "customers", "--data", "customers.csv")[1])
    customers(300).assign(gone=lambda rows: rows.left).to_csv("customers.csv", index=False)
    code, printed = command("check", "--data", "customers.csv", "--target", "left")
    assert (code, "'gone' all but gives the label away" in printed) == (1, True)


def test_features_writes_keys_label_and_readable_columns(course, command, tmp_path):
    assert command("features", "demo", "--data", course, "--out", tmp_path / "features.parquet")[0] == 0
    table = pd.read_parquet(tmp_path / "features.parquet")
    assert list(table)[:5] == ["course", "term", "student_id", "last_day", "label"]
    assert any("last 7 days" in name for name in table)
    assert "name" not in table
    assert table.gender.dtype == "str"


def test_mlflow_run_trains_and_blends_in_its_own_runs(table, client):
    Path("quick.yaml").write_text("models: [logistic, naive_bayes]\nfolds: 3")
    parameters = ["-P", "data=customers.csv", "-P", "target=left", "-P", f"preset={Path('quick.yaml').resolve()}"]
    for arguments in ([*parameters, "-P", "seed=3"], ["-e", "blend", "-P", "name=customers"]):
        with running(["mlflow", "run", ROOT, "--env-manager", "local", *arguments]) as process:
            assert process.wait() == 0
    pipelines = client.search_runs(["0"], "tags.kind = 'pipeline'")
    assert [(run.info.run_name, run.info.status) for run in pipelines] == [
        ("blend customers", "FINISHED"),
        ("train customers", "FINISHED"),
    ]
    assert pipelines[0].data.metrics["cv_auc"] == pipelines[1].data.metrics["cv_auc"] > 0.7
