"""The data that a command is given."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stagewise.data.dataset import Cutoff
from stagewise.data.export import Export, ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe


@contextlib.contextmanager
def opened_export(recipe: Recipe, data: Data | None, options: ExportOptions | None = None) -> Iterator[Export]:
    """The user's data, or for the demo its simulation."""
    if data is not None:
        yield Export.open(recipe, data, options=options)
        return
    if not recipe.simulated:
        raise StagewiseError(f"The recipe {recipe.name!r} needs --data, the path of its files.")
    from stagewise.data.simulation import simulate

    with tempfile.TemporaryDirectory() as folder:
        simulate(Path(folder))
        yield Export.open(recipe, Path(folder), options=options)


def check_not_an_input(out: Path, recipe: Recipe, data: Data | None) -> None:
    if not (isinstance(data, Path) and out.exists()):
        return
    target, source = out.resolve(), data.resolve()
    patterns = [ending for table in recipe.tables if table.file for ending in (table.file, f"{table.file}.*")]
    if target == source or (target.is_relative_to(source) and any(map(target.match, patterns))):
        raise StagewiseError(f"{out} is part of the data, and would be overwritten. Give --out another path.")


def only_cutoff(export: Export) -> Cutoff:
    if len(cutoffs := export.cutoffs()) > 1:
        raise StagewiseError(f"The recipe has {len(cutoffs)} cutoffs. Choose one with --cutoff.")
    return cutoffs[0]
