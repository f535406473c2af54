"""Installs the last commit as a user would, in fresh environments outside the checkout."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from support import BIN, ROOT, free_port, post, running

pytestmark = pytest.mark.installs

DEMO = "models:/demo@champion"


def run(*command):
    return subprocess.check_output([str(each) for each in command], text=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    run("git", "clone", "--quiet", ROOT, folder := tmp_path_factory.mktemp("clone"))
    return folder


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Moves to an empty folder, and gives a function that installs into a new environment and activates it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_ENV_ROOT", str(tmp_path / "mlflow-environments"))
    others = [each for each in os.get_exec_path() if each != str(BIN)]

    def make(name, python, *requirements):
        run(BIN / "uv", "venv", "--quiet", "--python", python, name)
        run(BIN / "uv", "pip", "install", "--quiet", "--python", name, "uv", *requirements)
        monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / name / "bin"), *others]))
        return tmp_path / name / "bin"

    return make


@contextlib.contextmanager
def serving(programs, model, manager):
    port = free_port()
    command = [programs / "mlflow", "models", "serve", "-m", model, "--env-manager", manager, "-p", port]
    with running(command, f"http://127.0.0.1:{port}/ping", env={"PATH": os.environ["PATH"]}):
        yield f"http://127.0.0.1:{port}/invocations"


def risk_of_example(programs, model, manager):
    [example] = Path("mlruns").rglob("serving_input_example.json")
    with serving(programs, model, manager) as url:
        status, answer = post(url, json.loads(example.read_text()))
    assert status == 200, answer
    return answer["predictions"][0]["risk"]


@pytest.mark.parametrize(("route", "python"), [("wheel", "3.11"), ("git", "3.13")])
def test_an_install_trains_and_serves(install, repository, route, python):
    if route == "wheel":
        run(BIN / "uv", "build", "--quiet", "--out-dir", "dist", repository)
    source = next(Path("dist").glob("*.whl")) if route == "wheel" else f"git+{repository.as_uri()}"
    programs = install("user", python, source)
    packages = run("uv", "pip", "freeze", "--python", "user")
    assert not [line for line in packages.splitlines() if line.startswith(("nvidia", "cuda", "cupy"))]

    assert "CV AUC 0." in run("stagewise", "train", "demo", "--budget", "10")
    run("stagewise", "simulate", "course", "--people", "200")
    run("stagewise", "predict", "demo", "--data", "course", "--reasons", "1", "--out", "list.html")
    assert "Student 0001" in Path("list.html").read_text(encoding="utf-8")
    assert 0 < risk_of_example(programs, DEMO, "local") < 1


def test_mlflow_alone_runs_a_git_url_and_serves_the_model(install, repository, monkeypatch):
    programs = install("user", "3.11", "mlflow")
    # MLflow runs a file URL in place. It clones any other, which git takes for another name of the repository.
    url = f"git://127.0.0.1:{free_port()}/stagewise.git"
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'url.{repository}.insteadOf={url}'")
    Path("boosters.yaml").write_text("models: [lightgbm, xgboost, catboost, neural_net]\nfolds: 2")

    run("mlflow", "run", url, "--env-manager", "uv", "-P", "preset=boosters.yaml", "-P", "budget=20")
    risk = risk_of_example(programs, DEMO, "uv")

    # What the Dockerfile does, but for the container: a bare Python, the context's requirements and its model.
    run("mlflow", "models", "generate-dockerfile", "-m", DEMO, "-d", "image")
    assert "COPY model_dir" in Path("image/Dockerfile").read_text()
    model = next(Path("image").rglob("MLmodel")).parent
    programs = install("container", "3.11", "-r", model / "requirements.txt")
    assert "stagewise" not in run("uv", "pip", "freeze", "--python", "container")
    assert risk_of_example(programs, model, "local") == pytest.approx(risk)
