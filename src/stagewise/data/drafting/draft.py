"""What was found in the tables, as the sections of a recipe."""

import polars as pl

from stagewise.data.columns.casting import text_of
from stagewise.data.columns.spellings import moments_in_numbers
from stagewise.data.drafting.activity import Activity
from stagewise.data.drafting.hints import Hint
from stagewise.data.drafting.lines import Entry, block, indented, line, remark
from stagewise.data.drafting.logs import file_naming, find_logs, grade_sheet
from stagewise.data.drafting.outcome import find_outcome
from stagewise.data.drafting.people import find_people
from stagewise.data.drafting.sample import MANY, Sample
from stagewise.data.schema.words import holds_names

_LATEST = line("cutoff", "latest", "learns from past snapshots, and scores the present")


class Draft:
    def __init__(self, samples: list[Sample], in_folder: bool) -> None:
        self.samples, self.in_folder = samples, in_folder
        self.people = people = find_people(samples)
        others = [each for each in samples if each not in people.tables]
        self.logs = find_logs(others, people)
        undated = [each for each in others if people.person in each.columns and not each.dates]
        self.sheets = [each for each in undated if each.is_unique(each.shared(people.key))]
        self.activity = Activity(people, self.logs[0]) if self.logs else None
        self.outcome = find_outcome(people, self.sheets, self.activity)

    def sections(self) -> list[list[str]]:
        outcome = self.outcome.column if self.outcome else None
        logs = [each for log in self.logs for each in log.lines()]
        logs += [each for sheet in self.sheets if logs for each in grade_sheet(sheet, self.people, outcome)]
        used = [*self.people.tables, *(each for log in self.logs for each in (log.table, *log.joins))]
        unused = [each.file for each in self.samples if each not in (*used, self.outcome and self.outcome.table)]
        return [
            block("people", self._people()),
            [*self._label(), *self._cutoff()],
            ["logs:", *indented(logs)] if logs else [],
            self._lists(),
            [remark(f"CHECK: found no use for {', '.join(unused)}.")] if unused else [],
        ]

    @property
    def _predicts_leaving(self) -> bool:
        """Subscribers leave on dates of their own, and have no outcome but their current status."""
        people, activity, outcome = self.people, self.activity, self.outcome
        if not (activity and (left := activity.left_at)) or left not in people.columns[left].dates:
            return False
        is_stated = outcome and (outcome.table not in people.tables or Hint.OUTCOME.fits(outcome.column))
        return not (activity.starts_at or people.term or is_stated)

    def _people(self) -> list[Entry]:
        people, table, activity = self.people, self.people.table, self.activity
        if table is None:
            return [("key", people.key, "no file: everyone who appears in the log")]
        repeated = [name for name in (people.person, *Hint.PERSON.among(table.codes)) if name and table.holds_ids(name)]
        repeated = [name for name in repeated if table.codes[name] < table.rows[name].count()]
        person = people.person if len(people.key) > 1 else next(iter(repeated), None)
        entries: list[Entry] = [
            ("file", self.in_folder and table.file, "one row per prediction"),
            ("header", table.is_headerless and table.columns, "CHECK: the file has none"),
            ("rename", table.renamed, "one name for both ends of a foreign key"),
            ("join", [each.source | _matched_by(each, table) for each in people.joins], ""),
            ("key", people.key, ""),
            ("person", person, "CHECK: one person's rows are never on both sides of a fold"),
        ]
        if activity is None:
            return entries
        role = Hint.STAFF.first(table.classes)
        return [
            *entries,
            ("only", role and {role: text_of(table.rows[role].drop_nulls().mode().min())}, "CHECK: keeps staff out"),
            ("cohort", [name for name in people.groups if name != people.term], "people are compared within it"),
            ("term", people.term, "CHECK: list them under `terms` if their names are not in order of time"),
            ("starts_at", activity.starts_at, "CHECK: the date of each cohort's day 0"),
            ("joined_at", activity.joined_at, "CHECK: whoever joins after the cutoff is left out"),
            ("left_at", activity.left_at, "CHECK: whoever has left by the cutoff is left out"),
        ]

    def _label(self) -> list[str]:
        if self._predicts_leaving:
            return [line("label", {"leaves_within": "30d"}, "CHECK: how far ahead to look")]
        if outcome := self.outcome:
            table = outcome.table
            source = {} if table in self.people.tables else table.source | file_naming(table, self.people)
            label = source | {"column": outcome.column} | outcome.at_risk
            return [line("label", label, "CHECK: the outcome, and which of its values mean being at risk")]
        if self.logs:
            return [line("label", {"inactive_for": "30d"}, "TODO: found no outcome; this predicts 30 days of silence")]
        return [
            "# TODO: name the outcome, and which of its values mean being at risk.",
            "# label: {column: COLUMN, positive: [VALUE]}",
        ]

    def _cutoff(self) -> list[str]:
        if self.activity is None:
            return []
        times = self.logs[0].times
        if self.activity.starts_at or (times.dtype.is_numeric() and (times.abs() < 10_000).all()):
            return [line("cutoff", 27, "TODO: the last day that the model may see, counted from each cohort's start")]
        if self._predicts_leaving or not self.outcome:
            return [_LATEST]
        moments = moments_in_numbers(times) if times.dtype.is_numeric() else times.cast(pl.Datetime)
        middle = moments.to_frame().select(pl.first().median().dt.date()).item()
        return [line("cutoff", middle, "TODO: the last date that the model may see")]

    def _lists(self) -> list[str]:
        people, outcome = self.people, self.outcome.column if self.outcome else None
        codes = {name: table for name, table in people.columns.items() if name in table.codes and name != outcome}
        audit = Hint.AUDIT.among(name for name, table in codes.items() if 1 < table.codes[name] < MANY)
        show = [name for name, table in codes.items() if name not in people.key and _is_a_contact(table, name)]
        late = Hint.STATUS.among(people.columns) if self._predicts_leaving else []
        late += [outcome] if self._predicts_leaving and outcome and outcome not in late else []
        return [
            *[line("audit", audit, "accuracy is compared between these groups")] * bool(audit),
            *[line("show", show, "copied to the list of people to contact; never features")] * bool(show),
            line("drop", late, "CHECK: list every column that is filled in or changed after the prediction is due"),
        ]


def _matched_by(lookup: Sample, table: Sample) -> dict[str, list[str]]:
    """A database's tables may share a `name` or a `created_at` that has nothing to do with their link."""
    by = [name for name in lookup.links if name in table.links]
    return {"by": by} if lookup.is_unique(by) else {}


def _is_a_contact(table: Sample, name: str) -> bool:
    values = table.rows[name]
    if Hint.SHOW.fits(name) or holds_names(name):
        return table.codes[name] > min(2, len(values) // 4)
    return values.dtype == pl.String and values.head(20).str.contains(r"^\S+@\S+\.\w+$").any()
