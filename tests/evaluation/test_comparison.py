import numpy as np
import pytest
from scipy import stats

from stagewise.evaluation.comparison import SeedResult, compare, pair_correlations, paired_p_value
from stagewise.report.study import auc_table, correlation_table


def seed_result(seed, third="NB"):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=500)
    labels = (truth + rng.normal(size=500) > 0).astype(int)
    bases = {name: truth + rng.normal(0, noise, 500) for name, noise in {"XB": 0.3, "NN": 0.5, third: 2}.items()}
    return SeedResult.of(labels, truth, bases, threshold=0)


SEEDS = [seed_result(seed) for seed in range(10)]


def test_stack_is_tested_against_the_best_base_model():
    stack, best = np.array([(seed.stack_auc, seed.base_aucs["XB"]) for seed in SEEDS]).T
    paper = stats.ttest_rel(stack, best, alternative="greater")
    comparison = compare(SEEDS, test_to_train=0.5)
    assert comparison.best_base == "XB"
    assert comparison.standard_error == pytest.approx(stats.sem(stack))
    assert comparison.p_value == pytest.approx(paper.pvalue)
    assert comparison.corrected_p_value == pytest.approx(stats.t.sf(paper.statistic / np.sqrt(1 + 10 * 0.5), 9))


def test_no_gain_at_all_is_no_evidence():
    assert paired_p_value(np.zeros(5)) == 1


def test_alike_pairs_are_marked_and_shared_models_count_once():
    pairs = pair_correlations(SEEDS)
    assert [each.pair for each in pairs if each.redundant] == [("NN", "XB")]
    assert all(each.minimum < each.mean < each.maximum for each in pairs)
    assert pair_correlations(SEEDS + SEEDS) == pairs


def test_tables_leave_blank_what_a_configuration_cannot_give():
    results = {"ten seeds": SEEDS, "one seed": [seed_result(0, third="RF")]}
    blanks = auc_table(results, 0.5).select("RF AUC", "NB AUC", "SE", "p", "stack AUC").null_count()
    assert blanks.row(0) == (1, 1, 1, 1, 0)
    assert correlation_table(results)["pair"].to_list() == ["NB - NN", "NB - XB", "NN - XB", "NN - RF", "RF - XB"]
