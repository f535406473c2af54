"""Records what a released commit stores, for test_upgrades.py: `python tests/upgrades/record_release.py COMMIT`.

The archive holds simulated data, the release's recipes, the store that it made and the risks that it gave. Record it
again, from the same commit, when the pin of scikit-learn or MLflow moves: each opens only what its own version wrote.
"""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import QUICK_OPTIONS, ROOT, customers, write_as_oulad

SMALL = {
    "lightgbm": {"rounds": 10},
    "xgboost": {"rounds": 10},
    "catboost": {"rounds": 10, "depth": 3},
    "random_forest": {"trees": 5},
    "extra_trees": {"trees": 5},
    "neural_net": {"width": 8, "epochs": 5},
    "factorization_machine": {"factors": 2, "epochs": 5},
    "logistic": {},
    "liblinear": {},
    "model_tree": {"iterations": 5},
    "kernel_ridge": {"landmarks": 20},
    "neighbours": {"dimensions": 3},
    "naive_bayes": {},
    "imported": {"path": "sklearn.svm.LinearSVC"},
}
# A last stage that reads every model, so that the registered stack holds them all.
EVERY_FAMILY = {
    "folds": 2,
    "workers": 0,
    "autoencoders": [{"kind": "bottleneck", "code": 3, "width": 8}],
    "models": [
        *({"family": family, "settings": settings} for family, settings in SMALL.items()),
        {"name": "engineered", "family": "logistic", "engineered": True, "features": ["attributes", "bottleneck"]},
        {"name": "selected", "family": "logistic", "select": 3},
    ],
    "stages": [[{"name": "all", "family": "logistic", "extras": ["ranks", "classes", "predictors"]}]],
    "blend": False,
}


def purchases(until):
    """Simulated customers of a shop, who buy at their own pace until they stop."""
    random, lines = np.random.default_rng(0), []
    for customer in range(200):
        days = np.cumsum(random.exponential(random.uniform(8, 40), 60)) + random.uniform(0, 100)
        for day in days[days < min(random.exponential(600), until)]:
            when = f"{pd.Timestamp('2023-01-01') + pd.Timedelta(days=day):%Y-%m-%d %H:%M:%S}"
            lines.append((customer, when, "UK", f"A{int(day) % 9}", 1 + int(day) % 4, 2.5))
    return pd.DataFrame(lines, columns=["CustomerID", "InvoiceDate", "Country", "StockCode", "Quantity", "UnitPrice"])


def write_logstore(folder):
    students, clicks = pd.read_csv("course/students.csv"), pd.read_csv("course/clicks.csv")
    ids = {name: number for number, name in enumerate(students.course.unique(), start=1)}
    start = int(pd.Timestamp("2024-01-15").timestamp())
    roster = pd.DataFrame({"courseid": students.course.map(ids), "userid": students.student_id, "role": "Student"})
    log = pd.DataFrame({"courseid": clicks.course.map(ids), "userid": clicks.student_id, "contextid": clicks.item_id})
    log = log.assign(timecreated=start + 86_400 * clicks.day, component="mod_" + clicks.activity, action="viewed")
    folder.mkdir()
    roster.drop_duplicates().to_csv(folder / "roster.csv", index=False)
    log.to_csv(folder / "mdl_logstore_standard_log.csv", index=False)
    pd.DataFrame({"id": ids.values(), "startdate": start}).to_csv(folder / "mdl_course.csv", index=False)


def write_data(stagewise):
    customers(400).to_csv("customers.csv", index=False)
    customers(200, seed=1).to_csv("later_customers.csv", index=False)
    for layout, people in (("course", 300), ("kdd2015", 120), ("moodle", 150)):
        stagewise("simulate", layout, "--layout", layout, "--people", people)
    for name, terms in (("past", ["2024A"]), ("next", ["2024B"]), ("latest", ["2025A"])):
        Path(name).mkdir()
        for file in Path("course").glob("*.csv"):
            table = pd.read_csv(file)
            (table[table.term.isin(terms)] if "term" in table else table).to_csv(f"{name}/{file.name}", index=False)
    for name, until in (("shop", 400), ("later_shop", 540)):
        Path(name).mkdir()
        purchases(until).to_csv(f"{name}/online_retail.csv", index=False)
    write_as_oulad(Path("course"), Path("oulad"))
    write_logstore(Path("logstore"))


def record(release):
    def stagewise(*arguments):
        environment = os.environ | {"PYTHONPATH": str(release / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run([sys.executable, "-m", "stagewise", *map(str, arguments)], env=environment, check=True)

    write_data(stagewise)
    shutil.copytree(release / "conf" / "recipes", "recipes")
    Path("every_family.yaml").write_text(json.dumps(EVERY_FAMILY))
    table = ["train", "--data", "customers.csv", "--target", "left", "--name", "table"]
    stagewise(*table, "--preset", "every_family.yaml")
    stagewise(*table, *QUICK_OPTIONS, "--set", "drop=[age]")
    stagewise("train", "demo", "--data", "past", "--name", "course", "--cutoff", "13,27", *QUICK_OPTIONS)
    stagewise("refresh", "course", "--data", "next")
    stagewise("train", "retail", "--data", "shop", "--name", "churn", *QUICK_OPTIONS)
    stagewise(*table, "--preset", "every_family.yaml")
    scored = {
        "table/1": ["--data", "later_customers.csv"],
        "table/2": ["--data", "later_customers.csv"],
        "course/1": ["--data", "course", "--as-of", "20"],
        "course/2": ["--data", "course"],
        "churn/1": ["--data", "later_shop"],
    }
    risks = {}
    for model, options in scored.items():
        stagewise("predict", model, *options, "--reasons", 1, "--out", release / "risk.parquet")
        risks[model] = {"options": options, "risk": pd.read_parquet(release / "risk.parquet").risk.tolist()}
    Path("risks.json").write_text(json.dumps(risks))
    with contextlib.closing(sqlite3.connect("mlflow.db", isolation_level=None)) as database:
        database.execute("DELETE FROM tags WHERE key = 'process'")  # which names the machine
        database.execute("VACUUM")


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as store:
        source = subprocess.check_output(["git", "archive", sys.argv[1]], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=source, check=True)
        version = re.search(r"FORMAT_VERSION = (\d+)", Path(release, "src/stagewise/storage.py").read_text())[1]
        with contextlib.chdir(store):
            record(Path(release))
        with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz"), "w:xz", preset=9) as archive:
            archive.add(store, ".", filter=anonymous)
