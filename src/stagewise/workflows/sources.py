"""The data that a command is given."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stagewise.data.databases.address import Address
from stagewise.data.dataset import Cutoff
from stagewise.data.export import Export, ExportOptions
from stagewise.data.files.finding import stands_for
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
        raise StagewiseError(f"The recipe {recipe.name!r} needs --data, the path of its files or a database's URL.")
    from stagewise.data.simulation import simulate

    with tempfile.TemporaryDirectory() as folder:
        simulate(Path(folder))
        yield Export.open(recipe, Path(folder), options=options)


def check_not_an_input(out: Path | Address, recipe: Recipe, data: Data | None) -> None:
    if isinstance(out, Address):
        if isinstance(data, Address) and _reads_table(str(out.table), recipe, data):
            raise StagewiseError(f"The recipe reads the table {out.table!r}. Give --out another, as URL#NAME.")
    elif _reads_file(out, recipe, data.file if isinstance(data, Address) else data):
        raise StagewiseError(f"{out} is part of the data, and would be overwritten. Give --out another path.")


def only_cutoff(export: Export) -> Cutoff:
    if len(cutoffs := export.cutoffs()) > 1:
        raise StagewiseError(f"The recipe has {len(cutoffs)} cutoffs. Choose one with --cutoff.")
    return cutoffs[0]


def _reads_file(path: Path, recipe: Recipe, data: Data | None) -> bool:
    if not (isinstance(data, Path) and path.exists()):
        return False
    target, source = path.resolve(), data.resolve()
    patterns = [ending for table in recipe.tables if table.file for ending in (table.file, f"{table.file}.*")]
    return target == source or (target.is_relative_to(source) and any(map(target.match, patterns)))


def _reads_table(name: str, recipe: Recipe, data: Address) -> bool:
    """By its name alone, since two URLs or schemas may lead to one table."""
    own = name.rpartition(".")[2]
    files = filter(None, [data.table, *(table.file for table in recipe.tables)])
    is_named = any(stands_for(each, own) or stands_for(each.rpartition(".")[2], own) for each in files)
    return is_named or any(re.search(rf"(?i)(?<!\w){re.escape(own)}(?!\w)", each.query or "") for each in recipe.tables)
