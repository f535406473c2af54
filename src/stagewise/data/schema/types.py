"""A column's type, from its values. This is guessed once, and only here."""

import re

import numpy as np
import polars as pl

from stagewise.data.columns.places import without_blanks
from stagewise.data.columns.spellings import (
    BLANKS,
    DAY_FIRST,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    DURATION,
    MONTH_FIRST,
    Spelling,
    folded,
    tidied,
)
from stagewise.data.schema.hidden_dates import MOSTLY, surely_dates
from stagewise.data.schema.model import ColumnSchema, Role
from stagewise.data.schema.stated import Statements
from stagewise.errors import StagewiseError
from stagewise.recipe import ColumnType, Label

LONG_NUMBERS, NESTED = "16 digits or more", "holds lists or objects"
_SAMPLE, _EXAMPLES = 100_000, 20
_HABITUAL = 5  # a word in this many rows is how the export says "none", and no slip
_PADDED = r"^(?:0[0-9]+|[0-9]{1,2}[-.][0-9]{1,2}[-.][0-9])$"  # ids and versions, not numbers or dates
_LONG = r"^[0-9]{16,}(\.0+)?$"  # more digits than a spreadsheet or a float keeps
_CODE = r"^(?:\p{L}+[-./]?\d[\w.]*|\d+\p{L}\w*)$"
_TYPE_OF_ROLE: dict[Role | None, ColumnType] = {
    "time": "time",
    "value": "number",
    "weight": "number",
    "event": "category",
    "item": "id",
}
_NAMING: set[Role | None] = {"key", "person", "cohort", "term", "id"}


def guess_column(values: pl.Series, statements: Statements) -> ColumnSchema:
    """What the recipe states, and for the rest what the values show."""
    name, stated = values.name, statements.about(values.name)
    role = statements.roles.get(name)
    known = {
        "role": role,
        "format": stated.format,
        "unit": stated.unit,
        "blank": stated.blank,
        "not_blank": stated.not_blank,
    }
    column = ColumnSchema.model_validate({"type": "id", **known})
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return column.with_(type="text", why=NESTED)
    if len(values) > _SAMPLE:
        values = without_blanks(values)
        values = values.gather_every(len(values) // _SAMPLE + 1)

    given = _TYPE_OF_ROLE.get(role) or stated.type or ("number" if name in statements.factors else None)
    if role == "label" and statements.label:
        if statements.label.below is None:
            return _as_label(values, column, statements.label)
        given = "number"
    is_unread = role == "unused" or stated.role == "unused" or (role is None and not statements.has_attributes)
    if given is None and is_unread and name not in statements.operands:
        return column.with_(why="not read")
    if given and given != "number":
        return column.with_(type=given, why="as the recipe says")

    filled = without_blanks(tidied(values, column.blanks) if values.dtype == pl.String else values)
    if given:
        return _as_numbers(filled, column.with_(why="as the recipe says"))
    if role in _NAMING or stated.role == "id" or name in statements.links:
        is_dated = values.dtype in (pl.Date, pl.Datetime) or _share(filled, DAY_FIRST, MONTH_FIRST) == 1
        return column.with_(type="date" if is_dated and stated.format != "text" else "id", why="as the recipe says")
    if stated.format == "text":
        return column.with_(type="category", why="as the recipe says")
    return _by_values(filled, column)


def _by_values(filled: pl.Series, column: ColumnSchema) -> ColumnSchema:
    if filled.dtype in (pl.Date, pl.Datetime):
        return column.with_(type="date", why="dates")
    if filled.dtype == pl.Duration:
        return column.with_(type="number", unit="seconds", why="durations")
    if filled.dtype.is_numeric():
        return _number_or_date(filled, filled, column)
    if filled.dtype != pl.String or filled.is_empty():
        return column.with_(type="category", why="yes or no" if len(filled) else "no values")
    if 2 * sum(bool(re.match(_LONG, each)) for each in _examples(filled)) > len(_examples(filled)):
        return _number_or_date(filled, filled.cast(pl.Int64, strict=False), column)
    if _share(filled, DURATION) >= MOSTLY:
        return _as_numbers(filled, column.with_(why="durations"))
    for spellings in ((DECIMAL_POINT, DECIMAL_COMMA), (DAY_FIRST, MONTH_FIRST)):
        parsed = _parsed(filled, *spellings)
        if parsed is None or parsed.count() < MOSTLY * len(filled):
            continue
        if filled.str.contains(_PADDED).any():
            return column.with_(type="category", why="codes with leading zeros")
        if parsed.dtype.is_temporal():
            return column.with_(type="date", blank=_habitual(filled, parsed, column), why="dates")
        if _are_codes(filled, parsed):
            return column.with_(type="category", why="codes, some of them with letters or signs")
        return _number_or_date(filled, parsed, column)
    return column.with_(type="category", why="text")


def _number_or_date(filled: pl.Series, numbers: pl.Series, column: ColumnSchema) -> ColumnSchema:
    if surely_dates(numbers):
        return column.with_(type="date", format="dates as numbers", why="numbers that fall on dates")
    if (
        not numbers.dtype.is_float()
        and (2 * (numbers.cast(pl.Float64).abs() >= 1e15).sum() > len(filled) or not numbers.count())
        and len(filled)
    ):
        return column.with_(type="id", why=LONG_NUMBERS)
    return _as_numbers(filled, column.with_(why="numbers"), numbers)


def _as_numbers(filled: pl.Series, column: ColumnSchema, numbers: pl.Series | None = None) -> ColumnSchema:
    column, is_text = column.with_(type="number"), filled.dtype == pl.String
    if is_text and numbers is None:
        if 2 * _share(filled, DURATION) > 1:
            return column.with_(
                format="h:mm:ss", unit="seconds", blank=_habitual(filled, DURATION.parse(filled), column)
            )
        numbers = DECIMAL_POINT.parse(filled).fill_null(DECIMAL_COMMA.parse(filled))
    numbers = filled if numbers is None else numbers
    if not (numbers.dtype.is_numeric() and numbers.count()):
        return column
    sizes = np.abs(without_blanks(numbers).to_numpy().astype(float))
    unit = column.unit
    if is_text and 2 * sum("%" in each for each in _examples(filled)) > len(_examples(filled)):
        unit = unit or ("%" if np.median(sizes) > 1 else None)
    elif 0 < np.quantile(sizes, 0.95) <= 1 and (sizes % 1).any():
        unit = unit or "fraction"
    return column.with_(unit=unit, blank=_habitual(filled, numbers, column) if is_text else column.blank)


def _as_label(values: pl.Series, column: ColumnSchema, label: Label) -> ColumnSchema:
    """As an outcome, "None" may well mean that nothing happened."""
    column = column.with_(type="category", why="as the recipe says")
    if values.dtype != pl.String or column.blank or column.not_blank:
        return column
    words = set(without_blanks(values).unique().str.strip_chars())
    classes, positive = {folded(word) for word in words - BLANKS}, set(map(folded, label.positive))
    if named := sorted(word for word in words & BLANKS if folded(word) in positive):
        return column.with_(not_blank=named)
    lacks_a_class = len(classes) == 1 or (classes and classes <= positive)
    is_yes_or_no = all(each in ("true", "false", "yes", "no") or DECIMAL_POINT.pattern.match(each) for each in classes)
    if "none" in map(folded, words) and lacks_a_class:
        return column.with_(not_blank=["None"], why="None is its only other class")
    doubtful = sorted(
        word for word in words & BLANKS if word and (lacks_a_class or (folded(word) == "none" and not is_yes_or_no))
    )
    if doubtful:
        raise StagewiseError(
            f"The label {values.name!r} holds {doubtful[0]!r}, which may be an outcome or mean that none is known. "
            f'Say which: --set "columns={{{values.name!r}: {{not_blank: {doubtful[0]!r}}}}}", or `blank` in its place.'
        )
    return column


def _are_codes(filled: pl.Series, numbers: pl.Series) -> bool:
    """Such as V57 among 250.8, or 4+ among 1, 2 and 3. One slip of the finger is not enough."""
    if not numbers.has_nulls():
        return False
    others = filled.filter(numbers.is_null())
    codes, with_digits = others.filter(others.str.contains(_CODE)), others.str.contains(r"\d").sum()
    is_a_scale = with_digits >= _HABITUAL and filled.n_unique() <= 20
    return bool(is_a_scale or (len(codes) >= 3 and len(codes) >= len(filled) / 500))


def _habitual(filled: pl.Series, parsed: pl.Series, column: ColumnSchema) -> list[str]:
    if not parsed.has_nulls():
        return column.blank
    counts = filled.filter(parsed.is_null()).alias("word").value_counts().sort("count", "word", descending=True)
    is_word = ~pl.col("word").str.contains(r"\d") & ~pl.col("word").str.contains("(?i)^(true|false)$")
    return [*column.blank, *counts.filter(pl.col("count") >= _HABITUAL, is_word)["word"].head(3)]


def _parsed(filled: pl.Series, *spellings: Spelling) -> pl.Series | None:
    """By whichever spelling fits each value; None if a few values rule them all out."""
    examples = _examples(filled)
    if 2 * sum(any(each.pattern.match(value) for each in spellings) for value in examples) <= len(examples):
        return None
    parsed = spellings[0].parse(filled)
    return parsed.fill_null(spellings[-1].parse(filled)) if parsed.has_nulls() else parsed


def _share(filled: pl.Series, *spellings: Spelling) -> float:
    parsed = _parsed(filled, *spellings) if filled.dtype == pl.String else None
    return 0 if parsed is None else parsed.count() / len(filled)


def _examples(filled: pl.Series) -> list[str]:
    return filled.gather_every(len(filled) // _EXAMPLES + 1).to_list()
