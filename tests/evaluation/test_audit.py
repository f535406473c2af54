import numpy as np
import polars as pl
import pytest

from stagewise.evaluation.audit import POOLED, Measure, audit


def population(seed, rows=4000):
    rng = np.random.default_rng(seed)
    groups = pl.DataFrame({"campus": rng.choice(list("ABCD"), rows), "region": rng.integers(0, 12, rows)})
    risk = rng.beta(1, 2, rows)
    return groups, (rng.random(rows) < risk).astype(int), risk


def findings(groups, labels, risk, persons=None):
    audited = audit(groups, labels, risk, risk >= 0.35, persons)
    return {(group.name, finding.measure): str(finding) for group in audited for finding in group.findings}


def test_clean_data_raises_nothing():
    assert sum(bool(findings(*population(seed))) for seed in range(30)) <= 1


def test_a_persons_repeated_rows_are_not_more_evidence():
    groups, labels, risk = population(0, rows=1500)
    persons = np.tile(np.arange(1500), 20)
    repeated = groups[persons], labels[persons], risk[persons]
    assert findings(*repeated)
    assert not findings(*repeated, persons)


def test_understated_risk_is_found_in_that_group_alone():
    groups, labels, risk = population(0)
    found = findings(groups, labels, np.where(groups["campus"] == "B", risk * 0.6, risk))
    assert "missed more often" in found["B", Measure.MISS_RATE]
    assert "understated" in found["B", Measure.CALIBRATION]
    assert {name for name, measure in found if measure is not Measure.FALSE_ALARM_RATE} == {"B"}


def test_a_group_ranked_at_random_is_found():
    groups, labels, risk = population(0)
    assert ("C", Measure.AUC) in findings(groups, labels, np.where(groups["campus"] == "C", risk[::-1], risk))


def test_small_groups_are_marked_and_tiny_ones_are_not_named():
    _, labels, risk = population(0, rows=1000)
    column = ["large"] * 900 + [None] * 85 + ["small"] * 12 + ["one", "two", "two"]
    groups = {group.name: group for group in audit(pl.DataFrame({"kind": column}), labels, risk, risk > 0.3)}
    assert [(name, group.rows, group.too_small) for name, group in groups.items()] == [
        ("large", 900, False),
        ("small", 12, True),
        ("(blank)", 85, False),
        (POOLED, 3, True),
    ]
    missed = groups["large"].estimates[Measure.MISS_RATE]
    assert missed.value == pytest.approx(np.mean(risk[:900][labels[:900] == 1] <= 0.3))


def test_numbers_are_cut_into_quarters():
    _, labels, risk = population(0, rows=1000)
    ages = pl.DataFrame({"age": [*range(1, 101)] * 9 + [float("nan")] * 100}, strict=False)
    names = [group.name for group in audit(ages, labels, risk, risk > 0.3)]
    assert names == ["up to 25", "over 25, up to 50", "over 50, up to 75", "over 75", "(blank)"]
