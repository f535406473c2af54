"""Why is this risk high? Ask the model what it would say if one fact about the person were typical.

Typical means of those in their cohort who did well. Where most people lapse, the average person is no yardstick.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from stagewise.arrays import Floats, Ints, Mask
from stagewise.evaluation.bins import Bins, enough_rows, sample, shrunk_means, totals
from stagewise.evaluation.facts import group_facts
from stagewise.evaluation.telling_words import quotation, telling_words
from stagewise.features.attributes import FEATURE_SET
from stagewise.features.matrix import Column, Matrix
from stagewise.features.phrases import NO_PHRASES, Phrase, Phrases
from stagewise.risks import log_odds
from stagewise.storage import stored

Score = Callable[[Matrix], Floats]

MAX_TRIALS = 32  # facts tried per row, so that the cost does not grow with the width of the table
LEAST_EFFECT = 0.05  # in log odds
LEAST_DIFFERENCE = 0.04  # of the range that holds three quarters of the rows
LEAST_RISK = 1e-9  # so that even a near-certain risk has its reasons
FAIR_PART = 1 / 3
FITTING_ROWS = 10_000
IMPORTANCE_ROWS = 200
VALUES_PER_CALL = 16_000_000


@dataclass(frozen=True)
class Reason:
    topic: str
    text: str  # "forum clicks, last 7 days: 0 (typical: 12)"
    effect: float  # how much lower the risk would be with typical values


@stored("explainer")
@dataclass(frozen=True)
class Explainer:
    """Which columns state one fact, and a rough guide to which facts are worth trying for a row.

    The guide only shortlists facts and picks the column to quote. Every effect comes from the model itself.
    """

    fact_of: Ints  # per column: the index of its fact's leading column
    hidden: Ints  # columns that are never a reason
    bins: Bins
    rates: Floats  # columns by bins: how often the outcome happened
    telling_words: dict[str, Floats]  # by a text's column: how surely each word goes with the outcome, or 0

    @classmethod
    def fit(
        cls, rows: Matrix, labels: Ints | Floats, hidden_topics: Collection[str] = (), phrases: Phrases = NO_PHRASES
    ) -> "Explainer":
        chosen = enough_rows(rows, FITTING_ROWS)
        seen, outcomes = rows.take(chosen), labels[chosen].astype(float)
        bins = Bins.fit(seen)
        binned = bins.of(seen.values)
        rates = shrunk_means(totals(binned, outcomes * seen.weights_or_ones), totals(binned, seen.weights))
        fact_of = group_facts(seen, binned, outcomes, rates, phrases, hidden_topics)
        hidden = np.flatnonzero([column.topic in hidden_topics for column in rows.columns])
        telling = {name: telling_words(words, labels, rows.weights_or_ones) for name, words in rows.words.items()}
        return cls(fact_of, hidden, bins, rates, telling)

    def reasons(
        self, score: Score, rows: Matrix, typical: Matrix, count: int, phrases: Phrases = NO_PHRASES
    ) -> list[list[Reason]]:
        """For each row, up to `count` facts that raise its risk, the strongest first."""
        found: list[list[Reason]] = [[] for _ in range(len(rows))]
        telling = {name: csr_array(words * self.telling_words[name]) for name, words in rows.words.items()}
        for trials in self._try_facts(
            score, rows, typical, telling, _quotable(rows.columns, phrases), raising_only=True
        ):
            raised = log_odds(trials.risk, LEAST_RISK) - log_odds(trials.risk_if_typical, LEAST_RISK)
            order = np.argsort(-raised, kind="stable")[: np.count_nonzero(raised >= LEAST_EFFECT)]
            effects = trials.risk - trials.risk_if_typical
            for row, index, effect in zip(trials.row[order], trials.column[order], effects[order], strict=True):
                if len(found[row]) < count:
                    column = rows.columns[index]
                    text = _in_words(column, phrases, rows.values[row, index], typical.values[row, index])
                    if column.words and (quoted := quotation(column.words, telling[column.name][[row]])):
                        text = f"{column.topic}: mentions {quoted}"
                    found[row].append(Reason(column.topic, text, float(effect)))
        return found

    def importance(self, score: Score, rows: Matrix, typical: Matrix) -> dict[str, float]:
        """By topic, largest first: how far the risk moves, on average, when the topic is made typical."""
        chosen = sample(len(rows), IMPORTANCE_ROWS)
        moved, weights = np.zeros(len(rows.columns)), rows.weights_or_ones[chosen]
        some = rows.take(chosen)
        for trials in self._try_facts(
            score, some, typical.take(chosen), some.words, np.arange(len(moved)), raising_only=False
        ):
            moves = np.abs(trials.risk - trials.risk_if_typical) * weights[trials.row] / weights.sum()
            np.add.at(moved, self.fact_of[trials.column], moves)
        return {rows.columns[lead].topic: float(moved[lead]) for lead in np.argsort(-moved) if moved[lead] > 0}

    def _try_facts(
        self,
        score: Score,
        rows: Matrix,
        typical: Matrix,
        struck: Mapping[str, csr_array],
        quotable: Ints,
        raising_only: bool,
    ) -> Iterator["_Trials"]:
        """A text is made typical by striking out words: those that are not 0 in `struck`."""
        texts = {place: struck[each.name].sign() for place, each in enumerate(rows.columns) if each.words}
        is_number = np.array([each.levels is None for each in rows.columns])
        step = max(VALUES_PER_CALL // (len(rows.columns) * (MAX_TRIALS + 1)), 1)
        for start in range(0, len(rows), step):
            own, usual = rows.values[start : start + step], typical.values[start : start + step]
            wordy = {place: words[start : start + step].sum(axis=1) > 0 for place, words in texts.items()}
            row, column = self._shortlist(own, usual, is_number, wordy, quotable, raising_only)
            batch = rows.take(taken := start + np.concatenate([np.arange(len(own)), row]))
            np.copyto(batch.values[len(own) :], usual[row], where=self.fact_of == self.fact_of[column, None])
            for place, words in texts.items():
                name, is_tried = rows.columns[place].name, np.pad(column == place, (len(own), 0))
                left = batch.words[name] - words[taken] * is_tried[:, None]
                batch = replace(batch, words={**batch.words, name: left})
            risk = score(batch)
            yield _Trials(start + row, column, risk[row], risk[len(own) :])

    def _shortlist(
        self, own: Floats, usual: Floats, is_number: Mask, wordy: Mapping[int, Mask], quotable: Ints, raising_only: bool
    ) -> tuple[Ints, Ints]:
        """Pairs of a row and the column to quote, for the most promising facts on which that row is not typical."""
        columns = np.arange(own.shape[1])
        promise = self.rates[columns, self.bins.of(own)] - self.rates[columns, self.bins.of(usual)]
        promise = promise if raising_only else np.abs(promise)
        promise[(own == usual) | (np.isnan(own) & np.isnan(usual))] = -np.inf
        if raising_only:  # "31.7 (typical: 31.9)" is no reason
            promise[
                np.abs(own - usual) < LEAST_DIFFERENCE * np.ptp(self.bins.edges[1:-1], axis=0) * is_number
            ] = -np.inf
        for text, has_words in wordy.items():
            promise[has_words, text] = 1
        if raising_only:
            # A column that is tried along with others must not take the blame for them while it looks harmless.
            promise[(promise <= 0) & (np.bincount(self.fact_of)[self.fact_of] > 1)] = -np.inf
            promise[:, self.hidden] = -np.inf
        facts = (quotable[self.fact_of[quotable] == lead] for lead in np.unique(self.fact_of[quotable]))
        quoted, promise = np.stack([_quote(fact, promise[:, fact]) for fact in facts], axis=-1)
        best = np.argsort(-promise, axis=1, kind="stable")[:, :MAX_TRIALS]
        row, place = np.nonzero(np.take_along_axis(promise, best, axis=1) > -np.inf)
        return row, quoted[row, best[row, place]].astype(np.intp)


@dataclass(frozen=True)
class _Trials:
    """One entry for each fact tried on a row."""

    row: Ints
    column: Ints
    risk: Floats
    risk_if_typical: Floats


def _quote(columns: Ints, promise: Floats) -> tuple[Ints, Floats]:
    """For each row, the column to quote and the whole fact's promise.

    The plainest columns come first, so this is the first that says a fair part of what the best one says.
    """
    best = promise.max(axis=1)
    enough = np.minimum(best, FAIR_PART * best)
    return columns[(promise >= enough[:, None]).argmax(axis=1)], best


def _quotable(columns: Sequence[Column], phrases: Phrases) -> Ints:
    """The columns that a reason may quote, the plainest first. The user's own are in the user's own words."""
    place = {column.label: index for index, column in enumerate(columns) if column.feature_set != FEATURE_SET}
    own = [index for index, column in enumerate(columns) if column.feature_set == FEATURE_SET]
    return np.array([*own, *(place[label] for label in phrases if label in place)], dtype=np.intp)


def _in_words(column: Column, phrases: Phrases, value: float, typical: float) -> str:
    if (levels := column.levels) is None:
        return phrases.get(column.label, Phrase(column.label)).comparing(value, typical)
    own, usual = ("blank or new" if math.isnan(each) else levels[int(each)] for each in (value, typical))
    return f"{column.label}: {own} (typical: {usual})"
