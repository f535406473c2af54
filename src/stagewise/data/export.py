"""A user's data under a recipe, from files or from a request: the one door to a `Dataset`."""

import datetime
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from stagewise.arrays import Floats
from stagewise.data.checks.identifiers import attribute_columns
from stagewise.data.checks.resolving import resolve
from stagewise.data.columns.codes import respell
from stagewise.data.cutoff.elsewhere import Circles
from stagewise.data.cutoff.selection import Scoring, labelled_rows, rows_to_score
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.files.reading import from_pandas
from stagewise.data.files.tables import Files
from stagewise.data.sources.clock import Clock
from stagewise.data.sources.from_files import locate, open_files
from stagewise.data.sources.from_request import (
    AS_OF,
    as_json_rows,
    example_request,
    needs_as_of,
    open_request,
    reached_in_request,
    request_columns,
    written_day,
)
from stagewise.data.sources.labels import meaning
from stagewise.data.sources.log import POSITION, LogSource
from stagewise.data.sources.roster import Roster
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

__all__ = ["Export", "Scoring", "example_request", "request_columns"]

logger = logging.getLogger(__name__)


class Export:
    """
    >>> recipe = Recipe.parse({"name": "pupils", "label": {"column": "left"}})
    >>> table = pd.DataFrame({"age": [19, 23, 31], "left": ["no", "yes", "no"]})
    >>> Export.open(recipe, table).labelled(None).labels.tolist()
    [0, 1, 0]
    """

    def __init__(self, recipe: Recipe, roster: Roster, logs: Mapping[str, LogSource], files: Files | None) -> None:
        if recipe.people_from_log and not recipe.people.joined_at:
            # Before their first event, nobody knew of them.
            roster = replace(roster, joined=next(iter(logs.values())).span.first)
        self._timeline = Timeline(recipe, roster, logs)
        self._files = files  # a request has none

    @classmethod
    def open(cls, recipe: Recipe, source: Path | pd.DataFrame) -> Self:
        """A folder of files, one file, or a plain table in memory."""
        if isinstance(source, pd.DataFrame):
            if recipe.logs:
                raise StagewiseError(
                    f"The recipe {recipe.name!r} has logs, so its data is a folder or a file, not a DataFrame. "
                    "Save the tables and give their path."
                )
            files = Files(Path(), recipe)
            table = respell(from_pandas(source, files.habits(recipe.people)), recipe.columns)
        else:
            files, table = locate(recipe, Path(source)), None
        return cls(recipe, *open_files(recipe, files, table), files)

    @classmethod
    def from_request(cls, recipe: Recipe, frame: pd.DataFrame) -> Self:
        """One row for each enrolment: its people columns, and under each log's name a list of events."""
        return cls(recipe, *open_request(recipe, frame), None)

    def resolved(self) -> Recipe:
        """The recipe with all that had to be inferred, so that a model needs nothing else to score."""
        return self._resolved

    def cutoffs(self) -> list[Cutoff]:
        """One for each stack to train."""
        return self._timeline.cutoffs()

    def labelled(self, cutoff: Cutoff) -> Dataset:
        """The rows to train on or evaluate with: those who were present at the cutoff and whose outcome is known."""
        return labelled_rows(replace(self._timeline, recipe=self._resolved), self._own_files, cutoff)

    def present(self, cutoffs: Sequence[Cutoff], as_of: int | datetime.date | None = None) -> Scoring:
        """The people to score, each at the latest of the cutoffs that they have reached."""
        timeline = self._timeline
        if "_resolved" in vars(self):
            timeline = replace(timeline, recipe=self._resolved)
        days = [cutoff for cutoff in cutoffs if cutoff is not None]
        return rows_to_score(timeline, days, self._reached(days, as_of) if days else None, self._files is not None)

    def as_request(self, as_of: int | datetime.date | None = None) -> list[dict[str, Any]]:
        """Every row of the people table as a JSON-ready request, with nothing in it from after `as_of`."""
        recipe, roster = self._timeline.recipe, self._timeline.roster
        names = dict.fromkeys([*request_columns(recipe), *attribute_columns(recipe, roster.frame)])
        rows = as_json_rows(roster.frame.select(roster.frame[name] for name in names if name in roster.frame.columns))
        if not (cutoffs := [cutoff for cutoff in self.cutoffs() if cutoff is not None]):
            return rows
        reached, circles = self._reached(cutoffs, as_of), Circles.of(roster, recipe)
        # An enrolment that began earlier is seen further by the same person's later ones.
        horizon = circles.latest(reached) if circles else reached
        for row, day, leaves_later in zip(rows, reached, roster.left > horizon, strict=True):
            row |= {name: [] for name in recipe.logs}
            row |= {AS_OF: written_day(day, recipe)} if needs_as_of(recipe) or as_of is not None else {}
            row |= {str(recipe.people.left_at): None} if leaves_later else {}
        for name, source in self._timeline.logs.items():
            events = source.until(horizon)
            events = events.drop_nulls([POSITION, str(source.log.time)]).select(POSITION, *source.log.columns)
            for event in as_json_rows(events.collect()):
                rows[event.pop(POSITION)][name].append(event)
        return rows

    @cached_property
    def _resolved(self) -> Recipe:
        recipe = resolve(self._timeline, self._own_files)
        if recipe.label:
            logger.info("At risk (the positive class): %s.", meaning(recipe.label))
        return recipe

    @property
    def _own_files(self) -> Files:
        if self._files is None:
            raise StagewiseError("A request can only be scored. Train and evaluate on files.")
        return self._files

    def _reached(self, cutoffs: Sequence[int | datetime.date], as_of: int | datetime.date | None) -> Floats:
        recipe, roster = self._timeline.recipe, self._timeline.roster
        if as_of is not None:
            return Clock(recipe).days(as_of, roster.start)
        if self._files:
            return self._timeline.reached(min(cutoffs), only_cutoff=len(cutoffs) == 1)
        return reached_in_request(recipe, roster, cutoffs)
