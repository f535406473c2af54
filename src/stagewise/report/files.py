"""Output files that appear whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stagewise.errors import StagewiseError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a draft to write to. It takes the place of `path` only if the block ends without an error."""
    target = path.resolve()
    draft = target.with_name(f".draft-{secrets.token_hex(8)}{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            if target.is_file():
                shutil.copymode(target, draft)  # a list that was made private stays private
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StagewiseError(f"Cannot write {path}: {error.strerror or error}. Choose another path.") from error
