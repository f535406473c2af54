"""Finding the columns that matter, quickly."""

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.features.levels import LevelOrder
from stagewise.features.matrix import Matrix

MAX_ROWS = 10_000
MAX_CELLS = 1_500_000
TREES = 40


def important_columns(rows: Matrix, labels: Ints, keep: int, seed: int) -> Ints:
    """The `keep` columns that a small random forest gains most from, in the matrix's order."""
    if keep >= len(rows.columns):
        return np.arange(len(rows.columns))
    forest = {
        "boosting": "rf",
        "num_leaves": 48,
        "bagging_fraction": 0.63,
        "bagging_freq": 1,
        "feature_fraction": 0.3,
        "feature_fraction_bynode": min(1.0, 6 / len(rows.columns) ** 0.5),
    }
    return np.sort(np.argsort(-_gains(rows, labels, seed, forest), kind="stable")[:keep])


def boosted_gains(rows: Matrix, labels: Ints, seed: int) -> Floats:
    """What each column adds to the others. Unlike a forest, boosting gives little to a copy of a column it has."""
    return _gains(rows, labels, seed, {"num_leaves": 10, "learning_rate": 0.2, "feature_fraction": 0.5})


def _gains(rows: Matrix, labels: Ints, seed: int, settings: dict[str, object]) -> Floats:
    import lightgbm

    # The rarer class says the most, so it gets up to half of the sample.
    size = int(np.clip(MAX_CELLS // len(rows.columns), MAX_ROWS // 5, MAX_ROWS))
    order = np.random.default_rng(seed).permutation(len(rows))
    rare, common = sorted((order[labels[order] == 1], order[labels[order] == 0]), key=len)
    sample = np.concatenate([rare[: size // 2], common])[:size]
    rows, labels = rows.take(sample), labels[sample]
    parameters = settings | {
        "objective": "binary",
        "max_bin": 31,
        "min_data_in_leaf": int(np.clip(len(rows) // 20, 1, 20)),
        "bin_construct_sample_cnt": 2000,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "num_threads": 1,
        "seed": seed,
        "verbosity": -1,
    }
    training = lightgbm.Dataset(LevelOrder.fit(rows, labels).transform(rows), labels, weight=rows.weights)
    return lightgbm.train(parameters, training, TREES, keep_training_booster=True).feature_importance("gain")
