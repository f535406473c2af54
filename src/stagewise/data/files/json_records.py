"""JSON and JSON Lines as cells: one row for each object."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from stagewise.data.columns.names import name_key
from stagewise.data.files.blocks import WHOLE_BYTES, blocks_of, start_of
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.files.finding import JSON_ENDING
from stagewise.data.files.flattening import Record, flattened
from stagewise.decoding import decode
from stagewise.errors import StagewiseError, listing

logger = logging.getLogger(__name__)

MAX_VALUE_BYTES = 256 << 20  # parsed, it takes about six times as much
_OPENING = re.compile(rb'\s*(\[\s*)*(\{\s*"|\[\s*\[)')
_LOGGER_PREFIX = re.compile(rb'[^{"\n]* (?=\{")')  # as in `2024-01-31 09:00:00 INFO [tracking] - {"name": ...}`
_POSITION = re.compile(r" at line (\d+) column (\d+)$")


def is_json(path: Path) -> bool:
    """By its ending or its first bytes. A .log file may also be delimited text."""
    start, kind = start_of(path, 1000).removeprefix(codecs.BOM_UTF8), _kind(path)
    if kind == "log":
        return not start or bool(_OPENING.match(start) or _LOGGER_PREFIX.match(start))
    return bool(kind or _OPENING.match(start))


def read_json(path: Path, options: FileOptions) -> Cells:
    records = islice(_records(path, options), options.first_rows)
    return Cells(path.name, flattened(records, options.named, options.needs_all, path.name))


def with_the_same_fields(files: Sequence[Cells], optional: Iterable[str]) -> list[Cells]:
    """JSON leaves out what is blank, so on a quiet day a file may lack a field, or have no rows at all."""
    if not (filled := [cells for cells in files if cells.at_hand.height]):
        raise StagewiseError(f"{files[0].source} is empty, or holds none of the fields that the recipe names.")
    names = list(dict.fromkeys(name for cells in filled for name in cells.at_hand.columns))
    present = set(map(name_key, names))
    if absent := [name for name in optional if name_key(name) not in present]:
        logger.warning("No row of %s has the field %s, so it counts as blank.", files[0].source, listing(absent))
    blank = pl.DataFrame(schema=dict.fromkeys([*names, *absent], pl.String))
    return [replace(cells, frame=pl.concat([blank, cells.at_hand], how="diagonal")) for cells in filled]


def _kind(path: Path) -> str | None:
    return ending["kind"].lower() if (ending := JSON_ENDING.search(path.name)) else None


def _records(path: Path, options: FileOptions) -> Iterator[Record]:
    blocks = blocks_of(path, lambda _, stream: stream.readline(MAX_VALUE_BYTES))
    if len(first := next(blocks, b"")) < WHOLE_BYTES:
        first = decode(first, path.name, options.encoding, options.code_page)[0].encode()
    first = first.removeprefix(codecs.BOM_UTF8)
    line, _, rest = first.lstrip().partition(b"\n")
    is_named_for_lines = _kind(path) not in (None, "json") and not line.startswith(b"[")
    if is_named_for_lines or not line or (rest.strip() and _is_whole(line)):
        return _in_lines(chain([first], blocks), path.name)
    return _in_document(chain([first], blocks), path.name)


def _is_whole(line: bytes) -> bool:
    try:
        return from_json(line) is not None
    except ValueError:
        return False


def _in_lines(blocks: Iterable[bytes], source: str) -> Iterator[Record]:
    for number, line in enumerate(chain.from_iterable(map(bytes.splitlines, blocks)), start=1):
        if not line.startswith(b"{"):
            if not line.strip():
                continue
            line = line[prefix.end() :] if (prefix := _LOGGER_PREFIX.match(line)) else line
        if type(value := _parsed(line, source, number)) is dict:
            yield value
        else:
            yield from _objects(value, f"Line {number:,} of {source}")


def _in_document(blocks: Iterable[bytes], source: str) -> Iterator[Record]:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_VALUE_BYTES:
            raise _too_large(source)
    value = _parsed(bytes(content), source)
    return iter(_objects(_unwrapped(value, source) if isinstance(value, dict) else value, source))


def _unwrapped(whole: Record, source: str) -> list[Any]:
    """The list in an answer such as {"statements": [...], "more": ""}. An object without one is a single row."""
    lists = {key: value for key, value in whole.items() if isinstance(value, list)}
    tables = {key: value for key, value in lists.items() if value and isinstance(value[0], dict)}
    if len(tables) > 1:
        raise StagewiseError(f"{source} holds several lists of objects: {listing(tables)}. Save each as its own file.")
    is_empty = list(lists.values()) == [[]] and len(whole) <= 2
    return next(iter(tables.values()), [] if is_empty else [whole])


def _objects(value: Any, where: str) -> list[Record]:
    if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise StagewiseError(f'{where} must hold an object for each row, such as {{"id": 7, "day": "2024-01-31"}}.')
    return value


def _parsed(content: bytes, source: str, line: int | None = None) -> Any:
    if len(content) > MAX_VALUE_BYTES:
        raise _too_large(source)
    try:
        return from_json(content)
    except ValueError as error:  # its message quotes nothing from the file
        cause, *position = _POSITION.split(str(error))
        where = f"Line {line or int(position[0]):,} of {source}"
        if cause.startswith("EOF"):
            raise StagewiseError(
                f"{where} breaks off, so the file may be incomplete. Export it again, or remove that line."
            ) from None
        raise StagewiseError(f"{where} is not JSON in UTF-8: {cause} at character {position[1]}.") from None


def _too_large(source: str) -> StagewiseError:
    return StagewiseError(
        f"{source} holds one JSON value of more than {MAX_VALUE_BYTES >> 20} MB. Save it as JSON Lines, with one "
        "object on each line."
    )
