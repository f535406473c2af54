"""The column that says how things ended, and which of its values mean being at risk."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from stagewise.data.columns.casting import texts_of
from stagewise.data.drafting.activity import Activity
from stagewise.data.drafting.hints import BAD_END, YES, Hint
from stagewise.data.drafting.people import People, holds_only_outcomes
from stagewise.data.drafting.sample import MOST_CLASSES, Sample

_TELLING = 0.05  # a share of the differences in activity


@dataclass(frozen=True)
class Outcome:
    table: Sample
    column: str
    at_risk: dict[str, object]  # as `label` says it


class Signs(NamedTuple):
    """That a column of a few classes is the outcome, the most telling first."""

    name: int
    has_its_own_file: bool
    link_to_activity: float
    ends_the_table_with_a_verdict: bool
    has_a_bad_end: bool


def find_outcome(people: People, sheets: list[Sample], activity: Activity | None) -> Outcome | None:
    tables = [*(each for each in people.tables if each is people.table or people.person in each.columns), *sheets]
    found = [each for table in tables for each in _candidates(table, people, activity)]
    signs, best = max(reversed(found), key=lambda each: each[0], default=((), None))
    if any(signs):
        return best
    # Beside a log there is always silence to predict, so a column needs some sign. In a plain table the last will do.
    return _final_mark(tables) or (None if activity else best)


def _candidates(table: Sample, people: People, activity: Activity | None) -> Iterator[tuple[Signs, Outcome]]:
    taken = {*people.key, *people.groups, people.person, *Hint.AUDIT.among(table.classes)}
    named = Hint.OUTCOME.among(table.classes)[::-1]
    for name in table.classes:
        classes = _rarest_first(table.rows[name])
        if name in taken or (len(classes) == table.rows[name].count() and name not in named):
            continue  # the latter are no classes, but each person's own value
        link, quiet = _link_to_activity(table, name, people, activity)
        bad = list(filter(BAD_END.match, classes))
        yes = list(filter(YES.match, classes)) if len(classes) == 2 else []
        signs = Signs(
            named.index(name) + 1 if name in named else 0,
            table is not people.table and holds_only_outcomes(table, people.key),
            link,
            name == table.columns[-1] and bool(bad or yes),
            bool(bad),
        )
        yield signs, Outcome(table, name, {"positive": bad or quiet or yes or classes[:1]})


def _rarest_first(values: pl.Series) -> list[str]:
    return texts_of(values.drop_nulls().alias("value").value_counts().sort("count", "value")["value"]).to_list()


def _link_to_activity(table: Sample, name: str, people: People, activity: Activity | None) -> tuple[float, list[str]]:
    if activity is None:
        return 0, []
    link, quiet = activity.by_class(table.rows[[*table.shared(people.key), name]])
    return (link, texts_of(quiet).to_list()) if link > _TELLING else (0, [])


def _final_mark(tables: list[Sample]) -> Outcome | None:
    for table in tables:
        for name in (*Hint.OUTCOME.among(table.numbers), *Hint.TOTAL.among(table.numbers)):
            if table.rows[name].drop_nulls().n_unique() > MOST_CLASSES:
                return Outcome(table, name, {"below": _half_marks(table.rows[name])})
    return None


def _half_marks(marks: pl.Series) -> float:
    return next((most / 2 for most in (1, 10, 20) if (marks <= most).all()), 50)
