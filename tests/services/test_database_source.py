import datetime
import os
import subprocess
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import polars as pl
import pytest
from databases import PASSWORD, contents, execute, filled, postgresql
from exports import tables_of
from support import BIN, QUICK_OPTIONS, ROOT, customers, free_port, running

import stagewise
from stagewise.data.files.cells import FileOptions
from stagewise.data.simulation import simulate
from stagewise.data.sources.opening import source_of
from stagewise.recipe import Recipe

pytestmark = pytest.mark.services

SECRETS = [PASSWORD, quote(PASSWORD, safe=""), PASSWORD.partition("/")[0]]


@pytest.fixture(scope="module")
def url():
    with postgresql("analyst", PASSWORD) as url:
        yield filled(url, {"customers": pl.from_pandas(customers())})


def rows_of(url, **table):
    recipe = Recipe.parse({"name": "t", "people": table})
    return source_of(url, recipe).read(recipe.people, FileOptions())[0].at_hand.rows()


def mlflow_run(*arguments):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    command = ["mlflow", "run", ROOT, "--env-manager", "local", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_simulated_oulad_gives_equal_features_from_every_source(url, tmp_path):
    simulate(tmp_path / "csv", layout="oulad", people=900)
    tables = tables_of(tmp_path / "csv")
    for name, table in tables.items():
        table.write_parquet(tmp_path / f"{name}.parquet")

    def features(data):
        """PostgreSQL keeps rows in an order of its own."""
        table = stagewise.feature_table("oulad", data)
        return table.set_index(["code_module", "code_presentation", "id_student"]).sort_index()

    expected = features(tmp_path)
    in_pandas = {name: table.to_pandas() for name, table in tables.items()}
    for data in (tables, in_pandas, filled(f"sqlite:///{tmp_path}/oulad.db", tables), filled(url, tables)):
        pd.testing.assert_frame_equal(features(data), expected, check_exact=True)


def test_postgresqls_own_types_lose_nothing(url):
    execute(
        url,
        "create schema crm",
        """create materialized view crm."Odd" as select 12345678901234567890::numeric as id, 'NaN'::float8 as nan,
        '2024-03-31 09:00+02'::timestamptz as at, date '2024-01-31' as day, interval '1 hour' as spent, true as paid,
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as token, null::int as blank, 12.500 as price""",
    )
    assert rows_of(f"{url}?options=-c%20timezone%3DAsia/Kolkata", file="crm.odd") == [
        (
            "12345678901234567890",
            None,
            datetime.datetime(2024, 3, 31, 7, tzinfo=datetime.UTC),
            datetime.date(2024, 1, 31),
            datetime.timedelta(hours=1),
            True,
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
            None,
            12.5,
        )
    ]
    assert rows_of(url, query="select '5%'::text, ':x' where 'a' like '%'") == [("5%", ":x")]


def test_a_query_cannot_write_or_show_a_value(url):
    execute(url, "create function wipe() returns int language sql as 'delete from customers returning 1'")
    before = contents(url)
    refusals = {
        "select wipe()": "read-only",
        "with gone as (delete from customers returning *) select * from gone": "top level",
        "select 1) q; commit; delete from customers; commit; select * from (select 1": "one SELECT",
        "select plan::int from customers": r"invalid input syntax for type integer: \.\.\.$",
    }
    for query, cause in refusals.items():
        with pytest.raises(stagewise.StagewiseError, match=cause):
            rows_of(url, query=query)
    assert contents(url) == before


def test_the_password_reaches_no_run_model_or_message(url, client, command):
    data, done = ["--data", f"{url}#customers"], ["--json", "done.json"]
    train = command("train", *data, "--target", "left", *QUICK_OPTIONS, "--json", "trained.json")
    listed = command("predict", "customers", *data, "--out", url, *done)
    again = command("predict", "customers", *data, "--out", url, "--previous", url, "--accept", "not-newer")
    wrong = command("check", "--data", url.replace("@", "x@"), "--json", "refused.json")
    misplaced = command("train", url, "--json", "misplaced.json")
    project = mlflow_run("-e", "predict", "-P", "name=customers", "-P", f"data={url}#customers", "-P", f"out={url}#b")
    assert [each[0] for each in (train, listed, again, wrong, misplaced)] == [0, 0, 0, 1, 1]
    assert project.returncode == 0, project.stderr
    assert "password authentication failed" in wrong[1]
    assert "analyst:***@" in train[1]
    assert contents(url)["b"]["risk"] == contents(url)["customers_risk"]["risk"]
    texts = [each[1].encode() for each in (train, listed, again, wrong, misplaced)] + [project.stdout.encode()]
    texts += [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not [secret for secret in SECRETS for text in texts if secret.encode() in text]


def test_a_server_that_has_recorded_a_password_says_what_to_do(url, client, monkeypatch):
    address = f"http://127.0.0.1:{(port := free_port())}"
    server = ["mlflow", "server", "--backend-store-uri", client.tracking_uri, "--port", port, "--workers", 1]
    with running(server, f"{address}/health", env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        monkeypatch.setenv("SHOP", url)
        refused = mlflow_run("-e", "init", "-P", f"path={url}#customers")
        assert refused.returncode
        assert "mlflow gc --run-ids" in refused.stderr
        assert "name: customers" in mlflow_run("-e", "init", "-P", "path=env:SHOP#customers").stdout
    assert [run.data.params["path"] for run in client.search_runs(["0"])] == ["'env:SHOP#customers'"]
