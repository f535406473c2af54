"""Who is predicted: the column that names a person, the table with a row for each, and its key."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from stagewise.data.drafting.hints import BAD_END, Hint
from stagewise.data.drafting.sample import MANY, Sample

_MOST_ROWS_A_PERSON = 4  # on average; a table with more is a log
_MOST_PERIODS = 60
_YEAR = r"(^|\D)(19|20)\d\d(\D|$)"


@dataclass(frozen=True)
class People:
    table: Sample | None  # none if they are only found in a log
    key: list[str]
    person: str | None
    joins: list[Sample] = field(default_factory=list)

    @property
    def tables(self) -> list[Sample]:
        return [self.table, *self.joins] if self.table else []

    @cached_property
    def columns(self) -> dict[str, Sample]:
        """Each with the table that it comes from."""
        found: dict[str, Sample] = {}
        for table in self.tables:
            found |= {name: table for name in table.columns if name not in found}
        return found

    @cached_property
    def groups(self) -> list[str]:
        """The columns that say in which cohort and term a row is."""
        if not self.table:
            return []
        looked_up = [name for each in self.joins if self.person not in each.columns for name in each.columns]
        return self.table.shared({*self.key[:-1], *looked_up, *_named_groups(self.table)})

    @cached_property
    def term(self) -> str | None:
        codes = [name for name, table in self.columns.items() if name in table.codes]
        return Hint.TERM.first(codes) or next((n for n in self.groups if _holds_years(self.columns[n].rows[n])), None)


def find_people(samples: list[Sample]) -> People:
    largest = max(samples, key=lambda each: len(each.rows))
    person = _person(samples)
    if person and (found := [(table, key) for table in samples if (key := _key(table, person, samples))]):
        table, key = max(found, key=lambda each: _likeness_to_people(*each))
        others = [each for each in samples if each is not table and not each.is_glob]
        # A join is needed for scoring too, when there is no outcome yet.
        joins = [each for each in others if each.is_unique(key) and not holds_only_outcomes(each, key)]
        joins += [each for each in others if person not in each.columns and _describes_groups(each, table)]
        return People(table, key, person, joins)
    if not person and largest.id_in_text():
        person = "person_id"
    if person and any(_is_a_log(each, person) for each in samples) and not _has_an_outcome(largest):
        return People(None, [person], person)
    return People(largest, largest.primary_key or largest.row_ids[:1], person if person in largest.columns else None)


def _is_a_log(table: Sample, person: str) -> bool:
    return bool(table.dates or Hint.TIME.among(table.numbers)) and (person in table.columns or bool(table.id_in_text()))


def holds_only_outcomes(table: Sample, key: list[str]) -> bool:
    rest = [name for name in table.columns if name not in (*key, *_named_groups(table))]
    return len(rest) == 1 and (bool(Hint.OUTCOME.among(rest)) or table.codes.get(rest[0]) == 2)


def _person(samples: list[Sample]) -> str | None:
    """The id that acts in a log or that most tables share, unless it only groups another's rows, as a course does."""
    tables_with = Counter(name for each in samples for name in each.codes)
    ids = [(each, name) for each in samples for name in each.codes if _could_be_people(each, name, tables_with[name])]
    logs = [each for each in samples if each.dates and not each.id_in_text()]
    actor = _who_acts(max(logs, key=lambda each: len(each.rows)), tables_with) if logs else None
    keyed = {each for each, name in ids if not each.dates and each.is_unique([name])}
    grouping = {name for each in keyed for name in each.codes if not each.is_unique([name])}

    def likeness(table: Sample, name: str) -> tuple[int, ...]:
        is_named = Hint.PERSON.fits(name)
        return name in table.links, is_named, name == actor, name not in grouping, tables_with[name], table.codes[name]

    ids += [(each, actor) for each in samples if actor and actor in each.codes]
    return max(ids, key=lambda each: likeness(*each))[1] if ids else None


def _could_be_people(table: Sample, name: str, tables_with_it: int) -> bool:
    if Hint.PERSON.fits(name) or name in table.links:
        return table.holds_ids(name)
    if table.id_in_text():
        return False
    if tables_with_it > 1:
        return table.is_unique([name]) or table.codes[name] >= MANY
    rarely_repeats = _MOST_ROWS_A_PERSON * table.codes[name] >= len(table.rows)
    return name in table.row_ids or (name == table.columns[0] and rarely_repeats and table.holds_ids(name))


def _who_acts(log: Sample, tables_with: Counter[str]) -> str | None:
    """A person comes back on other days, which an invoice does not, and acts in bursts, which a product does not."""
    rows, day = log.rows.sort(log.dates[0], maintain_order=True), pl.col(log.dates[0]).dt.date()
    first = next((name for name in log.columns if name not in (*log.dates, *log.row_ids)), None)
    found = {}
    for name, count in log.codes.items():
        is_shared, is_named = tables_with[name] > 1, Hint.PERSON.fits(name)
        may_be_an_id = log.holds_ids(name) or (count >= MANY and is_shared)
        if not may_be_an_id or rows.drop_nulls(name).select(name, day).n_unique() <= 1.1 * count:
            continue
        values = rows[name].drop_nulls()
        by_chance = np.square(values.unique_counts().to_numpy() / len(values)).sum()
        in_bursts = bool((values == values.shift()).sum() / len(values) > by_chance + 0.1)
        if is_named or in_bursts or is_shared or (name == first and not _ends_in_a_verdict(log)):
            found[name] = (is_named, in_bursts * count, tables_with[name])
    return max(found, key=found.__getitem__, default=None)


def _key(table: Sample, person: str, samples: list[Sample]) -> list[str] | None:
    """The person, after the groups that tell their rows apart. A measure may do that by chance, but is no group."""
    if person not in table.codes or len(table.rows) > _MOST_ROWS_A_PERSON * table.codes[person]:
        return None
    if table.is_unique([person]):
        return [person]
    if person in table.primary_key and not set(table.primary_key) & set(table.dates):
        return [*(name for name in table.primary_key if name != person), person]
    others = [each for each in samples if each is not table]
    elsewhere = {name for each in others for name in each.codes}
    words = [name for name in table.codes if table.rows[name].dtype == pl.String]
    groups = {*_named_groups(table), *elsewhere.intersection(words)}
    groups |= {name for name in words if _holds_years(table.rows[name])}
    groups |= {name for each in others for name in table.shared(each.codes) if each.is_unique([name])}
    key = [*table.shared(groups - {person} - set(table.row_ids)), person]
    return key if table.is_unique(key) else None


def _named_groups(table: Sample) -> list[str]:
    return [*Hint.COHORT.among(table.codes), *Hint.TERM.among(table.codes)]


def _holds_years(values: pl.Series) -> bool:
    distinct = values.unique().cast(pl.String)
    return 0 < distinct.count() <= 2 * MANY and distinct.str.contains(_YEAR).all()


def _describes_groups(lookup: Sample, table: Sample) -> bool:
    by = lookup.shared(table.links if table.links or lookup.links else table.columns)
    return lookup.is_unique(by) and len(lookup.rows) < len(table.rows)


def _likeness_to_people(table: Sample, key: list[str]) -> tuple[int, ...]:
    return not holds_only_outcomes(table, key), not table.is_glob, len(table.columns), len(table.rows)


def _has_an_outcome(table: Sample) -> bool:
    """Then its rows are predictions, such as one for each customer and month, and not events."""
    is_periodic = all(table.rows[name].n_unique() <= _MOST_PERIODS for name in table.dates)
    return bool(Hint.OUTCOME.among(table.classes)) or (is_periodic and _ends_in_a_verdict(table))


def _ends_in_a_verdict(table: Sample) -> bool:
    if (last := table.columns[-1]) in table.numbers or last not in table.classes:
        return table.is_a_flag(last)
    return table.codes[last] == 2 or any(map(BAD_END.match, table.rows[last].drop_nulls().unique()))
