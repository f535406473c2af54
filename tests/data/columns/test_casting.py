from datetime import date, datetime

import polars as pl
import pytest

from stagewise.data.columns.casting import as_datetime, as_number, as_text, text_of
from stagewise.errors import StagewiseError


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


def test_numbers(caplog):
    spellings = ["1 234.5", "1,234.5", "1234,5", "(2)", "2-", "\N{MINUS SIGN}2", "85 %", "?", "absent"]
    assert cast(as_number, *spellings) == [1234.5, 1234.5, 1234.5, -2, -2, -2, 85, None, None]
    assert "1 value(s) in column 'x' are not numbers" in caplog.text


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T13:30:00",
        "2024/1/31 13:30",
        "31/01/24, 13:30",
        "1/31/2024 1:30 PM",
        "Wednesday, 31 January 2024, 1:30 pm",
        "2024-01-31T13:30:00.000Z",
        "2024-01-31 08:00:00-05:30",
        1706707800,
        1706707800000,
        "1706707800",
        45322.5625,
    ],
)
def test_spellings_of_one_time(value):
    assert cast(as_datetime, value, None) == [datetime(2024, 1, 31, 13, 30), None]


def test_a_zone_moves_only_times_that_say_where_they_are():
    local = datetime(2024, 2, 1, 0, 30)
    for values in (["2024-01-31T23:30Z", "2024-02-01T01:30+02:00"], [1706743800], ["2024-02-01 00:30"]):
        assert set(cast(as_datetime, *values, zone="Europe/Paris")) == {local}
    assert cast(as_datetime, 20240201, zone="Europe/Paris") == [datetime(2024, 2, 1)]


@pytest.mark.parametrize(
    ("value", "message"), [("soon", "must hold dates"), ("2024-02-30", "must hold dates"), ("1/2/2024", "day_first")]
)
def test_what_is_not_surely_a_date_is_refused_in_one_line(value, message):
    with pytest.raises(StagewiseError, match=f"^[^\n]*{message}[^\n]*$"):
        cast(as_datetime, value)
