"""Small data sets, quick plans and real servers for the tests that cross packages."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from stagewise.workflows.settings import read_preset, read_recipe
from stagewise.workflows.train import Sources, train

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
QUICK_MODELS = [
    {"family": "logistic", "settings": {"items": True}},
    {"family": "lightgbm", "settings": {"rounds": 40, "learning_rate": 0.15}},
]
QUICK = {"models": QUICK_MODELS, "tuning.trials": 0, "folds": 3, "workers": 0}
QUICK_OPTIONS = [f"--set={key}={json.dumps(value)}" for key, value in QUICK.items()]


def customers(rows=600, seed=0):
    """A simulated table with every kind of column. `left` follows from `visits`, `plan` and a bend in `age`."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": [f"{number:05d}" for number in range(rows)],
            "age": random.integers(18, 70, rows),
            "visits": random.poisson(6, rows).astype(float),
            "plan": random.choice(["basic", "plus", "family"], rows),
            "newsletter": random.random(rows) < 0.4,
            "joined": (pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 600, rows), "D")).astype(str),
        }
    )
    odds = 1.5 - 0.45 * table.visits + 1.2 * (table.plan == "basic") + 1.5 * (table.age < 28)
    table["left"] = np.where(random.random(rows) < 1 / (1 + np.exp(-odds)), "yes", "no")
    table.loc[random.random(rows) < 0.05, "visits"] = np.nan
    return table


def write_as_oulad(course, folder):
    """The simulated course in the Open University's seven tables."""
    names = {
        "course": "code_module", "term": "code_presentation", "student_id": "id_student", "result": "final_result",
        "joined_day": "date_registration", "left_day": "date_unregistration", "age": "age_band",
        "prior_education": "imd_band", "item_id": "id_site", "activity": "activity_type", "clicks": "sum_click",
        "assessment_id": "id_assessment", "type": "assessment_type", "due_day": "date", "mark": "score",
    }  # fmt: skip
    terms = {"term": {"2024A": "2013J", "2024B": "2014B", "2025A": "2014J"}}
    students, clicks, assessments, work = (
        pd.read_csv(course / f"{name}.csv").replace(terms).rename(columns=names)
        for name in ("students", "clicks", "assessments", "submissions")
    )
    cohort, dates = ["code_module", "code_presentation"], ["date_registration", "date_unregistration"]
    tables = {
        "courses": students[cohort].drop_duplicates(),
        "studentInfo": students.drop(columns=["name", *dates]).assign(disability="N", age_band=students.age_band // 30),
        "studentRegistration": students[[*cohort, "id_student", *dates]],
        "vle": clicks[["id_site", *cohort, "activity_type"]].drop_duplicates(),
        "studentVle": clicks.drop(columns="activity_type").rename(columns={"day": "date"}),
        "assessments": assessments,
        "studentAssessment": work.rename(columns={"day": "date_submitted"}).assign(is_banked=0),
    }
    folder.mkdir()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def fit(data, recipe=None, test=None, cluster=None, **changes):
    """Train in this process with a quick plan. `label__column="x"` sets `label.column`."""
    named = {} if recipe else {"name": "churn", "label.column": "left"}
    changes = QUICK | named | {key.replace("__", "."): value for key, value in changes.items()}
    changes = {key: value for key, value in changes.items() if value is not None}
    return train(read_recipe(recipe, data, changes), read_preset(recipe, data, changes), Sources(data, test), cluster)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(command, ready_url=None, **options):
    """Run a program of this environment, and afterwards end it with all that it started."""
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | options.pop("env", {})
    process = psutil.Popen([str(BIN / command[0]), *map(str, command[1:])], env=environment, **options)
    try:
        deadline = time.time() + 120
        while ready_url and not _answers(ready_url):
            assert process.poll() is None, f"{command} ended"
            assert time.time() < deadline, f"{command} does not answer"
            time.sleep(0.1)
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@contextlib.contextmanager
def served(model_uri, **options):
    """The address of a real `mlflow models serve`."""
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", model_uri, "--env-manager", "local", "-p", port]
    with running(command, f"http://127.0.0.1:{port}/ping", stdout=subprocess.DEVNULL, **options):
        yield f"http://127.0.0.1:{port}/invocations"


def post(url, body):
    """The status and the parsed answer. Text is sent as CSV, anything else as JSON."""
    content, kind = (body, "text/csv") if isinstance(body, str) else (json.dumps(body), "application/json")
    try:
        with urllib.request.urlopen(urllib.request.Request(url, content.encode(), {"Content-Type": kind})) as answer:
            return answer.status, json.loads(answer.read(), parse_constant=_not_json)
    except urllib.error.HTTPError as error:
        return error.code, json.loads(error.read())


def _not_json(constant):
    raise AssertionError(f"the server sent a bare {constant}")


def _answers(url):
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False
