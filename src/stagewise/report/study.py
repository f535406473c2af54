"""A study's two tables, ready to print or save."""

from collections.abc import Mapping, Sequence

import polars as pl

from stagewise.evaluation.comparison import SeedResult, compare, pair_correlations

Results = Mapping[str, Sequence[SeedResult]]  # by configuration


def auc_table(results: Results, test_to_train: float) -> pl.DataFrame:
    """One row per configuration. A base model that it does not use is blank."""
    comparisons = {name: compare(seeds, test_to_train) for name, seeds in results.items()}
    bases = dict.fromkeys(base for each in comparisons.values() for base in each.base_aucs)
    return pl.DataFrame(
        {
            "configuration": name,
            **{f"{base} AUC": each.base_aucs.get(base) for base in bases},
            "stack AUC": each.stack_auc,
            "SE": each.standard_error,
            "best base": each.best_base,
            "p": each.p_value,
            "corrected p": each.corrected_p_value,
            "sensitivity": each.sensitivity,
            "specificity": each.specificity,
        }
        for name, each in comparisons.items()
    ).fill_nan(None)


def correlation_table(results: Results) -> pl.DataFrame:
    """One row per pair of base models, over all configurations."""
    return pl.DataFrame(
        {
            "pair": " - ".join(each.pair),
            "mean": each.mean,
            "SD": each.deviation,
            "min": each.minimum,
            "max": each.maximum,
            "above 0.8": each.redundant,
        }
        for each in pair_correlations(seed for seeds in results.values() for seed in seeds)
    ).fill_nan(None)
