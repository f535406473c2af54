"""Columns by name, whatever letter case and spaces a file gives them."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

import polars as pl

from stagewise.errors import StagewiseError, did_you_mean

logger = logging.getLogger(__name__)

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

MAX_COLUMNS = 10_000


def clean_name(name: str) -> str:
    name = " ".join(name.replace("\ufeff", "").split())
    is_wildcard = name == "*" or (name.startswith("^") and name.endswith("$"))  # to Polars
    return f"({name})" if is_wildcard else name


def name_key(name: str) -> str:
    """Equal for names of one column.

    >>> name_key(" Student  ID")
    'student_id'
    """
    return clean_name(name).casefold().replace(" ", "_")


def usable_names(names: Sequence[str], source: str) -> list[str]:
    """A table's names, cleaned. A repeated one gets a number, so that neither column is lost."""
    if len(names) > MAX_COLUMNS:
        raise StagewiseError(f"{source} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out.")
    names = [clean_name(name) for name in names]
    taken, seen, result = set(names), set(), []
    for name in names:
        if name in seen:
            new = next(each for number in range(2, len(names) + 2) if (each := f"{name}_{number}") not in taken)
            logger.warning("%s has another column named %r, which is read as %r.", source, name, new)
            taken.add(name := new)
        seen.add(name)
        result.append(name)
    return result


def respell(frame: Frame, names: Iterable[str]) -> Frame:
    """The frame with those of `names` that it has spelled that way."""
    wanted, present = dict.fromkeys(names), dict.fromkeys(_names_of(frame))
    if not (missing := {name_key(name): name for name in wanted if name not in present}):
        return frame
    spare = (name for name in present if name not in wanted)
    renames = {name: missing.pop(key) for name in spare if (key := name_key(name)) in missing}
    return frame.rename(renames) if renames else frame


def under_usual_names(
    frame: Frame, also_called: Mapping[str, Sequence[str | int]], kept: Collection[str] = ()
) -> Frame:
    """The frame with each lacking column found by another name, a pattern or its place. None of `kept` is taken.

    >>> under_usual_names(pl.DataFrame({"Hora": 1, "Quiz: Q1": 2}), {"Time": [1], "Q1": ["*: q1"]}).columns
    ['Time', 'Q1']
    """
    present = _names_of(frame)
    renames: dict[str, str] = {}
    for name, others in also_called.items():
        found = (
            each
            for other in others
            for place, each in enumerate(present, start=1)
            if each not in (*renames, *also_called, *kept)
            and (place == other if isinstance(other, int) else fnmatchcase(name_key(each), name_key(other)))
        )
        if name not in present and (match := next(found, None)):
            renames[match] = name
    return frame.rename(renames) if renames else frame


def require(frame: pl.DataFrame | pl.LazyFrame, names: Iterable[str], source: str) -> pl.Schema:
    """The frame's schema, or an error that names a missing column and the nearest match."""
    schema = frame.collect_schema()
    refuse_missing(schema, list(names), source)
    return schema


def refuse_missing(present: Collection[str], wanted: Collection[str], source: str) -> None:
    for name in wanted:
        if name not in present:
            hint = did_you_mean(name, (each for each in present if each not in wanted))
            # The other names are not listed: in a file without a header they are a person's values.
            raise StagewiseError(
                f"There is no column {name!r} in {source}.{hint or ' `stagewise init` lists its columns.'}"
            )


def _names_of(frame: pl.DataFrame | pl.LazyFrame) -> list[str]:
    return frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
