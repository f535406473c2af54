"""Bytes as text, for tables and recipes alike."""

import logging

from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(content: bytes, source: str) -> str:
    from charset_normalizer import from_bytes

    # With no sample to judge, the first encoding that fits wins. Judged as prose, a table of ids in UTF-8 can lose.
    match = from_bytes(content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise StagewiseError(f"{source} is not text in a known encoding. Save it as UTF-8.")
    if match.encoding == "cp1252":
        logger.warning(
            "%s is not in UTF-8, so it is read as Windows 1252 (Western European). "
            "If its letters come out wrong, save it as UTF-8.",
            source,
        )
    return str(match)
