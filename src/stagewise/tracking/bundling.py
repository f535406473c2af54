"""A model's own copy of the package, under a name of its own, so that it can share a process with any other."""

import re
from pathlib import Path

from stagewise.hashing import fingerprint

PACKAGE = "stagewise"
_IMPORT = re.compile(rf"(?m)^( *from ){PACKAGE}\b")


def bundle(package: Path, folder: Path) -> str:
    """Copy the package's code into the folder. Returns its name there, which only the same code shares."""
    sources = {path.relative_to(package): path.read_text(encoding="utf-8") for path in sorted(package.rglob("*.py"))}
    name = f"{PACKAGE}_{fingerprint(list(sources.values()))}"
    for path, source in sources.items():
        (copy := folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_IMPORT.sub(rf"\g<1>{name}", source), encoding="utf-8")
    return name
