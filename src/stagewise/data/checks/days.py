"""Checks of which days a log holds. Without some, everyone in it would seem to have fallen silent."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.checks.evidence import Evidence, Group, LogEvidence
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH, SMALLEST_COHORT
from stagewise.data.cutoff.present import STEADY_PACE, ended_long_ago, has_ended, last_deadlines
from stagewise.data.tables.activity import RECENT_DAYS, UNLIKELY_SILENCE, Activity
from stagewise.data.tables.clock import Clock

_HOLIDAY = 3.5  # working days; Easter closes a business for up to three
_WEEKS_COMPARED = 8
_FEW = 0.2  # of the people in training
_LONGEST = 400  # days of a silence that are looked at


def unknown_present(evidence: Evidence) -> Iterator[Fault]:
    """A thin log's last event may lie long before the day of the export."""
    recipe, timeline = evidence.recipe, evidence.timeline
    has_a_choice = (recipe.dated or not evidence.is_last_cutoff) and not recipe.own_cutoff
    if evidence.purpose not in ("scoring", "refreshing") or timeline.as_of is not None or not has_a_choice:
        return
    way_out = "to tell which day it is. Give --as-of, the last day that the data covers."
    if not timeline.logs:
        if len(timeline.roster) < ENOUGH and recipe.dated:
            yield Fault(f"The table has too few dates {way_out}")
        return
    log, roster = evidence.logs[0], timeline.roster
    usual = [each.pace for each in log.trained.usage] if log.trained else []
    for code in [None] if recipe.on_calendar else np.unique(roster.cohort_codes[evidence.asked]):
        activity = log.source.whole.everyone if code is None else log.source.whole.by_cohort.get(code)
        pace, is_absent = (activity.pace, False) if activity else (0, True)
        who = None if code is None else np.flatnonzero(roster.cohort_codes == code)
        if pace < min([STEADY_PACE, *(each / 2 for each in usual)]) and not (
            is_absent and who is not None and len(who) >= ENOUGH
        ):
            where = f" of {roster.cohort_names[code]!r}" if code is not None and roster.cohorts else ""
            yield Fault(f"The log {log.name!r} has too few recent events{where} {way_out}", who)


def cut_off(evidence: Evidence) -> Iterator[Fault]:
    """An export of a past day is sound. One that breaks off within a day of which training saw more is not."""
    timeline, trained = evidence.timeline, evidence.trained
    if not (trained and trained.daily_people and timeline.as_of is None and (log := timeline.activity.whole.everyone)):
        return
    usual = np.array([trained.daily_people.get(day, np.nan) for day in log.days[-8:].tolist()])
    shares, day = log.people[-8:] / usual, Clock(evidence.recipe).name
    is_past = log.days[-1] < max(trained.daily_people) - 1
    if is_past and len(shares) == 8 and shares[:-1].min() > 0.9 and shares[-1] < shares[:-1].min() - 0.02:
        yield Fault(
            f"The log {timeline.activity.name!r} breaks off during {day(log.days[-1])}, and in training it went on to "
            f"{day(max(trained.daily_people))}. Export it again, or to score a past day give --as-of."
        )


def ends_early(evidence: Evidence) -> Iterator[Fault]:
    day = Clock(evidence.recipe).name
    for log, group in _timed_groups(evidence):
        until = int(group.cutoff) + evidence.days_ahead
        if not _stops_early(log, group, log.activity(group), until):
            continue
        # These people may only be quiet. And a holiday is silent too, but then the log goes on.
        activity = log.activity(group, whole=True)
        if not _stops_early(log, group, activity, until):
            continue
        if not activity:
            yield group.fault(f"the log {log.name!r} has no events. Check that its files are all there.")
        elif _is_over(evidence, group):
            yield Fault("had finished their course", group.rows, is_expected=True)
        else:
            need = "the label's window ends on" if evidence.days_ahead else "the cutoff is"
            yield group.fault(
                f"the log {log.name!r} ends on {day(activity.without_slight_days().days[-1])}, and {need} "
                f"{day(until)}. Export it again, or use an earlier day."
            )


def _is_over(evidence: Evidence, group: Group) -> bool:
    is_over = has_ended(evidence.timeline, np.isin(np.arange(len(evidence.day)), group.who))
    is_long_gone = evidence.recipe.dated and not evidence.recipe.own_cutoff and ended_long_ago(evidence.timeline)
    return bool((is_over | is_long_gone)[group.who].all())


def gap(evidence: Evidence) -> Iterator[Fault]:
    day = Clock(evidence.recipe).name
    for log, group in _timed_groups(evidence):
        # The holidays before a course began are no gap in it.
        began = group.start if evidence.recipe.people.starts_at and not evidence.recipe.dated else -np.inf
        needed = max(_first_day_seen(evidence, group), began), int(group.cutoff) + evidence.days_ahead
        if _first_gap(log, group, log.activity(group), *needed) is None:
            continue
        activity = log.activity(group, whole=True).without_slight_days()
        if (after := _first_gap(log, group, activity, *needed)) is not None and after < activity.days[-1]:
            first, last = day(after + 1), day(activity.between(after + 1, np.inf).days[0] - 1)
            closure = f"{first} to {last}".replace("day ", "")
            if_real = f" If nothing happened then, put `closed: [{closure}]` in the recipe." * (
                evidence.purpose == "training"
            )
            yield group.fault(
                f"the log {log.name!r} is empty from {first} to {last}. If a file is missing, add it.{if_real}"
            )


def sudden_drop(evidence: Evidence) -> Iterator[Fault]:
    """Weeks far below all before them. Students do stay away in a holiday, but those who come do as much as ever."""
    clock = Clock(evidence.recipe)
    for log, group in _timed_groups(evidence):
        if not log.is_main or log.is_of_a_selection or not len((visits := log.visits(group)).day):
            continue
        until = int(group.cutoff) + evidence.days_ahead
        first = max(_first_day_seen(evidence, group), until - _LONGEST)
        weeks = int(until - max(first - 7 * _WEEKS_COMPARED, visits.day.min()) + 1) // 7
        starts = until + 1 - 7 * np.arange(weeks, 0, -1)
        days = (starts[:, None] + np.arange(7)).ravel()
        is_empty = clock.is_closed(days, group.start) | _is_in_a_gap(days, log.activity(group))
        is_open = ~is_empty.reshape(weeks, 7).any(axis=1)
        found = None
        if evidence.recipe.dated:  # in the whole log, since whoever joined after the cutoff is in no row
            whole = log.source.whole.named if group.is_everyone else log.activity(group, whole=True)
            whole = whole.between(-np.inf, until)
            people = _by_week(whole.days, whole.people, until, weeks)
            found = _first_drop(people[is_open], starts[is_open], first, _WEEKS_COMPARED, 0.62)
        if found is None and not evidence.recipe.own_cutoff:
            people, events = (_by_week(visits.day, each, until, weeks) for each in (None, visits.events))
            is_busy = is_open & (people >= 2 * ENOUGH)
            found = _first_drop(events[is_busy] / people[is_busy], starts[is_busy], first, 2, 0.45, is_a_count=False)
        if found and found[0] + 6 < _winds_down(evidence, group):
            yield group.fault(
                f"the log {log.name!r} falls to {found[1]:.0%} of its usual level in the week from "
                f"{clock.name(found[0])}. Check that it is whole from then on."
            )


def _is_in_a_gap(days: Ints, activity: Activity) -> Mask:
    """Such days are another check's to judge."""
    ends = np.concatenate([[-np.inf], activity.without_slight_days().days, [np.inf]])
    after = np.searchsorted(ends, days)
    return (ends[after] > days) & (ends[after] - ends[after - 1] > 1 + _HOLIDAY)


def _by_week(days: Ints, counts: Ints | None, until: int, weeks: int) -> Floats | Ints:
    return np.bincount((until - days) // 7, counts, weeks)[:weeks][::-1]


def _winds_down(evidence: Evidence, group: Group) -> float:
    """The day after which a course has set no more work."""
    among = np.isin(np.arange(len(evidence.day)), group.who)
    return np.inf if evidence.recipe.dated else min(last_deadlines(evidence.timeline, among).values(), default=np.inf)


def _first_drop(
    weekly: Floats | Ints, starts: Ints, first: float, compared: int, limit: float, is_a_count: bool = True
) -> tuple[int, float] | None:
    """Its first day, and its share of the lowest week before. One week of half the people may be a holiday."""
    for place in range(compared + 1, len(weekly)):
        before = weekly[max(place - 1 - _WEEKS_COMPARED, 0) : place - 1]  # the week between may be half lost
        if starts[place] + 6 < first or (is_a_count and before.min() < 4 * ENOUGH):
            continue
        shares = weekly[place : place + 2] / before.min()
        if shares[0] < (limit / 2 if is_a_count else limit) or (len(shares) == 2 and shares.max() < limit):
            return int(starts[place]), float(weekly[place] / np.median(before))
    return None


def short_history(evidence: Evidence) -> Iterator[Fault]:
    recipe, roster = evidence.recipe, evidence.timeline.roster
    for log, group in _timed_groups(evidence) if evidence.purpose != "training" else ():
        if recipe.dated and not group.is_everyone:  # a cohort may be new
            continue
        usual = [each.begins for each in log.trained.usage if each.course == group.course] if log.trained else []
        usual = usual or ([each.begins for each in log.trained.usage] if log.trained else [])
        joined = np.fmin.reduce(roster.joined[group.who]) if recipe.people.joined_at else -np.inf
        opens = group.start + max([*usual, -np.inf if recipe.dated else 0])
        first_seen = _first_day_seen(evidence, group)
        if recipe.dated and recipe.people_from_log and not recipe.people.joined_at and evidence.trained:
            # Only events from before the look-back tell an old customer from a new one.
            first_seen = max(2 * first_seen - group.first_cutoff, group.first_cutoff - evidence.trained.cutoff + opens)
        needed = np.fmax(max(first_seen, opens), joined)
        if np.isfinite(needed) and all(
            _begins_late(log, group, log.activity(group, whole), int(needed)) for whole in (False, True)
        ):
            day, begins = Clock(recipe).name, log.activity(group, whole=True).without_slight_days().days[0]
            yield group.fault(
                f"the log {log.name!r} begins on {day(begins)}, and the model needs it from {day(needed)}. "
                "Export it again."
            )


def repeats(evidence: Evidence) -> Iterator[Fault]:
    day = Clock(evidence.recipe).name
    for log in evidence.logs:
        if log.trained and log.trained.usage[0].is_doubled:
            continue
        for group in evidence.groups:
            days = log.doubled_days(group)
            days = days[days >= _first_day_seen(evidence, group)]
            is_its_habit = evidence.purpose == "training" and log.visits(evidence.groups[0]).events.min(initial=2) > 1
            if len(days) and not is_its_habit:
                yield group.fault(
                    f"the log {log.name!r} has every event twice from {day(days[0])} to {day(days[-1])}, as if two "
                    "downloads had been pasted together. Keep them as separate files, or remove one copy."
                )


def _timed_groups(evidence: Evidence) -> Iterator[tuple[LogEvidence, Group]]:
    logs = [log for log in evidence.logs if not _comes_in_bursts(log)]
    return ((log, group) for log in logs for group in evidence.groups if not np.isnan(group.cutoff))


def _comes_in_bursts(log: LogEvidence) -> bool:
    """As work does before each deadline, and a course's marks after it."""
    stated = log.source.log
    return bool(stated.due or (stated.values and stated.object and not (log.is_main or log.evidence.recipe.dated)))


def _first_day_seen(evidence: Evidence, group: Group) -> float:
    return group.first_cutoff - (evidence.recipe.days_needed or np.inf) + 1


def _stops_early(log: LogEvidence, group: Group, activity: Activity, until: int) -> bool:
    if not (activity := activity.without_slight_days()):
        return log.is_main and len(group.who) >= (ENOUGH if log.evidence.recipe.dated else SMALLEST_COHORT)
    last = int(activity.days[-1])
    # A few lapsed customers stop one by one. A log that was cut off stops in full swing.
    is_fading = activity.between(last - 6, last).people.sum() / 7 < 0.8 * activity.pace
    if log.evidence.recipe.dated and log.trained and activity.pace < _FEW * log.trained.usage[0].pace and is_fading:
        return False
    is_never_empty = len(activity.between(last - RECENT_DAYS + 1, last)) == min(
        RECENT_DAYS, last - activity.days[0] + 1
    )
    return _is_missed(log, group, activity, np.arange(last + 1, until + 1), 0 if is_never_empty else _HOLIDAY)


def _begins_late(log: LogEvidence, group: Group, activity: Activity, needed: int) -> bool:
    backwards = activity.without_slight_days().reversed()
    return bool(backwards) and _is_missed(log, group, backwards, np.arange(backwards.days[-1] + 1, 1 - needed), sign=-1)


def _first_gap(log: LogEvidence, group: Group, activity: Activity, first: float, last: int) -> int | None:
    """The day before it."""
    activity = activity.without_slight_days().between(-np.inf, last)
    days = np.append(activity.days, last + 1)
    for place in np.flatnonzero((np.diff(days) > _HOLIDAY) & (days[1:] > first)):
        silent = np.arange(max(days[place] + 1, first), days[place + 1], dtype=np.int64)
        if _is_missed(log, group, activity.between(-np.inf, days[place]), silent):
            return int(days[place])
    return None


def _is_missed(
    log: LogEvidence, group: Group, before: Activity, silent: Ints, allowed: float = _HOLIDAY, sign: int = 1
) -> bool:
    """Whether a steady log would have been busy on these days, and on more than the `allowed` number of them."""
    last = int(before.days[-1])
    span = min(RECENT_DAYS, last - before.days[0] + 1)
    if not len(silent) or 2 * len(before.between(last - span + 1, last)) <= span or (span < 7 and not log.is_main):
        return False
    week, silent = before.usual_week(last), silent[:_LONGEST]
    if log.evidence.recipe.dated and week.mean() < STEADY_PACE:  # a few customers may all have stopped
        return False
    missed = week[silent[~Clock(log.evidence.recipe).is_closed(sign * silent, group.start)] % 7].sum()
    return bool(missed >= UNLIKELY_SILENCE and missed > allowed * week[week > 0].mean())
