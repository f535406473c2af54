"""Where data really ends. A mistyped, scheduled or placeholder date must not be taken for the present."""

import numpy as np

from stagewise.arrays import Floats

UNLIKELY_SILENCE = 20  # active person-days that the recent pace would have brought
_LONG_WEEKEND = 3


def most_strays(people: int) -> int:
    return max(3, people // 200)


def last_usual_day(days: Floats, today: float) -> float:
    """The latest day, but for those in the future and a handful that follow an unlikely silence. NaN if none.

    >>> last_usual_day(np.array([*range(100), 160, 9999]), today=500)
    99.0
    """
    days = np.sort(days[days <= today] if (days <= today).any() else days[~np.isnan(days)])
    for strays in range(min(most_strays(len(days)), len(days) - 1), 0, -1):
        last, gap = days[-strays - 1], days[-strays] - days[-strays - 1]
        before = len(days) - strays - np.searchsorted(days, last - gap, side="right")
        if gap > _LONG_WEEKEND and before >= max(UNLIKELY_SILENCE, 10 * strays):
            return float(last)
    return float(days[-1]) if len(days) else np.nan
