"""An export seen from given days: who counts at each, and the dataset that they make."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.columns.codes import take
from stagewise.data.cutoff.elsewhere import SamePerson, elsewhere_at
from stagewise.data.cutoff.events import events_at, own_features_at
from stagewise.data.cutoff.histories import histories_at
from stagewise.data.cutoff.rows import Rows
from stagewise.data.cutoff.schedule import schedule_at
from stagewise.data.cutoff.seen import Seen
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.dataset import Dataset
from stagewise.data.schema.model import PEOPLE
from stagewise.data.tables.log import DAY, OUTCOME, POSITION, Entries
from stagewise.data.tables.roster import Roster, person_codes, whole_days
from stagewise.errors import StagewiseError
from stagewise.recipe import Label, Recipe


class View:
    """Reads each log once, as far as the latest of the days plus `ahead`, which only labels may look into."""

    def __init__(self, timeline: Timeline, days: Sequence[Floats], ahead: int = 0, wider: "View | None" = None) -> None:
        """`wider` has read the logs as far as a later day, which saves reading them again."""
        self.timeline = timeline
        self.recipe, self.roster, self.logs = recipe, roster, logs = timeline.recipe, timeline.roster, timeline.logs
        self.same_person = SamePerson.of(roster, recipe)
        horizon = np.fmax.reduce(
            [np.where(self._away(each) & (not recipe.cutoff_column), np.nan, each) for each in days]
        )
        horizon = np.fmax(horizon + ahead, self.same_person.latest(horizon)) if self.same_person else horizon + ahead
        is_early = pl.col(DAY) <= pl.lit(whole_days(horizon)).gather(pl.col(POSITION))
        self.read: dict[str, Entries] = wider.read if wider else {name: log.read(horizon) for name, log in logs.items()}
        self.entries = {name: each.frame.filter(is_early) if wider else each.frame for name, each in self.read.items()}

    def away(self, days: Floats) -> dict[str, Mask]:
        """Who is not there on their day, by reason. Nobody has two reasons, and a NaN day has none."""
        roster = self.roster
        has_left = (roster.left <= days) & (roster.cutoff is None or roster.left_at <= roster.cutoff)
        return {"had left": has_left, "had not joined yet": (self.roster.joined > days) & ~has_left}

    def long_gone(self, days: Floats, from_files: bool) -> dict[str, Mask]:
        """Whose silence began before all that the model sees."""
        label, seen = self.recipe.label, self.recipe.days_seen
        asks_for_activity = label and (label.inactive_for or (label.log and self.recipe.people_from_log))
        if not (asks_for_activity and seen) or self.recipe.own_cutoff:
            return {}
        gone = ~np.isnan(days) & ~self.active(days - seen, days) & ~(self.roster.joined > days - seen)
        return {f"had not been active for {seen} days": gone & (from_files or self.active(days - np.inf, days))}

    def active(self, after: Floats, until: Floats) -> Mask:
        """Who has an event in any log between their two days."""
        active = np.zeros(len(self.roster), bool)
        for entries in self.entries.values():
            position, day = entries[POSITION].to_numpy(), entries[DAY].to_numpy()
            active[position[(day > after[position]) & (day <= until[position])]] = True
        return active

    def rows_on(self, days: Sequence[Floats], names: Sequence[str] = ()) -> Rows:
        rows, own = Rows.on(days, names), self.roster.cutoff
        return rows if own is None else rows.at(own, self.recipe.dated and self.roster.periods is None)

    def has_event(self, rows: Rows, label: Label, days: int) -> Mask:
        """Which rows are followed by an event that the label looks for. Nothing else looks past a cutoff."""
        found = np.zeros(len(rows), bool)
        for name in [label.log] if label.log else self.logs:
            entries = self.entries[name]
            if label.log and label.where:
                if OUTCOME not in entries.columns:
                    raise StagewiseError(f"The log {name!r} lacks a column of the label's condition {label.where!r}.")
                entries = entries.filter(OUTCOME)
            found[Seen.of(entries, self.logs[name], rows.later(days), days).row] = True
        return found

    def dataset(self, rows: Rows) -> Dataset:
        recipe, roster, seen = self.recipe, self.roster, self.recipe.days_seen
        logs = {
            name: replace(
                events_at(self.entries[name], source, rows, seen),
                schedule=schedule_at(source, self.entries[name], rows, seen),
            )
            for name, source in self.logs.items()
        }
        made = list(histories_at(self.timeline.histories, roster, rows, seen))
        for name, source in self.logs.items():
            made += own_features_at(self.entries[name], source, rows, seen)
        tenure = None
        if recipe.people.joined_at or recipe.people_from_log:
            tenure = (rows.day - roster.joined[rows.position]).astype(np.float32)
            tenure[tenure < 0] = np.nan
            # A log shows nothing from before it began, so uncapped this would grow from snapshot to snapshot.
            tenure = np.minimum(tenure, seen) if seen and not recipe.people.joined_at else tenure
        offsets = pl.Series("last_day", (rows.day - roster.start[rows.position]).astype(np.int64))
        last_day = pl.Series("last_day", rows.day).cast(pl.Date) if recipe.dated else offsets
        dataset = table_dataset(recipe, roster, rows)
        if rows.periods and not recipe.own_cutoff:
            dataset = replace(dataset, keys=dataset.keys.with_columns(snapshot=last_day))
        if dataset.persons is None and (rows.periods or recipe.own_cutoff):
            dataset = replace(dataset, persons=np.unique(roster.first_row[rows.position], return_inverse=True)[1])
        return replace(
            dataset,
            attributes=pl.DataFrame(list({each.name: each for each in (*dataset.attributes, *made)}.values())),
            periods=rows.periods or dataset.periods,
            has_own_cutoffs=recipe.own_cutoff is not None,
            tenure=tenure,
            weekday=(rows.day + 3) % 7 if recipe.on_calendar else None,  # 1970 began on a Thursday
            logs=logs,
            elsewhere=elsewhere_at(self.same_person, roster, self.entries.values(), rows, recipe)
            if self.same_person
            else None,
            last_day=last_day,
            moments=rows.moment if recipe.on_calendar else None,
        )

    def _away(self, days: Floats) -> Mask:
        return np.logical_or(*self.away(days).values())


def table_dataset(recipe: Recipe, roster: Roster, rows: Rows) -> Dataset:
    """What the people table alone says about these rows."""
    position, schema = rows.position, roster.schema
    is_everyone = np.array_equal(position, np.arange(len(roster)))
    frame, person = roster.frame if is_everyone else roster.frame[position], schema.person
    columns = frame.to_dict()

    def those_present(names: Iterable[str | None]) -> list[pl.Series]:
        return [columns[name] for name in dict.fromkeys(names) if name in columns]

    if recipe.people.key:
        keys = those_present(recipe.row_key)
    else:
        named = those_present([person, *schema.identifiers])
        keys = [pl.Series("row", position), *(column for column in named if column.name != "row")]
    # Where a feature is missing, the error can then suggest the column that was meant.
    strangers = () if columns.keys() >= set(schema.features) else columns.keys() - schema.columns[PEOPLE].keys()
    audit, show = those_present(recipe.audit), those_present(recipe.show)
    return Dataset(
        keys=pl.DataFrame(keys),
        attributes=pl.DataFrame(those_present([*schema.features, *strangers])),
        labels=rows.labels,
        texts=tuple(name for name in schema.features if schema.columns[PEOPLE][name].type == "text"),
        persons=person_codes(columns[person]) if person in columns else None,
        cohorts=roster.cohorts and take(roster.cohorts, position),
        periods=roster.periods and take(roster.periods, position),
        audit=pl.DataFrame(audit) if audit else None,
        show=pl.DataFrame(show) if show else None,
        position=position,
    )
