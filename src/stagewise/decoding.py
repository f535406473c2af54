"""Bytes as text, for tables and recipes alike."""

import logging

from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def decode(content: bytes, source: str, encoding: str | None = None, code_page: str | None = None) -> tuple[str, str]:
    """The text and its encoding. `code_page` is the only one to consider besides Unicode."""
    import chardet

    found = (
        encoding
        or chardet.detect(
            content,
            encoding_era=chardet.EncodingEra.ALL if code_page else chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(content) or 1,
            prefer_superset=not code_page,
            include_encodings=[*UNICODE, code_page] if code_page else None,
            no_match_encoding=code_page or "cp1252",
        )["encoding"]
    )
    try:
        text = content.decode(found or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise StagewiseError(f"{source} is not text in {found or 'a known encoding'}. Save it as UTF-8.") from None
    found = "ascii" if text.isascii() and not encoding else (found or "utf-8").lower()  # which tells of no code page
    if not (encoding or code_page or found in UNICODE):
        logger.warning(
            "%s is read as %s. If its letters come out wrong, name its `encoding` in the recipe.", source, found
        )
    return text, found
