import datetime

import polars as pl
import pytest

from stagewise.data.columns.codes import encode


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([7, None, 10]),
        pl.Series([-7, None, 10**12]),
        pl.Series([7.0, None, 0.5]),
        pl.Series([True, None, False]),
        pl.Series(["b", None, "a"]),
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
        pl.Series([datetime.date(2024, 2, 1), None, datetime.date(2024, 1, 1)]),
        pl.Series([None, None, None], dtype=pl.Categorical),
        pl.Series([None, None, None]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_a_long_column_is_coded_like_a_short_one(values):
    short, long = encode(values), encode(pl.concat([values] * 1000, rechunk=True))
    assert (long.levels, long.codes.tolist()) == (short.levels, short.codes.tolist() * 1000)
    assert short.codes[1] == -1
