"""Checks that columns hold what they held in training."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stagewise.data.checks.evidence import Evidence
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH, Spread, Usage
from stagewise.errors import listing

_OTHER_UNIT = 3.5  # marks out of 20 against 100 are a factor of five
_OTHER_MARKS = 0.62  # marks have a ceiling, so a smaller factor tells
_MAIN_KIND = 0.1  # of the events
_SAME_UNIT = "Export it in the same unit, or train again."
_SAME_WAY = "Export it as it was in training, or train again."


def other_units(evidence: Evidence) -> Iterator[Fault]:
    for name, spread, usual in _attributes(evidence):
        if (scale := _scale(spread, [usual])) and _is_unheard_of(spread, usual):
            yield Fault(f"The column {name!r} is {scale} as in training. {_SAME_UNIT}")
    for log in evidence.logs:
        for group, usage, trained in log.compared():
            for name, spread in usage.values.items():
                if scale := _scale(spread, [each.values[name] for each in trained.nearest(usage)]):
                    yield group.fault(f"{name!r} in the log {log.name!r} is {scale} as in training. {_SAME_UNIT}")
            for name, (lowest, highest) in usage.top_marks.items():
                known = [top for each in trained.usage for top in each.top_marks.get(name, ())]
                if known and (lowest < _OTHER_MARKS * min(known) or _OTHER_MARKS * highest > max(known)):
                    top = lowest if lowest < _OTHER_MARKS * min(known) else highest
                    yield group.fault(
                        f"{name!r} in the log {log.name!r} reaches about {top:g} for some work, and in training "
                        f"{min(known):g} to {max(known):g}. {_SAME_UNIT}"
                    )


def lost_values(evidence: Evidence) -> Iterator[Fault]:
    for name, spread, usual in _attributes(evidence):
        is_lost = not spread.filled or (usual.filled >= 0.95 and spread.filled < 0.6)
        if is_lost and usual.filled >= 0.5 and spread.count >= 2 * ENOUGH:
            yield Fault(
                f"{spread.filled:.0%} have a value in {name!r}, and in training {usual.filled:.0%} had. {_SAME_WAY}"
            )
        elif _is_reworded(spread.levels, usual.levels):
            yield Fault(
                f"The column {name!r} has none of its values of training, such as {min(usual.levels)!r}. {_SAME_WAY}"
            )
    for log in evidence.logs:
        if log.read.share_undated > (log.trained.share_undated if log.trained else 0) + 0.1 and log.is_main:
            yield Fault(
                f"{log.read.share_undated:.0%} of the log {log.name!r} has no {log.source.log.time!r}. Fill it in."
            )
        stated = evidence.recipe.logs[log.name]
        for group, usage, trained in log.compared():
            like = trained.nearest(usage)
            # Work comes and goes with its deadlines, and another course may offer other things.
            keeps_its_kinds = stated.marks or (not stated.due and (trained.of_course(usage) or len(like) > 3))
            lost = _lost_fields(usage, like) or (keeps_its_kinds and _lost_kinds(usage, like, bool(stated.marks)))
            if lost and usage.events >= ENOUGH:
                yield group.fault(f"the log {log.name!r} {lost}. {_SAME_WAY}")


def _attributes(evidence: Evidence) -> Iterator[tuple[str, Spread, Spread]]:
    for name, spread in evidence.attributes.items() if evidence.trained else ():
        if evidence.trained and name in evidence.trained.attributes:
            yield name, spread, evidence.trained.attributes[name]


def _is_unheard_of(spread: Spread, usual: Spread) -> bool:
    """First-years have an eighth of the credits, but those are values that training had too."""
    return not usual.ends[0] <= spread.sizes[1] <= usual.ends[1] or (usual.is_whole and not spread.is_whole)


def _is_reworded(levels: Mapping[str, float], usual: Mapping[str, float]) -> bool:
    """The same mix under other words. Names with digits, such as terms, are new as a matter of course."""
    if not 1 < len(levels) == len(usual) or levels.keys() & usual.keys() or re.search(r"\d", "".join(levels)):
        return False
    return bool(np.abs(np.sort(list(levels.values())) - np.sort(list(usual.values()))).max() < 0.15)


def _scale(spread: Spread, usual: Sequence[Spread]) -> str | None:
    """A unit moves small and large values alike."""
    if not spread.sizes or not (known := [each.sizes for each in usual if each.sizes]):
        return None
    steps = np.log(spread.sizes) - np.log(known)
    is_scaled = (np.abs(steps).min(axis=1) > np.log(_OTHER_UNIT)) & (np.ptp(steps, axis=1) < np.log(2.5))
    if not (is_scaled.any() and (np.abs(steps[:, -1]) > np.log(_OTHER_UNIT)).all()):
        return None
    factor = np.exp(np.median(steps[is_scaled]))
    return f"about {factor:,.0f} times as large" if factor > 1 else f"about 1/{1 / factor:,.0f} as large"


def _lost_fields(usage: Usage, like: Sequence[Usage]) -> str | None:
    if not usage.is_timed and all(each.is_timed for each in like):
        return "has no times of day"
    for name, spread in usage.values.items():
        least = min(each.values[name].filled for each in like)
        if spread.count >= ENOUGH and spread.zeros > 0.95 and max(each.values[name].zeros for each in like) < 0.5:
            return f"has nothing but 0 for {name!r}"
        if spread.count >= ENOUGH and spread.filled < 0.7 * least - 0.1:
            return f"has {name!r} in {spread.filled:.0%} of its rows, and in training it had it in {least:.0%}"
    return None


def _lost_kinds(usage: Usage, like: Sequence[Usage], is_sheet: bool) -> str | None:
    least = max(_MAIN_KIND * (not is_sheet), (1 if is_sheet else 5) * ENOUGH / max(usage.sampled, 1) / 2)
    gone = [
        kind
        for kind in like[0].kinds
        if kind not in usage.kinds and all(each.kinds.get(kind, 0) >= least for each in like)
    ]
    new = [kind for kind in usage.kinds if not any(kind in each.kinds for each in like)]
    instead = f", and has {listing(new, most=3)}, which is new" if new else ""
    return f"has no {listing(gone)}, which training had{instead}" if gone else None
