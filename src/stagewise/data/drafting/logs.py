"""The tables of events, and the part that each of their columns plays."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from stagewise.data.columns.casting import texts_of
from stagewise.data.drafting.hints import Hint
from stagewise.data.drafting.lines import Entry, as_yaml, block, indented, line, remark
from stagewise.data.drafting.people import People
from stagewise.data.drafting.sample import MANY, Sample
from stagewise.notation import listed

_MOST_EVENT_TYPES = 50
_LONGEST_COURSE = 2_000  # days


@dataclass(frozen=True)
class EventTable:
    table: Sample
    people: People
    lookups: list[Sample]  # the tables that name no person

    @cached_property
    def own(self) -> list[str]:
        """The columns that describe an event."""
        taken = {*self.people.key, *self.people.groups, *self.table.row_ids} - set(self.table.dates)
        return [name for name in self.table.columns if name not in taken]

    @cached_property
    def joins(self) -> dict[Sample, list[str]]:
        """Each table that describes an item, and the columns that it is matched by."""
        return {each: by for each in self.lookups if each.is_unique(by := each.shared(self._ids_of(each)))}

    @cached_property
    def joined(self) -> dict[str, Sample]:
        taken = {*self.table.columns, *self.people.key}
        return {name: each for each in self.joins for name in each.columns if name not in taken}

    @cached_property
    def ids(self) -> list[str]:
        linked = [name for by in self.joins.values() for name in by]
        named = Hint.ITEM.among(self.table.codes)
        # Small whole numbers are more often marks or amounts.
        large = [n for n in self.table.codes if n not in self.table.numbers or (self.table.rows[n] >= 1_000).all()]
        found = [*linked, *named, *filter(self.table.holds_ids, large)]
        return [name for name in dict.fromkeys(found) if name in self.own]

    @cached_property
    def time(self) -> str | None:
        """A date of its own, or its item's, or else a count of days."""
        table = self.table
        if dates := sorted(table.dates, key=lambda name: table.rows[name].null_count()):
            return dates[0]
        numbers = [name for name in table.numbers if name in self.own and name not in self.ids]
        if named := Hint.TIME.first(numbers):
            return named
        if table.is_unique(table.shared(self.people.key)) or table.id_in_text():
            return None
        of_item = (name for name, each in self.joined.items() if name in each.dates)
        return next(of_item, None) or next((name for name in numbers if _could_be_days(table, name)), None)

    @property
    def times(self) -> pl.Series:
        return self.joined.get(str(self.time), self.table).rows[str(self.time)]

    def lines(self) -> list[str]:
        table, parts = self.table, self._parts()
        joins = [each.source | {"by": by} for each, by in self.joins.items()]
        lines = block(
            re.sub(r"\W+", "_", table.file).strip("_") or "log", [*self._reading(), ("join", joins, ""), *parts]
        )
        used = {*self.people.key, *(name for _, value, _ in parts if value for name in listed(value))}
        unused = [name for name in table.columns if name not in used]
        return lines + indented([remark(f"Its other columns: {as_yaml(unused)}")] if unused else [])

    def _parts(self) -> list[Entry]:
        table, joined = self.table, self.joined
        spare = [name for name in table.numbers if name in self.own and name not in (self.time, *self.ids)]
        numbers = [name for name in spare if not (Hint.CALENDAR.fits(name) or table.is_a_flag(name))]
        of_item = [name for name, each in joined.items() if name in each.numbers and name != self.time]
        count, weight = self._count(numbers), Hint.WEIGHT.first([*numbers, *of_item])
        due = Hint.DUE.first([*table.dates, *numbers, *joined])
        values = [name for name in (*numbers, *Hint.VALUE.among(of_item)) if name not in (count, due, weight)]
        if values and not due and not self.times.dtype.is_temporal():
            due = Hint.TIME.first(of_item) or next((n for n in of_item if _could_be_days(joined[n], n)), None)
        event = self._event()
        item = next((name for name in self.ids if name != event and self._is_shared_by_people(name)), None)
        return [
            ("time", self.time, "" if self.time in table.dates else "CHECK: when it happened"),
            ("event", event, "the kind of event"),
            ("object", item, "the item that it concerns"),
            ("count", count, "how many actions a row stands for"),
            ("values", values, "CHECK: marks or amounts, and no codes"),
            ("known_after", values and "0d", "TODO: how long until they are known; too short a time leaks the future"),
            ("weight", values and weight, ""),
            ("due", item and due, "CHECK: each item's deadline"),
        ]

    def _reading(self) -> list[Entry]:
        person, naming = str(self.people.person), file_naming(self.table, self.people)
        extract = dict(naming.get("extract", {}))
        if person not in self.table.columns and (text := self.table.id_in_text()):
            extract[person] = {"from": text[0], "pattern": text[1]}
        return [
            ("file", self.table.file, ""),
            ("rename", self.table.renamed, ""),
            ("file_name_as", naming.get("file_name_as"), "CHECK: each file is named after it"),
            ("extract", extract, "CHECK"),
        ]

    def _ids_of(self, lookup: Sample) -> list[str]:
        own = self.table.links if self.table.links or lookup.links else self.own
        return [name for name in self.own if name in own and name in self.table.codes and lookup.is_unique([name])][:1]

    def _count(self, numbers: list[str]) -> str | None:
        whole = [name for name in numbers if name in self.table.codes and (self.table.rows[name] >= 0).all()]
        is_alone = len(numbers) == len(whole) == 1 and not Hint.VALUE.fits(whole[0])
        is_mostly_one = is_alone and self.table.rows[whole[0]].mode().first() == self.table.rows[whole[0]].min() == 1
        return Hint.COUNT.first(whole) or (whole[0] if is_mostly_one else None)

    def _event(self) -> str | None:
        """Of the columns with a few words, the log's own before its items', and the most detailed first."""
        links = {name for by in self.joins.values() for name in by}
        tables = {name: self.table for name in self.own if name not in (self.time, *links)} | self.joined
        codes = {name: each.codes[name] for name, each in tables.items() if each.codes.get(name)}
        words = [name for name in codes if name not in tables[name].numbers]
        few = [name for name in codes if codes[name] <= _MOST_EVENT_TYPES]
        named = Hint.EVENT.first(name for name in codes if name in few or (name in words and name in self.own))
        varied = [name for name in few if name in words and 1 < codes[name] < len(tables[name].rows)]
        return named or max(varied, key=lambda name: (name in self.own, codes[name]), default=None)

    def _is_shared_by_people(self, name: str) -> bool:
        """An invoice or a session belongs to one person, and is no item."""
        rows, person = self.table.rows, self.people.person
        if person not in rows.columns or len(rows) < MANY:
            return not self.table.id_in_text()
        return rows.select(name, person).n_unique() > 1.5 * self.table.codes[name]


def find_logs(others: list[Sample], people: People) -> list[EventTable]:
    """The largest first, since the first log tells how far the data goes."""
    about_people = [each for each in others if people.key and (people.person in each.columns or each.id_in_text())]
    lookups = [each for each in others if each not in about_people]
    logs = [EventTable(each, people, lookups) for each in sorted(about_people, key=lambda each: -len(each.rows))]
    return [log for log in logs if log.time]


def grade_sheet(sheet: Sample, people: People, outcome: str | None) -> list[str]:
    """Left as a comment, since an undated mark is never a feature."""
    if not (marks := [name for name in sheet.numbers if name not in (*people.key, outcome)]):
        return []
    entry = {**sheet.source, **file_naming(sheet, people), "marks": dict.fromkeys(marks, "DAY")}
    return [
        "# TODO: to use these marks, give the day on which each column's were released.",
        f"# {line('grades', entry)}",
    ]


def file_naming(table: Sample, people: People) -> dict[str, Any]:
    """A file for each cohort says which only by its name, which may hold more."""
    missing = [name for name in people.key[:-1] if name not in table.columns]
    if not (table.is_glob and missing):
        return {}
    name = missing[0]
    cohorts = [each for each in texts_of(people.columns[name].rows[name].unique()) if each in table.first_file]
    before, _, after = table.first_file.partition(max(cohorts, key=len, default=table.first_file))
    pattern = re.sub(r"\d+", r"\\d+", f"^{re.escape(before)}(.+){re.escape(after)}$")
    return {"file_name_as": name} | ({"extract": {name: {"from": name, "pattern": pattern}}} if before or after else {})


def _could_be_days(table: Sample, name: str) -> bool:
    values = table.rows[name]
    return table.codes.get(name, 0) >= min(10, len(values) / 20) and (values.abs() < _LONGEST_COURSE).all()
