import contextlib

import pandas as pd
from faults import files_holding
from support import customers, fit

import stagewise
from stagewise.data.simulation import simulate
from stagewise.errors import StagewiseError


def test_nothing_is_left_of_a_person_after_the_documented_steps(client, command):
    table = customers()
    table.loc[17, "customer_id"], table.loc[17:18, "plan"] = "person-to-forget", "plan-to-forget"
    fit(table, models=["neighbours", "logistic"], seeds=2)
    fit(table, drop=["age"], audit=["plan"])
    with contextlib.suppress(StagewiseError):  # its reason quotes the label's values
        fit(table, label__column="plan", name="churn")
    table.to_csv(data := "../everyone.csv", index=False)
    assert (
        command(
            "study",
            "--data",
            data,
            "--target",
            "left",
            "--name",
            "churn",
            "--seeds",
            2,
            "--set",
            "study={}",
            "--set",
            "models=[logistic]",
            "--set",
            "stages=[]",
            "--set",
            "workers=0",
        )[0]
        == 0
    )
    assert files_holding("person-to-forget")
    assert [path for path in files_holding("plan-to-forget") if path.name == "stack.zip"]

    client.delete_logged_model(client.get_model_version("churn", "1").source.removeprefix("models:/"))
    kept = fit(table.drop(index=[17, 18]))
    code, printed = command("prune", "churn", "--forget")
    assert code == 1
    assert "promote" in printed
    command("promote", "churn")
    assert command("prune", "churn", "--forget")[1].endswith("Removed.\n")

    assert not files_holding("to-forget")
    assert [each.version for each in client.search_model_versions("name = 'churn'")] == [3]
    new = customers(20, seed=1)
    assert stagewise.load("churn").predict(new).equals(stagewise.Model(kept.scorer).predict(new))
    assert command("blend", "churn")[0] == 0
    command("prune", "churn", "--all")
    assert command("prune", "churn", "--forget")[0] == 0


def test_a_refresh_of_the_old_champion_does_not_pass_for_the_new_training(client, command, course, tmp_path):
    simulate(tmp_path, people=200, seed=1)
    students = pd.read_csv(tmp_path / "students.csv")
    students[students.term != "2025A"].to_csv(tmp_path / "students.csv", index=False)
    fit(tmp_path, "demo")
    fit(tmp_path, "demo", drop=["age"])
    assert "is the champion" in command("refresh", "demo", "--data", course)[1]
    assert "must come from the latest training" in command("prune", "demo", "--forget")[1]
