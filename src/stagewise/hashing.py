"""Short fingerprints that tell whether two things are the same."""

import functools
import hashlib
import json
from pathlib import Path

import numpy as np


def fingerprint(*parts: object) -> str:
    """Hash arrays by their contents, and anything else by its JSON."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(json.dumps(part, sort_keys=True, default=str).encode())
    return digest.hexdigest()[:16]


@functools.cache
def code_fingerprint() -> str:
    """Changes with any edit to Stagewise."""
    return fingerprint([path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))])
