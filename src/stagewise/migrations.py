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


def _schema_of_format_1(recipe: Fields, featurizers: list[Any]) -> Fields:
    """Its recipe held what training had found, and its featurizers each attribute's type."""
    people, logs = recipe.get("people", {}), recipe.get("logs", {})
    as_stored = {"type": "number", "unit": "as in the cell"}  # it read a sheet's 85% as 0.85
    columns: Fields = {}
    for name, kind in (pair for each in featurizers for pair in each.attributes.kinds.items()):
        format = _written_as(people).get(name.casefold().replace(" ", "_"))
        own = (
            {"type": "id"}
            if name in people.get("cohort", ()) and kind != "date"
            else as_stored
            if kind == "number"
            else {"type": kind}
        )
        columns[name] = own | {"role": "feature", "format": format}
    columns |= {name: {"type": "id", "role": "id"} for name in recipe.get("identifiers") or ()}
    others = [name for name in people.get("key", ()) if name not in (*people.get("cohort", ()), people.get("term"))]
    if person := people.get("person") or (others[0] if len(others) == 1 else None):
        columns[person] = {"type": "id", "role": "person"}
    parts = {"people": columns}
    for name, log in logs.items():
        factors = [factor for each in log.get("multiply", {}).values() for factor in each]
        numbers = filter(None, [*log.get("values", ()), *log.get("marks", ()), *factors, log.get("weight")])
        formats = _written_as(log)
        parts[f"logs.{name}"] = {
            each: as_stored | {"role": "value", "format": formats.get(each.casefold().replace(" ", "_"))}
            for each in numbers
        }
    tables = [table for part in (people, recipe.get("label") or {}, *logs.values()) for table in _with_joins(part)]
    files = {table.get("file", "people"): {"encoding": "cp1252"} for table in tables}  # the one code page that it read
    return {"columns": parts, "files": files}


def _with_joins(table: Fields) -> list[Fields]:
    return [table, *(each for join in table.get("join", ()) for each in _with_joins(join))]


def _written_as(part: Fields) -> Fields:
    return {
        name: format for table in reversed(_with_joins(part)) for name, format in table.get("written_as", {}).items()
    }


def _scorer_1(fields: Fields) -> Fields:
    recipe = fields["recipe_document"]
    return fields | {
        "recipe_document": _with_defaults_of_format_1(recipe),
        "schema_document": _schema_of_format_1(recipe, [each.featurizer for each in fields["predictors"]]),
        "padded_keys": dict.fromkeys(fields["padded_keys"]),
    }


def _basis_1(fields: Fields) -> Fields:
    del fields["code"]
    recipe = fields["recipe"]
    return fields | {
        "recipe": _with_defaults_of_format_1(recipe),
        "export_profile": None,
        "metric": "auc",
        "weights": None,
        "steps": {},
        "step": None,
        "schema": _schema_of_format_1(recipe, [fields["featurizer"]]),
        "definition": {key: value for key, value in recipe.items() if key not in ("name", "audit", "show")},
    }


def _predictor_1(fields: Fields) -> Fields:
    return fields | {
        "export_profile": None,
        "metric": "auc",
        "breakdown": None,
        "top_without_statistics": fields["top_for_new_cohorts"],
    }


def _card_1(fields: Fields) -> Fields:
    cv_auc = fields.pop("cv_auc")
    return fields | {"cv_scores": {"auc": cv_auc}, "run_id": None}


def _log_norms_1(fields: Fields) -> Fields:
    del fields["type_use"]
    return fields | {"has_listed_work": False}


def _reference_1(fields: Fields) -> Fields:
    return _renaming(of_logs="norms")(fields) | {"yardstick": fields["typical"]}


def _renaming(**old_names: str) -> Callable[[Fields], Fields]:
    new_name = {old: new for new, old in old_names.items()}
    return lambda fields: {new_name.get(name, name): value for name, value in fields.items()}


def _adding(**new: Any) -> Callable[[Fields], Fields]:
    return lambda fields: fields | new


# By the format version that they read, oldest first, and then by tag.
_STEPS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {
        "scorer": _scorer_1,
        "basis": _basis_1,
        "card": _card_1,
        "predictor": _predictor_1,
        "column": _adding(needs_statistics=False, direction=0, is_withheld=False, words=None),
        "neighbours": _adding(votes=None),
        "preparation": _adding(word_scores=None),
        "explainer": _adding(telling_words={}),
        "member": _renaming(record="card"),
        "featurizer": _renaming(definitions="gauge", statistics="references"),
        "gauge": _renaming(axes="layouts"),
        "log_norms": _log_norms_1,
        "reference": _reference_1,
    },
}
