"""What `predict` says of the list that it wrote, and `evaluate` of the contact that followed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stagewise.evaluation.control import FEWEST_PEOPLE, SMALL_EFFECT, Effect
from stagewise.report.adviser_folder import AdviserFolder
from stagewise.report.lists import record_path
from stagewise.report.risk_list import RiskList

_VERDICTS = {
    "helped": "Contact helped.",
    "harmed": "Those who were contacted fared worse.",
    "little or no effect": f"If contact has an effect, it is within {100 * SMALL_EFFECT:.0f} points.",
    "too few to tell": "The people are too few to tell. Hold back a larger share, or give further weeks' lists.",
}


def list_facts(listed: RiskList, files: Sequence[Path] = ()) -> dict[str, object]:
    """For a program."""
    facts = {
        "rows": len(listed.rows),
        "flagged": listed.rows["at_risk"].sum(),
        "flagged_people": listed.people("at_risk"),
        "unscored": listed.unscored_by_reason,
        "files": list(map(str, files)),
    }
    held_back = {"held_back_people": listed.people("control")} if listed.has_control else {}
    return facts | held_back | ({"since_previous": listed.moves} if listed.moves else {})


def list_in_words(listed: RiskList, out: object) -> Iterator[str]:
    rows, people = listed.rows["at_risk"].sum(), listed.people("at_risk")
    whose = f" They are {people:,} people." * (people != rows)
    yield f"Wrote {len(listed.rows):,} rows to {out}; {rows:,} rows are flagged as at risk.{whose}"
    yield from listed.remarks()
    if listed.has_control:
        record = record_path(out) if isinstance(out, Path) else out
        yield (
            f"Held back: {listed.people('control'):,} people, whom only {record} names. "
            "Keep it from advisers, and give it to `evaluate --list` when the outcomes are known."
        )
    if listed.legend.split_by and isinstance(out, Path):
        folder = AdviserFolder(out, listed.legend.split_by)
        yield f"Wrote {len(listed.owners):,} files to {folder.path}, one for each {folder.column!r}."


def effect_in_words(effect: Effect) -> Iterator[str]:
    for name, arm in (("Contacted", effect.contacted), ("Held back", effect.held_back)):
        yield f"{name}: {arm.people:,} people, of whom {arm.rate:.1%} had the outcome."
    value, low, high = (f"{100 * each:+.1f}" for each in (effect.value, effect.low, effect.high))
    yield f"Contacted less held back: {value} percentage points (95% interval {low} to {high})."
    is_tiny = min(effect.contacted.people, effect.held_back.people) < FEWEST_PEOPLE
    yield _VERDICTS[effect.verdict] + f" Each group needs {FEWEST_PEOPLE} at least." * is_tiny
