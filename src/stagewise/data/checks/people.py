"""Checks of whom a log and the people table hold."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from stagewise.arrays import Ints, Mask
from stagewise.data.checks.evidence import Evidence, Group, LogEvidence
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH, SMALLEST_COHORT, LogProfile, Usage
from stagewise.data.columns.spellings import folded
from stagewise.data.tables.activity import RECENT_DAYS, Activity
from stagewise.data.tables.log import DAY
from stagewise.errors import listing

_BY_CHANCE = 1e-7
_SHORTEST_RUN = 10
_MORE_SILENT = 0.12  # than in any like cohort of training
_THIN, _THIN_ON_THE_SAME_DAYS, _THIN_IN_ANOTHER_SEASON = 0.72, 0.9, 0.5  # of the least in the same course
_WHOLE_COHORT, _SAME_COHORT = 0.55, 0.8  # of its usual size, and of its own


def unmatched_ids(evidence: Evidence) -> Iterator[Fault]:
    for log in evidence.logs:
        is_many = evidence.asked.sum() >= (SMALLEST_COHORT if log.is_main else ENOUGH)
        if is_many and log.read.share_of_strangers == 1 and not log.source.ever_active.any():
            yield Fault(
                f"None of the events in the log {log.name!r} belongs to anyone in the people table. Check that "
                f"{listing(evidence.recipe.people.key)} hold the same ids in both, or `join` a table that maps them."
            )
        usual = log.trained.share_of_strangers if log.trained else 0
        if (
            log.is_main
            and log.read.share_of_strangers > usual + 0.005
            and _has_lost_its_people(log, evidence.groups[0])
        ):
            yield Fault(
                f"The log {log.name!r} goes on, but of late few of its events belong to anyone in the people table. "
                f"Check whether {listing(evidence.recipe.people.key)} changed or went blank."
            )


def missing_people(evidence: Evidence) -> Iterator[Fault]:
    """A log that was cut off, or that lacks one of its parts, has nothing of some people and all of the rest."""
    for log in () if _is_before_training(evidence) else evidence.logs:
        usual = {id(group): trained.nearest(usage) for group, usage, trained in log.compared()}
        for group in (each for each in evidence.groups if each.code is not None or evidence.recipe.dated):
            silent = 1 - log.is_active[group.who].mean()
            is_usual = silent <= max((each.never_active / each.people for each in usual.get(id(group), ())), default=0)
            # A few new customers have the last ids, and may have done nothing yet.
            least = max(3 * _SHORTEST_RUN, 0.03 * len(group.who)) if evidence.recipe.dated else _SHORTEST_RUN
            if not is_usual and (run := _silent_run(log, group)) >= least:
                yield group.fault(
                    f"the log {log.name!r} has no event of {run:,} people who follow one another, while those "
                    "beside them are active. It was probably cut off, or lacks a file. Export it again."
                )
        for group, usage, trained in log.compared() if log.is_main and not log.is_of_a_selection else ():
            if group.is_everyone and (share := _share_left_by_a_cut(log, group, usage, trained.usage[0])):
                yield group.fault(
                    f"the log {log.name!r} is in order of person, and has only {share:.0%} of those that training saw "
                    "on the same days, all with neighbouring ids. It was probably cut off. Export it again."
                )
            if _is_whole_cohort(usage, trained) and _has_too_many_silent(
                usage, trained.nearest(usage), evidence.recipe.dated
            ):
                most = max(each.silent / each.people for each in trained.nearest(usage))
                yield group.fault(
                    f"{usage.silent / usage.people:.0%} of the people have no event in the log {log.name!r}, and in "
                    f"training at most {most:.0%} had none. Check that the log is whole."
                )


def thin_log(evidence: Evidence) -> Iterator[Fault]:
    """Seasons change how many people come, and how often. How much they do once there hardly moves."""
    for log in (each for each in evidence.logs if each.is_main and not each.is_of_a_selection):
        for group, usage, trained in log.compared():
            like, share, when = [each for each in trained.of_course(usage) if each.visits >= 10 * ENOUGH], _THIN, ""
            if evidence.recipe.dated and (then := _on_the_days_of_training(log, group, usage)):
                usage, share, when = then, _THIN_ON_THE_SAME_DAYS, " on the same days"
            elif evidence.recipe.dated:
                share = _THIN_IN_ANOTHER_SEASON
            elif usage.course is None:  # it may be another mix of courses
                continue
            if not (like and usage.visits >= 5 * ENOUGH and _is_whole_cohort(usage, trained)):
                continue
            rows, least = usage.events / usage.visits, min(each.events / each.visits for each in like)
            days, fewest = _days_each(usage), min(map(_days_each, like))
            if rows < share * least:
                yield group.fault(
                    f"the log {log.name!r} has {rows:.1f} rows for each person and active day, and in training it had "
                    f"{least:.1f}{when}. Check that it is whole."
                )
            elif (
                (least < 2 or when)
                and not _is_before_training(evidence)
                and days < share * fewest * (1 if when else 0.85)
            ):
                yield group.fault(
                    f"the people in the log {log.name!r} are active on {days:.1f} days each, and in training they were "
                    f"on {fewest:.1f}{when}. Check that it is whole."
                )


def survivors(evidence: Evidence) -> Iterator[Fault]:
    """If the people table lists only those who stayed, its strangers are many at first and gone at the end."""
    if evidence.purpose not in ("training", "evaluating") or not evidence.logs:
        return
    log, recipe, everyone = evidence.logs[0], evidence.recipe, evidence.groups[0]
    if log.read.share_of_strangers < 0.01 or recipe.people_from_log or not (recipe.dated or log.source.names_cohorts):
        return
    daily = log.source.strangers_by_day()
    cutoff = float(np.nanmax(evidence.day)) if recipe.cutoff_column else everyone.first_cutoff
    cutoff -= 0 if log.source.time.dated else everyone.start
    early = daily.filter(pl.col(DAY).is_between(cutoff - (recipe.days_seen or RECENT_DAYS), cutoff))
    busy = daily.filter(pl.col("people") > 0.1 * pl.col("people").median()).sort(DAY)
    late = busy.filter(pl.col(DAY) > cutoff).tail(min(recipe.window or RECENT_DAYS, RECENT_DAYS))
    (early_strangers, early_people), (late_strangers, late_people) = (
        each.select("strangers", "people").sum().row(0) for each in (early, late)
    )
    share = early_strangers / max(early_people, 1)
    if share >= 0.01 and share * late_people >= ENOUGH and late_strangers < 0.2 * share * late_people:
        yield Fault(
            f"Before the cutoff, {share:.0%} of the activity in the log {log.name!r} is of people whom the table "
            "lacks, and by the end they have all but gone. So the table lists only those who stayed, and risks would "
            "come out too low. Export the people who have left too."
        )


def subset(evidence: Evidence) -> Iterator[Fault]:
    """A cohort's statistics must come from all of it."""
    if evidence.purpose != "refreshing" or not evidence.logs:
        return
    log, known = evidence.logs[0], evidence.trained.cohorts if evidence.trained else []
    for group in (each for each in evidence.groups if each.name and folded(each.name) not in known):
        like = [each for each in log.trained.usage if each.course == group.course] if log.trained else []
        same = [each for each in like if each.cohort == folded(str(group.name))]
        usual, least = min((each.people for each in same or like), default=0), _SAME_COHORT if same else _WHOLE_COHORT
        way_out = "Refresh with the whole term's export."
        if len(group.who) < least * usual:
            yield group.fault(f"there are {len(group.who):,} people, and the model knows of {usual:,}. {way_out}")
        elif log.is_of_a_selection and log.source.names_cohorts:
            whole = log.activity(group, whole=True).between(-np.inf, group.cutoff).people.sum()
            if len(log.visits(group).position) < _WHOLE_COHORT * whole:
                yield group.fault(f"the people table lists only some of the people in the log {log.name!r}. {way_out}")


def _has_lost_its_people(log: LogEvidence, everyone: Group) -> bool:
    if (
        log.evidence.recipe.own_cutoff
        or np.isnan(everyone.cutoff)
        or not (log.evidence.recipe.dated or log.source.names_cohorts)
    ):
        return False
    until, own = everyone.cutoff + log.evidence.days_ahead, Activity.of(log.visits(everyone).day)
    weeks = [(until - 7 * back - 6, until - 7 * back) for back in range(13)]
    ours, whole = (
        np.array([each.between(*week).people.sum() for week in weeks]) for each in (own, log.activity(everyone, True))
    )
    shares = ours / np.maximum(whole, 2 * ENOUGH)
    return bool(whole[0] >= 2 * ENOUGH and shares.max() > 0.7 and shares[0] < 0.3 * shares.max())


def _is_before_training(evidence: Evidence) -> bool:
    """Then the people table may well list many who had not come yet."""
    return bool(evidence.recipe.dated and evidence.trained and np.nanmax(evidence.day) < evidence.trained.cutoff)


def _is_whole_cohort(usage: Usage, trained: LogProfile) -> bool:
    """A few chosen people, such as an adviser's, may well be quieter than any cohort."""
    return usage.people >= _WHOLE_COHORT * min(each.people for each in trained.nearest(usage))


def _on_the_days_of_training(log: LogEvidence, group: Group, usage: Usage) -> Usage | None:
    """None unless the export still holds them."""
    assert log.evidence.trained
    last, (position, day, events) = log.evidence.trained.cutoff, log.visits(group)
    first = max(last - (log.evidence.recipe.days_seen or np.inf) + 1, log.trained.usage[0].begins if log.trained else 0)
    if usage.begins > first + 3 or group.cutoff < last or log.evidence.recipe.own_cutoff:
        return None
    then = (day >= first) & (day <= last)
    silent = usage.people - len(np.unique(position[then]))
    return replace(
        usage,
        silent=silent,
        events=int(events[then].sum()),
        visits=int(then.sum()),
        id_step=log.id_step(position[then]),
    )


def _share_left_by_a_cut(log: LogEvidence, group: Group, usage: Usage, trained: Usage) -> float | None:
    """With no people table, nobody is seen to be silent. But a choice of people thins the ids, and a cut does not."""
    is_open_to_it = log.evidence.recipe.dated and not np.isnan(usage.id_step) and log.is_in_order_of_people
    if not (is_open_to_it and (then := _on_the_days_of_training(log, group, usage))):
        return None
    share = (then.people - then.silent) / (trained.people - trained.silent)
    return share if 0.2 < share < 0.95 and then.id_step < trained.id_step * (1 + 1 / share) / 2 else None


def _days_each(usage: Usage) -> float:
    return usage.visits / max(usage.people - usage.silent, 1)


def _has_too_many_silent(usage: Usage, like: list[Usage], is_dated: bool) -> bool:
    """Both of late and ever. One alone comes of a table that has aged, or of a log that holds only the look-back."""
    may_be_both = is_dated and usage.begins > like[0].begins + RECENT_DAYS

    def is_too_high(count: int, usual: float) -> bool:
        noise = np.sqrt(max(usual * (1 - usual), 0.05) * (1 / usage.people + 1 / max(each.people for each in like)))
        return bool(count / usage.people > usual + max(_MORE_SILENT * (1 + may_be_both), 5 * noise))

    return is_too_high(usage.silent, max(each.silent / each.people for each in like)) and is_too_high(
        usage.never_active, max(each.never_active / each.people for each in like)
    )


def _silent_run(log: LogEvidence, group: Group) -> int:
    """Its length, among the people in order of their ids, or in the table's order if the log follows that."""
    roster, key = log.evidence.timeline.roster, log.evidence.recipe.people.key
    asked = group.who
    if log.evidence.recipe.own_cutoff and (whole := log.source.whole.everyone):  # ids may be in order of time
        asked = asked[log.evidence.day[asked] >= whole.days[0]]
    orders = [asked[roster.frame[key][asked].select(pl.arg_sort_by(key)).to_series().to_numpy()]]
    if log.is_in_order_of_people:
        orders.append(asked)
    for who in orders:
        # Whoever is new, or is looked at on a past day, has their events later on.
        if _unlikely_run(log.is_active[who]) and (run := _unlikely_run(log.source.ever_active[who])):
            return run
    return 0


def _unlikely_run(is_active: Mask) -> int:
    edges: Ints = np.flatnonzero(np.concatenate([[True], is_active, [True]]))
    longest = np.diff(edges).argmax()
    start, end = edges[longest], edges[longest + 1] - 1
    beside = [side for side in (is_active[max(start - 50, 0) : start], is_active[end : end + 50]) if len(side)]
    if end - start < _SHORTEST_RUN or not is_active.any():
        return 0
    silent_beside = max((np.count_nonzero(~side) + 1) / (len(side) + 2) for side in beside)
    silent = max(silent_beside, 1 - is_active.sum() / (len(is_active) - end + start))
    return int(end - start) if len(is_active) * silent ** (end - start) < _BY_CHANCE else 0
