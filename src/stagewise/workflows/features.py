"""`stagewise features`: the feature matrix, for use elsewhere."""

from pathlib import Path

import polars as pl

from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.features.matrix import Column
from stagewise.recipe import Recipe
from stagewise.report.files import whole_file
from stagewise.report.spreadsheets import write_csv
from stagewise.workflows.sources import Data, check_not_an_input, only_cutoff, opened_export


def feature_table(recipe: Recipe, data: Data | None) -> pl.DataFrame:
    """Keys, the label if the recipe has one, and the features under their readable labels."""
    with opened_export(recipe, data) as export:
        cutoff = only_cutoff(export)
        people = export.labelled(cutoff) if recipe.label else export.present([cutoff]).parts[0][1]
    _, matrix = Featurizer.fit(people)
    leading = [*people.keys, *([] if people.last_day is None else [people.last_day.alias("last_day")])]
    leading += [] if people.labels is None else [pl.Series("label", people.labels)]
    table = {column.name: column for column in leading}
    for column, values in zip(matrix.columns, pl.from_numpy(matrix.values, orient="row").fill_nan(None), strict=True):
        if column.label not in people.keys.columns:
            name = column.label if column.label not in table else f"{column.label} ({column.name})"
            table[name] = _readable(column, values).alias(name)
    return pl.DataFrame(list(table.values()))


def write_features(recipe: Recipe, data: Data | None, out: Path) -> pl.DataFrame:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise StagewiseError(f"Features are written as .csv or .parquet; got {out.name!r}.")
    check_not_an_input(out, recipe, data)
    table = feature_table(recipe, data)
    with whole_file(out) as draft:
        if out.suffix.lower() == ".csv":
            write_csv(table, draft)
        else:
            table.write_parquet(draft, compression="lz4")
    return table


def _readable(column: Column, values: pl.Series) -> pl.Series:
    return values if column.levels is None else pl.Series(column.levels, dtype=pl.String).gather(values.cast(pl.UInt32))
