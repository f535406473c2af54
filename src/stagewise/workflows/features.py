"""`stagewise features`: the feature matrix, for use elsewhere."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from stagewise.data.databases.address import Place
from stagewise.data.export import ExportOptions
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.features.matrix import Column
from stagewise.recipe import Recipe
from stagewise.report.files import whole_file
from stagewise.report.spreadsheets import write_csv
from stagewise.workflows.settings import read_recipe
from stagewise.workflows.sources import check_not_an_input, only_cutoff, opened_export


def feature_table(
    reference: str | Path, data: Data | None, overrides: Mapping[str, Any], options: ExportOptions
) -> pl.DataFrame:
    """Keys, the label if the recipe has one, and the features under their readable labels."""
    recipe = _recipe(reference, data, overrides)
    with opened_export(recipe, data, options) as export:
        cutoff, has_outcomes = only_cutoff(export), recipe.label and overrides.get("label", True) is not None
        people = export.labelled(cutoff) if has_outcomes else export.present([cutoff]).parts[0][1]
    _, matrix = Featurizer.fit(people)
    leading = [*people.keys, *([] if people.last_day is None else [people.last_day.alias("last_day")])]
    leading += [] if people.labels is None else [pl.Series("label", people.labels)]
    table = {column.name: column for column in leading}
    for column, values in zip(matrix.columns, pl.from_numpy(matrix.values, orient="row").fill_nan(None), strict=True):
        if column.label not in people.keys.columns:
            name = column.label if column.label not in table else f"{column.label} ({column.name})"
            table[name] = _readable(column, values).alias(name)
    return pl.DataFrame(list(table.values()))


def write_features(
    reference: str, data: Data | None, overrides: Mapping[str, Any], options: ExportOptions, out: Place
) -> pl.DataFrame:
    if not isinstance(out, Path) or out.suffix.lower() not in (".csv", ".parquet"):
        raise StagewiseError(f"Features are written as .csv or .parquet; got {out.name!r}.")
    check_not_an_input(out, _recipe(reference, data, overrides), data)
    table = feature_table(reference, data, overrides, options)
    with whole_file(out) as draft:
        if out.suffix.lower() == ".csv":
            write_csv(table, draft)
        else:
            table.write_parquet(draft, compression="lz4")
    return table


def _recipe(reference: str | Path, data: Data | None, overrides: Mapping[str, Any]) -> Recipe:
    """`label=null` only says that there are no outcomes yet. The label still sets the look-back, and is no feature."""
    return read_recipe(
        reference, data, {key: each for key, each in overrides.items() if (key, each) != ("label", None)}
    )


def _readable(column: Column, values: pl.Series) -> pl.Series:
    return values if column.levels is None else pl.Series(column.levels, dtype=pl.String).gather(values.cast(pl.UInt32))
