"""From what a user gives as data to its source."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd

from stagewise.data.dataset import Cutoff
from stagewise.data.sources.base import Source
from stagewise.data.sources.folder import Folder
from stagewise.data.sources.frames import Frame
from stagewise.recipe import Recipe

Data: TypeAlias = Path | pd.DataFrame


def source_of(data: Data, recipe: Recipe, as_of: Cutoff, is_training: bool) -> Source:
    return Frame(data, recipe) if isinstance(data, pd.DataFrame) else Folder.at(Path(data), recipe)
