"""An export's periods, each with the rows whose outcomes were known by its cutoff."""

from collections.abc import Iterator
from typing import NamedTuple

from stagewise.arrays import Floats, Mask
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.dataset import Dataset
from stagewise.data.tables.clock import end_of
from stagewise.recipe import Recipe


class Period(NamedTuple):
    name: str
    rows: Mask
    known: Mask  # the earlier rows that a model for it could have learnt from


def periods_of(people: Dataset, timeline: Timeline) -> Iterator[Period]:
    """Earliest first."""
    if people.periods is None:
        return
    codes, known_at = people.periods.codes, _outcomes_known_at(people, timeline)
    for code, name in enumerate(people.periods.levels):
        rows, known = codes == code, (codes >= 0) & (codes < code)
        if known_at is not None and people.moments is not None:
            known &= known_at <= people.moments[rows].min()
        yield Period(name, rows, known)


def dates_its_outcomes(people: Dataset, timeline: Timeline) -> bool:
    return _outcomes_known_at(people, timeline) is not None


def why_there_is_one_period(recipe: Recipe) -> str:
    if recipe.people.term:
        return f"Only one {recipe.people.term!r} has enough of both outcomes."
    if recipe.cutoff == "latest" and recipe.snapshots > 1:
        needed = (recipe.days_seen or 0) + 2 * recipe.window
        return f"A second snapshot needs {needed} days of data: the look-back, and the label's window twice."
    if recipe.dated:
        return "Only one cutoff has enough of both outcomes. Give earlier dates too."
    return "Nothing says which rows are later. If a column does, name it with --time."


def _outcomes_known_at(people: Dataset, timeline: Timeline) -> Floats | None:
    """When its window ends, or else its course. None if the data does not tell."""
    recipe = timeline.recipe
    if people.moments is None or not recipe.on_calendar:
        return None
    if recipe.window:
        return people.moments + recipe.window * MICROSECONDS_A_DAY
    if recipe.people.starts_at and timeline.logs:
        return end_of(timeline.cohort_ends()[people.position])
    return None
