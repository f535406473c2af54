"""The top of one table, and what each column's values could be."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from stagewise.data.drafting.hints import WHO, Hint
from stagewise.data.schema.identifiers import is_free_text, why_it_identifies
from stagewise.data.schema.words import names_an_amount, names_an_id

MOST_CLASSES = 6
MANY = 20  # fewer different values than this cannot be told from a scale


@dataclass(frozen=True, eq=False)
class Sample:
    file: str  # as a recipe names it
    rows: pl.DataFrame  # typed by the schema's guesser
    first_file: str = ""  # of several, without its ending
    is_headerless: bool = False
    # What a database declares, under the names that `rows` has:
    primary_key: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # either end of a foreign key
    renamed: dict[str, str] = field(default_factory=dict)

    @property
    def source(self) -> dict[str, object]:
        """The keys by which a recipe reads it."""
        keys = {"file": self.file, "header": self.is_headerless and self.columns, "rename": self.renamed}
        return {key: value for key, value in keys.items() if value}

    @cached_property
    def columns(self) -> list[str]:
        return self.rows.columns

    @property
    def is_glob(self) -> bool:
        return "*" in self.file

    @cached_property
    def dates(self) -> list[str]:
        return [column.name for column in self.rows if column.dtype in (pl.Date, pl.Datetime) and column.count()]

    @cached_property
    def numbers(self) -> list[str]:
        return [column.name for column in self.rows if column.dtype.is_numeric() and column.count()]

    @cached_property
    def codes(self) -> dict[str, int]:
        """The columns that could name someone or something, and how many different values each has."""
        names = [column.name for column in self.rows if _is_coded(column)]
        counts = self.rows.select(pl.col(name).drop_nulls().n_unique() for name in names)
        return counts.row(0, named=True) if names else {}

    @cached_property
    def classes(self) -> list[str]:
        """The columns that sort the rows into a few groups. A blank or constant one does not."""
        return [name for name, count in self.codes.items() if 2 <= count <= MOST_CLASSES]

    @cached_property
    def row_ids(self) -> list[str]:
        if len(self.primary_key) == 1:
            return self.primary_key
        unique = [self.rows[name] for name in self.codes if self.is_unique([name])]
        return [values.name for values in unique if why_it_identifies(values, None) and not is_free_text(values)]

    def is_unique(self, columns: list[str]) -> bool:
        if not columns or not all(name in self.codes and not self.rows[name].has_nulls() for name in columns):
            return False
        return (self.codes[columns[0]] if len(columns) == 1 else self.rows[columns].n_unique()) == len(self.rows)

    def is_a_flag(self, name: str) -> bool:
        values = self.rows[name]
        return values.dtype == pl.Boolean or (
            name in self.numbers and name in self.codes and values.is_between(0, 1).all()
        )

    def shared(self, columns: Collection[str]) -> list[str]:
        return [name for name in self.columns if name in columns]

    def holds_ids(self, name: str) -> bool:
        """Like a row's id, but they may repeat: a customer or a product, and not an age or a quantity."""
        if name in self.codes and name in self.links:
            return self.codes[name] > MOST_CLASSES
        if name not in self.codes or names_an_amount(name) or Hint.VALUE.fits(name):
            return False
        values = self.rows[name].drop_nulls()
        if names_an_id(name) or Hint.PERSON.fits(name):  # a bare `member` or `account` may hold a few kinds
            return self.codes[name] > min(2 if names_an_id(name) else MANY, len(values) // 4)
        if self.codes[name] < MANY or not values.dtype.is_numeric():
            return self.codes[name] >= MANY and not is_free_text(values)
        least, low, high, most = np.quantile(values.to_numpy(), [0.01, 0.25, 0.75, 0.99])
        # Long numbers of one length that keep coming back, or short ones that fill a range evenly.
        if least >= 10_000 and most < 10 * least:
            return self.codes[name] < len(values) / 2 or bool(why_it_identifies(values, None))
        is_even = high - low > 0.35 * (most - least) and values.min() not in range(2, 100)  # ages start there
        return bool(is_even and why_it_identifies(values.unique(), None))

    def id_in_text(self) -> tuple[str, str] | None:
        """A column of sentences that open with a person's id, and a pattern that finds it."""
        for column in self.rows.head(1000).select(pl.col(pl.String)):
            who = column.str.extract(rf"^\D*?({WHO})[^\d-]{{0,15}}\d+\W* \w").drop_nulls()
            if 2 * len(who) > len(column):
                return column.name, rf"^\D*?{who.mode().sort()[0]}[^\d-]{{0,15}}(\d+)"
        return None


def _is_coded(column: pl.Series) -> bool:
    if not column.dtype.is_float():
        return column.dtype.is_integer() or column.dtype in (pl.String, pl.Boolean)
    numbers = column.to_numpy()  # a blank turns a column of ids into floats
    return bool((np.isnan(numbers) | (numbers == numbers.round())).all())
