from collections import Counter

import numpy as np
import pytest

from stagewise.stacking.pool_model import ModelRecord
from stagewise.stacking.stack import Member
from stagewise.stacking.thinning import thinned

FOLDS = tuple(bytes([fold]) for fold in range(5))


def member(name, inputs=(), weights=None):
    record = ModelRecord(
        name, name, name, 0, {}, 0, tuple(weights or inputs), False, {"auc": 0.5}, None, 0.0, None, weights
    )
    return Member(record, (b"blend",) if weights else FOLDS)


def fits_kept(members, *tops):
    by_id = {each.record.id: each for each in members}
    return {id_: each.packed_fits for id_, each in thinned(by_id, [by_id[top].record for top in tops]).items()}


@pytest.mark.parametrize("seed", range(20))
def test_a_blend_of_any_size_serves_few_models_and_draws_on_every_fold_alike(seed):
    random = np.random.default_rng(seed)
    weights = {f"model {n}": weight for n, weight in enumerate(random.exponential(size=random.integers(1, 9)))}
    kept = fits_kept([*map(member, weights), member("blend", weights=weights)], "blend")
    counts = [len(set(kept[name])) for name in sorted(weights, key=weights.get)]
    assert counts == sorted(counts)
    assert counts[0] >= 1
    assert sum(counts) <= 20
    uses = Counter(fit for name in weights for fit in kept[name])
    assert max(uses.values()) - min(uses[fold] for fold in FOLDS) <= 1


def test_a_member_keeps_what_the_blend_that_needs_it_most_asks_for():
    blends = [member("usual", weights={"a": 0.95, "b": 0.05}), member("new cohorts", weights={"b": 1.0})]
    assert len(fits_kept([member("a"), member("b"), *blends], "usual", "new cohorts")["b"]) == 5
    assert len(fits_kept([member("a"), member("b"), blends[0]], "usual")["b"]) == 1


def test_a_stage_that_is_no_blend_keeps_its_inputs_whole():
    names = [f"model {n}" for n in range(8)]
    kept = fits_kept([*map(member, names), member("trees", names)], "trees")
    assert all(sorted(fits) == list(FOLDS) for fits in kept.values())
