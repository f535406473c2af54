"""A first recipe for a user's own files, with every doubt marked for them to settle."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import yaml

from stagewise.data.columns.casting import text_of
from stagewise.data.columns.spellings import moments_in_numbers
from stagewise.data.drafting.survey import Role, Sample, survey
from stagewise.data.files.finding import stem

_AT_RISK = re.compile(r"(?i)fail|withdr|drop|churn|left|cancel|^(yes|true|1)$")
_MOST_CLASSES = 6
Lines = Iterator[str]


@dataclass(frozen=True)
class People:
    table: Sample | None  # none if they are only found in a log
    key: list[str]
    person: str
    joins: list[Sample]

    @property
    def tables(self) -> list[Sample]:
        return [self.table, *self.joins] if self.table else []

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.key, *(name for table in self.tables for name in table.columns)]))

    @property
    def are_subscribers(self) -> bool:
        """They leave on dates of their own, and have no outcome but their current status."""
        dates = [column.name for table in self.tables for column in table.rows if column.dtype.is_temporal()]
        of_a_course = [*Role.START.among(dates), *Role.TERM.among(self.columns), *Role.OUTCOME.among(self.columns)]
        return bool(Role.LEFT.among(dates)) and not of_a_course


def draft_recipe(path: Path) -> str:
    """Commented YAML for one table or a folder of them. It quotes column names and classes, and no other value."""
    samples, problems = survey(path)
    people = _find_people(samples)
    others = [each for each in samples if not any(each is own for own in people.tables)]
    logs = [each for each in others if each.days() and (people.person in each.columns or each.id_in_text())]
    lookups = [each for each in others if people.person not in each.columns and not each.id_in_text()]
    predicts_leaving = bool(logs) and people.are_subscribers and not any(map(_states_an_outcome, others))
    lines = [
        "# A draft, guessed from the names and first rows of your files. Settle each CHECK and TODO before training.",
        *(f"# TODO: {problem}" for problem in problems),
        _line("name", re.sub(r"[^\w.-]+", "_", stem(path.resolve()))),
        "",
        *_people(people, has_logs=bool(logs), in_folder=path.is_dir()),
        *(_leaving() if predicts_leaving else _label(people, others, logs)),
    ]
    if logs:
        lines += ["", "logs:"]
        lines += [line for log in logs for line in _log(log, people, lookups)]
        lines += [line for each in others if _is_sheet(each, people) for line in _grade_sheet(each, people)]
    lines.append("")
    for key, role, note in (
        ("audit", Role.AUDIT, "accuracy is compared between these groups"),
        ("show", Role.SHOW, "copied to the list of people to contact; never features"),
    ):
        lines += [_line(key, found, note)] if (found := role.among(people.columns)) else []
    late = Role.STATUS.among(people.columns) if predicts_leaving else []
    note = "CHECK: list every column that is filled in or changed after the prediction is due"
    lines.append(_line("drop", late, note))
    text = "\n".join(lines)
    unused = [each.file for each in samples if path.is_dir() and f"file: {_yaml(each.file)}" not in text]
    return text + (f"\n\n# CHECK: found no use for {', '.join(unused)}.\n" if unused else "\n")


def _find_people(samples: list[Sample]) -> People:
    """The table with one row per person or enrolment, and the tables that add columns to it."""
    found = []
    for table in samples:
        groups = list(dict.fromkeys([*Role.COHORT.among(table.columns), *Role.TERM.among(table.columns)]))
        for person in Role.PERSON.among(table.columns)[:1]:
            found += [(table, key) for key in ([person], [*groups, person]) if table.is_unique(key)][:1]
    if found:
        table, key = max(found, key=lambda each: _likeness_to_people(*each))
        joins = [each for each in samples if each is not table and not each.is_glob and each.is_unique(key)]
        joins = [each for each in joins if not _holds_only_outcomes(each, key)]  # a join is needed for scoring too
        groups = [*Role.COHORT.among(table.columns), *Role.TERM.among(table.columns)]
        joins += [each for each in samples if key[-1] not in each.columns and each.is_unique(each.shared(groups))]
        return People(table, key, key[-1], joins)
    largest = max(samples, key=lambda each: len(each.rows))
    person = Role.PERSON.first(largest.columns) or ("person_id" if largest.id_in_text() else "")
    if person and largest.days() and not Role.LABEL.first(largest.columns):
        return People(None, [person], person, [])
    return People(largest, [], person, [])


def _likeness_to_people(table: Sample, key: list[str]) -> tuple[int, ...]:
    return not _holds_only_outcomes(table, key), not table.is_glob, len(table.columns), len(table.rows)


def _holds_only_outcomes(table: Sample, key: list[str]) -> bool:
    groups = [*Role.COHORT.among(table.columns), *Role.TERM.among(table.columns)]
    rest = [name for name in table.columns if name not in (*key, *groups)]
    return len(rest) == 1 and bool(Role.LABEL.among(rest))


def _people(people: People, has_logs: bool, in_folder: bool) -> Lines:
    table, columns = people.table, people.columns
    entries = [_line("file", table.file, "one row per prediction")] if table and in_folder else []
    entries += [_line("header", table.columns, "CHECK: the file has none")] if table and table.is_headerless else []
    entries += [_line("join", [each.source for each in people.joins])] if people.joins else []
    if people.key:
        entries.append(_line("key", people.key, "" if table else "no file: everyone who appears in the log"))
    if table and (role := Role.STAFF.first(columns)) and has_logs:
        commonest = text_of(table.rows[role].drop_nulls().mode().sort().first())
        entries.append(_line("only", {role: commonest}, "CHECK: keeps staff out"))
    if table and (persons := [name for name in Role.PERSON.among(table.columns) if not table.is_unique([name])]):
        entries.append(_line("person", persons[0], "CHECK: one person's rows are never on both sides of a fold"))
    if table and has_logs:
        term = Role.TERM.first(table.columns) or Role.TERM.first(columns)
        dates = [name for each in people.tables for name in each.days()]
        for key, value, note in (
            ("cohort", Role.COHORT.among(table.columns, but=[term]), "people are compared within their cohort"),
            ("term", term, "CHECK: list them under `terms` if their names are not in order of time"),
            ("starts_at", Role.START.first(dates), "CHECK: the date of each cohort's day 0"),
            ("joined_at", Role.JOINED.first(dates), "CHECK: whoever joins after the cutoff is left out"),
            ("left_at", Role.LEFT.first(dates), "CHECK: whoever has left by the cutoff is left out"),
        ):
            entries += [_line(key, value, note)] if value else []
    if entries:
        yield from ["people:", *(f"  {entry}" for entry in entries), ""]


def _states_an_outcome(table: Sample) -> bool:
    return not table.days() and bool(Role.LABEL.among(table.columns))


def _leaving() -> Lines:
    yield _line("label", {"leaves_within": "30d"}, "CHECK: how far ahead to look")
    yield _latest_cutoff()


def _label(people: People, others: list[Sample], logs: list[Sample]) -> Lines:
    own, sheets = people.tables, [each for each in others if _is_sheet(each, people)]
    by_column = {name: table for table in reversed([*own, *sheets]) for name in table.columns}
    if column := Role.LABEL.first(by_column):
        table = by_column[column]
        source = {} if any(table is each for each in own) else {**table.source, **_file_name(table, people)}
        label = source | {"column": column} | _at_risk(table.rows[column])
        yield _line("label", label, "CHECK: the outcome, and which of its values mean being at risk")
    elif logs:
        yield _line("label", {"inactive_for": "30d"}, "TODO: found no outcome; this predicts 30 days of silence")
    else:
        yield "# TODO: name the outcome, and which of its values mean being at risk."
        yield "# label: {column: COLUMN, positive: [VALUE]}"
    if not logs:
        return
    days = logs[0].rows[logs[0].days()[0]]
    is_offset = days.dtype.is_numeric() and (days.abs() < 10_000).all()
    if is_offset or Role.START.first(name for each in own for name in each.days()):
        yield _line("cutoff", 27, "TODO: the last day that the model may see, counted from each cohort's start")
    elif column:
        moments = moments_in_numbers(days) if days.dtype.is_numeric() else days.cast(pl.Datetime)
        middle = moments.to_frame().select(pl.first().median().dt.date()).item()
        yield _line("cutoff", middle, "TODO: the last date that the model may see")
    else:
        yield _latest_cutoff()


def _latest_cutoff() -> str:
    return _line("cutoff", "latest", "learns from past snapshots, and scores the present")


def _at_risk(values: pl.Series) -> dict[str, object]:
    counts = values.drop_nulls().alias("value").value_counts().sort("count", "value")
    if len(counts) > _MOST_CLASSES:
        return {"below": 50} if values.dtype.is_numeric() else {}
    classes = [str(text_of(each)) for each in counts["value"]]
    return {"positive": [each for each in classes if _AT_RISK.search(each)] or classes[:1]}


def _log(log: Sample, people: People, lookups: list[Sample]) -> Lines:
    taken = [*people.columns]
    time = log.days()[0]
    items = [name for name in Role.ID.among(log.columns, but=taken) if log.rows[name].n_unique() > 1]
    joins = [each for each in lookups if each.is_unique(each.shared(items))]
    joined = [name for each in joins for name in each.columns if name not in log.columns]
    numbers = [name for each in (log, *joins) for name in each.numbers() if name not in (*taken, *items, time)]
    values = Role.VALUE.among(numbers)
    lookup_days = [name for each in joins for name in each.days()] if values else []
    text = None if people.person in log.columns else log.id_in_text()
    yield "  " + _yaml(re.sub(r"\W+", "_", log.file).strip("_") or "log") + ":"
    for key, value, note in (
        ("file", log.file, ""),
        ("file_name_as", _file_name(log, people).get("file_name_as"), "CHECK: each file is named after it"),
        ("extract", text and {people.person: {"from": text[0], "pattern": text[1]}}, "CHECK: who did it"),
        ("join", [{"file": each.file, "by": each.shared(items)} for each in joins], ""),
        ("time", time, ""),
        ("event", Role.EVENT.first([*log.columns, *joined], but=[*taken, *items, time]), "the kind of event"),
        ("object", items[0] if items else None, "the item that it concerns"),
        ("count", Role.COUNT.first(numbers), "how many actions a row stands for"),
        ("values", values, "marks or amounts"),
        ("known_after", values and "0d", "TODO: how long until they are known; too short a time leaks the future"),
        ("weight", values and Role.WEIGHT.first(numbers), ""),
        ("due", items and (Role.DUE.first([*log.columns, *joined]) or next(iter(lookup_days), None)), "CHECK"),
    ):
        if value:
            yield f"    {_line(key, value, note)}"


def _is_sheet(table: Sample, people: People) -> bool:
    return people.person in table.columns and not table.days()


def _grade_sheet(sheet: Sample, people: People) -> Lines:
    """Left as a comment, since an undated mark is never a feature."""
    if marks := [name for name in sheet.numbers() if name not in (*people.key, *Role.LABEL.among(sheet.columns))]:
        entry = {"file": sheet.file, **_file_name(sheet, people), "marks": dict.fromkeys(marks, "DAY")}
        yield "  # TODO: to use these marks, give the day on which each column's were released."
        yield f"  # {_line('grades', entry)}"


def _file_name(table: Sample, people: People) -> dict[str, str]:
    """A file for each cohort says which only by its name."""
    missing = [name for name in people.key[:-1] if name not in table.columns]
    return {"file_name_as": missing[0]} if table.is_glob and missing else {}


def _line(key: str, value: object, note: str = "") -> str:
    entry = f"{key}: {_yaml(value)}"
    return f"{entry:<36}  # {note}" if note else entry


def _yaml(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)[1:-2]
