from datetime import date, datetime

import polars as pl
import pytest

from stagewise.data.columns.casting import as_text, text_of


def cast(conversion, *values, **options):
    frame = pl.DataFrame({"x": values})
    return frame.select(conversion(pl.col("x"), frame["x"].dtype, **options))["x"].to_list()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("7", [7, 7.0, "7", " 7.0"]),
        ("true", [True, "TRUE"]),
        ("007", ["007"]),
        ("1.5", [1.5, "1.5"]),
        ("12345678901234", [12345678901234.0]),
        ("2024-01-31", [date(2024, 1, 31), datetime(2024, 1, 31), "2024-01-31"]),
        (None, [None, float("nan"), " ", "N/A"]),
    ],
)
def test_values_that_mean_the_same_have_one_text(text, values):
    assert {cast(as_text, value)[0] for value in values} == {text_of(value) for value in values} == {text}


def test_text_is_canonical_among_many_distinct_values():
    assert cast(as_text, *map(str, range(2000)), "7.0", " a", "FALSE", "?")[-4:] == ["7", "a", "false", None]
