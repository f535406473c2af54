"""What each feature should be, by its label, worked out in the slow and obvious way."""

import math
import statistics
from itertools import groupby, pairwise

from features.random_people import DAYS, TYPES, WORK


def mean(values):
    values = list(values)
    return statistics.fmean(values) if values else math.nan


def share(part, whole, otherwise=math.nan):
    return part / whole if whole else otherwise


def rank(value, among):
    among = sorted(among)
    knots = [among[int(len(among) * (step + 0.5) / 31)] for step in range(31)]
    return mean((knot < value) + (knot == value) / 2 for knot in knots)


def count(person, rule=lambda click: True):
    return sum(click.count for click in person.clicks if rule(click))


def pages_of(person):
    return {click.page for click in person.clicks} - {None}


def expected_counts(person):
    total = count(person)
    last_week, week_before = count(person, lambda c: c.age < 7), count(person, lambda c: 7 <= c.age < 14)
    yield "clicks in all", total
    for days in (3, 7, 14, 28):
        yield f"clicks, last {days} days", sum(c.count for c in person.clicks if c.age < days)
    yield "clicks, week 2 before the cutoff", week_before
    yield "clicks, day 1 counting back from the cutoff", count(person, lambda c: c.age == 0)
    yield "clicks, fading by half every 7 days", sum(c.count * 0.5 ** (c.age / 7) for c in person.clicks)
    yield "change in clicks, last 7 days against the 7 before", last_week - week_before
    yield "share of clicks in the last 7 days", share(last_week, total)
    yield "mean age of clicks in days", share(sum(c.age * c.count for c in person.clicks), total)
    yield "clicks with source app", count(person, lambda c: c.source == "app")
    for kind in TYPES:
        own = [c for c in person.clicks if c.kind == kind]
        yield f"{kind} clicks in all", sum(c.count for c in own)
        yield f"{kind} clicks, last 7 days", sum(c.count for c in own if c.age < 7)
        yield f"{kind} clicks, share of all clicks", share(sum(c.count for c in own), total, 0)
        yield f"days with {kind} clicks", len({c.age for c in own})
        yield f"days since the last {kind} clicks", min((c.age for c in own), default=DAYS)
    yield "other enrolments so far", len(person.elsewhere)
    yield "activity in other enrolments, last 7 days", sum(age < 7 for age in person.elsewhere)
    yield "days since activity in another enrolment", min(person.elsewhere, default=math.nan)


def expected_rhythm(person):
    days, total = sorted({c.age for c in person.clicks}), count(person)
    runs = [(active, len(list(run))) for active, run in groupby(age in days for age in range(DAYS))]
    yield "days with clicks", len(days)
    yield "weeks with clicks", len({age // 7 for age in days})
    yield "days since the last clicks", min(days, default=DAYS)
    yield "days since the first clicks", max(days, default=-1)
    yield "mean days between days with clicks", mean(b - a for a, b in pairwise(days))
    yield "longest gap without clicks, in days", max((b - a - 1 for a, b in pairwise([-1, *days])), default=0)
    yield "longest streak of days with clicks", max(length * active for active, length in runs)
    yield "current streak of days with clicks", runs[0][0] * runs[0][1]
    yield "share of clicks at weekends", share(count(person, lambda c: (person.weekday - c.age) % 7 >= 5), total)
    yield "share of clicks in the hours 20 to 24", share(count(person, lambda c: c.second >= 20 * 3600), total)
    times = sorted(c.second - c.age * 86_400 for c in person.clicks)
    pauses = [b - a for a, b in pairwise(times)]
    yield "sessions of clicks", bool(times) + sum(pause > 1800 for pause in pauses)
    yield "minutes spent on clicks", sum(pause for pause in pauses if pause <= 1800) / 60


def expected_items(person, peers):
    def first_use(who, page):
        return max(c.age for c in who.clicks if c.page == page)

    pages = pages_of(person)
    users = {page: [peer for peer in peers if page in pages_of(peer)] for page in set().union(*map(pages_of, peers))}
    users = {page: who for page, who in users.items() if len(who) >= 5}
    yield "distinct items in clicks", len(pages)
    yield "new items in clicks, last 7 days", sum(first_use(person, page) < 7 for page in pages)
    yield "distinct sections in clicks", len({page // 3 for page in pages})
    delays = [DAYS + c.page - c.age for c in person.clicks if c.page is not None]
    yield "mean days from an item's release to clicks", mean(delays)
    seen = sum(len(users.get(page, [])) for page in pages) / sum(map(len, users.values()))
    yield "clicks: coverage of the cohort's items", seen
    leads = [first_use(person, page) - mean(first_use(who, page) for who in users[page]) for page in pages & set(users)]
    yield "clicks: days ahead of the cohort", mean(leads)


def expected_standing(person, peers):
    yield "people in the cohort", len(peers)
    yield "clicks in all, rank in the cohort", rank(count(person), map(count, peers))
    week = [count(each, lambda c: 7 <= c.age < 14) for each in [person, *peers]]
    distance = (week[0] - mean(week[1:])) / statistics.pstdev(week[1:])
    yield "clicks, week 2 before the cutoff, in standard deviations from the cohort's mean", distance
    busy = [sum(any(c.age == age for c in peer.clicks) for peer in peers) for age in range(DAYS)]
    yield (
        "share of the cohort's busy days with clicks",
        sum(busy[a] for a in {c.age for c in person.clicks}) / sum(busy),
    )


def expected_gradebook(person, peers):
    marked = [each for each in person.work if each.mark is not None]
    best = {item: max(each.mark for each in marked if each.item == item) for item in {each.item for each in marked}}
    absent = {"essay", "test"} - {each.item for each in person.work}
    marks = {item: [w.mark for p in peers for w in p.work if w.item == item and w.mark is not None] for item in WORK}
    yield "work in all", len(person.work)
    yield "mean mark in work", mean(each.mark for each in marked)
    yield "lowest mark in work", min((each.mark for each in marked), default=math.nan)
    yield "latest mark in work", mean(each.mark for each in marked if each.age == min(w.age for w in marked))
    yield "weighted mark in work so far", sum(mark * WORK[item][1] for item, mark in best.items())
    yield "mean rank of mark in work, item by item", mean(rank(each.mark, marks[each.item]) for each in marked)
    ranks = [rank(each.mark, marks[each.item]) for each in marked] + [0] * len(absent)
    yield "mean rank of mark in work, with missing work as the lowest", (sum(ranks) + 0.25) / (len(ranks) + 0.5)
    yield "lowest rank of mark in work, with missing work as the lowest", min(ranks, default=0.5)
    yield "work handed in late", sum(each.age < WORK[each.item][0] for each in person.work)
    yield "work handed in that is not yet due", sum(each.item == "project" for each in person.work)
    yield "work that was due and is missing", len(absent)
    yield "weight of the missing work", sum(WORK[item][1] for item in absent)
