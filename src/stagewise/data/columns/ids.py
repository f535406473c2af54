"""Ids that two tables write in two ways. Left unmatched, they would make active people look silent."""

from collections.abc import Mapping, Sequence

import polars as pl

from stagewise.data.columns.casting import as_text
from stagewise.errors import StagewiseError, listing


def comparable(
    names: Sequence[str], left: Mapping[str, pl.DataType], right: Mapping[str, pl.DataType]
) -> tuple[list[pl.Expr], list[pl.Expr]]:
    """The columns of each side of a join in one type, so that 7 meets "7"."""

    def side(own: Mapping[str, pl.DataType]) -> list[pl.Expr]:
        return [(pl.col(name) if left[name] == right[name] else as_text(pl.col(name), own[name])) for name in names]

    return side(left), side(right)


def loosely(name: str, dtype: pl.DataType) -> pl.Expr:
    """Without what typing or a spreadsheet may change: letter case, stray marks, leading zeros, a number's dress."""
    text = as_text(pl.col(name), dtype).str.normalize("NFKC").str.to_lowercase()
    text = text.str.replace_all(r"\p{Cf}|[.,;:\x00]+$", "").str.replace_all(r"\s+", " ")
    bare = text.str.replace(r",0{1,2}$", "").str.replace_all("[, ]", "").str.replace(r"^0+(\d)", "$1")
    return pl.when(text.str.contains(r"^\d+([, ]\d{3})*(,0{1,2})?$")).then(bare).otherwise(text)


def refuse_near_misses(unmatched: pl.DataFrame, known: pl.DataFrame, source: str, other: str) -> None:
    """Both hold the same id columns. An id of a stranger is fine; one that all but equals a known id is not."""
    names = unmatched.columns

    def forms(ids: pl.DataFrame) -> pl.DataFrame:
        exact = pl.concat_list(as_text(pl.col(name), ids.schema[name]) for name in names).alias("__exact")
        return ids.drop_nulls(names).unique(names).select(exact, *(loosely(name, ids.schema[name]) for name in names))

    if unmatched.is_empty() or (near := forms(unmatched).join(forms(known), on=names)).is_empty():
        return
    ours, theirs = near["__exact"].list, near["__exact_right"].list
    differing = [name for place, name in enumerate(names) if (ours.get(place) != theirs.get(place)).any()]
    raise StagewiseError(
        f"{source} and {other} write {listing(differing or names)} in two ways: {near.height:,} id(s) match only if "
        "letter case, stray marks, leading zeros and number formats are ignored. Write them the same way in both. "
        "A spreadsheet keeps leading zeros only in a column formatted as text."
    )
