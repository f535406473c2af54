"""How text spells blanks, numbers, durations and dates. A parser gives null where the text does not fit."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import polars as pl

from stagewise.data.columns.places import distinct
from stagewise.notation import Format

_BLANKS = ["", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "NA", "N/A", "N.A.", "NaN", "NaT", "null", "None"]
_BLANKS += ["<NA>", "(null)", "(blank)", r"\N", "#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"]
_BLANKS += ["0000-00-00", "0000-00-00 00:00:00"]
BLANKS = frozenset(case(blank) for blank in _BLANKS for case in (str, str.lower, str.upper, str.title))

_STOPS = re.compile(r"[.,;:\0]+(?!\S)")  # a sign is no slip: "A-" is not "A", nor "C#" "C"
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", _INVISIBLE)

MOMENT = pl.Datetime("us")
MICROSECONDS_A_DAY = 86_400_000_000
SPREADSHEET_1970 = 25_569  # its day number
_SPREADSHEET_DAYS = (10_000, 80_000)

_GAP = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_UNIT = "[$€£¥₹%]"
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/. ]|\. |(?P<year_sign>[年년]) ?)"
    rf"(?P<middle>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/. ]|[.,] |[月월] ?)(?P<last>\d{{4}}|\d\d?)[日일]?"
    r"(?:(?:T|\.?,? +)(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,]\d+)?))?\s?(?P<half>[ap]m)?"
    r" ?(?P<utc>Z|UTC|GMT)?(?:(?P<zone_sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?)?"
)
_DURATION = r"(?:(?P<days>\d+) days?,? )?(?P<hours>\d+):(?P<minutes>[0-5]?\d)(?::(?P<seconds>[0-5]?\d(?:\.\d+)?))?"


@dataclass(frozen=True)
class Spelling:
    format: Format
    pattern: re.Pattern[str]  # rules a spelling out from a few values, before a whole column is parsed
    parse: Callable[..., pl.Series]


def tidy(text: pl.Expr, blanks: Collection[str] = BLANKS) -> pl.Expr:
    """Text without surrounding spaces, and null for the usual spellings of a blank."""
    stripped = text.str.strip_chars()
    return pl.when(~stripped.is_in(sorted(blanks))).then(stripped)


def tidied(text: pl.Series, blanks: Collection[str] = BLANKS) -> pl.Series:
    """`tidy` for text or categories. A log repeats few values, and looking at those is cheaper than stripping all."""
    spelled = (text if len(text) < 20 else distinct(text)).cast(pl.String)
    if len(spelled) < 200 and all(each is None or (each == each.strip() and each not in blanks) for each in spelled):
        return text
    if spelled.to_frame().select(tidy(pl.first(), blanks)).to_series().equals(spelled):
        return text
    return text.to_frame().select(tidy(pl.first().cast(pl.String), blanks).cast(text.dtype)).to_series()


def tidy_value(text: str) -> str | None:
    """`tidy` for one value."""
    stripped = text.strip()
    return None if stripped in BLANKS else stripped


def folded(text: str) -> str:
    """Equal for names that differ only in how they were typed: letter case, spaces, a full stop, a kind of dash.

    >>> folded(" Quiz."), folded("St. John"), folded("1.5"), folded("A-")
    ('quiz', 'st john', '1.5', 'a-')
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_AS_TYPED)
    return " ".join(_STOPS.sub("", text).casefold().split())


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?i)^(?:{pattern})$")


def _numbers(format: Format, point: str, thousands: str) -> Spelling:
    """Numbers as a spreadsheet shows them. A currency or percent sign is dropped, and brackets mean minus."""
    grouping = f"[{thousands}{_GAP}]"
    digits = rf"(?:[1-9]\d{{0,2}}(?:{grouping}\d\d)*(?:{grouping}\d{{3}})+|\d+)"
    mark = "[" + point + "\N{FULLWIDTH FULL STOP}]"
    number = rf"(?:{digits}(?:{mark}\d*)?|{mark}\d+)(?:e[-+]?\d+)?|inf|infinity"
    sign = "[-+\N{MINUS SIGN}]?"
    amount = rf"(?:{_UNIT}\s?)?{sign}(?:{number})(?:\s?{_UNIT})?"
    pattern = _whole(rf"{amount}|-{_UNIT}\s?(?:{number})|\({amount}\)|(?:{number})-")

    def parse(text: pl.Series) -> pl.Series:
        if point == "." and (plain := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
            return plain
        bare = pl.first().str.replace_all(rf"{grouping}|{_UNIT}|\)", "").str.normalize("NFKC")
        bare = bare.str.replace_many([point, "(", "\N{MINUS SIGN}"], [".", "-", "-"]).str.replace("(.+)-$", "-$1")
        fits = pl.first().str.contains(pattern.pattern)
        return text.to_frame().select(pl.when(fits).then(bare.cast(pl.Float64, strict=False))).to_series()

    return Spelling(format, pattern, parse)


def _seconds(text: pl.Series) -> pl.Series:
    """Of a duration or a time of day. A plain number counts seconds already."""
    parts = text.str.extract_groups(_whole(_DURATION).pattern).struct.unnest().cast(pl.Float64)
    days, seconds = parts["days"].fill_null(0), parts["seconds"].fill_null(0)
    total = ((24 * days + parts["hours"]) * 60 + parts["minutes"]) * 60 + seconds
    return total.fill_null(text.cast(pl.Float64, strict=False)).alias(text.name)


def _moments(text: pl.Series, zone: str = "UTC", *, day_first: bool) -> pl.Series:
    """On the clock of `zone`, which moves only a time that carries a zone of its own."""
    example = text.drop_nulls().first()
    if isinstance(example, str) and example[4:5] == "-" and len(example) in (10, 19):
        iso = "%Y-%m-%d" if len(example) == 10 else f"%Y-%m-%d{'T' if 'T' in example else ' '}%H:%M:%S"
        parsed = text.str.to_datetime(iso, time_unit="us", strict=False, cache=False)
        if parsed.null_count() == text.null_count():
            return parsed
    if isinstance(example, str) and example[10:11] == "T" and len(example) > 19:  # as JSON has them
        parsed = text.str.to_datetime("%+", time_unit="us", strict=False, cache=False)
        if parsed.null_count() == text.null_count():
            return on_clock(parsed, zone)
    written = distinct(text)
    parts = written.str.extract_groups(_whole(_DATE).pattern).struct.unnest()
    moments = parts.select(_assemble(day_first)).to_series().cast(MOMENT)
    if (has_zone := parts["utc"].is_not_null() | parts["zone_sign"].is_not_null()).any():
        moments = on_clock(moments.dt.replace_time_zone("UTC"), zone).zip_with(has_zone, moments)
    return text.replace_strict(written, moments, default=None).cast(MOMENT)


def on_clock(moments: pl.Series, zone: str) -> pl.Series:
    return moments.dt.convert_time_zone(zone).dt.replace_time_zone(None).cast(MOMENT)


def moments_in_numbers(numbers: pl.Series, zone: str = "UTC") -> pl.Series:
    """20240131 or 20240131133000, a spreadsheet's day number, or else time since 1970, in the unit that fits."""
    numbers, size = numbers.cast(pl.Float64), pl.first().abs()
    scale = pl.when(size < 1e11).then(1e6).when(size < 1e14).then(1e3).when(size < 1e17).then(1.0).otherwise(1e-3)
    since_1970 = (pl.first() * pl.when(size < 1e19).then(scale)).round().cast(pl.Int64, strict=False)
    moments = on_clock(numbers.to_frame().select(since_1970.cast(pl.Datetime("us", "UTC"))).to_series(), zone)
    if (is_serial := numbers.is_between(*_SPREADSHEET_DAYS)).any():
        seconds = ((numbers - SPREADSHEET_1970) * 86_400).round().cast(pl.Int64, strict=False)
        moments = (seconds * 1_000_000).cast(MOMENT).zip_with(is_serial, moments)
    for written, scale_of_day in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 10**6)):
        if (fits := numbers.is_between(1900_01_01 * scale_of_day, 2101_00_00 * scale_of_day)).any():
            digits = numbers.cast(pl.Int64, strict=False).cast(pl.String)
            moments = digits.str.to_datetime(written, time_unit="us", strict=False).zip_with(fits, moments)
    return moments


def _assemble(day_first: bool) -> pl.Expr:
    first, middle, last = pl.col("first"), pl.col("middle"), pl.col("last")
    year_leads = first.str.contains(r"^\d{4}$") | pl.col("year_sign").is_not_null()
    day_leads = middle.str.contains(r"^\D") | (first.str.contains(r"^\d") & day_first)
    year = pl.when(year_leads).then(first).otherwise(last).cast(pl.Int32, strict=False)
    year = pl.when(year >= 100).then(year).when(year >= 50).then(year + 1900).otherwise(year + 2000)
    month = pl.when(year_leads | day_leads).then(middle).otherwise(first).str.to_lowercase().str.head(3)
    month = month.replace(MONTHS, [str(number) for number in range(1, 13)])
    day = pl.when(year_leads).then(last).when(day_leads).then(first).otherwise(middle)
    date = pl.concat_str(year, month, day, separator="-").str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)

    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    afternoon = pl.col("half").str.to_lowercase() == "pm"
    hour = (number("hour") % 12 + 12 * afternoon).fill_null(number("hour"))
    zone = (60 * number("zone_hour") + number("zone_minute")) * pl.when(zone_sign="-").then(-1).otherwise(1)
    seconds = 60 * (60 * hour + number("minute") - zone) + number("second")
    on_the_clock = (number("hour") <= 24) & (number("minute") < 60)
    return pl.when(on_the_clock).then(date + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64)))


DECIMAL_POINT = _numbers("decimal point", point=".", thousands=",")
DECIMAL_COMMA = _numbers("decimal comma", point=",", thousands=".")
DURATION = Spelling("h:mm:ss", _whole(_DURATION), _seconds)
DAY_FIRST = Spelling("day first", _whole(_DATE), partial(_moments, day_first=True))
MONTH_FIRST = Spelling("month first", _whole(_DATE), partial(_moments, day_first=False))
