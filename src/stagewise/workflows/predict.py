"""`stagewise predict`: the list of people and their risks."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.data.checks.catalog import NOT_NEWER
from stagewise.data.checks.findings import Fault
from stagewise.data.databases.address import Address, Place
from stagewise.data.dataset import Dataset
from stagewise.data.export import ExportOptions
from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.opening import Data, source_of
from stagewise.data.tables.assembling import Tables
from stagewise.data.tables.single import read_table
from stagewise.errors import StagewiseError
from stagewise.evaluation.flagging import Capacity
from stagewise.recipe import Recipe
from stagewise.report.list_table import check_list_table, write_list_table
from stagewise.report.lists import check_list_path, with_change, write_list
from stagewise.stacking.scorer import Scored, Scorer
from stagewise.tracking import registry
from stagewise.tracking.opening import opened_store
from stagewise.workflows.sources import check_not_an_input

logger = logging.getLogger(__name__)

_SPARKLINE_WEEKS = 8
_ROUNDING = 1e-4  # of a risk in a list


@dataclass(frozen=True)
class ListOptions:
    reasons: int = 0
    top: Capacity | None = None  # flags this many people, in place of the model's threshold
    per_cohort: bool = False

    @classmethod
    def parse(cls, reasons: int, top: str | int | None, per_cohort: bool) -> "ListOptions":
        return cls(reasons, None if top is None else Capacity.parse(str(top)), per_cohort)


@dataclass(frozen=True)
class RiskList:
    """In the order of the people table, or with a capacity, ranked."""

    table: pl.DataFrame
    parts: list[Scored]
    order: Ints  # of the table's rows among the parts'


def load_scorer(reference: str) -> Scorer:
    with opened_store() as store:
        return registry.load(store, reference)


def predict(scorer: Scorer, data: Data, options: ListOptions, reading: ExportOptions | None = None) -> RiskList:
    recipe = scorer.recipe
    if options.per_cohort and not (options.top and recipe.cohort_columns):
        raise StagewiseError("--per-cohort needs --top, and a recipe that names `people.cohort`.")
    data = replace(data, only_the_present=True) if isinstance(data, Address) else data
    parts, _ = scorer.score(scorer.open(data, reading), options.reasons)
    for note, count in Counter(note for part in parts for note in part.notes.values()).items():
        logger.info("For %s people, %s.", f"{count:,}", note.replace("this cohort", "the cohort"))
    for part in (each for each in parts if each.predictor.export_profile is None):
        for drift in (each for each in part.drift() if each.vanished):
            logger.warning("%s. Check the export, or train again so that it can be checked.", drift)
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


def list_place(place: Place, recipe: Recipe) -> Place:
    """In a database, a list is named after its model unless the URL names a table."""
    if isinstance(place, Path) or place.table:
        return place
    return replace(place, table=re.sub(r"\W+", "_", recipe.name.lower())[:50] + "_risk")


def write_predictions(
    scorer: Scorer, data: Data, options: ListOptions, reading: ExportOptions, out: Place, previous: Place | None
) -> RiskList:
    recipe = scorer.recipe
    check_not_an_input(out, recipe, data)
    if isinstance(out, Path):
        check_list_path(out)
    else:
        check_list_table(out)
    earlier = _read_list(list_place(previous, recipe)) if previous else None
    listed = predict(scorer, data, options, reading)
    table, activity = listed.table, None
    if earlier is not None:
        table = with_change(table, earlier, _identity(listed.parts[0].people, recipe, table, earlier))
        reading.findings.weigh(NOT_NEWER, _not_newer(table, earlier), np.ones(len(table), bool))
    if isinstance(out, Address):
        write_list_table(table, out)
        return replace(listed, table=table)
    if recipe.logs and out.suffix.lower() == ".html":
        activity = np.concatenate([_weekly_activity(part.people) for part in listed.parts])[listed.order]
        activity = activity[:, activity.any(axis=0).argmax() :]  # from the first week in which anyone was active
    cohort = [name for name in recipe.cohort_columns if name in table.columns]
    write_list(
        table, out, title=f"Risk list: {recipe.name}", cohort=cohort, activity=activity, simulated=recipe.simulated
    )
    return replace(listed, table=table)


def drift_in(parts: Sequence[Scored]) -> list[str]:
    return list({drift.topic: str(drift) for part in parts for drift in part.drift()}.values())


def _read_list(place: Place) -> pl.DataFrame:
    if isinstance(place, Path):
        return read_table(place)
    recipe = Recipe(name="list")
    return Tables(recipe, source_of(place, recipe)).read(PEOPLE, recipe.people).lazy().collect()


def _not_newer(table: pl.DataFrame, earlier: pl.DataFrame) -> Iterator[Fault]:
    """A model with fixed days gives the same day until the next is reached, and a cohort may be at any of them."""
    now, then = (each.get_column("last_day", default=pl.Series([None])) for each in (table, earlier))
    has_the_same_people = not table["change"].has_nulls()
    if now.dtype.is_temporal() and then.dtype.is_temporal():
        is_behind = (now <= then.cast(pl.Date).max()).all()
    else:
        is_behind = (
            now.dtype.is_numeric() and then.dtype.is_numeric() and has_the_same_people and (now < then.min()).all()
        )
    if is_behind:
        yield Fault(
            f"The data is as of {now.max()!s}, and the previous list as of {then.max()!s}. Give a newer export."
        )
    elif has_the_same_people and len(table) == len(earlier) and (table["change"].abs() < _ROUNDING).all():
        yield Fault("Every risk is as in the previous list, so the data has got no further. Give a newer export.")


def _identity(people: Dataset, recipe: Recipe, *lists: pl.DataFrame) -> list[str]:
    """The columns that find a person in another list. A row number does not, and their own cutoff moves on."""
    key = recipe.people.key
    if recipe.cutoff_column and all(set(key) <= set(each.columns) and each[key].is_unique().all() for each in lists):
        return key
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
