"""Which columns state one fact about a person, and so make one reason."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.evaluation.bins import BINS, Binned, shrunk_means, totals
from stagewise.evaluation.metrics import correlations
from stagewise.features.attributes import FEATURE_SET
from stagewise.features.matrix import Column, Matrix
from stagewise.features.phrases import Phrases

REPEATS_ABOVE = 0.75  # columns that correlate this much say the same
BASICS_REPEAT_ABOVE = 0.9
RELATED_ABOVE = 0.4
OWN_PART = 1 / 3  # of what a topic tells of the outcome, which must remain once the basics are known
NAMED_PART = 0.25  # of a topic's columns, from which a fact is said to hold it


def group_facts(
    rows: Matrix, binned: Binned, outcomes: Floats, rates: Floats, phrases: Phrases, hidden_topics: Collection[str]
) -> Ints:
    """For each column, the index of the column that leads its fact.

    A fact starts as a topic, led by a basic column (how lately, how often, how much) or else by its strongest.
    A topic then joins one that it nearly repeats, or a basic one that it merely reflects.
    """
    columns, evidence = rows.columns, _Evidence(binned, outcomes, rows.weights_or_ones, rates)
    place = {each.label: index for index, each in enumerate(columns) if each.feature_set != FEATURE_SET}
    phrased = {place[label]: phrase for label, phrase in phrases.items() if label in place}
    basics = [index for index, phrase in phrased.items() if phrase.is_basic]
    lead_of: dict[str, int] = {}
    for index in [*basics, *np.argsort(-evidence.strength(outcomes), kind="stable")]:
        lead_of.setdefault(columns[index].topic, int(index))
    numbers = [lead for topic, lead in lead_of.items() if _is_number(columns[lead]) and topic not in hidden_topics]
    joins = _repeats(binned, numbers, basics)
    fact_of = np.array([joins.get(lead := lead_of[column.topic], lead) for column in columns])
    log_of = {columns[index].topic: phrase.log for index, phrase in phrased.items() if phrase.log}
    for log in dict.fromkeys(log_of.values()):
        own = np.flatnonzero([each.feature_set != FEATURE_SET and log_of.get(each.topic) == log for each in columns])
        if leading := [index for index in basics if index in own and fact_of[index] == index]:
            fact_of = _gathered(fact_of, own, leading, evidence.of(own))
    return fact_of


def merged_topics(columns: Sequence[Column], fact_of: Ints) -> dict[str, list[str]]:
    """By the topic that leads a fact: the topics that it holds, wholly or in good part, and that lead none."""
    sizes, leading = Counter(column.topic for column in columns), {columns[lead].topic for lead in fact_of}
    held = Counter((columns[lead].topic, column.topic) for lead, column in zip(fact_of, columns, strict=True))
    merged: dict[str, list[str]] = {}
    for (fact, topic), count in held.items():
        if topic not in leading and count >= NAMED_PART * sizes[topic]:
            merged.setdefault(fact, []).append(topic)
    return merged


@dataclass(frozen=True)
class _Evidence:
    binned: Binned
    outcomes: Floats
    weights: Floats
    rates: Floats  # columns by bins

    @property
    def risks(self) -> Floats:
        """Rows by columns: the risk by that column alone, in which a share of 0 and one of 1 may mean the same."""
        return self.rates[np.arange(len(self.rates)), self.binned]

    def of(self, columns: Ints) -> "_Evidence":
        return _Evidence(self.binned[:, columns], self.outcomes, self.weights, self.rates[columns])

    def strength(self, target: Floats) -> Floats:
        """How much of the target's variation each column accounts for by itself."""
        counts = totals(self.binned, self.weights)
        means = shrunk_means(totals(self.binned, target * self.weights), counts)
        return (counts * (means - np.average(target, weights=self.weights)) ** 2).sum(axis=1)

    def unexplained_by(self, columns: Ints) -> Floats:
        design, root = np.column_stack([self.of(columns).risks, np.ones(len(self.binned))]), np.sqrt(self.weights)
        return self.outcomes - design @ np.linalg.lstsq(design * root[:, None], self.outcomes * root, rcond=None)[0]


def _gathered(fact_of: Ints, own: Ints, basics: list[int], evidence: _Evidence) -> Ints:
    """Give the basics of one log, whose columns are `own`, all that only reflects them.

    Whoever came once has a share of 100% on one weekday. A model may go by that, but the reason is that they came once.
    """
    fact_of, places = fact_of.copy(), np.searchsorted(own, basics)
    likeness = np.abs(correlations(list(evidence.risks.T))[:, places])
    nearest, is_related = np.take(basics, likeness.argmax(axis=1)), likeness.max(axis=1) > RELATED_ABOVE
    alone, beyond = evidence.strength(evidence.outcomes), evidence.strength(evidence.unexplained_by(places))
    by_chance = BINS / 2 * np.var(evidence.outcomes) * np.mean(evidence.weights)
    for place in np.flatnonzero((fact_of[own] == own) & is_related & ~np.isin(own, basics)):
        if beyond[fact_of[own] == own[place]].max() < OWN_PART * alone[place] + by_chance:
            fact_of[fact_of == own[place]] = nearest[place]
    # "Days with clicks, last 7 days" has the topic of how often, but may well say how lately.
    moves = np.isin(fact_of[own], basics) & is_related
    fact_of[own[moves]] = nearest[moves]
    return fact_of


def _is_number(column: Column) -> bool:
    return column.levels is None and not column.words


def _repeats(binned: Binned, leads: list[int], basics: list[int]) -> dict[int, int]:
    """From each lead that nearly repeats an earlier one, to that one: the closest basic, or else the strongest."""
    joins: dict[int, int] = {}
    if len(leads) > 1:
        alike, is_basic = np.abs(correlations(list(binned.T[leads]))), np.isin(leads, basics)
        leading = np.ones(len(leads), dtype=bool)
        for place, lead in enumerate(leads):
            least = BASICS_REPEAT_ABOVE if is_basic[place] else REPEATS_ABOVE
            if len(earlier := np.flatnonzero((alike[place, :place] > least) & leading[:place])):
                leading[place] = False
                joins[lead] = leads[earlier[np.argmax(alike[place, earlier] * is_basic[earlier])]]
    return joins
