"""A risk for each window, or a share of it for each value.

Each is built on the one before, with a stack that is fitted only on the rows for which it is still open.
So the windows' risks are always in order, and shares add up to the whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from stagewise.arrays import Floats, Mask
from stagewise.data.dataset import Dataset
from stagewise.errors import StagewiseError
from stagewise.recipe import Label
from stagewise.stacking.stack import Stack
from stagewise.storage import stored

Kind = Literal["rising", "falling", "shares"]


class Question(NamedTuple):
    """Of those who stayed for 30 days, who leaves within 60? Of those at risk, who fails?"""

    name: str
    rows: Mask
    labels: Floats


@stored("step")
@dataclass(frozen=True)
class Step:
    """The answer to one `Question`."""

    rate: float | None  # for everyone, where too few rows were left to learn from
    stack: Stack | None = None
    tops: tuple[str, ...] = ()  # as a predictor's


def kind_of(label: Label) -> Kind:
    return "shares" if label.by_value else "falling" if label.is_of_an_absence else "rising"


def questions(label: Label, people: Dataset) -> Iterator[Question]:
    parts, kind = people.part_labels, kind_of(label)
    if kind == "shares":
        rest = np.asarray(people.labels) == 1
        for name, labels in list(parts.items())[:-1]:
            yield Question(name, rest, labels)
            rest = rest & (labels == 0)
        return
    for before, (name, labels) in zip(parts.values(), list(parts.items())[1:], strict=False):
        if np.isnan(labels).all():
            raise StagewiseError(
                f"The data ends before any row's window of {name.removeprefix('risk_')} does. "
                "Use an earlier cutoff, shorter windows or a later export."
            )
        yield Question(name, (before == (kind == "falling")) & ~np.isnan(labels), labels)


@stored("breakdown")
@dataclass(frozen=True)
class Breakdown:
    kind: Kind
    names: tuple[str, ...]
    steps: tuple[Step, ...]  # one fewer

    @property
    def cv_aucs(self) -> dict[str, float | None]:
        """Of each step, among the rows for which its question arises."""
        names = self.names if self.kind == "shares" else self.names[1:]
        steps = zip(names, self.steps, strict=False)
        return {name: step.stack.members[step.tops[0]].record.cv_auc if step.stack else None for name, step in steps}

    def of(self, risk: Floats, chance_of: Callable[[Step], Floats]) -> dict[str, Floats]:
        """
        >>> halves = Breakdown("rising", ("a", "b", "c"), (Step(0.5), Step(0.5)))
        >>> halves.of(0.5, lambda step: step.rate)
        {'a': 0.5, 'b': 0.75, 'c': 0.875}
        """
        parts = [risk]
        for chance in map(chance_of, self.steps):
            if self.kind == "shares":
                parts[-1:] = [parts[-1] * chance, parts[-1] * (1 - chance)]
            else:
                parts.append(parts[-1] * chance if self.kind == "falling" else parts[-1] + (1 - parts[-1]) * chance)
        return dict(zip(self.names, parts, strict=True))
