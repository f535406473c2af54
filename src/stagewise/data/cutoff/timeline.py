"""Which days to train at, and which day each person has reached."""

import datetime
import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.cutoff.coverage import GRACE_DAYS, SMALLEST_COHORT
from stagewise.data.dataset import Cutoff
from stagewise.data.sources.request import AS_OF
from stagewise.data.tables.clock import Clock, date_of, day_of
from stagewise.data.tables.ending import last_usual_day
from stagewise.data.tables.log import EventLog
from stagewise.data.tables.roster import Roster
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

logger = logging.getLogger(__name__)

_MOST_WEEKS = 104


@dataclass(frozen=True)
class Timeline:
    recipe: Recipe
    roster: Roster
    logs: Mapping[str, EventLog]

    @property
    def activity(self) -> EventLog:
        """The first log, which tells how far the export goes."""
        return next(iter(self.logs.values()))

    @property
    def end(self) -> float:
        """The export's last complete day."""
        if self.logs:
            end = self.activity.span.last_complete_day
        else:
            end = last_usual_day(np.append(self.roster.joined, self.roster.left), Clock(self.recipe).latest_possible())
        if np.isnan(end):
            raise StagewiseError(
                "The data has no dated event of anyone in the people table, so there is no telling how far it goes. "
                "Check that the log is complete and that its ids match."
            )
        return end

    def cutoffs(self) -> list[Cutoff]:
        cutoff = self.recipe.cutoff
        if cutoff == "weekly":
            return list(self._weeks())
        if cutoff == "latest":
            return [date_of(self.end - self.recipe.window)]
        # Several dates are snapshots for one stack, which is named after the last.
        return [None] if cutoff is None else list(cutoff[-1:] if self.recipe.dated else cutoff)

    def training_days(self, cutoff: int | datetime.date) -> dict[str, Floats]:
        """For each period that gives this cutoff's stack labelled rows, everyone's last day seen."""
        return {str(each): Clock(self.recipe).days(each, self.roster.start) for each in self.period_ends(cutoff)}

    def period_ends(self, cutoff: int | datetime.date) -> list[int | datetime.date]:
        """The days that give labelled rows to the stack of this cutoff, earliest first."""
        recipe, window = self.recipe, self.recipe.window
        if not (recipe.dated and isinstance(cutoff, datetime.date)):
            return [cutoff]
        if isinstance(recipe.cutoff, list):
            dates = [each for each in recipe.cutoff if isinstance(each, datetime.date) and each < cutoff] + [cutoff]
            if any((later - earlier).days < window for earlier, later in itertools.pairwise(dates)):
                raise StagewiseError(
                    f"Cutoffs must be at least {window} days apart, or one's outcome is the next's past."
                )
            return list(dates)
        latest, trained = int(self.end) - window, day_of(cutoff)
        if latest > trained:  # a newer export: only outcomes that the model has not seen
            if not (days := range(latest, trained + window - 1, -window)):
                raise StagewiseError(
                    f"The model learnt from outcomes up to {date_of(trained + window)}. To judge it on later ones, "
                    f"the data must reach {date_of(trained + 2 * window)}."
                )
        else:  # a snapshot with a shorter past than the others would have smaller counts
            known = self.activity.span.first if self.logs else self.roster.joined
            begin = np.fmin.reduce(known, initial=trained) + (recipe.days_seen or 0) - 1
            if begin > trained:
                logger.warning("The data begins less than `look_back` (%s days) before %s.", recipe.days_seen, cutoff)
            days = range(trained, min(int(begin), trained) - 1, -window)
        return [date_of(day) for day in reversed(days[: recipe.snapshots])]

    def reached(self, first_cutoff: int | datetime.date, only_cutoff: bool) -> Floats:
        """The day that each person has got to, judging by the files alone."""
        roster = self.roster
        if self.recipe.dated:
            return np.full(len(roster), self.end)
        first = Clock(self.recipe).days(first_cutoff, roster.start)
        if not self.logs or (only_cutoff and not self.recipe.on_calendar) or np.isnan(self.activity.span.last).all():
            return first
        if not self.recipe.on_calendar:
            return np.fmax(self._cohort_ends()[roster.cohort_codes], first)
        # A quiet last day, or a handful of quiet people, does not show that the export is older than the cutoff.
        end = np.full(len(roster), self.end)
        end = np.where((first - end <= GRACE_DAYS + 1) | (len(roster) < SMALLEST_COHORT), np.fmax(end, first), end)
        return np.fmin(end, first) if only_cutoff else end

    def reached_in_request(self, cutoffs: Sequence[int | datetime.date]) -> Floats:
        """The day that each row has got to. Events cannot tell, since silence is what the model looks for."""
        recipe, roster = self.recipe, self.roster
        clock, reached = Clock(recipe), np.full(len(roster), np.nan)
        if AS_OF in roster.frame.columns:
            day = clock.time(roster.frame, AS_OF).day.cast(pl.Float64)
            reached = roster.frame.with_columns(roster.start_column).select(day).to_series().to_numpy()
        if not (unstated := np.isnan(reached)).any():
            return reached
        if len(cutoffs) == 1 and not recipe.dated:
            return np.where(unstated, clock.days(cutoffs[0], roster.start), reached)
        if not recipe.on_calendar:
            raise StagewiseError(
                f"This model has several cutoffs, so give {AS_OF!r}: the last day that the events cover."
            )
        return np.where(unstated, clock.yesterday(), reached)

    def _cohort_ends(self, start: Floats | float = 0) -> Floats:
        ends = np.full(len(self.roster.cohort_names), np.nan)
        np.fmax.at(ends, self.roster.cohort_codes, self.activity.span.last - start)
        return ends

    def _weeks(self) -> range:
        """The end of each week that most cohorts last through. A label that needs a window needs it in all."""
        ends, window = self._cohort_ends(self.roster.start), self.recipe.window
        ends = ends[~np.isnan(ends)]
        last = (ends.min() - window - 1 if window else np.median(ends)) if len(ends) else 0
        if last < 6:
            raise StagewiseError(
                f"`cutoff: weekly` needs a week of events, and the log {self.activity.name!r} has less."
            )
        return range(6, int(last) + 1, 7)[:_MOST_WEEKS]
