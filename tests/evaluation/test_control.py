import numpy as np
import pytest

from stagewise.errors import StagewiseError
from stagewise.evaluation.control import Arm, ControlGroup, Effect
from stagewise.evaluation.flagging import Capacity


def programme(seed, effect, people=3000, top=500, rows_each=1):
    """Simulated: contact lowers the risk of those who get it by `effect`. A person's rows share their outcome."""
    random = np.random.default_rng(seed)
    risk = random.beta(2, 3, people)
    is_drawn = ControlGroup(0.1).holds(f"{seed}-{person}" for person in range(people))
    chosen = Capacity.parse(str(top)).flag(risk, None, free=is_drawn)
    labels = random.random(people) < risk - effect * (chosen & ~is_drawn)
    rows = np.flatnonzero(chosen).repeat(rows_each)
    return Effect.of(labels[rows], is_drawn[rows], rows)


@pytest.mark.parametrize("rows_each", [1, 3])
def test_of_100_programmes_with_no_effect_at_most_10_find_one(rows_each):
    verdicts = [programme(seed, 0, rows_each=rows_each).verdict for seed in range(100)]
    assert verdicts.count("helped") + verdicts.count("harmed") <= 10


def test_a_planted_effect_is_inside_its_interval():
    effects = [programme(seed, 0.25) for seed in range(100)]
    assert sum(each.low < -0.25 < each.high for each in effects) >= 90
    assert sum(each.verdict == "helped" for each in effects) >= 90
    assert {each.contacted.people for each in effects} == {500}


def test_lists_with_other_shares_and_risks_show_no_false_effect():
    random, lists = np.random.default_rng(0), np.repeat([0, 1], 3000)
    labels, is_held_back = random.random((2, 6000)) < np.array([[0.9, 0.4], [0.1, 0.5]])[:, lists]
    effect = Effect.of(labels.astype(int), is_held_back, np.arange(6000), lists)
    assert -0.06 < effect.low < 0 < effect.high < 0.06


def test_the_interval_is_that_of_newcombes_example():
    effect = Effect(Arm(70, 56 / 70), Arm(80, 48 / 80))
    assert (effect.low, effect.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(
    ("contacted", "held_back", "verdict"),
    [
        (Arm(200, 0.1), Arm(19, 1), "too few to tell"),
        (Arm(200, 0.5), Arm(22, 0.6), "too few to tell"),
        (Arm(20_000, 0.5), Arm(2000, 0.5), "little or no effect"),
        (Arm(2000, 0.6), Arm(200, 0.5), "harmed"),
    ],
)
def test_verdicts(contacted, held_back, verdict):
    assert Effect(contacted, held_back).verdict == verdict


def test_the_draw_depends_on_the_id_alone():
    ids = np.arange(20_000).astype(str)
    tenth, fifth = (ControlGroup.parse(share).holds(ids) for share in ("10%", "20 %"))
    assert tenth.mean() == pytest.approx(0.1, abs=0.006)
    assert fifth[tenth].all()
    assert ControlGroup(0.1).holds(ids[::-7]).tolist() == tenth[::-7].tolist()


@pytest.mark.parametrize("text", ["10", "0.1", "0%", "100%", "-5%", ""])
def test_a_share_is_a_percentage(text):
    with pytest.raises(StagewiseError, match="such as 10%"):
        ControlGroup.parse(text)
