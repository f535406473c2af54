"""From what a user gives as data to its source."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from stagewise.data.databases.address import Address, place_of
from stagewise.data.dataset import Cutoff
from stagewise.data.sources.base import Source
from stagewise.data.sources.folder import Folder
from stagewise.data.sources.frames import AnyFrame, Frame, Frames
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

Data: TypeAlias = Path | Address | AnyFrame | Mapping[str, AnyFrame]


def as_data(given: str | Data) -> Data:
    if isinstance(given, str | os.PathLike):
        return place_of(given)
    is_named = isinstance(given, Mapping) and all(
        isinstance(name, str) and isinstance(frame, AnyFrame) for name, frame in given.items()
    )
    if not (isinstance(given, Address | AnyFrame) or (is_named and given)):
        raise StagewiseError(
            "The data is a path, a database's URL as text, a pandas or Polars frame, or a dict of such frames by name; "
            f"got another {type(given).__name__}."
        )
    return given


def source_of(data: Data, recipe: Recipe, as_of: Cutoff = None, is_training: bool = True) -> Source:
    data = as_data(data)
    if isinstance(data, Address):
        from stagewise.data.sources.database import Database  # a served model has no SQLAlchemy

        return Database(data, recipe, None if is_training else as_of)
    if isinstance(data, Path):
        return Folder.at(data, recipe)
    return Frames(data, recipe) if isinstance(data, Mapping) else Frame(data, recipe)
