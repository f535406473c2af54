"""A person's other enrolments, as far as they could be known at each row's cutoff."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.seen import ranges
from stagewise.data.dataset import Elsewhere, Events
from stagewise.data.tables.log import COUNT, DAY, POSITION, EventLog
from stagewise.data.tables.roster import Roster, person_codes
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

_PAIRS_ALWAYS_ALLOWED, _PAIRS_FOR_EACH = 5_000_000, 100
_PEOPLE_COMPARED, _FEWEST_COPIES = 200, 20


@dataclass(frozen=True)
class SamePerson:
    """Equal codes for enrolments of one person whose days can be compared."""

    codes: Ints
    first_row: Ints  # which stands for all rows of its enrolment

    @classmethod
    def of(cls, roster: Roster, recipe: Recipe) -> Self | None:
        person = roster.schema.person
        if not recipe.logs or person is None or recipe.people.key == [person] or roster.schema.has_copied_logs:
            return None
        persons = person_codes(roster.frame[person])
        if recipe.on_calendar:
            return cls(persons, roster.first_row)
        if roster.periods is None:
            return None
        # Day 5 of next term is the future, so without a calendar only the same term compares.
        terms = roster.periods.codes
        together = np.where(terms >= 0, persons * len(roster.periods.levels) + terms, -1 - np.arange(len(roster)))
        return cls(np.unique(together, return_inverse=True)[1], roster.first_row)

    def latest(self, days: Floats) -> Floats:
        """For each enrolment, the latest of `days` of the same person."""
        latest = np.full(len(days), np.nan)
        np.fmax.at(latest, self.codes, days)
        return latest[self.codes]

    def others(self, position: Ints) -> tuple[Ints, Ints]:
        """Pairs of an index into `position` and the position of another enrolment of the same person."""
        firsts = np.flatnonzero(self.first_row == np.arange(len(self.codes)))
        members = firsts[np.argsort(self.codes[firsts], kind="stable")]
        sizes = np.bincount(self.codes[firsts], minlength=len(self.codes))
        person = self.codes[position]
        _refuse_too_many(sizes[person].sum(), len(position), sizes.max(initial=0))
        row = np.repeat(np.arange(len(position), dtype=np.int32), sizes[person])
        other = members[ranges((np.cumsum(sizes) - sizes)[person], sizes[person])]
        is_another = other != self.first_row[position[row]]
        return row[is_another], other[is_another]


def elsewhere_at(
    same_person: SamePerson, roster: Roster, logs: Iterable[pl.DataFrame], rows: Rows, recipe: Recipe
) -> Elsewhere:
    (row, other), days_seen = same_person.others(rows.position), recipe.days_seen
    if not len(row):
        nothing, zeros = np.zeros(0, np.int32), np.zeros(len(rows), np.int64)
        return Elsewhere(zeros, zeros, Events(nothing, nothing, count=np.zeros(0, np.float32)))
    daily = _daily_counts(logs, other, len(roster))
    position, day = daily[POSITION].to_numpy(), daily[DAY].to_numpy()
    # Each pair's days are one stretch of `daily`, found by bisection on position and day together.
    order, cutoff = _sortable(position, day), rows.whole_day[row]
    first = np.searchsorted(position, other)
    stop = np.searchsorted(order, _sortable(other, cutoff), side="right")
    start = np.searchsorted(order, _sortable(other, cutoff - days_seen), side="right") if days_seen else first
    # A joining date may be the person's and not the enrolment's, so alone it does not show that a retake existed.
    joined, begun = roster.joined[other], _has_begun(roster, recipe, other, rows.position[row], cutoff)
    exists = ~(joined > cutoff) & ((stop > first) | (begun & ~np.isnan(joined)))
    if recipe.cutoff_column and roster.cutoff is not None:  # the table has a later row only if they stayed
        exists &= roster.cutoff[other] <= rows.moment[row]
    lengths = (stop - start) * exists
    _refuse_too_many(lengths.sum(), daily.height + len(rows), np.bincount(same_person.codes).max())
    index, event_row = ranges(start, lengths), np.repeat(row, lengths)
    return Elsewhere(
        enrolments=np.bincount(row[exists], minlength=len(rows)),
        left=np.bincount(row[exists & (roster.left[other] <= cutoff)], minlength=len(rows)),
        events=Events(event_row, rows.day[event_row] - day[index], count=daily[COUNT].to_numpy()[index]),
    )


def has_copied_logs(roster: Roster, log: EventLog) -> bool:
    """Whether a person's rows are snapshots of the same events. Then a later one is no other enrolment."""
    recipe = log.clock.recipe
    has_later_rows = recipe.people.starts_at or recipe.own_cutoff
    if not (has_later_rows and (same_person := SamePerson.of(roster, recipe))):
        return False
    codes = same_person.codes
    if not len(repeated := np.flatnonzero(np.bincount(codes[roster.is_first_row]) > 1)[:_PEOPLE_COMPARED]):
        return False
    daily = _daily_counts([log.of_some(np.isin(codes, repeated))], np.arange(len(roster)), len(roster))
    daily = daily.with_columns(person=codes[daily[POSITION].to_numpy()])
    spans = (
        daily.group_by("person", POSITION).agg(first=pl.min(DAY), last=pl.max(DAY)).sort("person", "first", POSITION)
    )
    before = spans.select(POSITION, pl.col(POSITION, "first", "last").shift().over("person").name.prefix("its "))
    shared = daily.join(before, on=POSITION).filter(pl.col(DAY).is_between("its first", "its last"))
    copies = shared.join(daily, left_on=[f"its {POSITION}", DAY, COUNT], right_on=[POSITION, DAY, COUNT], how="semi")
    return len(copies) >= max(_FEWEST_COPIES, 0.9 * len(shared))


def _refuse_too_many(pairs: int, size: int, most_rows: int) -> None:
    """Each of a person's rows looks at all their others, so one id for a crowd would cost its square."""
    if pairs > max(_PAIRS_ALWAYS_ALLOWED, _PAIRS_FOR_EACH * size):
        raise StagewiseError(
            f"One person has {most_rows:,} rows, which is too many to compare with each other. "
            "Check that the person's id is not a placeholder that many people share."
        )


def _has_begun(roster: Roster, recipe: Recipe, other: Ints, own: Ints, cutoff: Ints) -> Mask:
    """Without start dates, only an enrolment in the row's own term is known to have begun."""
    if recipe.people.starts_at:
        return roster.start[other] <= cutoff
    return roster.periods.codes[other] == roster.periods.codes[own] if roster.periods else np.zeros(len(other), bool)


def _daily_counts(logs: Iterable[pl.DataFrame], wanted: Ints, people: int) -> pl.DataFrame:
    is_wanted = pl.lit(pl.Series(np.bincount(wanted, minlength=people) > 0)).gather(pl.col(POSITION))
    count = pl.when(pl.col(COUNT).is_finite()).then(pl.col(COUNT).cast(pl.Float64)).otherwise(1.0)
    parts = [
        log.lazy()
        .filter(is_wanted)
        .select(POSITION, DAY, (count if COUNT in log.columns else pl.lit(1.0)).alias(COUNT))
        for log in logs
    ]
    daily = pl.concat(parts).group_by(POSITION, DAY).agg(pl.col(COUNT).sum().cast(pl.Float32))
    return daily.sort(POSITION, DAY).collect()


def _sortable(position: Ints, day: Ints) -> Ints:
    return (position.astype(np.int64) << 32) + day
