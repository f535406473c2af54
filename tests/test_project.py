import tomllib

import yaml
from support import ROOT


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
