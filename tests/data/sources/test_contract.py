"""Every source yields the same named cells, with every row in its place and no meaning given to any."""

import pandas as pd
import pytest

from stagewise.data.files.cells import FileOptions
from stagewise.data.sources.base import Source
from stagewise.data.sources.folder import Folder
from stagewise.data.sources.frames import Frame
from stagewise.data.sources.request import Request
from stagewise.recipe import Recipe

TABLE = pd.DataFrame({" id ": ["007", "010"], "share": ["85%", "None"], "day": ["01/02/2024", None]})


@pytest.mark.parametrize("kind", Source.__subclasses__(), ids=lambda kind: kind.__name__)
def test_a_source_gives_untyped_cells(kind, tmp_path):
    recipe = Recipe(name="table")
    TABLE.to_csv(path := tmp_path / "table.csv", index=False)
    source = {Folder: Folder.at(path, recipe), Frame: Frame(TABLE, recipe), Request: Request(TABLE, recipe)}[kind]
    [cells] = source.read(recipe.people, FileOptions())
    assert cells.at_hand.to_dict(as_series=False) == {
        "id": ["007", "010"],
        "share": ["85%", "None"],
        "day": ["01/02/2024", None],
    }
