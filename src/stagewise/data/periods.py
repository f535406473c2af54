"""An export's periods, each with the rows whose outcomes were known by its cutoff."""

from collections.abc import Iterator
from typing import NamedTuple

from stagewise.arrays import Mask
from stagewise.data.dataset import Dataset
from stagewise.recipe import Recipe


class Period(NamedTuple):
    name: str
    rows: Mask
    known: Mask  # the earlier rows that a model for it could have learnt from


def periods_of(people: Dataset) -> Iterator[Period]:
    """Earliest first. An outcome that nothing dates counts as known by the next period."""
    for code, name in enumerate(people.periods.levels) if people.periods else ():
        assert people.periods
        rows, known = people.periods.codes == code, (people.periods.codes >= 0) & (people.periods.codes < code)
        if people.known_at is not None and people.moments is not None:
            known &= people.known_at <= people.moments[rows].min()
        yield Period(name, rows, known)


def why_there_is_one_period(people: Dataset, recipe: Recipe) -> str:
    periods = list(periods_of(people))
    if len(periods) > 1 and not periods[-1].known.any():
        return f"No earlier outcome was known yet at the cutoff of {periods[-1].name}. Give earlier rows too."
    if recipe.people.term:
        return f"Only one {recipe.people.term!r} has enough of both outcomes."
    if recipe.cutoff == "latest" and recipe.snapshots > 1:
        needed = (recipe.days_seen or 0) + 2 * recipe.window
        return f"A second snapshot needs {needed} days of data: the look-back, and the label's window twice."
    if recipe.dated:
        return "Only one cutoff has enough of both outcomes. Give earlier dates too."
    return "Nothing says which rows are later. If a column does, name it with --time."
