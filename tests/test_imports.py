"""The layers of docs/architecture.md."""

import ast
import graphlib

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
