"""A user's data under a recipe, from files or from a request: the one door to a `Dataset`."""

import datetime
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from stagewise.arrays import Floats, Mask
from stagewise.data.checks.resolving import resolve
from stagewise.data.cutoff.selection import Scoring, labelled_rows, rows_to_score
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.files.frames import from_pandas
from stagewise.data.files.tables import Files
from stagewise.data.sources.clock import Clock
from stagewise.data.sources.from_files import open_files
from stagewise.data.sources.from_request import example_request, open_request, reached_in_request, request_columns
from stagewise.data.sources.labels import from_targets, meaning
from stagewise.data.sources.log import LogSource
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
        self.timeline = Timeline(recipe, roster, logs)
        self._files = files  # a request has none
        self._is_resolved = False

    @classmethod
    def open(cls, recipe: Recipe, source: Path | pd.DataFrame) -> Self:
        """A folder of files, one file, or a plain table in memory."""
        return cls(recipe, *open_files(recipe, source))

    @classmethod
    def from_request(cls, recipe: Recipe, frame: pd.DataFrame) -> Self:
        """One row for each enrolment: its people columns, and under each log's name a list of events."""
        return cls(recipe, *open_request(recipe, frame), None)

    def resolved(self) -> Recipe:
        """The recipe with all that had to be inferred, so that a model needs nothing else to score."""
        if not self._is_resolved:
            recipe = resolve(self.timeline, self._own_files)
            self.timeline, self._is_resolved = replace(self.timeline, recipe=recipe), True
            if recipe.label:
                logger.info("At risk (the positive class): %s.", meaning(recipe.label))
        return self.timeline.recipe

    def cutoffs(self) -> list[Cutoff]:
        """One for each stack to train."""
        return self.timeline.cutoffs()

    def labelled(self, cutoff: Cutoff) -> Dataset:
        """The rows to train on or evaluate with: those who were present at the cutoff and whose outcome is known."""
        self.resolved()
        return labelled_rows(self.timeline, self._own_files, cutoff)

    def with_outcomes(self, cutoff: Cutoff, outcomes: pd.Series) -> Dataset:
        """Like `labelled`, for a request, whose outcomes are given beside it."""
        recipe, reached = self.timeline.recipe, None
        assert recipe.label
        labels = from_targets(from_pandas(outcomes.to_frame()).to_series(), recipe.label)
        if cutoff is not None:
            reached = self.reached([cutoff], None)
            if not recipe.dated:  # whoever has left since the cutoff is an outcome, and stays in
                reached = np.minimum(reached, Clock(recipe).days(cutoff, self.timeline.roster.start))
        scoring = rows_to_score(self.timeline, [] if cutoff is None else [cutoff], reached, False, ~np.isnan(labels))
        if not scoring.parts or not len(people := scoring.parts[0][1]):
            raise StagewiseError(f"No row has a known outcome{'' if cutoff is None else f' at cutoff {cutoff}'}.")
        return replace(people, labels=labels[people.position].astype(np.int8))

    def leavers(self, dataset: Dataset) -> Mask:
        """Which of its rows have left since the cutoff. That may check a feature, but never be one."""
        return self.timeline.roster.left[dataset.position] <= Clock(self.timeline.recipe).latest_possible()

    def present(self, cutoffs: Sequence[Cutoff], as_of: int | datetime.date | None = None) -> Scoring:
        """The people to score, each at the latest of the cutoffs that they have reached."""
        if self._files and not self.timeline.recipe.label:  # no training has checked such a recipe's attributes
            self.resolved()
        days = [cutoff for cutoff in cutoffs if cutoff is not None]
        return rows_to_score(self.timeline, days, self.reached(days, as_of) if days else None, self._files is not None)

    def reached(self, cutoffs: Sequence[int | datetime.date], as_of: int | datetime.date | None) -> Floats:
        """The day that each row of the people table has got to."""
        recipe, roster = self.timeline.recipe, self.timeline.roster
        if as_of is not None:
            return Clock(recipe).days(as_of, roster.start)
        if self._files:
            return self.timeline.reached(min(cutoffs), only_cutoff=len(cutoffs) == 1)
        return reached_in_request(recipe, roster, cutoffs)

    @property
    def _own_files(self) -> Files:
        if self._files is None:
            raise StagewiseError("A request can only be scored. Train and evaluate on files.")
        return self._files
