"""A list that was written before: reading it, finding its people again, and what has changed since."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from stagewise.data.checks.findings import Fault
from stagewise.data.columns.casting import as_text, texts_of
from stagewise.data.dataset import Dataset
from stagewise.data.schema.model import PEOPLE
from stagewise.data.sources.opening import Data, source_of
from stagewise.data.tables.assembling import Tables
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.recipe import Recipe
from stagewise.report.risk_list import NEWLY, NO_LONGER, STILL
from stagewise.report.spreadsheets import inert_text

_ROUNDING = 1e-4  # of a risk in a list
_PLACE = "__place"
# Named, so that they are found in any letter case. A workbook shows a risk as 25%.
_COLUMNS = {"risk": {"unit": "fraction"}, "at_risk": {}, "control": {}, "last_day": {}}


@dataclass(frozen=True)
class EarlierList:
    table: pl.DataFrame

    @classmethod
    def read(cls, place: Data) -> Self:
        if isinstance(place, Path) and place.suffix.lower() == ".html":
            raise StagewiseError("A page cannot be read back. Give the list as .csv, .xlsx or .parquet.")
        recipe = Recipe.parse({"name": "list", "columns": _COLUMNS})
        tables = Tables(recipe, source_of(place, recipe))
        return cls(tables.read(PEOPLE, recipe.people, at_once=True).lazy().collect())

    def column(self, name: str, hint: str = "Give a list that this model wrote.") -> pl.Series:
        if name not in self.table.columns:
            raise StagewiseError(
                f"The earlier list has no column {name!r}.{did_you_mean(name, self.table.columns)} {hint}"
            )
        return self.table[name]

    def is_true(self, name: str) -> pl.Series:
        """However its format writes that."""
        return texts_of(self.column(name)).is_in(["true", "1"]).fill_null(False)

    def identity(self, people: Dataset, recipe: Recipe) -> list[str]:
        """The columns that find a person again. A row number does not, and their own cutoff moves on."""
        key, lists = recipe.people.key, (people.keys, self.table)
        if recipe.cutoff_column and all(set(key) <= set(one.columns) and one[key].is_unique().all() for one in lists):
            return key
        if keys := [name for name in people.keys.columns if name != "row"]:
            return keys
        raise StagewiseError("To find people in an earlier list, a column must say who each is. Train with --person.")

    def keys(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(map(self.column, names))

    def changes(self, now: pl.DataFrame, keys: Sequence[str]) -> list[pl.Series]:
        """`change` in the risk, blank for a row that is new; and if the earlier list has flags, `since_previous`."""
        before = places_in(self.keys(keys), now)
        change = (now["risk"] - self.column("risk").cast(pl.Float64, strict=False).gather(before)).alias("change")
        if "at_risk" not in self.table.columns:
            return [change]
        was_flagged = pl.lit(self.is_true("at_risk").gather(before).fill_null(False))
        flagged = pl.when(was_flagged).then(pl.lit(STILL)).otherwise(pl.lit(NEWLY))
        move = pl.when("at_risk").then(flagged).when(was_flagged).then(pl.lit(NO_LONGER))
        return [change, now.select(since_previous=move).to_series()]

    def flagged_but_not_in(self, now: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        if "at_risk" not in self.table.columns:
            return self.table.clear()
        return self.table.filter(self.is_true("at_risk") & places_in(now[list(keys)], self.table).is_null())

    def why_it_needs_control(self) -> Iterator[Fault]:
        if "control" in self.table.columns and self.is_true("control").any():
            yield Fault("The previous list holds people back, and this one would flag them. Give --control again.")

    def why_not_newer(self, table: pl.DataFrame) -> Iterator[Fault]:
        """A model with fixed days gives the same day until the next is reached, and a cohort may be at any of them."""
        now, then = (each.get_column("last_day", default=pl.Series([None])) for each in (table, self.table))
        has_the_same_people = not table["change"].has_nulls()
        if now.dtype.is_temporal() and then.dtype.is_temporal():
            is_behind = (now <= then.cast(pl.Date).max()).all()
        else:
            are_numbers = now.dtype.is_numeric() and then.dtype.is_numeric()
            is_behind = are_numbers and has_the_same_people and (now < then.min()).all()
        if is_behind:
            yield Fault(
                f"The data is as of {now.max()!s}, and the previous list as of {then.max()!s}. Give a newer export."
            )
        elif has_the_same_people and len(table) == len(self.table) and (table["change"].abs() < _ROUNDING).all():
            yield Fault("Every risk is as in the previous list, so the data has got no further. Give a newer export.")


def places_in(keys: pl.DataFrame, table: pl.DataFrame) -> pl.Series:
    """For each row of the table, the last row of `keys` that is the same person, or null.

    They are compared as a CSV file holds them, so that a list may have been through any format.
    """

    def as_written(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.select(inert_text(as_text(pl.col(name), frame.schema[name])).alias(name) for name in keys.columns)

    known = as_written(keys).with_row_index(_PLACE).unique(keys.columns, keep="last")
    return as_written(table).join(known, on=keys.columns, how="left", nulls_equal=True, maintain_order="left")[_PLACE]
