"""The user's own features of a log or a history: what each entry adds to them, and their sums for each row."""

from collections.abc import Iterator, Mapping

import polars as pl

from stagewise.data.schema.model import ColumnSchema
from stagewise.data.tables.expressions import with_condition, with_formula
from stagewise.errors import StagewiseError
from stagewise.recipe import Aggregate

ROW, AGE, ORDER = "__row", "__age", "__order"
_COUNTS = "__counts"
_OF_ANYTHING = ("count", "distinct", "days_since")


def term_of(label: str) -> str:
    """The column that holds what each entry adds to this feature. It is blank where the entry does not count."""
    return f"__term of {label}"


def with_terms(
    frame: pl.LazyFrame, features: Mapping[str, Aggregate], columns: Mapping[str, ColumnSchema], source: str
) -> pl.LazyFrame:
    for label, feature in features.items():
        frame, term = with_formula(frame, term_of(label), feature.of, columns, source), pl.col(term_of(label))
        dtype = frame.collect_schema()[term_of(label)]
        if dtype == pl.Boolean and feature.how in ("count", "days_since"):
            term = pl.when(term).then(True)
        elif dtype.is_numeric() or dtype == pl.Boolean:
            term = pl.when(term.cast(pl.Float64).is_finite()).then(term.cast(pl.Float64))
        elif feature.how not in _OF_ANYTHING and (feature.how, dtype) != ("latest", pl.String):
            raise StagewiseError(
                f"The feature {label!r} needs numbers, and {feature.of!r} of {source} gives none. "
                "If a column was misread, state its type under `columns`."
            )
        if feature.where:
            frame, term = with_condition(frame, _COUNTS, feature.where, columns, source), pl.when(_COUNTS).then(term)
        frame = frame.with_columns(term.alias(term_of(label))).drop(_COUNTS, strict=False)
    return frame


def by_window(
    features: Mapping[str, Aggregate], days_seen: int | None
) -> Iterator[tuple[int | None, dict[str, Aggregate]]]:
    for days in dict.fromkeys(each.last or days_seen for each in features.values()):
        yield days, {label: each for label, each in features.items() if (each.last or days_seen) == days}


def summed_up(seen: pl.DataFrame, features: Mapping[str, Aggregate], rows: int) -> Iterator[pl.Series]:
    """`seen` has the terms of each entry that a row sees, with that ROW, its AGE in days and its ORDER in time."""
    found = seen.group_by(ROW).agg(_summary(term_of(label), each.how).alias(label) for label, each in features.items())
    every = pl.DataFrame({ROW: pl.int_range(rows, dtype=seen.schema[ROW], eager=True)})  # type: ignore[call-overload]
    for values in every.join(found, on=ROW, how="left", maintain_order="left").drop(ROW):
        values = values.cast(pl.Float64) if values.dtype.is_numeric() else values
        yield values.fill_null(0) if features[values.name].how in ("count", "sum", "distinct") else values


def _summary(name: str, how: str) -> pl.Expr:
    term, counts = pl.col(name), pl.col(name).is_not_null()
    order = pl.when(counts).then(ORDER)
    return {
        "count": term.count(),
        "sum": term.sum(),
        "mean": term.mean(),
        "min": term.min(),
        "max": term.max(),
        "std": term.std(),
        "distinct": term.drop_nulls().n_unique(),
        "latest": term.filter(order == order.max()).max(),  # of several at once, whichever order they came in
        "days_since": pl.col(AGE).filter(counts).min(),
    }[how]
