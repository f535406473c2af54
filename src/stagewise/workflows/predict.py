"""`stagewise predict`: the list of people and their risks."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from stagewise.data.checks.catalog import CONTROL_ENDED, NOT_NEWER
from stagewise.data.databases.address import Address, Place
from stagewise.data.export import ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe
from stagewise.report.adviser_folder import AdviserFolder
from stagewise.report.list_table import check_list_table, write_list_table
from stagewise.report.lists import check_list_path, files_of, write_lists
from stagewise.report.risk_list import RiskList
from stagewise.stacking.scorer import Scored, Scorer
from stagewise.tracking import registry
from stagewise.tracking.opening import opened_store
from stagewise.workflows.earlier_lists import EarlierList
from stagewise.workflows.list_columns import ListColumns, who_meets
from stagewise.workflows.listing import Listing, ListOptions
from stagewise.workflows.sources import check_not_an_input

__all__ = ["ListOptions", "Prediction", "drift_in", "list_place", "load_scorer", "predict", "write_predictions"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    listed: RiskList
    parts: Sequence[Scored]
    files: Sequence[Path] = ()  # that were written, the main list first

    @property
    def table(self) -> pl.DataFrame:
        return self.listed.table


def load_scorer(reference: str) -> Scorer:
    with opened_store() as store:
        return registry.load(store, reference)


def predict(
    scorer: Scorer, data: Data, options: ListOptions, reading: ExportOptions | None = None, previous: Data | None = None
) -> Prediction:
    if options.per_cohort and not (options.top and scorer.recipe.cohort_columns):
        raise StagewiseError("--per-cohort needs --top, and a recipe that names `people.cohort`.")
    previous = list_place(previous, scorer.recipe) if isinstance(previous, Address) else previous
    earlier = None if previous is None else EarlierList.read(previous)
    export = scorer.open(replace(data, only_the_present=True) if isinstance(data, Address) else data, reading)
    is_wanted = who_meets(options.where, export.timeline.roster)
    parts, skipped = scorer.score(export, options.reasons)
    columns = ListColumns(export.timeline, parts, is_wanted)
    if options.where and not len(columns.position):
        raise StagewiseError(f"Nobody who can be scored meets the condition {options.where!r}.")
    _tell_what_scores_lack(parts)
    listed = Listing(scorer, columns, skipped, options, earlier).risk_list()
    if earlier:
        everyone = np.ones(len(listed.rows), bool)
        export.findings.weigh(NOT_NEWER, earlier.why_not_newer(listed.table), everyone)
        export.findings.weigh(CONTROL_ENDED, () if options.control else earlier.why_it_needs_control(), everyone)
    return Prediction(listed, parts)


def list_place(place: Place, recipe: Recipe) -> Place:
    """In a database, a list is named after its model unless the URL names a table."""
    if isinstance(place, Path) or place.table:
        return place
    return replace(place, table=re.sub(r"\W+", "_", recipe.name.lower())[:50] + "_risk")


def write_predictions(
    scorer: Scorer, data: Data, options: ListOptions, reading: ExportOptions, out: Place, previous: Data | None
) -> Prediction:
    check_not_an_input(out, scorer.recipe, data)
    if isinstance(out, Path):
        check_list_path(out)
    elif options.split_by:
        raise StagewiseError("--split-by writes files, so --out must name a file and not a database.")
    else:
        check_list_table(out)
    prediction = predict(scorer, data, options, reading, previous)
    if isinstance(out, Address):
        write_list_table(prediction.table, out)
        return prediction
    files = files_of(prediction.listed, out)
    for path in files:
        check_not_an_input(path, scorer.recipe, data)
    write_lists(files)
    if column := prediction.listed.legend.split_by:
        AdviserFolder(out, column).remove_earlier_files(files)
    return replace(prediction, files=list(files))


def drift_in(parts: Sequence[Scored]) -> list[str]:
    return list({drift.topic: str(drift) for part in parts for drift in part.drift()}.values())


def _tell_what_scores_lack(parts: Sequence[Scored]) -> None:
    for note, count in Counter(note for part in parts for note in part.notes.values()).items():
        logger.info("For %s people, %s.", f"{count:,}", note.replace("this cohort", "the cohort"))
    for part in (each for each in parts if each.predictor.export_profile is None):
        for drift in (each for each in part.drift() if each.vanished):
            logger.warning("%s. Check the export, or train again so that it can be checked.", drift)
