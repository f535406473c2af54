"""Checks of the outcomes that are learnt from: that they are final and clear, and that their terms have an order."""

import difflib
from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Ints
from stagewise.data.checks.evidence import Evidence
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH
from stagewise.data.columns.spellings import folded
from stagewise.data.cutoff.present import has_ended
from stagewise.data.dataset import Coded
from stagewise.data.tables.periods import names_tell_the_order
from stagewise.errors import listing

_COMMON, _ONE_SIDED = 0.1, 0.9
_MOST_CLASSES_COMPARED = 100
_SHORTER = 0.85  # of the other cohorts' length


def unfinished(evidence: Evidence) -> Iterator[Fault]:
    if evidence.at_risk is None:
        return
    roster, everyone = evidence.timeline.roster, np.flatnonzero(evidence.asked)
    # Each term, and then each cohort, since the courses of one term may end on different days.
    whole = Coded(np.zeros(len(roster), np.intp), ["the term"])
    for units in list(filter(None, [roster.periods, roster.cohorts])) or [whole]:
        codes = units.codes[everyone]
        for code in np.flatnonzero(np.bincount(codes[codes >= 0]) >= ENOUGH):
            who, is_latest_term = everyone[codes == code], units is roster.periods and code == codes.max()
            if sign := _sign_of_running(evidence, who, _others(evidence, everyone[codes != code], who), is_latest_term):
                name = "The term" if units is whole else repr(units.levels[code])
                yield Fault(f"{name} seems to be still running: {sign}. Its outcomes count once it is over.", who)


def _others(evidence: Evidence, others: Ints, who: Ints) -> Ints:
    """With terms, those of earlier ones; and none unless these are in the latest."""
    assert evidence.at_risk is not None
    others, terms = others[~np.isnan(evidence.at_risk[others])], evidence.timeline.roster.periods
    if terms is None:
        return others
    is_latest = terms.codes[who].min() >= terms.codes[evidence.asked].max() - 1  # terms may overlap
    return others[(terms.codes[others] < terms.codes[who].min()) & is_latest]


def _sign_of_running(evidence: Evidence, who: Ints, others: Ints, is_latest_term: bool) -> str | None:
    assert evidence.at_risk is not None
    known = evidence.at_risk[who][~np.isnan(evidence.at_risk[who])]
    usual = evidence.trained.outcomes if evidence.trained else evidence.classes_of(others)
    if not len(known) or not (len(others) >= ENOUGH or evidence.trained):
        return None
    rate, usual_rate = known.mean(), evidence.at_risk[others].mean() if len(others) >= ENOUGH else None
    blank = 1 - len(known) / len(who)
    if blank >= 0.2 and rate >= _ONE_SIDED and (usual_rate is None or rate > usual_rate + 0.15):
        return f"{blank:.0%} have no outcome, and {rate:.0%} of the rest are at risk"
    classes = evidence.classes_of(who)
    commonest = max(classes, key=classes.__getitem__)
    lacking = [
        name
        for name, share in usual.items()
        if share >= _COMMON and share * len(known) >= 15 and classes.get(name, 0) < 0.05 * share
    ]
    if lacking and classes[commonest] >= 0.5 and usual.get(commonest, 0) < 0.02:
        return f"{classes[commonest]:.0%} have an outcome that no others have, and next to nobody has {lacking[0]!r}"
    if lacking and (is_latest_term or _is_shorter(evidence, who, others)):
        return f"next to nobody has the outcome {lacking[0]!r}"
    if usual_rate is None:
        return None
    cohorts = evidence.timeline.roster.cohort_codes[others]
    sizes = np.bincount(cohorts)
    rates = np.append(
        np.bincount(cohorts, evidence.at_risk[others])[sizes >= ENOUGH] / sizes[sizes >= ENOUGH], usual_rate
    )
    nearest = np.clip(rate, rates.min(), rates.max())
    is_off = abs(rate - nearest) > max(
        4 * np.sqrt(nearest * (1 - nearest) / len(known)), 0.25 * min(nearest, 1 - nearest)
    )
    if is_off and _is_shorter(evidence, who, others):
        return f"its log is shorter than the others', and {rate:.0%} are at risk against their {usual_rate:.0%}"
    return None


def _is_shorter(evidence: Evidence, who: Ints, others: Ints) -> bool:
    """Whether the log of these people stops sooner than any other's, in full swing."""
    timeline = evidence.timeline
    if not timeline.logs or evidence.recipe.dated or not len(others):
        return False
    lengths = timeline.cohort_ends() - timeline.roster.start
    is_shorter = np.fmax.reduce(lengths[who]) < _SHORTER * np.fmin.reduce(lengths[others])
    return bool(is_shorter and not has_ended(timeline, np.isin(np.arange(len(lengths)), who)).any())


def unclear_outcome(evidence: Evidence) -> Iterator[Fault]:
    """A slip such as a rare "Failed" beside "Fail". A common class with a similar name, such as "Grade 2", is none."""
    classes, at_risk = evidence.outcomes, evidence.at_risk
    if classes is None or at_risk is None or not 2 < len(classes.levels) <= _MOST_CLASSES_COMPARED:
        return
    positive = [classes.levels[code] for code in np.unique(classes.codes[at_risk == 1])]
    for code, count in zip(*np.unique(classes.codes[at_risk == 0], return_counts=True), strict=True):
        name = classes.levels[code]
        is_similar = 5 * count < np.nansum(at_risk) and difflib.get_close_matches(name, positive, cutoff=0.75)
        if is_similar or name.strip(" !'\"") in positive:
            yield Fault(
                f"The outcome is {name!r} in {count:,} rows, which would count as not at risk. If it means "
                f"{listing(positive)}, correct it or add it to --positive (`label.positive`)."
            )


def unordered_terms(evidence: Evidence) -> Iterator[Fault]:
    """The latest term is predicted from the others, which must not be its future."""
    people, terms = evidence.recipe.people, evidence.timeline.roster.periods
    if evidence.purpose == "training" and terms and not people.starts_at:
        unstated = [name for name in terms.levels if folded(name) not in map(folded, people.terms)]
        if not names_tell_the_order(unstated):
            yield Fault(
                f"The names in {people.term!r} do not tell which term comes first. List them, earliest first: "
                f'--set "people.terms=[{listing(terms.levels, most=12)}]".'
            )
