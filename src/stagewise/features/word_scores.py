"""What the words of each free text say about the outcome, as one column that any learner can use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from stagewise.arrays import Floats, Ints
from stagewise.features.encodings import INNER_FOLDS, inner_folds
from stagewise.features.matrix import Matrix
from stagewise.risks import has_both_outcomes, weights_of
from stagewise.storage import stored

COST = 0.25  # of an error, against the L1 penalty; most words say nothing, and get no weight
MAX_ROWS = 30_000


@stored("word_scores")
@dataclass(frozen=True)
class WordScores:
    log_odds: dict[str, Floats]  # by the name of a text's column: what each of its words adds

    @classmethod
    def fit(cls, rows: Matrix, names: Sequence[str], labels: Ints, groups: Ints, seed: int) -> tuple[Self, Matrix]:
        """Also gives the training rows widened. Their scores come from the rows of other groups only."""
        folds, log_odds, scores = inner_folds(groups, seed), {}, {}
        order = np.random.default_rng(seed).permutation(len(rows))
        teachers = [order[folds[order] != fold][:MAX_ROWS] for fold in range(INNER_FOLDS)]
        for name in names:
            words = rows.words[name]
            fits = [_regress(words[each], labels[each], weights_of(each, rows.weights), seed) for each in teachers]
            log_odds[name] = np.array(fits, np.float32).sum(axis=0) / len(fits)
            scores[name] = np.choose(folds, [words @ each for each in fits])
        return cls(log_odds), _widened(rows, scores)

    def transform(self, rows: Matrix) -> Matrix:
        """The rows with the new columns after their own."""
        return _widened(rows, {name: rows.words[name] @ each for name, each in self.log_odds.items()})


def _regress(words: csr_array, labels: Ints, weights: Floats | None, seed: int) -> Floats:
    """Without the intercept, which would tell a row what the labels of its own fold are not."""
    from sklearn.linear_model import LogisticRegression

    if not has_both_outcomes(labels):
        return np.zeros(words.shape[1])
    lasso = LogisticRegression(
        C=COST, l1_ratio=1, solver="liblinear", tol=0.01, intercept_scaling=10, random_state=seed
    )
    return lasso.fit(words, labels, sample_weight=weights).coef_[0]


def _widened(rows: Matrix, scores: dict[str, Floats]) -> Matrix:
    texts = {column.name: column for column in rows.columns}
    columns = (
        replace(texts[name], name=f"risk by {name}", label=f"risk by {texts[name].topic}", words=None)
        for name in scores
    )
    return rows.beside(Matrix(np.column_stack(list(scores.values())).astype(np.float32), tuple(columns)))
