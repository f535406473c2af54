"""From a database to a list in it, with SQLite. tests/services has the same with PostgreSQL."""

import json
from pathlib import Path

import polars as pl
import pytest
from databases import contents, execute, filled
from support import QUICK, customers

import stagewise
from stagewise.data.databases.address import Address
from stagewise.report.list_table import write_list_table
from stagewise.tracking.parameters import downloaded

URL = "sqlite:///shop.db"


@pytest.fixture(scope="module")
def model(new_store):
    with new_store():
        filled(URL, {"customers": pl.from_pandas(customers())})
        yield stagewise.train(data=f"{URL}#customers", target="left", settings=QUICK)


def test_a_list_is_written_replaced_and_compared(model, command):
    predict = ["predict", "customers", "--data", f"{URL}#customers", "--out", URL]
    assert command(*predict, "--json", "done.json")[0] == 0
    assert json.loads(Path("done.json").read_text())["out"] == f"{URL}#customers_risk"
    expected = model.predict(pl.from_pandas(customers()))
    assert contents(URL)["customers_risk"]["customer_id"] == list(expected["customer_id"])
    assert list(map(float, contents(URL)["customers_risk"]["risk"])) == list(expected["risk"])

    execute(URL, "update customers set visits = 0")
    for _ in range(2):  # with other columns than before, and with the same
        assert command(*predict, "--previous", URL, "--accept", "not-newer")[0] == 0
        change = list(map(float, contents(URL)["customers_risk"]["change"]))
        assert len(change) == len(expected)
    assert sum(map(abs, change)) == 0


def test_only_an_earlier_list_is_replaced(model, command):
    predict = ["predict", "customers", "--data", f"{URL}#customers", "--out"]
    assert command(*predict, f"{URL}#annotated")[0] == 0
    execute(URL, "alter table annotated add column called", "create table Theirs as select 1 as risk, 1 as at_risk")
    before = contents(URL)
    for table, cause in {"customers": "recipe reads", "theirs": "not a list", "annotated": "not a list"}.items():
        code, message = command(*predict, f"{URL}#{table}")
        assert code == 1
        assert cause in message
    assert contents(URL) == before


@pytest.mark.parametrize("columns", [{}, {"more": 1}], ids=["the same columns", "other columns"])
def test_a_list_that_fails_halfway_leaves_the_last_one(tmp_path, columns):
    address = Address.parse(f"{(url := f'sqlite:///{tmp_path}/new.db')}#list")
    write_list_table(pl.DataFrame({"id": [1], "risk": [0.5]}), address)
    too_long = pl.Series("id", [*range(15_000), 2**64 - 1], pl.UInt64)
    with pytest.raises(stagewise.StagewiseError, match="Cannot write the table 'list'"):
        write_list_table(too_long.to_frame().with_columns(risk=0.1, **columns), address)
    assert contents(url) == {"list": {"id": ["1"], "risk": ["0.5"]}}


def test_under_mlflow_run_data_may_still_lie_in_an_artifact_store(client, tmp_path):
    (path := tmp_path / "customers.csv").write_text("id\n1\n")
    client.log_artifact(run := client.create_run("0").info.run_id, str(path))
    _, data, other = downloaded(["train", f"--data=runs:/{run}/customers.csv", f"--test={URL}"])
    assert Path(data.removeprefix("--data=")).read_text() == "id\n1\n"
    assert other == f"--test={URL}"
