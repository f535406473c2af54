"""The person beyond this enrolment: how long they have been here, and what they do in their other ones."""

from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Floats
from stagewise.data.dataset import Elsewhere, Events
from stagewise.features.logs.feature import Feature, Topic
from stagewise.features.logs.groups import Groups


def tenure(days: Floats | None, rows: int) -> Feature:
    return Topic("time since joining", "rhythm").ranked(
        "days since joining", np.full(rows, np.nan) if days is None else days
    )


def other_enrolments(elsewhere: Elsewhere | None, rows: int) -> Iterator[Feature]:
    if elsewhere is None:
        zeros = np.zeros(rows, dtype=np.int32)
        elsewhere = Elsewhere(zeros, zeros, Events(row=zeros[:0], age=zeros[:0]))
    topic, events = Topic("other enrolments", "person"), elsewhere.events
    by_row = Groups(events.row, rows)
    count = np.ones(len(events.row), dtype=np.float32) if events.count is None else events.count
    yield topic.plain("other enrolments so far", elsewhere.enrolments)
    yield topic.plain("other enrolments left", elsewhere.left)
    yield topic.plain("activity in other enrolments", by_row.sum(count))
    for days in (7, 28):
        yield topic.plain(f"activity in other enrolments, last {days} days", by_row.sum(count * (events.age < days)))
    yield topic.plain("days since activity in another enrolment", by_row.min(events.age))
