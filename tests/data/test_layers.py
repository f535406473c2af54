import re

import pytest
from support import ROOT

# Each part may import those before it.
ORDER = {
    "data": [
        "dataset",
        "threads",
        "columns",
        "subsets",
        "files",
        "databases",
        "sources",
        "schema",
        "tables",
        "cutoff",
        "checks",
        "attributes",
        "selection",
        "export",
        "periods",
        "drafting",
    ],
    "features": ["matrix", "logs", "cohorts"],
}


@pytest.mark.parametrize(("package", "part"), [(package, part) for package in ORDER for part in ORDER[package]])
def test_imports_point_one_way_within_a_package(package, part):
    folder, order = ROOT / "src" / "stagewise" / package, ORDER[package]
    paths = [*folder.glob(f"{part}.py"), *folder.glob(f"{part}/*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    assert text
    assert set(re.findall(rf"from stagewise\.{package}(?:\.| import )(\w+)", text)) <= {*order[: order.index(part) + 1]}
