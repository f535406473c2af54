"""Bytes as text, for tables and recipes alike."""

import logging
import re

from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

_UNICODE = ["utf_8", "utf_16", "utf_32"]
_CODE_PAGES = {"cp1252": "Windows 1252 (Western European)", "cp1251": "Windows 1251 (Cyrillic)"}


def decode(content: bytes, source: str) -> str:
    """Unicode if it is valid as such, and otherwise a Windows code page, with a warning."""
    if (text := as_unicode(content)) is not None:
        return text
    # Accents come in ones and twos, Cyrillic in whole words. Libraries look for prose, of which a table has too little.
    runs = [len(run) for run in re.findall(rb"[\xc0-\xff]+", content)]
    page = "cp1251" if 2 * sum(run for run in runs if run > 2) > sum(runs) else "cp1252"
    if (text := _read_as(content, [page])) is None:
        raise StagewiseError(f"{source} is not text in a known encoding. Save it in UTF-8.")
    logger.warning(
        "%s is not in UTF-8, so it is read as %s. If its letters come out wrong, save it as UTF-8.",
        source,
        _CODE_PAGES[page],
    )
    return text


def as_unicode(content: bytes) -> str | None:
    return _read_as(content, _UNICODE)


def _read_as(content: bytes, encodings: list[str]) -> str | None:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False).best()
    return None if match is None else str(match)
