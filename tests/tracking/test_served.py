import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from data.as_request import as_request
from support import ROOT, customers, fit, post, served

import stagewise
from stagewise.data.export import Export, ExportOptions
from stagewise.workflows.predict import ListOptions, load_scorer, write_predictions

FAMILIES = ["lightgbm", "xgboost", "catboost", "logistic", "extra_trees"]


@pytest.fixture(scope="module")
def store(new_store):
    with new_store() as client:
        yield client


@pytest.fixture(scope="module")
def table_server(store):
    customers().to_csv("customers.csv", index=False)
    fit(Path("customers.csv"), models=FAMILIES)
    customers(50, seed=1).drop(columns="left").to_csv("new.csv", index=False)
    with served("models:/churn@champion") as url:
        yield url


@pytest.fixture(scope="module")
def log_server(store, course, tmp_path_factory):
    training = shutil.copytree(course, tmp_path_factory.mktemp("gone") / "course")
    fit(training, "demo", cutoff=[13, 27])
    shutil.rmtree(training)
    with served("models:/demo@champion") as url:
        yield url


def batch(name, data, as_of=None, **options):
    write_predictions(
        load_scorer(name), Path(data), ListOptions(**options), ExportOptions(as_of), Path("risk.parquet"), None
    )
    return pd.read_parquet("risk.parquet")


def answers(url, body):
    status, answer = post(url, body)
    assert status == 200, answer
    return pd.DataFrame(answer["predictions"])


def records(table):
    return {"dataframe_records": json.loads(table.to_json(orient="records"))}


def test_a_table_scores_the_same_as_json_as_csv_and_from_a_file(table_server):
    expected, table = batch("churn", "new.csv"), pd.read_csv("new.csv", dtype={"customer_id": str})
    for body in (records(table), Path("new.csv").read_text(), records(table.iloc[:, ::-1].assign(extra=1))):
        answer = answers(table_server, body)
        assert answer.risk.tolist() == pytest.approx(expected.risk.tolist(), abs=1e-6)
        assert answer[["customer_id", "at_risk"]].to_dict() == expected[["customer_id", "at_risk"]].to_dict()
    assert answers(table_server, records(table[7:8])).risk[0] == pytest.approx(expected.risk[7], abs=1e-6)


def test_names_match_as_in_a_file(table_server):
    table = pd.read_csv("new.csv", dtype={"customer_id": str})
    expected = answers(table_server, records(table))
    shouted = table.rename(columns=lambda name: f" {name.upper().replace('_', ' ')}")
    mixed = [*records(table[:20])["dataframe_records"], *records(shouted[20:])["dataframe_records"]]
    for body in (
        records(shouted.assign(unused=[{"any": ["thing"]}] * len(table))),
        {"dataframe_records": mixed},
        records(table.assign(AGE=99)),
        shouted.to_csv(index=False),
        records(table.astype({"customer_id": int})),
        {"inputs": records(table)["dataframe_records"]},
        {"inputs": pd.DataFrame(records(table)["dataframe_records"], dtype=object).to_dict("list")},
        {"instances": records(table)["dataframe_records"]},
    ):
        pd.testing.assert_frame_equal(answers(table_server, body), expected)


def test_lost_zeros_are_refused_where_ids_differ_in_width(store):
    fit(customers(200).assign(customer_id=[f"0{number}" for number in range(200)]), models=["logistic"], name="uneven")
    with pytest.raises(mlflow.MlflowException, match="lost any leading zeros"):
        mlflow.pyfunc.load_model("models:/uneven@champion").predict(customers(5).assign(customer_id=range(5)))


def test_a_leaving_day_counts_in_any_letter_case(log_server, course):
    rows = as_request(Export.open(load_scorer("demo").recipe, course), 27)[:100]
    expected = answers(log_server, {"dataframe_records": rows})
    assert "had left" in set(expected.note)
    titled = [{name.title(): value for name, value in row.items()} for row in rows]
    pd.testing.assert_frame_equal(answers(log_server, {"dataframe_records": titled}), expected)


def test_each_loaded_model_runs_its_own_code_and_leaves_the_installed_one_alone(table_server):
    """The second model stands for one of another release: its code says that everyone is at risk."""
    shutil.copytree(ROOT / "src", "other")
    scorer = Path("other/stagewise/stacking/scorer.py")
    scorer.write_text(scorer.read_text().replace("risk >= self.threshold", "risk >= 0"))
    arguments = ["train", "--data", "customers.csv", "--target", "left", "--name", "other", "--preset", "quick.yaml"]
    Path("quick.yaml").write_text("{models: [logistic], folds: 2, workers: 0}")
    shutil.copytree(ROOT / "conf", "other/stagewise/conf")
    subprocess.run(
        [sys.executable, "-m", "stagewise", *arguments], env=os.environ | {"PYTHONPATH": "other"}, check=True
    )
    script = (
        "import mlflow, pandas\n"
        "rows = pandas.read_csv('new.csv', dtype=str)\n"
        "flags = [mlflow.pyfunc.load_model(f'models:/{name}/1').predict(rows).at_risk for name in ('other', 'churn')]\n"
        "import stagewise\n"
        "quick = {'models': ['logistic'], 'tuning.trials': 0, 'workers': 1}\n"
        "stagewise.train(data='customers.csv', target='left', name='after', settings=quick)\n"
        "print([bool(each.all()) for each in flags], stagewise.__file__)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines()[-1] == f"[True, False] {stagewise.__file__}"


def test_odd_rows_are_scored(table_server):
    row = {"age": 30, "visits": 2, "plan": "basic", "newsletter": True, "joined": "2023-05-01"}
    rows = [row, dict.fromkeys(row), row | {"plan": "unheard of"}, row | {"age": 1e300}, row | {"age": "30"}]
    risk = answers(table_server, {"dataframe_records": rows}).risk
    assert risk.between(0, 1).all()
    assert risk[4] == pytest.approx(risk[0])
    assert 0 < answers(table_server, {"dataframe_records": rows[1:2]}).risk[0] < 1
    assert answers(table_server, {"dataframe_split": {"columns": list(row), "data": []}}).empty


@pytest.mark.parametrize("visits", [None, "many", [1, "many", 3]])
def test_a_missing_column_or_a_word_for_a_number_is_named(table_server, visits):
    table = customers(3).drop(columns="visits")
    status, answer = post(table_server, records(table if visits is None else table.assign(visits=visits)))
    assert status == 400
    assert "visits" in answer["message"].rpartition("Error:")[2]


def test_logs_score_the_same_over_http_alone_and_in_a_batch(log_server, course):
    export, key = Export.open(load_scorer("demo").recipe, course), ["course", "term", "student_id"]
    for day in (20, 27):
        expected, rows = batch("demo", course, as_of=day, reasons=2), as_request(export, day)
        answer = answers(log_server, {"dataframe_records": rows, "params": {"reasons": 2}})
        scored = answer.dropna(subset="risk").reset_index(drop=True)
        assert scored.risk.tolist() == pytest.approx(expected.risk.tolist(), abs=1e-6)
        assert scored[key].to_dict() == expected[key].to_dict()
        assert scored.reason_1.fillna("").tolist() == expected.reason_1.fillna("").tolist()
        assert set(scored.last_day) == {13 if day == 20 else 27}
        assert set(answer.note[answer.risk.isna()]) <= {"had left", "had not joined yet"}
    person = expected.student_id[expected.student_id.duplicated()].iloc[0]
    alone = answers(log_server, {"dataframe_records": [row for row in rows if row["student_id"] == person]})
    assert alone.risk.dropna().tolist() == pytest.approx(
        expected.risk[expected.student_id == person].tolist(), abs=1e-6
    )


def test_someone_too_early_to_score_gets_a_note(log_server, course):
    row = as_request(Export.open(load_scorer("demo").recipe, course), 27)[0]
    answer = answers(log_server, {"dataframe_records": [row], "params": {"as_of": "5"}})
    assert (answer.risk[0], answer.student_id[0]) == (None, row["student_id"])
    assert answer.note[0]


@pytest.mark.parametrize("name", ["churn", "demo"])
def test_the_made_up_example_is_scored(name, table_server, log_server):
    folder = Path(mlflow.artifacts.download_artifacts(f"models:/{name}@champion", dst_path=f"{name}-example"))
    example = json.loads((folder / "serving_input_example.json").read_text())
    assert 0 < answers({"churn": table_server, "demo": log_server}[name], example).risk[0] < 1
    assert "example" in example["dataframe_split"]["data"][0]


def test_the_model_runs_on_its_own_code_and_imports_only_what_it_pins(table_server):
    folder = Path(mlflow.artifacts.download_artifacts("models:/churn@champion", dst_path="alone"))
    script = (
        "import sys, json, mlflow, pandas\n"
        f"risk = mlflow.pyfunc.load_model({str(folder)!r}).predict(pandas.read_csv('new.csv', dtype=str)).risk\n"
        "ours = [module for name, module in sys.modules.items() if name.startswith('stagewise')]\n"
        "print(json.dumps([[each.__file__ for each in ours], list(sys.modules), risk.tolist()]))"
    )
    code, modules, risk = json.loads(subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1])
    assert {Path(each).is_relative_to(folder.resolve()) for each in code} == {True}
    assert risk == pytest.approx(batch("churn", "new.csv").risk.tolist(), abs=1e-6)
    pins = (folder / "requirements.txt").read_text()
    assert all("==" in line for line in pins.splitlines())
    for library in {"lightgbm", "xgboost", "catboost", "optuna", "typer", "fastexcel", "xlsxwriter"} & set(modules):
        assert library in pins


def test_a_model_takes_nothing_from_the_uv_project_in_which_it_was_trained(client):
    Path("pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\ndependencies = ["stagewise"]\n')
    Path("uv.lock").write_text("version = 1\n")
    fit(customers(200), models=["logistic"])
    folder = Path(mlflow.artifacts.download_artifacts("models:/churn@champion"))
    assert not {"uv.lock", "pyproject.toml"} & {each.name for each in folder.iterdir()}
    assert "stagewise" not in (folder / "requirements.txt").read_text()
