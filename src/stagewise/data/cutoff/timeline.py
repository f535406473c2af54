"""How far an export goes, and which days to train at."""

import datetime
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stagewise.arrays import Floats
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.dataset import Cutoff
from stagewise.data.tables.activity import Activity
from stagewise.data.tables.clock import Clock, date_of, day_of, end_of
from stagewise.data.tables.history import HistoryTable
from stagewise.data.tables.log import EventLog
from stagewise.data.tables.roster import Roster
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

_MOST_WEEKS = 104


@dataclass(frozen=True)
class Timeline:
    recipe: Recipe
    roster: Roster
    logs: Mapping[str, EventLog]
    as_of: Cutoff = None  # the user's word for the last day that the export covers
    histories: Sequence[HistoryTable] = ()

    @property
    def activity(self) -> EventLog:
        """The first log, which tells how far the export goes."""
        return next(iter(self.logs.values()))

    @cached_property
    def end(self) -> Floats:
        """For each person, the export's last complete day. It does not depend on who is in the people table."""
        if self.as_of is not None:
            return Clock(self.recipe).days(self.as_of, self.roster.start)
        if self.logs:
            end = self.activity.whole.last_complete_day
        else:
            end = self.comings_and_goings.days[-1] if self.comings_and_goings else np.nan
        if np.isnan(end):
            raise StagewiseError(
                "The data has no dated event, so there is no telling how far it goes. Check that the log is "
                "complete, or give --as-of."
            )
        return np.full(max(len(self.roster), 1), float(end))

    @property
    def last_moment(self) -> Floats:
        """For each person, how far the export goes, with the part of a day that it may end in."""
        end = end_of(self.end[: len(self.roster)])
        return np.full(len(end), self.activity.whole.last_moment) if self.logs and self.as_of is None else end

    @property
    def own_days(self) -> Floats:
        assert self.roster.cutoff is not None
        return self.roster.cutoff // MICROSECONDS_A_DAY

    def first_days(self) -> Floats | None:
        """Each person's earliest cutoff. None for a plain table."""
        if self.recipe.own_cutoff:
            return self.own_days
        if (first := self.cutoffs()[0]) is None:
            return None
        return Clock(self.recipe).days(self.period_ends(first)[0], self.roster.start)

    @cached_property
    def comings_and_goings(self) -> Activity:
        days = np.append(self.roster.joined, self.roster.left)
        return Activity.of(days[~np.isnan(days)]).without_strays(Clock(self.recipe).latest_possible())

    @property
    def first_day(self) -> float:
        """Of the first log, or else of the people table. Infinite if there is none."""
        if not self.logs:
            return float(np.fmin.reduce(self.roster.joined, initial=np.inf))
        backwards = self.activity.whole.everyone.reversed().without_strays()
        return -float(backwards.days[-1]) if backwards else np.inf

    def cohort_ends(self, share: float = 1) -> Floats:
        """For each person, the day on which their cohort's log, or this share of it, is over; NaN if it has none."""
        ends = np.full(len(self.roster.cohort_names), np.nan)
        for code, activity in self.activity.whole.by_cohort.items():
            ends[code] = activity.days[np.searchsorted(np.cumsum(activity.people), share * activity.people.sum())]
        return ends[self.roster.cohort_codes]

    def cutoffs(self) -> list[Cutoff]:
        cutoff = self.recipe.cutoff
        if cutoff == "weekly":
            return list(self._weeks())
        if cutoff == "latest":
            return [date_of(self.end[0] - self.recipe.window)]
        # Several dates are snapshots for one stack, which is named after the last.
        return list(cutoff[-1:] if self.recipe.dated else cutoff) if isinstance(cutoff, list) else [None]

    def training_days(self, cutoff: Cutoff, later: bool = False) -> dict[str, Floats]:
        """For each period that gives this cutoff's stack labelled rows, everyone's last day seen."""
        if cutoff is None:
            return {"": self.own_days} if self.recipe.own_cutoff else {}
        ends = self.later_period_ends(cutoff) if later else self.period_ends(cutoff)
        return {str(each): Clock(self.recipe).days(each, self.roster.start) for each in ends}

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
        return self._snapshots(day_of(cutoff), -np.inf)

    def later_period_ends(self, trained: int | datetime.date) -> list[int | datetime.date]:
        """The days on which to judge a dated model: those whose outcomes came after all that it learnt, if any."""
        recipe, window = self.recipe, self.recipe.window
        if not (recipe.dated and isinstance(trained, datetime.date)):
            return [trained]
        if not window:  # the label's column has no date, so the user says from when it counts
            return self.period_ends(trained) if self.as_of is None else [self.as_of]
        latest, learnt_up_to = int(self.end[0]) - window, day_of(trained) + window
        if latest >= learnt_up_to:
            return self._snapshots(latest, learnt_up_to)
        if recipe.cutoff == "latest" and latest > day_of(trained):
            raise StagewiseError(
                f"The model learnt from outcomes up to {date_of(learnt_up_to)}. To judge it on later ones, "
                f"the data must reach {date_of(learnt_up_to + window)}."
            )
        return self.period_ends(trained)

    def _snapshots(self, latest: int, earliest: float) -> list[int | datetime.date]:
        """One window apart. One with a shorter past than the others would have smaller counts."""
        earliest = min(max(earliest, self.first_day + (self.recipe.days_seen or 0) - 1), latest)
        days = range(latest, int(earliest) - 1, -self.recipe.window)
        still_open = -(
            (self.recipe.window - self.recipe.longest_window) // self.recipe.window
        )  # for the longest window
        return [date_of(day) for day in reversed(days[: self.recipe.snapshots + still_open])]

    def _weeks(self) -> range:
        """The end of each week that most cohorts last through. A label that needs a window needs it in all."""
        ends, window, roster = self.cohort_ends(), self.recipe.window, self.roster
        ends = (ends if self.as_of is None else np.minimum(ends, self.end)) - roster.start
        ends = ends[np.unique(roster.cohort_codes, return_index=True)[1]]
        ends = ends[~np.isnan(ends)]
        last = (ends.min() - window - 1 if window else np.median(ends)) if len(ends) else 0
        if last < 6:
            raise StagewiseError(
                f"`cutoff: weekly` needs a week of events, and the log {self.activity.name!r} has less."
            )
        return range(6, int(last) + 1, 7)[:_MOST_WEEKS]
