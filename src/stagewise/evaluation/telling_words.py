"""Which words of a free text a reason may quote."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from stagewise.arrays import Floats, Ints

LEAST_EVIDENCE = 3.0  # standard errors
MAX_QUOTED = 3


def telling_words(words: csr_array, labels: Ints | Floats, weights: Floats) -> Floats:
    """For each word, by how many standard errors its users have the outcome more often; 0 if that may be chance."""
    rate = np.average(labels, weights=weights)
    excess, variance = (weights * (labels - rate)) @ words, np.square(weights) @ words * rate * (1 - rate)
    evidence = excess / np.sqrt(variance + 1e-12)
    return np.where(evidence >= LEAST_EVIDENCE, evidence, 0).astype(np.float32)


def quotation(words: Sequence[str], evidence: csr_array) -> str:
    """The most telling words of one row, less those that repeat one another. Of equals, the longer is quoted.

    >>> quotation(["to", "cancel", "to cancel", "too dear"], csr_array([[0, 9, 7, 4]]))
    '"cancel", "too dear"'
    """
    telling = {words[place]: round(each) for place, each in zip(evidence.indices, evidence.data, strict=True) if each}
    quoted: list[str] = []
    for word in sorted(telling, key=lambda word: (-telling[word], -len(word), word)):
        if not any(word in each or each in word for each in quoted):
            quoted.append(word)
    return ", ".join(f'"{word}"' for word in quoted[:MAX_QUOTED])
