import ast
import tomllib

import pytest
import yaml
from support import ROOT

PACKAGE = ROOT / "src" / "stagewise"
LAYERS = [
    {"cli", "estimator", "api", "__init__", "__main__"},
    {"workflows"},
    {"tracking", "report"},
    {"stacking", "evaluation"},
    {"learners", "features"},
    {"data", "recipe"},
    {"config", "notation", "storage", "hashing", "decoding", "odds"},
    {"errors", "arrays", "version"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted(each.stem for each in PACKAGE.iterdir() if each.suffix == ".py" or (each / "__init__.py").exists())
)
def test_imports_point_one_way_and_only_tracking_knows_mlflow(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for top, *inner in (name.split(".") for name in imports_of(path)):
            assert top != "mlflow" or part == "tracking", path
            assert top != "stagewise" or not inner or DEPTH[inner[0]] >= DEPTH[part], (path, inner)


def test_conda_environment_lists_the_projects_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python, pip, packages = yaml.safe_load((ROOT / "conda.yaml").read_text())["dependencies"]
    assert (python, pip) == (f"python={project['requires-python'].removeprefix('>=')}", "pip")
    assert packages == {"pip": project["dependencies"]}


def test_every_command_is_an_entry_point():
    from stagewise.cli import app

    commands = {command.callback.__name__ for command in app.registered_commands}
    entry_points = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]
    assert set(entry_points) == commands - {"train"} | {"main"}
