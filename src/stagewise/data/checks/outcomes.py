"""Checks of the outcomes that are learnt from: that they are final and clear, and that their terms have an order."""

import difflib
from collections.abc import Iterator

import numpy as np

from stagewise.arrays import Ints
from stagewise.data.checks.evidence import Evidence
from stagewise.data.checks.findings import Fault
from stagewise.data.checks.profile import ENOUGH
from stagewise.data.columns.codes import encode
from stagewise.data.columns.spellings import folded
from stagewise.data.cutoff.present import has_ended
from stagewise.data.dataset import Coded
from stagewise.data.tables.periods import names_tell_the_order
from stagewise.errors import listing

_COMMON, _ONE_SIDED = 0.1, 0.9
_MOST_CLASSES_COMPARED = 100
_MOST_TERMS = 40
_SHORTER = 0.85  # of the other cohorts' length


def unfinished(evidence: Evidence) -> Iterator[Fault]:
    if evidence.at_risk is None:
        return
    roster, everyone = evidence.timeline.roster, np.flatnonzero(evidence.asked_rows)
    # Each term, and then each cohort, since the courses of one term may end on different days.
    whole = Coded(np.zeros(len(roster), np.intp), ["the term"])
    for units in list(filter(None, [roster.periods, roster.cohorts])) or [whole]:
        codes = units.codes[everyone]
        for code in np.flatnonzero(np.bincount(codes[codes >= 0]) >= ENOUGH):
            who, is_latest_term = everyone[codes == code], units is roster.periods and code == codes.max()
            if sign := _sign_of_running(evidence, who, _others(evidence, everyone[codes != code], who), is_latest_term):
                name = "The term" if units is whole else repr(units.levels[code])
                yield Fault(f"{name} seems to be still running: {sign}. Its outcomes count once it is over.", who)
    # A plain table may hold its terms in a column that nobody has named.
    has_open_outcomes = np.isnan(evidence.at_risk[everyone]).any() or len(evidence.classes_of(everyone)) > 2
    for name in roster.schema.features if has_open_outcomes and not roster.periods else ():
        if name in roster.frame.columns and 1 < roster.frame[name].n_unique() <= _MOST_TERMS:
            units = encode(roster.frame[name])
            for code in np.flatnonzero(np.bincount(units.codes[everyone] + 1)[1:] >= ENOUGH):
                who, others = everyone[units.codes[everyone] == code], everyone[units.codes[everyone] != code]
                if sign := _sign_of_open_outcomes(evidence, who, _others(evidence, others, who)):
                    where = f"Where {name!r} is {units.levels[code]!r}"
                    yield Fault(
                        f"{where}, the term seems to be still running: {sign}. Its outcomes count once it is over.", who
                    )
                    return


def _others(evidence: Evidence, others: Ints, who: Ints) -> Ints:
    """With terms, those of earlier ones; and none unless these are in the latest."""
    assert evidence.at_risk is not None
    others, terms = others[~np.isnan(evidence.at_risk[others])], evidence.timeline.roster.periods
    if terms is None:
        return others
    is_latest = terms.codes[who].min() >= terms.codes[evidence.asked_rows].max() - 1  # terms may overlap
    return others[(terms.codes[others] < terms.codes[who].min()) & is_latest]


def _sign_of_open_outcomes(evidence: Evidence, who: Ints, others: Ints) -> str | None:
    """They are blank, or a placeholder."""
    assert evidence.at_risk is not None
    known, usual = evidence.at_risk[who][~np.isnan(evidence.at_risk[who])], _usual_classes(evidence, others)
    if not (len(known) and usual):
        return None
    blank, usual_rate = 1 - len(known) / len(who), evidence.at_risk[others].mean() if len(others) else 0
    if blank >= 0.2 and known.mean() >= max(_ONE_SIDED, usual_rate + 0.15):
        return f"{blank:.0%} have no outcome, and {known.mean():.0%} of the rest are at risk"
    commonest, share = max(evidence.classes_of(who).items(), key=lambda each: each[1])
    if share >= 0.5 and usual.get(commonest, 0) < 0.02 and (lacking := _lacking_class(evidence, who, others)):
        return f"{share:.0%} have an outcome that no others have, and next to nobody has {lacking!r}"
    return None


def _sign_of_running(evidence: Evidence, who: Ints, others: Ints, is_latest_term: bool) -> str | None:
    """An outcome may also say "no" until the day that someone leaves."""
    assert evidence.at_risk is not None
    if sign := _sign_of_open_outcomes(evidence, who, others):
        return sign
    if (lacking := _lacking_class(evidence, who, others)) and (is_latest_term or _is_shorter(evidence, who, others)):
        return f"next to nobody has the outcome {lacking!r}"
    roster, known = evidence.timeline.roster, evidence.at_risk[who][~np.isnan(evidence.at_risk[who])]
    if len(others) < ENOUGH or not len(known):
        return None
    units = (roster.periods.codes + 1 if is_latest_term and roster.periods else roster.cohort_codes)[others]
    sizes, rate = np.bincount(units), known.mean()
    rates = np.bincount(units, evidence.at_risk[others])[sizes >= ENOUGH] / sizes[sizes >= ENOUGH]
    usual = evidence.at_risk[others].mean()
    nearest = np.clip(rate, rates.min(initial=usual), rates.max(initial=usual))
    if abs(rate - nearest) <= max(4 * np.sqrt(nearest * (1 - nearest) / len(known)), 0.25 * min(nearest, 1 - nearest)):
        return None
    if _is_shorter(evidence, who, others):
        return f"its log is shorter than the others', and {rate:.0%} are at risk against their {usual:.0%}"
    has_fallen = is_latest_term and not evidence.timeline.logs and len(rates) > 1 and rate < nearest / 2
    return f"only {rate:.0%} are at risk, against {nearest:.0%} or more in every term before" if has_fallen else None


def _usual_classes(evidence: Evidence, others: Ints) -> dict[str, float]:
    return (
        evidence.trained.outcomes if evidence.trained else evidence.classes_of(others) if len(others) >= ENOUGH else {}
    )


def _lacking_class(evidence: Evidence, who: Ints, others: Ints) -> str | None:
    assert evidence.at_risk is not None
    classes, known = evidence.classes_of(who), int(np.count_nonzero(~np.isnan(evidence.at_risk[who])))
    common = (each for each in _usual_classes(evidence, others).items() if each[1] >= max(_COMMON, 15 / max(known, 1)))
    return next((name for name, share in common if classes.get(name, 0) < 0.05 * share), None)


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
