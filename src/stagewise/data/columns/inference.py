"""Which type each column of text has. No value is ever lost: a column with one that does not fit stays text."""

import logging
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import polars as pl

from stagewise.data.columns.habits import Habits
from stagewise.data.columns.names import name_key
from stagewise.data.columns.places import without_blanks
from stagewise.data.columns.spellings import (
    BOOLEANS,
    DAY_FIRST,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    INTEGERS,
    MICROSECONDS_A_DAY,
    MOMENT,
    MONTH_FIRST,
    Spelling,
    tidied,
    tidy,
)
from stagewise.errors import StagewiseError
from stagewise.notation import Form

logger = logging.getLogger(__name__)

MOSTLY = 0.9  # with this share of numbers or dates, the rest of a column is stray words
CODE = re.compile(
    r"^(?:0[0-9]+|[0-9]{19,}|[0-9]{1,2}[-.][0-9]{1,2}[-.][0-9])$"
)  # ids and versions, not numbers or dates
_EXAMPLES = 20
# Where two rivals both fit a column, the rest of the file has to tell.
_NUMBERS, _DATES = (DECIMAL_POINT, DECIMAL_COMMA), (DAY_FIRST, MONTH_FIRST)
_RIVALS = ((BOOLEANS,), (INTEGERS,), _NUMBERS, _DATES)
_FORMS: dict[Spelling, Form] = {
    DECIMAL_POINT: "decimal point",
    DECIMAL_COMMA: "decimal comma",
    DAY_FIRST: "day first",
    MONTH_FIRST: "month first",
}
_SPELLINGS: dict[Form | None, Spelling] = {form: spelling for spelling, form in _FORMS.items()}


class ColumnError(StagewiseError):
    """May be raised inside a query, where Polars builds it again with the query's text after the message."""

    def __init__(self, message: str) -> None:
        super().__init__(message.partition("\n")[0])


class AmbiguousDatesError(ColumnError):
    """Every date can be read with the day first and with the month first."""

    column: str


@dataclass(frozen=True)
class Reading:
    spelling: Spelling
    text: pl.Series
    parsed: pl.Series
    contested: bool = False  # its rival reads the text differently

    @property
    def strays(self) -> int:
        return self.parsed.null_count() - self.text.null_count()

    @property
    def is_telling(self) -> bool:
        """Whether it shows how the file writes such values. ISO dates, for one, say nothing about its other dates."""
        if self.contested or self.spelling not in _NUMBERS:
            return self.contested
        return "." in (self.text.item(0) or "") or self.text.str.contains("[.,]").any()

    def column(self) -> pl.Series:
        values = self.parsed
        if values.dtype == MOMENT and not (values.to_physical() % MICROSECONDS_A_DAY).max():
            values = values.cast(pl.Date)
        if not self.strays:
            return values
        if self.spelling is DECIMAL_POINT and not self.text.str.contains(",", literal=True).any():
            return self.text
        # Still text, but in the one spelling that needs no knowledge of this file.
        return values.cast(pl.String).fill_null(self.text)

    def extend(self, text: pl.Series, source: str) -> pl.Series:
        """More of the same column, too late to change its type."""
        whole = self.spelling is INTEGERS
        parsed = self.spelling.parse(text)
        if parsed.null_count() > text.null_count():
            text = tidied(text)
            parsed = self.spelling.parse(text.str.replace(r"\.0+$", "") if whole else text)
        is_code = whole and text.filter(text.str.starts_with("0")).str.contains(CODE.pattern).any()
        if is_code or parsed.null_count() > text.null_count():
            raise ColumnError(
                f"Column {self.text.name!r} of {source} starts with {self.spelling.holds}, but later holds "
                f"{'ids with leading zeros' if is_code else 'something else'}. A file this large is typed from its "
                "first rows: correct those values, or move a row with one of them to the top."
            )
        return parsed.cast(self.parsed.dtype)


def typed(table: pl.DataFrame, source: str, habits: Habits, separator: str = ",") -> pl.DataFrame:
    """The table with its text tidied, and turned into booleans, numbers or dates where all of a column fits."""
    table = table.with_columns(tidy(pl.col(pl.String)))
    readings = infer((column for column in table if column.dtype == pl.String), source, habits, separator)
    return with_readings(table, readings)


def with_readings(table: pl.DataFrame, readings: dict[str, Reading]) -> pl.DataFrame:
    if not readings:
        return table
    return pl.DataFrame([readings[each.name].column() if each.name in readings else each for each in table])


def infer_from_top(
    text: pl.LazyFrame, rows: int, source: str, habits: Habits, separator: str = ","
) -> dict[str, Reading]:
    """The readings that fit all of the first `rows` of a table too large to hold."""
    top = text.head(rows).select(tidy(pl.all())).collect()
    undated = {name: form for name, form in habits.trained.items() if _SPELLINGS.get(form) not in _DATES}
    try:
        readings = infer(top, source, replace(habits, trained=undated), separator)
    except AmbiguousDatesError as error:  # a log in order of time may take long to reach the 13th
        dates = text.select(tidy(pl.nth(top.get_column_index(error.column)).unique())).collect(engine="streaming")
        day_first = any(each.spelling is DAY_FIRST for each in infer(dates, source, habits).values())
        readings = infer(top, source, replace(habits, day_first=day_first), separator)
    return {name: reading for name, reading in readings.items() if not reading.strays}


def infer(
    columns: Iterable[pl.Series], source: str, habits: Habits | None = None, separator: str = ","
) -> dict[str, Reading]:
    """The readings of those columns of tidy text that hold, or mostly hold, something other than text."""
    habits, options = habits or Habits(), {}
    for text in columns:
        if found := _options(text, habits):
            options[text.name] = found
        elif text.null_count() < len(text):
            habits.seen.setdefault(name_key(text.name), "text")
    trained = {name: _SPELLINGS.get(habits.trained.get(name_key(name))) for name in options}
    shown = {name: found[0].spelling for name, found in options.items() if len(found) == 1 and found[0].is_telling}
    stated = [] if habits.day_first is None else [DAY_FIRST if habits.day_first else MONTH_FIRST]
    changed = [spelling for name, spelling in shown.items() if trained[name] not in (None, spelling)]
    usual = [_SPELLINGS.get(form) for form in habits.trained.values()]
    readings = {}
    for name, found in options.items():
        readings[name] = chosen = _choose(
            found, [stated, changed, [trained[name]], shown.values(), usual], source, separator
        )
        if name in shown or len(found) > 1:
            habits.seen[name_key(name)] = _FORMS[chosen.spelling]
    return readings


def as_meant(column: pl.Series) -> pl.Series:
    """Text that is numbers or dates but for a few stray words, as those. Any other column as it is."""
    found = _readings(column, _RIVALS) if column.dtype == pl.String else []
    return found[0].parsed if found else column


def may_be_typed(value: str) -> bool:
    return any(spelling.pattern.match(value) for rivals in _RIVALS for spelling in rivals)


def resolve(rivals: list[Reading]) -> Reading:
    """The better of two readings of a column on its own."""
    return _choose(_best(rivals), [], "the data", ",")


def _options(text: pl.Series, habits: Habits) -> list[Reading]:
    name = name_key(text.name)
    if (form := habits.trained.get(name)) == "text":
        return []
    if name in habits.ids:
        if found := _readings(text, [rivals for rivals in _RIVALS if rivals is not _NUMBERS]):
            return found
        whole = _readings(text.str.replace(r"\.0+$", ""), [(INTEGERS,)])  # 7.0, as saved from a column with blanks
        return [replace(each, text=text) for each in whole]
    if (found := _readings(text, _RIVALS)) or form is None or text.null_count() == len(text):
        return found
    # What was numbers or dates in training still is, among however many words.
    rivals = _DATES if _SPELLINGS[form] in _DATES else _NUMBERS
    return _best([Reading(spelling, text, spelling.parse(text)) for spelling in rivals])


def _readings(text: pl.Series, kinds: Iterable[tuple[Spelling, ...]]) -> list[Reading]:
    filled = without_blanks(text)
    examples = [filled.item(place) for place in range(0, len(filled), len(filled) // _EXAMPLES + 1)]
    best: list[Reading] = []
    for rivals in kinds:
        likely = [each for each in rivals if 2 * sum(bool(each.pattern.match(x)) for x in examples) > len(examples)]
        if not likely or _is_code(filled, examples):
            continue
        best = _best([Reading(spelling, text, spelling.parse(text)) for spelling in likely])
        if not best[0].strays:
            break
    if not best or best[0].strays > (0 if best[0].spelling in (BOOLEANS, INTEGERS) else (1 - MOSTLY) * len(filled)):
        return []
    return best


def _best(rivals: list[Reading]) -> list[Reading]:
    """The one that fits best, or both if they fit as well and give different values."""
    if len(rivals) == 1 or rivals[0].parsed.equals(rivals[1].parsed):
        return rivals[:1]
    fewest = min(each.strays for each in rivals)
    return [replace(each, contested=True) for each in rivals if each.strays == fewest]


def _is_code(filled: pl.Series, examples: list[str]) -> bool:
    if any(CODE.match(each) for each in examples):
        return True
    return len(filled) > len(examples) and filled.str.contains(CODE.pattern).any()


def _choose(found: list[Reading], clues: list[Collection[Spelling | None]], source: str, separator: str) -> Reading:
    """By the first of the clues that points one way."""
    if len(found) == 1:
        return found[0]
    for clue in clues:
        if len(told := [each for each in found if each.spelling in clue]) == 1:
            return told[0]
    name = found[0].text.name
    if found[0].spelling is DAY_FIRST:
        error = AmbiguousDatesError(
            f"The dates in column {name!r} of {source} can be read with the day first or with the month first. "
            "Write them as YYYY-MM-DD, or train with day_first set to true or false."
        )
        error.column = name
        raise error
    has_comma = found[0].text.str.contains(",", literal=True).any()
    reading = found[1] if has_comma and separator == ";" else found[0]
    if has_comma:
        meaning = "a decimal comma" if reading.spelling is DECIMAL_COMMA else "a thousands separator"
        logger.warning("In column %r of %s, a comma as in 1,234 is read as %s.", name, source, meaning)
    return reading
