"""Did contact work? A random part of the flagged is held back, and their outcomes are compared with the others'."""

import hashlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.errors import StagewiseError
from stagewise.evaluation.metrics import Z_95

FEWEST_PEOPLE = 20  # in each group, for any verdict
SMALL_EFFECT = 0.05  # an interval that holds 0 and nothing larger than this is an answer too

Verdict = Literal["helped", "harmed", "little or no effect", "too few to tell"]


@dataclass(frozen=True)
class ControlGroup:
    """A share of all people, drawn by id alone, so that no list, week or model changes who is in it.

    >>> ControlGroup.parse("50%").holds(["a", "b", "c", None]).tolist()
    [False, True, True, False]
    """

    share: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if (match := re.fullmatch(r"(\d{1,2}(?:\.\d{1,6})?) ?%", text.strip())) and float(match[1]):
            return cls(float(match[1]) / 100)
        raise StagewiseError(f"--control is a share above 0% and below 100%, such as 10%; got {text!r}.")

    def holds(self, ids: Iterable[str | None]) -> Mask:
        return np.array([each is not None and _draw(each) < self.share for each in ids], bool)


@dataclass(frozen=True)
class Arm:
    """The contacted, or the held back."""

    people: int
    rate: float  # of the outcome
    worth: float | None = None  # if they are weighted: as many of equal weight would give as sure a rate

    @property
    def margins(self) -> tuple[float, float]:
        """How far Wilson's 95% interval reaches below the rate, and above it."""
        pull = Z_95**2 / (self.worth or self.people)
        centre = (self.rate + pull / 2) / (1 + pull)
        half = math.sqrt(pull * self.rate * (1 - self.rate) + pull**2 / 4) / (1 + pull)
        return self.rate - centre + half, centre + half - self.rate


@dataclass(frozen=True)
class Effect:
    """The rate among the contacted less that among the held back, with Newcombe's 95% interval."""

    contacted: Arm
    held_back: Arm

    @classmethod
    def of(cls, labels: Ints | Floats, is_held_back: Mask, persons: Ints, lists: Ints | None = None) -> Self | None:
        """People were drawn, not rows, so each counts once, with their rows' mean. None if a group is empty.

        Lists differ in risk and in the share held back, so each counts alike in both groups (Mantel-Haenszel).
        """
        _, first, person = np.unique(persons, return_index=True, return_inverse=True)
        outcomes, side = np.bincount(person, labels) / np.bincount(person), is_held_back[first].astype(np.intp)
        listed = np.zeros(len(first), np.intp) if lists is None else lists[first]
        np.add.at(sizes := np.zeros((listed.max(initial=0) + 1, 2)), (listed, side), 1)
        if not (weights := sizes[listed, 1 - side] / sizes[listed].sum(axis=1)).any():
            return None
        groups = ((outcomes[side == each], weights[side == each]) for each in (0, 1))
        return cls(
            *(
                Arm(int(np.count_nonzero(own)), float(np.average(each, weights=own)), own.sum() ** 2 / (own**2).sum())
                for each, own in groups
            )
        )

    @property
    def value(self) -> float:
        return self.contacted.rate - self.held_back.rate

    @property
    def low(self) -> float:
        return self.value - math.hypot(self.contacted.margins[0], self.held_back.margins[1])

    @property
    def high(self) -> float:
        return self.value + math.hypot(self.contacted.margins[1], self.held_back.margins[0])

    @property
    def verdict(self) -> Verdict:
        if min(self.contacted.people, self.held_back.people) < FEWEST_PEOPLE:
            return "too few to tell"
        if self.high < 0 or self.low > 0:
            return "helped" if self.high < 0 else "harmed"
        return "little or no effect" if max(-self.low, self.high) <= SMALL_EFFECT else "too few to tell"

    @property
    def as_metrics(self) -> dict[str, float]:
        return {
            "contacted": self.contacted.people,
            "contacted_rate": self.contacted.rate,
            "held_back": self.held_back.people,
            "held_back_rate": self.held_back.rate,
            "effect": self.value,
            "effect_low": self.low,
            "effect_high": self.high,
        }


def _draw(id: str) -> float:
    """From 0 to 1. To change this would change the groups of every programme that is under way."""
    return int.from_bytes(hashlib.sha256(id.encode()).digest()[:6]) / 2**48
