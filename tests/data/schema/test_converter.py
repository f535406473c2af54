from datetime import datetime

import polars as pl
import pytest

from stagewise.data.files.cells import Cells
from stagewise.data.schema.converter import Converter
from stagewise.data.schema.model import ColumnSchema
from stagewise.errors import StagewiseError


def converted(type, *values, zone="UTC", is_strict=False, **column):
    """The same in memory and in batches."""
    frame, columns = pl.DataFrame({"x": values}), {"x": ColumnSchema(type=type, **column)}
    whole, in_batches = (
        Converter(Cells("t.csv", each), columns, zone, is_strict=is_strict).converted().lazy().collect()["x"]
        for each in (frame, frame.lazy())
    )
    assert whole.cast(in_batches.dtype).to_list() == in_batches.to_list()
    return in_batches.to_list()


def test_numbers(caplog):
    spellings = ["1 234.5", "1,234.5", "1234,5", "(2)", "2-", "\N{MINUS SIGN}2", "85 %", "?", "absent"]
    assert converted("number", *spellings) == [1234.5, 1234.5, 1234.5, -2, -2, -2, 85, None, None]
    assert "1 value(s) in column 'x' of t.csv are not numbers" in caplog.text


def test_a_word_is_refused_in_a_request_or_when_it_is_most_of_the_column():
    for values, is_strict in ((["70", "B+"], True), (["70", *["B+"] * 5], False)):
        with pytest.raises(StagewiseError, match=r"column 'x' of t.csv must hold numbers.*row 2"):
            converted("number", *values, is_strict=is_strict)
    assert converted("number", "70", "absent", is_strict=True, blank=["absent"]) == [70, None]


def test_a_percentage_has_the_unit_of_training():
    assert converted("number", "85%", "85", unit="%") == [85, 85]
    assert converted("number", "85%", "0.85", unit="fraction") == [0.85, 0.85]
    with pytest.raises(StagewiseError, match="looks like fractions"):
        converted("number", 0.85, 1.0, unit="%")


def test_durations():
    assert converted("number", "34:01:38", "1 day, 10:01:38", "9:5", "90", unit="seconds") == [
        122_498,
        122_498,
        32_700,
        90,
    ]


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
    assert converted("time", value, None) == [datetime(2024, 1, 31, 13, 30), None]


def test_a_zone_moves_only_times_that_say_where_they_are():
    spellings = ["2024-01-31T23:30Z", "2024-02-01T01:30+02:00", "2024-02-01 00:30"]
    for values in (spellings, [1706743800], ["2024-01-31T23:30:00Z"]):
        assert set(converted("time", *values, zone="Europe/Paris")) == {datetime(2024, 2, 1, 0, 30)}
    assert converted("time", 20240201, zone="Europe/Paris") == [datetime(2024, 2, 1)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["soon"], "must hold dates"),
        (["2024-02-30"], "must hold dates"),
        (["1/2/2024"], "day_first"),
        (["13/2/2024", "14/2/2024", "2/15/2024"], "day first and dates with the month first"),
    ],
)
def test_what_is_not_surely_a_date_is_refused_in_one_line(values, message):
    with pytest.raises(StagewiseError, match=f"^[^\n]*{message}[^\n]*$"):
        converted("time", *values)
