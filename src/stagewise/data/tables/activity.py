"""How many people were active on each day, and where that really begins and ends."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints

UNLIKELY_SILENCE = 20  # active person-days that the recent pace would have brought
RECENT_DAYS = 28
_THIN_DAY, _THIN_TAIL, _SLIGHT = 0.25, 0.07, 0.03  # as shares of the usual


@dataclass(frozen=True)
class Activity:
    days: Ints  # ascending; only those on which someone was active
    people: Ints

    def __len__(self) -> int:
        return len(self.days)

    @classmethod
    def of(cls, days: Ints | Floats, people: Ints | None = None) -> Self:
        """From days that may repeat, each with a count or standing for one person."""
        first = int(days.min()) if len(days) else 0
        counts = np.bincount(days.astype(np.int64) - first, people)
        return cls(np.flatnonzero(counts) + first, counts[counts > 0].astype(np.int64))

    def between(self, first: float, last: float) -> "Activity":
        within = slice(np.searchsorted(self.days, first), np.searchsorted(self.days, last, "right"))
        return Activity(self.days[within], self.people[within])

    def reversed(self) -> "Activity":
        """With time running backwards, so that its beginning can be judged as an end."""
        return Activity(-self.days[::-1], self.people[::-1])

    def usual_week(self, until: int) -> Floats:
        """The mean number of people on each weekday in the weeks up to that day. Index it with `day % 7`."""
        first = max(until - RECENT_DAYS + 1, self.days[0])
        recent, weeks = self.between(first, until), np.bincount(np.arange(first, until + 1) % 7, minlength=7)
        return np.bincount(recent.days % 7, recent.people, 7) / np.maximum(weeks, 1)

    @property
    def pace(self) -> float:
        """People a day, at the end."""
        return float(self.usual_week(self.days[-1]).mean()) if len(self) else 0

    def without_strays(self, today: float = np.inf) -> "Activity":
        """Up to its real end. A few mistyped, scheduled or placeholder dates must not be taken for the present.

        >>> int(Activity.of(np.array([*range(100), 160, 9999])).without_strays(today=500).days[-1])
        99
        """
        past = self.between(-np.inf, today) or self
        later = past.people.sum() - np.cumsum(past.people)
        for place in np.flatnonzero(later <= max(3, 2 * past.people.max(initial=0)))[:-1]:
            recent, tail = past.between(past.days[place] - RECENT_DAYS + 1, past.days[place]), past.people[place + 1 :]
            week, level = past.usual_week(past.days[place]), np.median(recent.people)
            is_thin = len(recent) >= 7 and tail.max() <= max(2, _THIN_DAY * level) and tail.sum() <= max(3, 2 * level)
            usual = _person_days(week, past.days[place:], past.days[-1])
            if is_thin and usual[0] >= UNLIKELY_SILENCE and tail.sum() <= _THIN_TAIL * usual[0]:
                return past.between(-np.inf, past.days[place + np.argmax(_THIN_TAIL * usual - later[place:])])
        return past

    def without_slight_days(self) -> "Activity":
        """Without the days that have next to nobody. A misdated row must not hide a gap."""
        is_real = self.people > _SLIGHT * np.median(self.people) if len(self) else slice(0)
        return Activity(self.days[is_real], self.people[is_real])

    def opening_day(self) -> int:
        """The day on which a course gets going. Its staff may have been at work for weeks.

        >>> Activity(np.array([-30, -12, 0, 1, 2]), np.array([1, 1, 3, 40, 35])).opening_day()
        0
        """
        most = self.people.max()
        busy = self.days[np.argmax(self.people >= min(max(2, most / 5), most))]
        return int(self.between(busy - 3, busy).days[0])


def _person_days(week: Floats, after: Ints, until: int) -> Floats:
    """What such weeks would bring after each of these days."""

    def up_to(day: Ints | int) -> Floats:
        return day // 7 * week.sum() + np.cumsum(week)[day % 7]

    return up_to(until) - up_to(after)
