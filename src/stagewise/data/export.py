"""A user's data under a recipe, from any source: the one door to a `Dataset`."""

import datetime
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import polars as pl

from stagewise.arrays import Floats, Mask
from stagewise.data.attributes import decide_roles
from stagewise.data.checks.catalog import GIVEAWAY, check_names
from stagewise.data.checks.evidence import Evidence, Purpose
from stagewise.data.checks.findings import Findings
from stagewise.data.checks.giveaways import giveaways
from stagewise.data.checks.profile import ExportProfile
from stagewise.data.columns.names import require
from stagewise.data.columns.spellings import tidied
from stagewise.data.cutoff.elsewhere import has_copied_logs
from stagewise.data.cutoff.present import reached_in_files, reached_in_request, reached_own_cutoff
from stagewise.data.cutoff.timeline import Timeline
from stagewise.data.cutoff.view import View
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.schema.model import Schema
from stagewise.data.selection import Scoring, Selection
from stagewise.data.sources.base import Source
from stagewise.data.sources.frames import from_pandas
from stagewise.data.sources.opening import Data, source_of
from stagewise.data.sources.request import Request, example_request, request_columns
from stagewise.data.tables.assembling import Tables
from stagewise.data.tables.clock import Clock, day_of
from stagewise.data.tables.history import open_histories
from stagewise.data.tables.joins import describe
from stagewise.data.tables.labels import classes_of, from_column, from_targets, meaning, outcomes, positive_classes
from stagewise.data.tables.opening import open_tables
from stagewise.errors import StagewiseError
from stagewise.notation import listed, parse_day
from stagewise.recipe import Label, Recipe
from stagewise.risks import has_both_outcomes

__all__ = ["Export", "ExportOptions", "Scoring", "example_request", "request_columns"]

logger = logging.getLogger(__name__)

_SHORTEST_LOOK_BACK = 7


@dataclass(frozen=True)
class ExportOptions:
    """What the user says of this one export."""

    as_of: Cutoff = None  # the last day that it covers
    findings: Findings = field(default_factory=Findings)  # knows which to accept, and gathers all that is found

    @classmethod
    def parse(cls, as_of: object = None, accept: str | Sequence[str] | None = None) -> Self:
        names = [name.strip() for each in listed(accept) or () for name in each.split(",")]
        check_names(names)
        return cls(None if as_of is None else parse_day(as_of), Findings(names))


class Export:
    """With a model's schema it is read as training was. Without one, the schema is guessed from it.

    >>> recipe = Recipe.parse({"name": "pupils", "label": {"column": "left"}})
    >>> table = pd.DataFrame({"age": [19, 23, 31], "left": ["no", "yes", "no"]})
    >>> Export.open(recipe, table).labelled(None).labels.tolist()
    [0, 1, 0]
    """

    def __init__(
        self, recipe: Recipe, source: Source, schema: Schema | None = None, options: ExportOptions | None = None
    ) -> None:
        options = options or ExportOptions()
        self._stored, self.findings = schema, options.findings
        self._tables = Tables(schema.with_its_clock(recipe) if schema else recipe, source, schema)
        self._read_ahead: View | None = None
        recipe, roster, logs = open_tables(self._tables)
        histories = open_histories(self._tables, recipe, roster.frame)
        self.recipe, self.timeline = recipe, Timeline(recipe, roster, logs, options.as_of, histories)
        self._look_back = schema.look_back if schema else self._shortened_look_back()
        if self._look_back and self._look_back >= _SHORTEST_LOOK_BACK:
            self.timeline = replace(self.timeline, recipe=recipe.model_copy(update={"look_back": self._look_back}))
        if schema is None:
            decide_roles(self._tables, self.timeline)
        roster = replace(roster, schema=schema or self._tables.schema)
        if schema is None and logs and not source.is_request and has_copied_logs(roster, self.timeline.activity):
            logger.info("A person's rows hold copies of the same events, so they do not count as other enrolments.")
            roster = replace(roster, schema=roster.schema.model_copy(update={"has_copied_logs": True}))
        self.timeline = replace(self.timeline, roster=roster)

    @classmethod
    def open(
        cls,
        recipe: Recipe,
        data: Data,
        schema: Schema | None = None,
        options: ExportOptions | None = None,
    ) -> Self:
        source = source_of(data, recipe, options.as_of if options else None, is_training=schema is None)
        return cls(recipe, source, schema, options)

    @classmethod
    def from_request(
        cls, recipe: Recipe, frame: pd.DataFrame, schema: Schema | None = None, as_of: Cutoff = None
    ) -> Self:
        """One row for each enrolment: its people columns, and under each log's name a list of events."""
        fields = {name: schema.in_role("feature", f"history.{name}") for name in recipe.histories} if schema else {}
        return cls(recipe, Request(frame, recipe, fields), schema, ExportOptions(as_of))

    @cached_property
    def schema(self) -> Schema:
        """All that a model needs, beside the recipe, to read other data in the same way."""
        if self._stored is not None:
            return self._stored
        label, positive = self.recipe.label, []
        if label and label.column and not self._tables.source.is_request:
            values = self._outcomes  # first, since reading them adds to the schema
            positive = positive_classes(values, label.positive) if label.below is None else []
        found = {
            "positive": positive,
            "look_back": self._look_back,
            "counts_days": bool(self.recipe.own_cutoff and not self.recipe.dated),
            "has_copied_logs": self.timeline.roster.schema.has_copied_logs,
        }
        schema = self._tables.schema.model_copy(update=found)
        if label:
            logger.info("At risk (the positive class): %s.", meaning(schema.settled(label)))
        return schema

    @property
    def schema_so_far(self) -> Schema:
        """Without the positive class, which may be what is wrong."""
        return self._tables.schema

    def spans(self) -> list[str]:
        """In words, the days that each log covers."""
        day, logs = Clock(self.recipe).name, self.timeline.logs
        days = {name: log.whole.everyone.days for name, log in logs.items()}
        return [
            f"The log {name!r} runs from {day(each[0])} to {day(each[-1])}." for name, each in days.items() if len(each)
        ]

    def cutoffs(self) -> list[Cutoff]:
        """One for each stack to train."""
        return self.timeline.cutoffs()

    def read_ahead(self, cutoffs: Sequence[Cutoff]) -> None:
        """Read and code each log once, for all these cutoffs."""
        if len(cutoffs) > 1:
            days = [day for each in cutoffs if each is not None for day in self.timeline.training_days(each).values()]
            self._read_ahead = View(self.timeline, days, self.recipe.days_ahead)

    def to_train_on(self, cutoff: Cutoff) -> tuple[Dataset, ExportProfile]:
        """The labelled rows, once they are known to be fit to learn from; and what later exports should look like."""
        people, evidence = self._labelled(cutoff, "training", None, later=False)
        assert people.labels is not None
        if not has_both_outcomes(people.labels):
            raise StagewiseError(
                f"Of the {len(people):,} rows to learn from, {'everybody' if people.labels.any() else 'nobody'} is at "
                "risk, and training needs both classes. Check --positive, or the recipe's `label` and `cutoff`."
            )
        # Who has left since the cutoff may check a feature, but never be one.
        leavers = self.timeline.roster.left[people.position] <= Clock(self.recipe).latest_possible()
        self.findings.weigh(GIVEAWAY, giveaways(people, self.recipe, leavers), np.ones(len(people), bool))
        return people, evidence.profile(self.findings.accepted)

    def labelled(self, cutoff: Cutoff) -> Dataset:
        """Those who were present at the cutoff, and whose outcome is known."""
        return self._labelled(cutoff, "training", None, later=False)[0]

    def to_judge_by(self, cutoff: Cutoff, trained: ExportProfile | None, later: bool = True) -> Dataset:
        """Labelled rows for a model. For a dated one, `later` takes outcomes from after those that it learnt."""
        return self._labelled(cutoff, "evaluating", trained, later or self.recipe.cutoff == "latest")[0]

    def with_outcomes(self, cutoff: Cutoff, outcomes: pd.Series) -> Dataset:
        """Like `labelled`, for a request, whose outcomes are given beside it."""
        recipe, reached, values = self.recipe, None, from_pandas(outcomes.to_frame()).to_series()
        stored = [column for part in self.schema.columns.values() for column in part.values() if column.role == "label"]
        if values.dtype == pl.String:
            values = tidied(values, stored[0].blanks) if stored else tidied(values)
        labels = from_targets(values, self.schema.settled(self._label))
        if recipe.own_cutoff:
            reached = self.reached([])
        elif cutoff is not None:
            reached = self.reached([cutoff])
            if not recipe.dated:  # whoever has left since the cutoff is an outcome, and stays in
                reached = np.minimum(reached, Clock(recipe).days(cutoff, self.timeline.roster.start))
        selection = Selection(self.timeline, "evaluating", None)
        weights, among = self._weights(~np.isnan(labels)), ~np.isnan(labels)
        among &= weights is None or weights > 0
        scoring = selection.present([] if cutoff is None else [cutoff], reached, among=among)
        if not scoring.parts or not len(people := scoring.parts[0][1]):
            dated = " Give each row its `as_of`, the day from which its outcome counts." * recipe.dated
            raise StagewiseError(f"No row both has a known outcome and can be scored.{dated}")
        return _weighted(replace(people, labels=labels[people.position].astype(np.int8)), weights)

    def present(self, cutoffs: Sequence[Cutoff], trained: Sequence[ExportProfile | None] = ()) -> Scoring:
        """The people to score, each at the latest of the cutoffs that they have reached."""
        days = [cutoff for cutoff in cutoffs if cutoff is not None]
        selection = Selection(self.timeline, "scoring", None if self._tables.source.is_request else self.findings)
        return selection.present(days, self.reached(days) if self.recipe.cutoff else None, trained)

    def to_refresh(
        self, cutoffs: Sequence[int | datetime.date], trained: Sequence[ExportProfile | None]
    ) -> Iterator[tuple[int, Dataset, ExportProfile]]:
        """For each cutoff, everyone who has reached it, as they were then. Any fault is a refusal."""
        if self.recipe.own_cutoff:  # such a model compares nobody with others
            return
        reached, selection = self.reached(cutoffs), Selection(self.timeline, "refreshing", self.findings)
        latest = selection.present(cutoffs, reached, trained)
        for index, cutoff in enumerate(cutoffs[: max(latest.evidence) + 1]):
            day = reached if self.recipe.dated else Clock(self.recipe).days(cutoff, self.timeline.roster.start)
            own = (
                selection.present([cutoff], np.fmin(reached, day), trained[index : index + 1])
                if len(cutoffs) > 1
                else latest
            )
            self.findings.refuse_any()
            yield index, own.parts[0][1], own.evidence[0].profile()

    def reached(self, cutoffs: Sequence[int | datetime.date]) -> Floats:
        """The day that each row of the people table has got to."""
        if self.recipe.own_cutoff:
            return reached_own_cutoff(self.timeline, self._tables.source.is_request)
        return (reached_in_request if self._tables.source.is_request else reached_in_files)(self.timeline, cutoffs)

    def _labelled(
        self, cutoff: Cutoff, purpose: Purpose, trained: ExportProfile | None, later: bool
    ) -> tuple[Dataset, Evidence]:
        if self.recipe.cutoff is None and self.timeline.as_of is not None:
            raise StagewiseError("--as-of needs a `cutoff`. A plain table does not show what it held on another day.")
        if self._look_back is not None and self._look_back < _SHORTEST_LOOK_BACK:
            raise StagewiseError(
                f"The log has less than {_SHORTEST_LOOK_BACK} days before the cutoff to learn from. Give a longer "
                "export, a later cutoff or a shorter window for the label."
            )
        label, periods = self._label, self.timeline.training_days(cutoff, later)
        stated, classes = self._stated_labels, classes_of(self._outcomes, label) if label.column else None
        if purpose == "training" and self.recipe.people.weight:
            require(self.timeline.roster.frame, [self.recipe.people.weight], describe(self.recipe.people))
        weights, selection = self._weights(~np.isnan(stated)), Selection(self.timeline, purpose, self.findings)
        people, evidence = selection.labelled(periods, stated, classes, trained, self._read_ahead, weights)
        if label.by_value:
            values = (label.model_copy(update={"positive": [each]}) for each in label.positive)
            found = [from_column(self._outcomes, each)[people.position] for each in values]
            people = replace(people, part_labels=dict(zip(label.parts, found, strict=True)))
        return _weighted(people, weights), evidence

    def _weights(self, among: Mask) -> Floats | None:
        name = self.recipe.people.weight
        if (weights := self.timeline.roster.weights(name, among)) is None and name:
            logger.info("There is no column %r, so every row counts the same.", name)
        return weights

    def _shortened_look_back(self) -> int | None:
        """Looking back further than the log goes, a model would learn from smaller counts than it meets in use."""
        recipe, timeline = self.recipe, self.timeline
        if (
            not (recipe.dated and recipe.days_seen and recipe.logs)
            or recipe.own_cutoff
            or self._tables.source.is_request
        ):
            return None
        first = recipe.cutoff[0] if isinstance(recipe.cutoff, list) else self.cutoffs()[0]
        assert isinstance(first, datetime.date)
        if not (days := day_of(first) - timeline.first_day + 1) < 0.9 * recipe.days_seen:
            return None
        days = max(days, 0)
        logger.info("The log begins %d days before %s, so the model looks back only that far.", days, first)
        return int(days)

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


def _weighted(people: Dataset, weights: Floats | None) -> Dataset:
    return people if weights is None else replace(people, weights=weights[people.position])
