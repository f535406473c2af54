"""How a recipe writes names, days and lengths of time."""

import datetime
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt

from stagewise.errors import StagewiseError


def listed(given: Any) -> Any:
    return given if given is None or isinstance(given, list | tuple) else [given]


def _as_written(given: Any) -> Any:
    """YAML reads `yes` as a boolean and `2024-09-01` as a date, where a cell's text was meant."""
    return str(given).lower() if isinstance(given, bool | datetime.date) else given


def _in_days(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if not (span := re.fullmatch(r"(\d+) *(d|days?|w|weeks?)?", given.strip())):
        raise ValueError(f"a length of time looks like 10d or 4w, not {given!r}")
    return int(span[1]) * (7 if "w" in given else 1)


def _in_order(days: int | list[int]) -> int | list[int]:
    ordered = sorted(set(listed(days)))
    if not 0 < len(ordered) <= MAX_WINDOWS or not ordered[0]:
        raise ValueError(f"give 1 to {MAX_WINDOWS} windows, each of at least a day")
    return ordered if len(ordered) > 1 else ordered[0]


def parse_day(given: Any) -> int | datetime.date:
    """A day number or a date. Stricter than pydantic, which would read a large number as a date."""
    text = str(given).strip()
    try:
        return int(text) if re.fullmatch(r"-?\d{1,4}", text) else datetime.date.fromisoformat(text)
    except ValueError:
        raise StagewiseError(
            f"A day is a whole number such as 27 or a date such as 2024-10-01, not {text!r}."
        ) from None


def _closure(given: Any) -> str:
    """ "2024-08-01 to 2024-08-21", "08-01 to 08-21" for every year, or "60 to 73" for days of the course."""
    text = str(given).strip()
    ends = text.split(" to ")
    kinds = {"yearly" if YEARLY.fullmatch(end) else type(parse_day(end)) for end in ends}
    if len(ends) > 2 or len(kinds) > 1:
        raise ValueError(f"a closure looks like '2024-08-01 to 2024-08-21' or '08-01 to 08-21', not {text!r}")
    return text


MAX_WINDOWS = 12
YEARLY = re.compile(r"(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])")
Format = Literal[
    "text", "whole numbers", "decimal point", "decimal comma", "h:mm:ss", "day first", "month first", "day numbers",
    "dates as numbers",
]  # fmt: skip
Text = Annotated[str, BeforeValidator(_as_written)]
Names = Annotated[list[Text], BeforeValidator(listed)]
Days = Annotated[NonNegativeInt, BeforeValidator(_in_days)]
Windows = Annotated[Days | list[Days], AfterValidator(_in_order)]
Day = Annotated[int | datetime.date, BeforeValidator(parse_day)]
Closures = Annotated[list[Annotated[str, BeforeValidator(_closure)]], BeforeValidator(listed)]
