"""Fitted state on disk: a zip of JSON, NumPy arrays and native model files, with a format version.

No pickle is written or read. Only dataclasses marked `@stored` are rebuilt, by a tag that outlives renames.
"""

import dataclasses
import datetime
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from stagewise.errors import StagewiseError
from stagewise.migrations import migrated

FORMAT_VERSION = 2
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, ValueError)

Stored = TypeVar("Stored", bound=type)
_class_of: dict[str, type] = {}
_tag_of: dict[type, str] = {}


def stored(tag: str) -> Callable[[Stored], Stored]:
    """Let a dataclass be saved. Its tag and field names become part of the format: a change needs a migration."""

    def register(cls: Stored) -> Stored:
        _class_of[tag], _tag_of[cls] = cls, tag
        return cls

    return register


def stored_fields() -> dict[str, list[str]]:
    """The format, as far as the classes imported so far make it."""
    return {tag: [field.name for field in dataclasses.fields(cls)] for tag, cls in _class_of.items()}


def dumps(state: object) -> bytes:
    """Pack any nesting of JSON values, tuples, dates, bytes, plain arrays and `@stored` dataclasses."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        document = {"format_version": FORMAT_VERSION, "state": _encode(state, archive)}
        archive.writestr("state.json", json.dumps(document))
    return packed.getvalue()


def loads(packed: bytes, source: str) -> Any:
    """Unpack what `dumps` made. The modules that define its classes must have been imported."""
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}  # which checks each one's CRC
        document = json.loads(files["state.json"])
    except _DAMAGE as error:
        raise StagewiseError(f"{source} is damaged: {error}.") from error
    if document["format_version"] > FORMAT_VERSION:
        raise StagewiseError(
            f"{source} has format version {document['format_version']}, and this Stagewise reads up to "
            f"{FORMAT_VERSION}. Upgrade Stagewise."
        )
    return _decode(document["state"], files, document["format_version"])


def is_whole(packed: bytes) -> bool:
    """Whether a stored file's checksums hold. Unlike loading it, this does not depend on what is installed."""
    try:
        return zipfile.ZipFile(io.BytesIO(packed)).testzip() is None
    except _DAMAGE:
        return False


def save(state: object, path: Path) -> None:
    path.write_bytes(dumps(state))


def load(path: Path) -> Any:
    return loads(path.read_bytes(), str(path))


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(each, archive) for each in value]
        case tuple():
            return {"tuple": _encode(list(value), archive)}
        case dict():
            return {"dict": [_encode(list(pair), archive) for pair in value.items()]}
        case datetime.date():
            return {"date": value.isoformat()}
        case bytes():
            name = str(len(archive.filelist))
            archive.writestr(name, value)
            return {"bytes": name}
        case np.ndarray():
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {"array": _encode(buffer.getvalue(), archive)}
    fields = {field.name: _encode(getattr(value, field.name), archive) for field in dataclasses.fields(value)}
    return {"tag": _tag_of[type(value)], "fields": fields}


def _decode(state: Any, files: dict[str, bytes], format_version: int) -> Any:
    def decoded(value: Any) -> Any:
        match value:
            case list():
                return [decoded(each) for each in value]
            case {"tuple": items}:
                return tuple(decoded(items))
            case {"dict": pairs}:
                return dict(decoded(pairs))
            case {"date": text}:
                return datetime.date.fromisoformat(text)
            case {"bytes": name}:
                return files[name]
            case {"array": content}:
                return np.load(io.BytesIO(decoded(content)), allow_pickle=False)
            case {"tag": tag, "fields": fields}:
                own = {name: decoded(each) for name, each in fields.items()}
                return _class_of[tag](**migrated(tag, own, format_version))
        return value

    return decoded(state)
