"""From a command's arguments to a checked recipe and preset."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stagewise.config import override, read_document
from stagewise.data.databases.address import Address
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.recipe import Recipe
from stagewise.stacking.preset import Preset

if TYPE_CHECKING:
    from stagewise.data.sources.opening import Data

_PRESET_KEYS = {"preset", *Preset.model_fields}
_KEY_OF_OPTION = {
    "target": "label.column",
    "positive": "label.positive",
    "person": "people.person",
    "time": "people.term",
}


def as_overrides(**options: Any) -> dict[str, Any]:
    """The options that were given, under the keys that they set.

    >>> as_overrides(target="left", cutoff="13, 27", seed=None)
    {'label.column': 'left', 'cutoff': ['13', '27']}
    """
    if isinstance(cutoff := options.get("cutoff"), str) and "," in cutoff:
        options["cutoff"] = [day.strip(" []") for day in cutoff.split(",")]
    return {_KEY_OF_OPTION.get(name, name): value for name, value in options.items() if value is not None}


def read_recipe(recipe: str | Path | None, data: Data | None, overrides: Mapping[str, Any]) -> Recipe:
    """A plain table needs no recipe, and with no data either it is the demo."""
    document = override(_document(recipe, data), overrides)
    known = [*Recipe.model_fields, *_PRESET_KEYS]
    for key in document.keys() - known:
        raise StagewiseError(f"Neither a recipe nor a preset has the key {key!r}.{did_you_mean(str(key), known)}")
    described = {key: value for key, value in document.items() if key not in _PRESET_KEYS}
    checked = Recipe.parse({"name": _default_name(recipe, data), **described})
    checked = checked.model_copy(update={"name": unicodedata.normalize("NFC", checked.name)})
    if not re.fullmatch(r"\w[\w.\- ]{0,199}", checked.name) or checked.name.endswith("-pool"):
        raise StagewiseError(
            f"A model's name may hold letters, digits, spaces and . _ - and may not end in -pool; got {checked.name!r}."
        )
    return checked


def read_preset(
    recipe: str | Path | None, data: Data | None, overrides: Mapping[str, Any], default: str = "auto"
) -> Preset:
    """The preset, under the recipe's own training keys, under the command's."""
    own = {key: value for key, value in _document(recipe, data).items() if key in _PRESET_KEYS}
    changes = own | {key: value for key, value in overrides.items() if key.partition(".")[0] in _PRESET_KEYS}
    document = read_document(changes.pop("preset", default), "preset")
    return Preset.parse(override(document, changes))


def _document(recipe: str | Path | None, data: Data | None) -> dict[str, Any]:
    return read_document(recipe or "demo", "recipe") if recipe or data is None else {}


def _default_name(recipe: str | Path | None, data: Data | None) -> str:
    source = Path(recipe) if recipe else data.resolve() if isinstance(data, Path) else Path("table")
    own = data.name if isinstance(data, Address) and not recipe else Path(source.name.removesuffix(".gz")).stem
    stem = unicodedata.normalize("NFC", own)
    return re.sub(r"[^\w.\-]+", "_", stem).strip("_.-") or "table"
