"""A column's values as codes."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from stagewise.arrays import Ints
from stagewise.data.columns.casting import text_of
from stagewise.data.columns.places import distinct, places_of
from stagewise.data.columns.spellings import folded
from stagewise.data.dataset import Coded

_SHORT = 2_000  # up to here, plain Python is quicker than starting a query


def encode(values: pl.Series, fold: bool = False, same_as: Mapping[str, str] | None = None) -> Coded:
    """Codes of the narrowest type, into sorted levels, so that neither depends on the order of the rows.

    With `fold`, names that differ only as "Quiz" and "quiz." do are one level.

    >>> encode(pl.Series([7.0, None, 10.0]))
    Coded(codes=array([ 1, -1,  0], dtype=int8), levels=['10', '7'])
    """
    found, places, place_of_each = _index(values)
    texts = [str(value) if type(value) is int else text_of(value) for value in found]
    if fold:
        texts = _one_spelling(texts, same_as or {})
    levels = sorted(set(filter(None, texts)))
    code_of: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    codes = np.full(int(places.max(initial=0)) + 1, -1, np.min_scalar_type(-len(levels) - 1))
    codes[places] = [code_of.get(text, -1) for text in texts]
    coded = pl.Series(codes).gather(place_of_each)
    return Coded((coded.fill_null(-1) if coded.has_nulls() else coded).to_numpy(), levels)


def _one_spelling(texts: list[str | None], same_as: Mapping[str, str]) -> list[str | None]:
    meant = {folded(other): name for other, name in same_as.items()}
    texts = [text and meant.get(folded(text), text) for text in texts]
    plainest_last = sorted(filter(None, texts), key=lambda text: (len(text), text), reverse=True)
    plainest = {folded(text): text for text in plainest_last}
    return [text and plainest[folded(text)] for text in texts]


def _index(values: pl.Series) -> tuple[list[object], Ints, pl.Series]:
    """The distinct values, a small number for each of them, and that number for every value."""
    if len(values) <= _SHORT:
        place: dict[object, int] = {}
        places = [place.setdefault(value, len(place)) for value in values.to_list()]
        return list(place), np.arange(len(place)), pl.Series(places, dtype=pl.UInt32)
    values = values.cast(pl.Categorical) if values.dtype == pl.String else values
    found = distinct(values)
    if (numbers := places_of(values)) is None:
        return found.sort().to_list(), np.arange(1, len(found) + 1), values.rank("dense")
    return found.to_list(), found.to_physical().to_numpy(), numbers


def encode_together(frame: pl.DataFrame, names: Sequence[str]) -> Coded:
    """One code for each combination of the columns' values, named like "Algebra / 2024"."""
    parts = [encode(frame[name], fold=True) for name in names]
    texts = [np.array([*part.levels, "(blank)"], object)[part.codes] for part in parts]
    return encode(pl.Series(list(map(" / ".join, zip(*texts, strict=True))), dtype=pl.String))


def take(coded: Coded, rows: Ints) -> Coded:
    """Some rows' codes, with only the levels that they use, in the same order."""
    codes = coded.codes[rows]
    used = np.unique(codes[codes >= 0])
    return Coded(np.where(codes >= 0, np.searchsorted(used, codes), -1), [coded.levels[code] for code in used])
