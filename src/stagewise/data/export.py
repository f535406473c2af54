"""A user's data under a recipe, from any source: the one door to a `Dataset`."""

import datetime
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.columns.names import require
from stagewise.data.columns.spellings import tidied
from stagewise.data.cutoff.late_dates import after_cutoff
from stagewise.data.cutoff.selection import Scoring, labelled_rows, rows_to_score
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.cutoff.view import View
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.schema.model import PEOPLE, Schema
from stagewise.data.schema.roles import tell_what_is_left_out, with_roles
from stagewise.data.sources.base import Source
from stagewise.data.sources.folder import Folder
from stagewise.data.sources.frames import Frame, from_pandas
from stagewise.data.sources.request import Request, example_request, request_columns
from stagewise.data.tables.assembling import Tables, describe
from stagewise.data.tables.clock import Clock
from stagewise.data.tables.labels import from_column, from_targets, meaning, outcomes, positive_classes
from stagewise.data.tables.opening import open_tables
from stagewise.errors import StagewiseError, did_you_mean, listing
from stagewise.recipe import Label, Recipe

__all__ = ["Export", "Scoring", "example_request", "request_columns"]

logger = logging.getLogger(__name__)


class Export:
    """With a model's schema it is read as training was. Without one, the schema is guessed from it.

    >>> recipe = Recipe.parse({"name": "pupils", "label": {"column": "left"}})
    >>> table = pd.DataFrame({"age": [19, 23, 31], "left": ["no", "yes", "no"]})
    >>> Export.open(recipe, table).labelled(None).labels.tolist()
    [0, 1, 0]
    """

    def __init__(self, recipe: Recipe, source: Source, schema: Schema | None = None) -> None:
        self.recipe, self._stored = recipe, schema
        self._tables = Tables(recipe, source, schema)
        self._read_ahead: dict[str, pl.DataFrame] | None = None
        roster, logs = open_tables(self._tables)
        if recipe.people_from_log and not recipe.people.joined_at:
            # Before their first event, nobody knew of them.
            roster = replace(roster, joined=next(iter(logs.values())).span.first)
        self.timeline = Timeline(recipe, roster, logs)
        if schema is None:
            self._guess_roles()
        self.timeline = replace(self.timeline, roster=replace(roster, schema=schema or self._tables.schema))

    @classmethod
    def open(cls, recipe: Recipe, data: Path | pd.DataFrame, schema: Schema | None = None) -> Self:
        """A folder of files, one file, or a plain table in memory."""
        return cls(
            recipe, Frame(data, recipe) if isinstance(data, pd.DataFrame) else Folder.at(Path(data), recipe), schema
        )

    @classmethod
    def from_request(cls, recipe: Recipe, frame: pd.DataFrame, schema: Schema | None = None) -> Self:
        """One row for each enrolment: its people columns, and under each log's name a list of events."""
        return cls(recipe, Request(frame, recipe), schema)

    @cached_property
    def schema(self) -> Schema:
        """All that a model needs, beside the recipe, to read other data in the same way."""
        if self._stored is not None:
            return self._stored
        label, positive = self.recipe.label, []
        if label and label.column and not self._tables.source.is_request:
            values = self._outcomes  # first, since reading them adds to the schema
            positive = positive_classes(values, label.positive) if label.below is None else []
        schema = self._tables.schema.model_copy(update={"positive": positive})
        if label:
            logger.info("At risk (the positive class): %s.", meaning(schema.settled(label)))
        return schema

    @property
    def schema_so_far(self) -> Schema:
        """Without the positive class, which may be what is wrong."""
        return self._tables.schema

    def spans(self) -> list[str]:
        """In words, the days that each log covers."""
        day, spans = Clock(self.recipe).name, {name: log.span for name, log in self.timeline.logs.items()}
        ends = {name: (np.fmin.reduce(span.first), np.fmax.reduce(span.last)) for name, span in spans.items()}
        return [f"The log {name!r} runs from {day(a)} to {day(b)}." for name, (a, b) in ends.items() if not np.isnan(b)]

    def cutoffs(self) -> list[Cutoff]:
        """One for each stack to train."""
        return self.timeline.cutoffs()

    def read_ahead(self, cutoffs: Sequence[Cutoff]) -> None:
        """Read and code each log once, for all these cutoffs."""
        if len(cutoffs) > 1:
            days = [day for each in cutoffs if each is not None for day in self.timeline.training_days(each).values()]
            self._read_ahead = View(self.timeline, days, self._label.inactive_for or 0).entries

    def labelled(self, cutoff: Cutoff) -> Dataset:
        """The rows to train on or evaluate with: those who were present at the cutoff and whose outcome is known."""
        return labelled_rows(self.timeline, cutoff, self._stated_labels, self._read_ahead)

    def with_outcomes(self, cutoff: Cutoff, outcomes: pd.Series) -> Dataset:
        """Like `labelled`, for a request, whose outcomes are given beside it."""
        recipe, reached, values = self.recipe, None, from_pandas(outcomes.to_frame()).to_series()
        stored = [column for part in self.schema.columns.values() for column in part.values() if column.role == "label"]
        if values.dtype == pl.String:
            values = tidied(values, stored[0].blanks) if stored else tidied(values)
        labels = from_targets(values, self.schema.settled(self._label))
        if cutoff is not None:
            reached = self.reached([cutoff], None)
            if not recipe.dated:  # whoever has left since the cutoff is an outcome, and stays in
                reached = np.minimum(reached, Clock(recipe).days(cutoff, self.timeline.roster.start))
        scoring = rows_to_score(self.timeline, [] if cutoff is None else [cutoff], reached, False, ~np.isnan(labels))
        if not scoring.parts or not len(people := scoring.parts[0][1]):
            dated = " Give each row its `as_of`, the day from which its outcome counts." * recipe.dated
            raise StagewiseError(f"No row both has a known outcome and can be scored.{dated}")
        return replace(people, labels=labels[people.position].astype(np.int8))

    def leavers(self, dataset: Dataset) -> Mask:
        """Which of its rows have left since the cutoff. That may check a feature, but never be one."""
        return self.timeline.roster.left[dataset.position] <= Clock(self.recipe).latest_possible()

    def present(self, cutoffs: Sequence[Cutoff], as_of: int | datetime.date | None = None) -> Scoring:
        """The people to score, each at the latest of the cutoffs that they have reached."""
        days = [cutoff for cutoff in cutoffs if cutoff is not None]
        reached = self.reached(days, as_of) if days else None
        return rows_to_score(self.timeline, days, reached, from_files=not self._tables.source.is_request)

    def reached(self, cutoffs: Sequence[int | datetime.date], as_of: int | datetime.date | None) -> Floats:
        """The day that each row of the people table has got to."""
        if as_of is not None:
            return Clock(self.recipe).days(as_of, self.timeline.roster.start)
        if self._tables.source.is_request:
            return self.timeline.reached_in_request(cutoffs)
        return self.timeline.reached(min(cutoffs), only_cutoff=len(cutoffs) == 1)

    @property
    def _label(self) -> Label:
        if self.recipe.label is None:
            raise StagewiseError("Say what to predict: --target for a column, or `label` in the recipe.")
        return self.recipe.label

    @cached_property
    def _outcomes(self) -> pl.Series:
        return outcomes(self._tables, self._label, self.timeline.roster.frame)

    @cached_property
    def _stated_labels(self) -> Floats:
        label = self.schema.settled(self._label)
        return from_column(self._outcomes, label) if label.column else np.zeros(len(self.timeline.roster))

    def _guess_roles(self) -> None:
        recipe, tables, people = self.recipe, self._tables, self.timeline.roster.frame
        if not tables.source.is_request:
            named = [*recipe.people.columns, *recipe.audit, *recipe.drop, *recipe.known_in_time]
            require(people, named, describe(recipe.people))
            if absent := [name for name in recipe.show if name not in people.columns]:
                logger.warning("`show` names %s, which the people table does not have.", listing(absent))
            known = {name for part in tables.columns.values() for name in part}
            for name in recipe.columns.keys() - known - {recipe.label and recipe.label.column}:
                logger.warning("`columns` names %r, which no table has.%s", name, did_you_mean(name, known))
        is_late = partial(after_cutoff, timeline=self.timeline)
        tables.columns[PEOPLE] |= with_roles(tables.columns[PEOPLE], people, recipe, is_late, self._undated_marks())
        tell_what_is_left_out(tables.columns[PEOPLE])

    def _undated_marks(self) -> set[str]:
        """The columns that reach the people table from a grade sheet, where they have no date."""
        recipe, folder = self.recipe, self._tables.source
        if not isinstance(folder, Folder):
            return set()
        sheets = {path.resolve() for log in recipe.logs.values() if log.marks for path in folder.paths(log)}
        tables = [
            table for table in recipe.people.tables if sheets and sheets & {*map(Path.resolve, folder.paths(table))}
        ]
        return {name for table in tables for name in self._tables.read(PEOPLE, table).collect_schema()}
