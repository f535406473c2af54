"""Recipes and presets as YAML: finding them, overriding their keys and checking them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from stagewise.decoding import decode
from stagewise.errors import StagewiseError, did_you_mean

MAX_DOCUMENT_BYTES = 1_000_000

_PACKAGE = Path(__file__).parent
# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


class Section(BaseModel):
    """A part of a YAML document. It is immutable, and a misspelt key is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}.{did_you_mean(str(key), known)}")
        return given

    @classmethod
    def parse(cls, document: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, each['loc'])) or 'top level'}: {each['msg'].removeprefix('Value error, ')}"
                for each in error.errors()
            )
            raise StagewiseError(f"The {cls.__name__.lower()} is not valid. " + "; ".join(problems)) from None


def is_document(name_or_path: str, kind: Literal["recipe", "preset"]) -> bool:
    return name_or_path in _shipped(kind) or Path(name_or_path).is_file()


def _shipped(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONF / f"{kind}s").glob("*.yaml"))}


def read_document(name_or_path: str | Path, kind: Literal["recipe", "preset"]) -> dict[str, Any]:
    """The YAML file at this path, or the shipped one of this name."""
    shipped = _shipped(kind)
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise StagewiseError(
            f"There is no {kind} {str(name_or_path)!r}.{did_you_mean(str(name_or_path), shipped)} "
            f"Give a YAML file or one of: {', '.join(shipped)}."
        )
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise StagewiseError(f"A {kind} may hold {MAX_DOCUMENT_BYTES:,} bytes; {path} has {path.stat().st_size:,}.")
    text = decode(path.read_bytes(), path.name)[0].replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    document = _parse_yaml(text, f"The {kind} {path}")
    if not isinstance(document, dict):
        raise StagewiseError(f"The {kind} {path} must be YAML with `key: value` lines. A data file goes after --data.")
    return document


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` texts, with the values as YAML.

    >>> parse_assignments(["seeds=3", "label.positive=[Fail]"])
    {'seeds': 3, 'label.positive': ['Fail']}
    """
    parsed = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise StagewiseError(f"--set takes KEY=VALUE, not {assignment!r}.")
        parsed[key.strip()] = _parse_yaml(text, f"--set {key}")
    return parsed


def override(document: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the document with each dotted key set.

    >>> override({"label": {"column": "result"}}, {"label.below": 50})
    {'label': {'column': 'result', 'below': 50}}
    """
    changed = dict(document)
    for dotted, value in values.items():
        key, _, rest = dotted.partition(".")
        inner = changed.get(key)
        changed[key] = override(inner if isinstance(inner, Mapping) else {}, {rest: value}) if rest else value
    return changed


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise StagewiseError(f"{source} is not valid YAML: {error}") from None
    except RecursionError:
        raise StagewiseError(f"{source} is nested too deeply.") from None
