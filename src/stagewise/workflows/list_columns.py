"""What an export knows of the scored rows beyond their risk: who they are, and any column that an option names."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from stagewise.arrays import Ints, Mask
from stagewise.data.columns.casting import texts_of
from stagewise.data.columns.ids import loosely
from stagewise.data.columns.names import name_key
from stagewise.data.cutoff.histories import histories_at
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.files.cells import Cells
from stagewise.data.schema.converter import Converter
from stagewise.data.schema.model import PEOPLE, ColumnSchema
from stagewise.data.schema.words import names_a_person, names_an_id
from stagewise.data.tables.expressions import filtered
from stagewise.data.tables.history import HistoryTable
from stagewise.data.tables.log import POSITION
from stagewise.data.tables.roster import Roster, person_codes
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.stacking.scorer import Scored

logger = logging.getLogger(__name__)

_WEEKS = 8

Reader = Callable[[Scored], pl.Series]


@dataclass(frozen=True)
class ListColumns:
    """Each column that it gives has the parts' wanted rows, one part after another."""

    timeline: Timeline
    parts: Sequence[Scored]
    is_wanted: Mask  # for each row of the people table

    @cached_property
    def position(self) -> Ints:
        return self._scored[self.is_wanted[self._scored]]

    def joined(self, tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """From a table for each part."""
        return pl.concat(tables, how="vertical_relaxed").filter(self.is_wanted[self._scored])

    def named(self, name: str, option: str) -> pl.Series:
        """A column of the people table, a history's value or a feature, under its own spelling."""
        everyones = [dict(reversed(list(self._readers(part)))) for part in self.parts]
        known = [each for each in everyones[0] if all(each in own for own in everyones)]
        found = name if name in known else next((each for each in known if name_key(each) == name_key(name)), None)
        if found is None:
            hint = did_you_mean(name, known) or " `stagewise features` writes every feature under its label."
            raise StagewiseError(f"{option} names {name!r}, which is neither a column of the data nor a feature.{hint}")
        pieces = [own[found](part).alias(found) for own, part in zip(everyones, self.parts, strict=True)]
        if pieces[0].dtype.is_nested() or pieces[0].dtype in (pl.Binary, pl.Object):
            raise StagewiseError(f"{option} names {found!r}, which holds lists or objects.")
        return self.joined(each.to_frame() for each in pieces).to_series()

    def amounts(self, name: str) -> pl.Series:
        """As numbers, though a column that the model has no use for arrives as text."""
        values, trained = self.named(name, "--value"), self.timeline.roster.schema.columns[PEOPLE]
        columns = trained | {values.name: ColumnSchema(type="number")}  # training's show its decimal mark
        amounts = Converter(Cells("the data", values.to_frame()), columns).converted().lazy().collect().to_series()
        amounts = amounts.set(~amounts.cast(pl.Float64).is_finite().fill_null(True), None)
        if not (amounts > 0).any():
            raise StagewiseError(f"--value names {values.name!r}, which is above 0 for nobody in the list.")
        if lacking := len(amounts) - (amounts >= 0).sum():
            logger.info("%r is blank or negative in %s rows, which rank as if it were 0.", values.name, f"{lacking:,}")
        return amounts

    def is_of_the_people_table(self, name: str) -> bool:
        is_dated = any(name in each.labels.values() for each in self.timeline.histories)
        return name in self.timeline.roster.frame.columns and not is_dated

    def person_ids(self) -> pl.Series:
        """A text for each row's person that survives another export, and a spreadsheet."""
        roster = self.timeline.roster
        identifiers = [name for name in roster.schema.identifiers if name in roster.frame.columns]
        likeliest = sorted(identifiers, key=lambda name: (not names_a_person(name), not names_an_id(name)))[:1]
        names = [roster.schema.person] if roster.schema.person in roster.frame.columns else roster.key or likeliest
        if not names:
            raise StagewiseError("--control needs a column that says who each row is. Train with --person.")
        texts = (loosely(str(name), roster.frame.schema[str(name)]) for name in names)
        return roster.frame.select(pl.concat_str(texts, separator="\n")).to_series().gather(self.position)

    def weekly_activity(self) -> tuple[str, pl.Series] | None:
        """The log that the features describe most fully, and its weeks as they count them, oldest first."""
        if not (axes := self.parts[0].predictor.featurizer.definitions.axes):
            return None
        name, tables = axes[0].name, []
        for part in self.parts:
            events, table = part.people.logs[name], np.zeros((len(part.people), _WEEKS))
            recent = events.age < 7 * _WEEKS
            counts = 1 if events.count is None else events.count[recent]
            np.add.at(table, (events.row[recent], _WEEKS - 1 - events.age[recent] // 7), counts)
            tables.append(pl.Series(table).to_frame())
        weeks = self.joined(tables).to_series().to_numpy()
        return name, pl.Series(weeks[:, weeks.any(axis=0).argmax() :])  # from the first in which anyone was active

    @cached_property
    def _scored(self) -> Ints:
        return np.concatenate([np.asarray(part.people.position) for part in self.parts])

    def _readers(self, part: Scored) -> Iterator[tuple[str, Reader]]:
        """Of two with one name, the first counts."""
        yield from ((name, partial(_attribute, name)) for name in part.people.attributes.columns)
        yield from ((each.name, partial(_of_rows, each)) for each in self.timeline.roster.frame)
        for table in self.timeline.histories:
            yield from ((name, partial(self._latest, table, name)) for name in table.entries.columns)
        yield from ((each.label, partial(_feature, place)) for place, each in enumerate(part.features.columns))

    def _latest(self, table: HistoryTable, name: str, part: Scored) -> pl.Series:
        """At the row's cutoff, also of a history's column that is no feature."""
        roster, position, last_day = self.timeline.roster, np.asarray(part.people.position), part.people.last_day
        assert last_day is not None
        day = last_day.to_physical().to_numpy() + (0 if self.timeline.recipe.dated else roster.start[position])
        rows = Rows(position, day.astype(np.int32), moments=None if roster.cutoff is None else roster.cutoff[position])
        tables = [replace(each, labels={name: name} if each is table else {}) for each in self.timeline.histories]
        return next(histories_at(tables, roster, rows, None, only_values=True))


def who_meets(condition: str | None, roster: Roster) -> Mask:
    if condition is None:
        return np.ones(len(roster), bool)
    people, columns = roster.frame.lazy().with_row_index(POSITION), roster.schema.columns[PEOPLE]
    found = filtered(people, condition, columns, "the people table").select(POSITION).collect()
    return np.isin(np.arange(len(roster)), found[POSITION])


def persons_in(roster: Roster) -> Ints:
    """Equal for the rows of one person, whether or not the list says who that is."""
    person = roster.schema.person
    return person_codes(roster.frame[person]) if person in roster.frame.columns else roster.first_row


def as_groups(values: pl.Series) -> pl.Series:
    """Text, in which the blanks are a group of their own."""
    return texts_of(values).fill_null("")


def _attribute(name: str, part: Scored) -> pl.Series:
    return part.people.attributes[name]


def _of_rows(everyones: pl.Series, part: Scored) -> pl.Series:
    return everyones.gather(np.asarray(part.people.position))


def _feature(place: int, part: Scored) -> pl.Series:
    values, levels = pl.Series(part.features.values[:, place]).fill_nan(None), part.features.columns[place].levels
    if levels is not None:
        return pl.Series(levels, dtype=pl.String).gather(values.cast(pl.Int64))
    return values.cast(pl.String).cast(pl.Float64)  # so that 19.99 in single precision stays 19.99
