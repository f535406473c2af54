"""A file's bytes in blocks, unpacked if it is gzipped."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from stagewise.errors import StagewiseError

WHOLE_BYTES = 32 << 20  # a file up to this size is read at once
MAX_EXPANSION, ANY_EXPANSION_UP_TO = 100, 256 << 20  # logs shrink to about a twentieth


def opened(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def start_of(path: Path, size: int) -> bytes:
    with _explained(path), opened(path) as stream:
        return stream.read(size)


def blocks_of(path: Path, rest_of_row: Callable[[bytes, IO[bytes]], bytes]) -> Iterator[bytes]:
    """The content in parts that end where a row does."""
    with _explained(path), opened(path) as stream:
        limit = max(MAX_EXPANSION * path.stat().st_size, ANY_EXPANSION_UP_TO)
        while block := stream.read(WHOLE_BYTES):
            if stream.tell() > limit:
                raise StagewiseError(
                    f"{path.name} expands to more than {MAX_EXPANSION} times its size. If that is right, unpack it."
                )
            yield block + rest_of_row(block, stream)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise StagewiseError(f"Cannot read {path}: {error}") from error
