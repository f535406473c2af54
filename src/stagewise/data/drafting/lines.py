"""Lines of commented YAML."""

import re
from collections.abc import Iterable

import yaml

_PLAIN = re.compile(r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]\w*")

Entry = tuple[str, object, str]  # a key, its value and a comment


def line(key: str, value: object, note: str = "") -> str:
    entry = f"{as_yaml(key)}: {as_yaml(value)}"
    return f"{entry:<36}  # {note}" if note else entry


def block(key: str, entries: Iterable[Entry]) -> list[str]:
    """The entries that have a value, under their key."""
    lines = [line(*entry) for entry in entries if entry[1]]
    return [f"{as_yaml(key)}:", *indented(lines)] if lines else []


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {each}" for each in lines]


def remark(text: str) -> str:
    return "# " + " ".join(text.split())


def as_yaml(value: object) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value):  # a wide table has thousands
        return value
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)[1:-2]
