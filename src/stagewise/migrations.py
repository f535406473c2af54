"""From the state that earlier releases stored to today's. Only this file knows how that state looked."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def migrated(tag: str, fields: Fields, format_version: int) -> Fields:
    """Today's fields for a stored class. The objects inside them have been migrated already."""
    for version, steps in _STEPS.items():
        if version >= format_version and tag in steps:
            fields = steps[tag](fields)
    return fields


def _with_defaults_of_format_1(recipe: Fields) -> Fields:
    return {"snapshots": 4, "time_zone": "UTC"} | recipe


def _scorer_1(fields: Fields) -> Fields:
    widths = dict.fromkeys(fields.pop("padded_keys"))
    return fields | {"recipe_document": _with_defaults_of_format_1(fields["recipe_document"]), "padded_keys": widths}


def _basis_1(fields: Fields) -> Fields:
    del fields["code"]
    definition = {key: value for key, value in fields["recipe"].items() if key not in ("name", "audit", "show")}
    return fields | {"recipe": _with_defaults_of_format_1(fields["recipe"]), "definition": definition}


def _card_1(fields: Fields) -> Fields:
    return fields | {"run_id": None}


# By the format version that they read, oldest first, and then by tag.
_STEPS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {"scorer": _scorer_1, "basis": _basis_1, "card": _card_1},
}
