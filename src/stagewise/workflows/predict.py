"""`stagewise predict`: the list of people and their risks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.dataset import Cutoff, Dataset
from stagewise.data.tables.single import read_table
from stagewise.errors import StagewiseError
from stagewise.evaluation.flagging import Capacity
from stagewise.notation import parse_day
from stagewise.report.lists import check_list_path, with_change, write_list
from stagewise.stacking.scorer import Scored, Scorer
from stagewise.tracking import registry
from stagewise.tracking.opening import opened_store
from stagewise.workflows.sources import Data, check_not_an_input

logger = logging.getLogger(__name__)

_SPARKLINE_WEEKS = 8
_MOST_DRIFTS_TOLD = 5


@dataclass(frozen=True)
class ListOptions:
    as_of: Cutoff = None
    reasons: int = 0
    top: Capacity | None = None  # flags this many people, in place of the model's threshold
    per_cohort: bool = False

    @classmethod
    def parse(cls, as_of: object, reasons: int, top: str | int | None, per_cohort: bool) -> "ListOptions":
        day = None if as_of is None else parse_day(as_of)
        return cls(day, reasons, None if top is None else Capacity.parse(str(top)), per_cohort)


@dataclass(frozen=True)
class RiskList:
    """In the order of the people table, or with a capacity, ranked."""

    table: pl.DataFrame
    parts: list[Scored]
    order: Ints  # of the table's rows among the parts'


def load_scorer(reference: str) -> Scorer:
    with opened_store() as store:
        return registry.load(store, reference)


def predict(scorer: Scorer, data: Data, options: ListOptions) -> RiskList:
    recipe = scorer.recipe
    if options.per_cohort and not (options.top and recipe.cohort_columns):
        raise StagewiseError("--per-cohort needs --top, and a recipe that names `people.cohort`.")
    parts, _ = scorer.score(scorer.open(data), options.as_of, options.reasons)
    _tell_of_drift(parts)
    table = pl.concat([part.listed(with_shown=True) for part in parts], how="vertical_relaxed")
    order = np.argsort(np.concatenate([np.asarray(part.people.position) for part in parts]), kind="stable")
    if options.top is None:
        return RiskList(table[order], parts, order)

    risk, person = table["risk"].to_numpy(), scorer.schema.person
    persons = _codes(table[person].fill_null(strategy="zero")) if person in table.columns else None
    cohorts = _codes(pl.concat(_cohort_names(part.people) for part in parts)) if options.per_cohort else None
    table = table.with_columns(at_risk=options.top.flag(risk, persons, cohorts))
    order = order[np.argsort(-risk[order], kind="stable")]
    return RiskList(table[order].with_row_index("rank", offset=1), parts, order)


def write_predictions(
    scorer: Scorer, data: Data, options: ListOptions, out: Path, previous: Path | None
) -> pl.DataFrame:
    check_list_path(out)
    check_not_an_input(out, scorer.recipe, data)
    recipe, earlier = scorer.recipe, read_table(previous) if previous else None
    listed = predict(scorer, data, options)
    table, activity = listed.table, None
    if earlier is not None:
        table = with_change(table, earlier, _identity(listed.parts[0].people))
    if recipe.logs and out.suffix.lower() == ".html":
        activity = np.concatenate([_weekly_activity(part.people) for part in listed.parts])[listed.order]
        activity = activity[:, activity.any(axis=0).argmax() :]  # from the first week in which anyone was active
    cohort = [name for name in recipe.cohort_columns if name in table.columns]
    write_list(
        table, out, title=f"Risk list: {recipe.name}", cohort=cohort, activity=activity, simulated=recipe.simulated
    )
    return table


def _tell_of_drift(parts: Sequence[Scored]) -> None:
    drifts = list({drift.topic: drift for part in parts for drift in part.drift()}.values())
    for drift in (each for each in drifts if each.vanished):
        logger.warning("Check the export. %s", drift)
    if shifted := [str(each) for each in drifts if not each.vanished]:
        more = len(shifted) - _MOST_DRIFTS_TOLD
        told = [*shifted[:_MOST_DRIFTS_TOLD], *([f"and {more} more"] if more > 0 else [])]
        logger.info("Drift since training:\n  %s", "\n  ".join(told))


def _identity(people: Dataset) -> list[str]:
    """The columns that find a person in another list. A row number does not."""
    if keys := [name for name in people.keys.columns if name != "row"]:
        return keys
    raise StagewiseError("--previous needs a column that says who each row is. Train with --person.")


def _cohort_names(people: Dataset) -> pl.Series:
    assert people.cohorts
    return pl.Series([*people.cohorts.levels, ""]).gather(people.cohorts.codes.astype(np.int64))  # a blank is -1


def _codes(values: pl.Series) -> Ints:
    return values.rank("dense").to_numpy().astype(np.int64)


def _weekly_activity(people: Dataset) -> Floats:
    """Rows by weeks, oldest first."""
    activity = np.zeros((len(people), _SPARKLINE_WEEKS))
    for events in people.logs.values():
        recent = events.age < 7 * _SPARKLINE_WEEKS
        counts = 1 if events.count is None else events.count[recent]
        np.add.at(activity, (events.row[recent], _SPARKLINE_WEEKS - 1 - events.age[recent] // 7), counts)
    return activity
