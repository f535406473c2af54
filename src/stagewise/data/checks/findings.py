"""What checks find, and what comes of it: a refusal, some people left out, or the user's word to go on."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from stagewise.arrays import Ints, Mask
from stagewise.errors import StagewiseError

logger = logging.getLogger(__name__)

_MOST_TOLD = 5


class Fault(NamedTuple):
    message: str  # the cause, and the way out
    who: Ints | None = None  # places in the people table; None if it concerns everyone
    is_expected: bool = False  # they are left out, but nothing is wrong


@dataclass(frozen=True)
class Finding:
    check: str
    message: str
    people: int
    result: Literal["refused", "left out", "accepted"]

    def __str__(self) -> str:
        return f"[{self.check}] {self.message}"


class Refusal(StagewiseError):
    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings
        told = [
            *map(str, findings[:_MOST_TOLD]),
            *[f"... and {len(findings) - _MOST_TOLD} more."] * (len(findings) > _MOST_TOLD),
        ]
        accepts = " ".join(f"--accept {name}" for name in dict.fromkeys(each.check for each in findings))
        super().__init__("\n".join([*told, f"If the data is right as it is, add {accepts}."]))


class Findings:
    """All that was found in one export."""

    def __init__(self, accepted: Collection[str] = ()) -> None:
        self.accepted = accepted
        self.found: list[Finding] = []
        self.days: list[str] = []  # as of which the data was used

    @property
    def left_some_out(self) -> bool:
        return any(each.result == "left out" for each in self.found)

    @property
    def tags(self) -> dict[str, str]:
        """For the run."""
        accepted = sorted({each.check for each in self.found if each.result == "accepted"})
        return {key: ", ".join(names) for key, names in (("accepted", accepted), ("as_of", self.days[-1:])) if names}

    def weigh(self, check: str, faults: Iterable[Fault], asked: Mask) -> dict[str, Mask]:
        """Who is left out, by reason. If that is everyone, it is a refusal."""
        reasons, found, sound = dict[str, Mask](), list[Finding](), asked.copy()
        for message, places, is_expected in _telling(list(faults), asked):
            who = np.flatnonzero(sound) if places is None else places[sound[places]]
            is_accepted = check in self.accepted and not is_expected
            if len(who) and not is_expected:
                found.append(Finding(check, message, len(who), "accepted" if is_accepted else "left out"))
            if len(who) and not is_accepted:
                reasons.setdefault(message if is_expected else check, np.zeros(len(asked), bool))[who] = True
                sound[who] = False
        self._record(found, is_fatal=bool(asked.any() and not sound.any()))
        return reasons

    def used(self, days: list[str]) -> str:
        """Notes these days, earliest first, and gives their range in words."""
        self.days += [day for day in days if day not in self.days]
        return " to ".join(dict.fromkeys([*days[:1], *days[-1:]]))

    def refuse_any(self) -> None:
        """For a command that needs all of the data to be sound."""
        if faults := [replace(each, result="refused") for each in self.found if each.result == "left out"]:
            self.found = [*(each for each in self.found if each.result == "accepted"), *faults]
            raise Refusal(faults)

    def _record(self, found: list[Finding], is_fatal: bool) -> None:
        known = {(each.check, each.message) for each in self.found}
        self.found += (new := [each for each in found if (each.check, each.message) not in known])
        if is_fatal:
            self.refuse_any()
        for each in new[:_MOST_TOLD]:
            if each.result == "accepted":
                logger.info("Accepted: %s", each)
            else:
                logger.warning("%s Left out: %s people.", each, f"{each.people:,}")
        if len(new) > _MOST_TOLD:
            logger.warning("`stagewise check` shows %d more findings.", len(new) - _MOST_TOLD)


def _telling(faults: list[Fault], asked: Mask) -> list[Fault]:
    """A fault of everyone stands for those of the cohorts, unless a few cohorts are its whole cause."""
    of_cohorts = [each for each in faults if each.who is not None]
    concerned = len({place for each in faults if each.who is not None for place in each.who.tolist()})
    of_everyone = [each for each in faults if each.who is None]
    return of_everyone if of_everyone and not 0 < concerned <= asked.sum() / 2 else of_cohorts
