"""`stagewise evaluate --list`: how those who were contacted fared, beside those who were held back."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from stagewise.data.databases.address import Place
from stagewise.data.dataset import Cutoff
from stagewise.data.export import Export, ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.data.tables.labels import meaning
from stagewise.errors import StagewiseError
from stagewise.evaluation.control import Effect
from stagewise.stacking.scorer import Scorer
from stagewise.tracking import registry
from stagewise.tracking.opening import opened_store
from stagewise.tracking.runs import top_run
from stagewise.workflows.earlier_lists import EarlierList, places_in
from stagewise.workflows.list_columns import persons_in
from stagewise.workflows.predict import list_place

logger = logging.getLogger(__name__)

_LIST = "__list"  # which of the lists a row is from
_CUTOFF = "__cutoff"  # blank where the recipe gives each row's own, or none


def measure_effect(reference: str, data: Data, lists: Sequence[Place], options: ExportOptions) -> Effect:
    with opened_store() as store:
        scorer = registry.load(store, reference)
        logger.info("The outcome: %s.", meaning(scorer.label))
        tables = [_chosen(EarlierList.read(list_place(each, scorer.recipe)), scorer) for each in lists]
        chosen = pl.concat(
            (each.with_columns(pl.lit(place).alias(_LIST)) for place, each in enumerate(tables)), how="diagonal_relaxed"
        )
        by_day = chosen.sort("last_day", _LIST).partition_by(_CUTOFF, as_dict=True)
        effect = _compared(pl.concat(_outcomes(scorer, data, options, day, rows) for (day,), rows in by_day.items()))
        with top_run(store, "evaluation", scorer.recipe.name, f"effect of contact, {reference}") as run:
            run.log(effect.as_metrics, params={"evaluated_model": reference})
            run.tag(options.findings.tags | {"verdict": effect.verdict})
        return effect


def _chosen(listed: EarlierList, scorer: Scorer) -> pl.DataFrame:
    """The rows that were flagged or held back."""
    listed.column("control", "Give the main list that `predict --control` wrote, and not an adviser's file.")
    recipe, day, is_held_back = scorer.recipe, pl.lit(None, pl.Int64), listed.is_true("control")
    if recipe.cutoff:
        days = listed.column("last_day")
        if days.has_nulls() or not (days.dtype.is_temporal() if recipe.dated else days.dtype.is_numeric()):
            raise StagewiseError("The list's `last_day` is not as this model writes it. Give the list unchanged.")
        day = pl.lit(days.cast(pl.Date if recipe.dated else pl.Int64))
    cutoff = (pl.lit(None, pl.Int64) if recipe.own_cutoff else day).alias(_CUTOFF)
    rows = listed.table.with_columns(cutoff, control=is_held_back, last_day=day)
    if (rows := rows.filter(listed.is_true("at_risk") | is_held_back)).is_empty():
        raise StagewiseError("Nobody in the list is flagged or held back, so they are too few to tell.")
    return rows


def _outcomes(scorer: Scorer, data: Data, options: ExportOptions, day: Cutoff, rows: pl.DataFrame) -> pl.DataFrame:
    """What followed the list's own day, which need not be one that the model was trained at."""
    recipe = scorer.recipe if day is None else scorer.recipe.model_copy(update={"cutoff": [day]})
    predictor = next((each for each in scorer.predictors if each.cutoff == day), scorer.predictors[-1])
    export, listed = Export.open(recipe, data, scorer.schema, options), EarlierList(rows)
    people = export.to_judge_by(day, predictor.export_profile, later=False)
    keys = listed.keys(recipe.row_key or listed.identity(people, recipe))
    row = places_in(people.keys[keys.columns], keys)
    known = {"person": persons_in(export.timeline.roster)[people.position], "label": people.labels}
    found = {name: pl.Series(np.asarray(values, np.int64)).gather(row) for name, values in known.items()}
    return rows.select("control", _LIST, **found)


def _compared(outcomes: pl.DataFrame) -> Effect:
    known = outcomes.drop_nulls("label")
    if len(known) < len(outcomes):
        held_back = int(outcomes.filter(pl.col("label").is_null())["control"].sum())
        counts = f"{len(outcomes) - len(known) - held_back:,} contacted and {held_back:,} held back"
        logger.warning("The data has no outcome for some rows of the list, which are left out: %s.", counts)
    # Whether someone is flagged again may depend on the contact itself, so only their first list counts.
    first = known.filter(pl.col(_LIST) == pl.col(_LIST).first().over("person"))
    effect = Effect.of(*(first[name].to_numpy() for name in ("label", "control", "person", _LIST)))
    if effect is None:
        raise StagewiseError(
            "The people are too few to tell: no contacted person, or none who was held back, has an outcome in this "
            "data. Give a list with both, and the data of the same people once their outcomes are known."
        )
    return effect
