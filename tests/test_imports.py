"""The layers of docs/architecture.md."""

import ast
import graphlib
import re

import pytest
from support import ROOT

PACKAGE = ROOT / "src" / "stagewise"
LAYERS = [
    {"cli", "estimator", "api", "__init__", "__main__"},
    {"workflows"},
    {"tracking", "report"},
    {"stacking", "evaluation"},
    {"learners", "features"},
    {"data", "recipe"},
    {"config", "notation", "storage", "migrations", "hashing", "decoding", "risks"},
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


def test_no_module_imports_itself_by_way_of_others():
    """Within a layer too. The package's own `__init__` imports only on first use, and is left out."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
    }
    needs = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports_of(path)} & paths.keys()
        for module, path in paths.items()
    }
    order = list(graphlib.TopologicalSorter(needs).static_order())  # which raises on a cycle, and names it
    assert (
        order.index("stagewise.data.export") < order.index("stagewise.stacking.scorer") < order.index("stagewise.api")
    )


# MLflow's documented modules, and the one thing that it offers in no other way.
PUBLIC_MLFLOW = (
    r"mlflow(\.(artifacts|entities(\.model_registry)?|exceptions|models(\.evaluation)?|pyfunc|types(\.schema)?))?"
    r"(\.[^_.]\w*)?"
)
ONLY_WAY = {"mlflow.utils.autologging_utils.disable_autologging"}
OUR_OWN = {"_load_pyfunc"}  # the name that MLflow asks of a loader, and so of a model's copy of our code


def test_no_private_name_of_mlflow_or_any_other_library_is_used():
    assert [(path, name) for path in (ROOT / "src").rglob("*.py") for name in private_names(path)] == []


def test_private_names_are_found(tmp_path):
    lines = [
        "from mlflow.store.artifact import artifact_repo",
        "from mlflow.tracking import _get_store",
        "client._get_registry_client()",
        "mlflow.utils.uri.is_local_uri",
        "getattr(pyfunc, '_validate_prediction_input')",
        "importlib.import_module('mlflow.store')",
    ]
    for line in lines:
        (path := tmp_path / "module.py").write_text(line)
        assert private_names(path), line


def private_names(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)} | OUR_OWN | {"_replace"}
    found = [name for name in imports_of(path) if name.startswith("mlflow") and not re.fullmatch(PUBLIC_MLFLOW, name)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            is_ours = ast.unparse(node.value) in ("self", "cls", "os") or node.attr in own
            if (re.match("_[^_]", node.attr) and not is_ours) or re.match(
                r"mlflow\.(store|utils|tracking)\b", ast.unparse(node)
            ):
                found.append(ast.unparse(node))
        elif isinstance(node, ast.Call) and re.match(
            r"""([gs]etattr\(.*, '_[^_]|.*import_module\('mlflow)""", ast.unparse(node)
        ):
            found.append(ast.unparse(node))
    return [name for name in found if name not in ONLY_WAY]
