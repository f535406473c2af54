"""The people's columns beside their activity, which shows what a date or a class means in any language."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from stagewise.data.columns.casting import as_text
from stagewise.data.drafting.hints import Hint
from stagewise.data.drafting.logs import EventTable
from stagewise.data.drafting.people import People
from stagewise.data.drafting.sample import MANY, Sample

_FIRST, _LAST, _DAYS = "__first", "__last", "__days"
_MOSTLY = 0.75
_A_YEAR = 365


@dataclass(frozen=True)
class Activity:
    people: People
    log: EventTable

    @cached_property
    def starts_at(self) -> str | None:
        """A cohort's earliest date."""
        of_groups = [each for each in self.people.joins if self.people.person not in each.columns]
        firsts = {name: each.rows.select(_days(each, name).mean()).item() for each in of_groups for name in each.dates}
        return Hint.START.first(self._dates) or min(firsts, key=firsts.__getitem__, default=None)

    @cached_property
    def joined_at(self) -> str | None:
        """A day that everyone has, and that comes before their first event; though not as long before as a birth."""

        def fits(name: str) -> bool:
            rows, day = self._beside(name), pl.col(name)
            is_a_day = name in self._dates or _holds(rows, (day < 0).mean() > 0.1)
            lead = pl.col(_FIRST) - day
            return is_a_day and _holds(rows, (lead >= 0).fill_null(False).mean() > _MOSTLY, lead.min() < _A_YEAR)

        return Hint.JOINED.first(self._times) or next(filter(fits, self._comparable), None)

    @cached_property
    def left_at(self) -> str | None:
        """A day that only some have, and after which they do nothing."""

        def fits(name: str) -> bool:
            day = pl.col(name)
            is_last = (day >= pl.col(_LAST)).mean() > _MOSTLY
            return _holds(self._beside(name), day.is_null().mean() > 0.2, day.n_unique() > 5, is_last)

        return Hint.LEFT.first(self._times) or next(filter(fits, self._comparable), None)

    def by_class(self, values: pl.DataFrame) -> tuple[float, pl.Series]:
        """How much of the differences in activity the last column explains, and its less active classes."""
        name, rank = values.columns[-1], pl.col(_DAYS).rank()
        rows = self._with_activity(values).drop_nulls(name).with_columns(rank - rank.mean())
        if len(rows) < MANY:
            return 0, values[name].clear()
        explained = rows.select(pl.col(_DAYS).mean().over(name).var() / pl.col(_DAYS).var()).fill_nan(0).item()
        means = rows.group_by(name).agg(pl.col(_DAYS).mean()).sort(_DAYS)
        return explained - 10 / len(rows), means.filter(pl.col(_DAYS) < 0)[name]  # less what chance may explain

    @cached_property
    def _dates(self) -> list[str]:
        return [name for name, table in self.people.columns.items() if name in table.dates]

    @cached_property
    def _times(self) -> list[str]:
        """Dates, and numbers that are named like a day."""
        numbers = [name for name, table in self.people.columns.items() if name in table.numbers]
        return list(dict.fromkeys([*self._dates, *Hint.TIME.among(numbers)]))

    @property
    def _comparable(self) -> list[str]:
        own = [each for each in self.people.tables if self.people.person in each.columns]
        if self.log.times.dtype.is_temporal():
            return [name for each in own for name in each.dates if name != self.starts_at]
        whole = [name for each in own for name in each.numbers if each.codes.get(name, 0) > 5]
        return [name for name in whole if name not in self.people.key]

    def _beside(self, name: str) -> pl.DataFrame:
        table = self.people.columns[name]
        return self._with_activity(table.rows.select(*table.shared(self.people.key), _days(table, name)))

    def _with_activity(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Only those in the top of the log."""
        key = self._by_person.columns[:-3]
        if not key or not set(key) <= set(rows.columns):
            return rows.clear().with_columns(**dict.fromkeys([_FIRST, _LAST, _DAYS], pl.lit(0)))
        return rows.with_columns(as_text(pl.col(name), rows.schema[name]) for name in key).join(self._by_person, key)

    @cached_property
    def _by_person(self) -> pl.DataFrame:
        log, time = self.log.table, str(self.log.time)
        if self.people.person not in log.columns or time not in log.columns:
            return pl.DataFrame()
        key, day = log.shared(self.people.key), _days(log, time)
        found = log.rows.group_by(key).agg(day.min().alias(_FIRST), day.max().alias(_LAST), day.n_unique().alias(_DAYS))
        return found.with_columns(as_text(pl.col(name), found.schema[name]) for name in key)


def _holds(rows: pl.DataFrame, *conditions: pl.Expr) -> bool:
    return len(rows) >= MANY and bool(rows.select(pl.all_horizontal(conditions)).item())


def _days(table: Sample, name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Date).to_physical() if name in table.dates else pl.col(name)
