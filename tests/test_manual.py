"""Runs the commands of the README and the tutorials as they stand there, in a copy of the project."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest
import yaml
from support import QUICK_MODELS, ROOT, customers, free_port, running

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["bash", "make", "curl"])), reason="needs a POSIX shell")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEVER_REINSTALL = 'make() { command make --old-file=.venv/installed "$@"; }\n'


@pytest.fixture
def clone(client, monkeypatch):
    """The current folder as a clone in which `make install` has run, and whose default preset is a quick one."""
    for folder in ("src", "conf", "benchmarks"):
        shutil.copytree(ROOT / folder, folder)
    for file in ("Makefile", "MLproject", "conda.yaml"):
        shutil.copy2(ROOT / file, file)
    Path("conf/presets/auto.yaml").write_text(yaml.safe_dump({"models": QUICK_MODELS, "folds": 2, "workers": 0}))
    Path(".venv").symlink_to(sys.prefix)
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()))
    monkeypatch.delenv("MLFLOW_TRACKING_URI")


def follow(page):
    """Run each shell block of a page, and return what each printed."""
    port, printed = str(free_port()), []
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    with contextlib.ExitStack() as servers:
        for block in blocks:
            script = re.sub(r"(?m)^make test$", "", block).replace("5001", port)
            shell = [shutil.which("bash"), "-ec", NEVER_REINSTALL + script]
            if re.match("make serve|mlflow models serve", script):
                servers.enter_context(running(shell, f"http://127.0.0.1:{port}/ping", env={"PORT": port}))
                continue
            with running(shell, stdout=subprocess.PIPE, text=True) as process:
                printed.append(process.communicate()[0])
            assert process.returncode == 0, block
    return printed


def test_the_readme(clone, client, course):
    table = customers(300).rename(columns={"left": "Target"})
    table.replace({"Target": {"yes": "Dropout", "no": "Graduate"}}).to_csv("students.csv", index=False)
    shutil.copytree(course, "exports")
    shutil.copytree(course, "this_week")
    pd.read_csv(course / "students.csv").drop(columns="result").to_csv("this_week/students.csv", index=False)

    _, answer, own_data = follow("README.md")

    [scored] = json.loads(answer)["predictions"]
    assert scored["risk"] > 0.5
    assert "typical" in scored["reason_1"]
    for name in ("demo", "students", "college"):
        assert client.get_registered_model(name).aliases == {"champion": 1}
    assert "rows to list.html" in own_data
    assert "Student 0001" in Path("list.html").read_text(encoding="utf-8")


def test_the_tutorial(clone, client):
    *_, training, _, listing, evaluation = follow("docs/tutorial.md")

    assert re.search(r"Next-term AUC .*: 2014B, from earlier terms alone.\nExpect .* in use.*\nCV AUC", training)
    assert client.get_registered_model("oulad").aliases == {"champion": 2}
    assert "rows to list.html" in listing
    assert float(re.search(r"AUC +([\d.]+)", evaluation)[1]) > 0.7


def test_the_churn_tutorial(clone, client):
    _, draft, _, checked, training, _, answer = follow("docs/tutorial-churn.md")

    assert yaml.safe_load(draft)["people"]["left_at"] == "cancelled"
    assert re.search(r"```text\n(.*?)```", (ROOT / "docs/tutorial-churn.md").read_text(), re.DOTALL)[1] in checked
    assert float(re.search(r"Next-term AUC ([\d.]+)", training)[1]) > 0.75
    [scored] = json.loads(answer)["predictions"]
    assert scored["at_risk"]
    assert "typical" in scored["reason_2"]

    with contextlib.closing(sqlite3.connect("shop/shop.db")) as shop:
        risks, present = (
            pd.read_sql(f"select * from {rows} order by customer_id", shop)
            for rows in ("churn_risk", "customers where cancelled is null and not is_test")
        )
        assert risks.customer_id.tolist() == present.customer_id.tolist()
        assert risks.reason_2.str.startswith("failed payments in 45 days").any()
        request = present.head(50).drop(columns="is_test")
        for name, table in {"plans": "plan_changes", "sessions": "sessions", "payments": "payments"}.items():
            entries = pd.read_sql(f"select * from {table}", shop)
            request[name] = [entries[entries.customer_id == each].to_dict("records") for each in request.customer_id]
    served = mlflow.pyfunc.load_model(client.get_model_version_download_uri("churn", "1"))
    assert served.predict(request, {"as_of": "2025-06-30"}).risk.tolist() == pytest.approx(risks.risk[:50].tolist())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in readme] == []
