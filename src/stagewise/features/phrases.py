"""How a person would say a feature. A label never changes, since stored models go by it; a phrase may.

A log's feature that has no phrase here, such as a rank or a fading sum, counts towards a reason but is never quoted.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from stagewise.features.attributes import Date
from stagewise.features.featurizer import FeatureDefinitions
from stagewise.features.logs.axes import LogAxes
from stagewise.features.logs.counts import windows
from stagewise.features.logs.gradebook import VALUE_WINDOWS
from stagewise.features.logs.rhythm import PARTS_OF_DAY, WEEKDAYS

_TICKED, _UNTICKED = ("1", "true", "yes", "y"), ("0", "false", "no", "n")


def _number(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"  # a year takes no comma
    return f"{round(float(value), 6) + 0:.3g}"


class Phrase(NamedTuple):
    label: str  # of the feature
    words: str = ""  # in place of the label
    spell: Callable[[float], str] = _number
    is_basic: bool = False  # how lately, how often or how much: a lot else in a log only reflects these
    log: str | None = None

    def comparing(self, value: float, typical: float) -> str:
        own, usual = ("none recorded" if math.isnan(each) else self.spell(each) for each in (value, typical))
        return f"{self.words or self.label}: {own} (typical: {usual})"


Phrases = Mapping[str, Phrase]  # by label, the plainest first
NO_PHRASES: Phrases = {}


def phrases_of(definitions: FeatureDefinitions, days_seen: int | None = None) -> Phrases:
    never = f"not in the last {days_seen} days" if days_seen else "never"
    phrases = [each for source in definitions.attributes.sources if isinstance(source, Date) for each in _date(source)]
    for of_log in (_coursework, partial(_activity, never=never), _values, partial(_kinds, never=never), _habits):
        phrases += [each._replace(log=axes.name) for axes in definitions.axes for each in of_log(axes)]
    phrases += [
        Phrase("days since joining", "joined", _ago),
        Phrase("other enrolments left"),
        Phrase("other enrolments so far"),
        Phrase("activity in other enrolments"),
        Phrase("activity in other enrolments, last 7 days"),
    ]
    return {each.label: each for each in sorted(phrases, key=lambda each: not each.is_basic)}


def _date(source: Date) -> Iterator[Phrase]:
    yield Phrase(f"{source.name} (days since 1970)", source.name, _day)
    yield Phrase(f"{source.name} (weekday)", spell=lambda weekday: WEEKDAYS[int(weekday)].removesuffix("s"))


def _coursework(axes: LogAxes) -> Iterator[Phrase]:
    name = axes.name
    yield Phrase(f"{name} that was due and is missing")
    yield Phrase(f"{name} handed in late")
    yield Phrase(f"mean days late with {name}", f"{name} handed in, on average", _late)


def _activity(axes: LogAxes, never: str) -> Iterator[Phrase]:
    name = axes.name
    yield Phrase(f"days since the last {name}", f"last {name}", partial(_last, axes, never), is_basic=axes.in_full)
    yield Phrase(f"days with {name}", is_basic=True)
    yield Phrase(f"{name} in all")
    for days in windows(axes):
        yield Phrase(f"{name}, last {days} days")
        yield Phrase(f"days with {name}, last {days} days")


def _values(axes: LogAxes) -> Iterator[Phrase]:
    """Marks are averaged, and amounts add up."""
    are_marks = not axes.in_full or "due_age" in axes.fields
    for column in axes.values:
        what = f"{column} in {axes.name}"
        if are_marks:
            yield from (Phrase(f"{which} {what}") for which in ("mean", "latest", "lowest", "total"))
        else:
            yield Phrase(f"total {what}", is_basic=column == axes.values[0])
            yield from (Phrase(f"total {what}, last {days} days") for days in VALUE_WINDOWS)
            yield from (Phrase(f"{which} {what}") for which in ("mean", "latest"))


def _kinds(axes: LogAxes, never: str) -> Iterator[Phrase]:
    name = axes.name
    for what in (f"{kind} {name}" for kind in axes.types):
        yield Phrase(f"{what} in all")
        yield Phrase(f"{what}, last 7 days")
        yield Phrase(f"days since the last {what}", f"last {what}", partial(_last, axes, never))
    for column, levels in list(axes.kinds.items())[1:]:
        for level in (each for each in levels if each.lower() not in _UNTICKED):
            is_tick = level.lower() in _TICKED and all(each.lower() in _TICKED + _UNTICKED for each in levels)
            which = f"marked {column}" if is_tick else f"where {column} is {level}"
            yield Phrase(f"{name} with {column} {level}", f"{name} {which}")


def _habits(axes: LogAxes) -> Iterator[Phrase]:
    name = axes.name
    for days in (days for days in windows(axes) if days >= 7):
        yield Phrase(f"change in {name}, last {days} days against the {days} before", spell=_change)
    yield Phrase(f"longest gap without {name}, in days")
    yield Phrase(f"days since the first {name}", f"first {name}", partial(_first, axes))
    yield Phrase(f"distinct items in {name}")
    yield Phrase(f"new items in {name}, last 7 days")
    yield Phrase(f"kinds of {name} used")
    yield Phrase(f"sessions of {name}")
    yield Phrase(f"minutes spent on {name}")
    yield Phrase(f"{name}: days ahead of the cohort", f"pace of {name}", _ahead)
    yield Phrase(f"mean days from an item's release to {name}")
    times = ["at weekends", *(f"in the hours {part}" for part in PARTS_OF_DAY), *(f"on {day}" for day in WEEKDAYS)]
    yield from (Phrase(f"share of {name} {time}", spell="{:.0%}".format) for time in times)


def _days(days: float) -> str:
    return "1 day" if round(days) == 1 else f"{days:.0f} days"


def _ago(days: float) -> str:
    if not round(days):
        return "on the last day"
    return f"{_days(days)} ago" if days > 0 else f"in {_days(-days)}"


def _last(axes: LogAxes, never: str, days: float) -> str:
    """The length of the log stands for never."""
    return never if days == axes.days else _first(axes, days)


def _first(axes: LogAxes, days: float) -> str:
    """The log's oldest day also holds all that came before it."""
    if days < 0:
        return "none recorded"
    return f"at least {_ago(days)}" if days == axes.days - 1 else _ago(days)


def _late(days: float) -> str:
    return f"{_days(abs(days))} {'late' if days > 0 else 'early'}" if round(days) else "on the day"


def _ahead(days: float) -> str:
    return f"{_days(abs(days))} {'ahead of' if days > 0 else 'behind'} the cohort" if round(days) else "with the cohort"


def _change(value: float) -> str:
    return f"+{_number(value)}" if value > 0 else _number(value)


def _day(days_since_1970: float) -> str:
    return str(np.datetime64(int(days_since_1970), "D"))
