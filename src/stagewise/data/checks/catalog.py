"""Every check, under the name that `--accept` takes."""

from collections.abc import Callable, Collection, Iterator

from stagewise.data.checks import coursework, days, outcomes, people, values
from stagewise.data.checks.evidence import Evidence
from stagewise.data.checks.findings import Fault
from stagewise.errors import StagewiseError, did_you_mean

# The plainest causes come first, since each person gets only one.
OF_EXPORTS: dict[str, Callable[[Evidence], Iterator[Fault]]] = {
    "unmatched-ids": people.unmatched_ids,
    "unknown-present": days.unknown_present,
    "cut-off": days.cut_off,
    "ends-early": days.ends_early,
    "gap": days.gap,
    "sudden-drop": days.sudden_drop,
    "short-history": days.short_history,
    "repeats": days.repeats,
    "subset": people.subset,
    "stale-gradebook": coursework.stale_gradebook,
    "missing-work": coursework.missing_work,
    "missing-people": people.missing_people,
    "other-units": values.other_units,
    "lost-values": values.lost_values,
    "thin-log": people.thin_log,
    "survivors": people.survivors,
    "unordered-terms": outcomes.unordered_terms,
    "unclear-outcome": outcomes.unclear_outcome,
    "unfinished": outcomes.unfinished,
}
# Of the people table, of the rows to train on, and of a list beside the one before.
NO_START, GIVEAWAY, NOT_NEWER, CONTROL_ENDED = "no-start", "giveaway", "not-newer", "control-ended"
NAMES = [*OF_EXPORTS, NO_START, GIVEAWAY, NOT_NEWER, CONTROL_ENDED]


def check_names(accepted: Collection[str]) -> None:
    for name in set(accepted) - set(NAMES):
        raise StagewiseError(
            f"There is no check {name!r}.{did_you_mean(name, NAMES) or ' `stagewise check` names them.'}"
        )
