"""Which fold models a blend serves, so that scoring takes about as long with eight members as with three.

Averaging fold models cancels their chance errors, and so does blending. An error counts by its member's weight, so a
light member needs few of its fold models, as long as all members together draw on every fold.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean

from stagewise.stacking.pool_model import ModelRecord
from stagewise.stacking.stack import Member

_SHARE_THAT_KEEPS_ALL = 1 / 3


def thinned(members: Mapping[str, Member], tops: Sequence[ModelRecord]) -> dict[str, Member]:
    kept, next_fold = {}, 0
    for id_, member in members.items():
        fits, share = member.packed_fits, max(_share(id_, top, members) for top in tops)
        count = max(round(len(fits) * min(share / _SHARE_THAT_KEEPS_ALL, 1)), 1)
        kept[id_] = Member(member.record, tuple(fits[(next_fold + step) % len(fits)] for step in range(count)))
        next_fold += count
    return kept


def _share(id_: str, top: ModelRecord, members: Mapping[str, Member]) -> float:
    """A model's part in the top's score. Only a blend states it, so any other stage needs its inputs whole."""
    if id_ == top.id:
        return 1.0
    through = [_share(id_, members[each].record, members) for each in top.inputs]
    if top.weights is None:
        return float(any(through))
    return fmean(through, [top.weights[each] for each in top.inputs])
