import datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from stagewise import storage
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.features.attributes import MAX_LEVELS, Attributes
from stagewise.recipe import Recipe

RECIPE = Recipe(name="people")


def people(seed=0, rows=60):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "age": rng.integers(18, 60, rows),
            "mark": ["absent", *map(str, rng.integers(100, size=rows - 1))],
            "room": rng.choice(["7", "B", "0012"], rows),
            "paid": rng.random(rows) < 0.5,
            "joined": np.datetime64("2024-01-01") + rng.integers(300, size=rows),
            "constant": [None, *[1] * (rows - 1)],
            "empty": [None] * rows,
        }
    )


class Trained:
    """A table's attributes by way of the schema, as training and scoring get them."""

    def __init__(self, table):
        export = Export.open(RECIPE, table.to_pandas())
        self.schema, self.fitted = export.schema, Attributes.fit(attributes_of(export))
        self.kinds, self.columns = self.fitted.kinds, self.fitted.columns

    def transform(self, table):
        return self.fitted.transform(attributes_of(Export.open(RECIPE, table.to_pandas(), self.schema)))


def attributes_of(export):
    return export.present([None]).parts[0][1].attributes


@pytest.fixture(scope="module")
def attributes():
    return Trained(people())


def value_of(attributes, column, value, rows):
    matrix = attributes.transform(pl.DataFrame([*people().head(rows).drop(column), pl.Series(column, [value] * rows)]))
    index = [each.topic for each in matrix.columns].index(column)
    number, levels = matrix.values[0, index], matrix.columns[index].levels
    return None if np.isnan(number) else levels[int(number)] if levels else number


def test_kinds(attributes):
    assert attributes.kinds == {
        "age": "number",
        "mark": "number",
        "room": "category",
        "paid": "category",
        "joined": "date",
    }


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("room", [7, 7.0, "7", " 7.0"], "7"),
        ("room", ["b", "B "], "B"),
        ("room", ["0012", 12], "0012"),
        ("room", ["new", None, "?"], None),
        ("paid", [True, "TRUE", 1], "true"),
        ("age", [30, 30.0, " 30", "30,0"], 30),
        ("age", [np.inf, "-inf", np.nan, None, "n/a"], None),
        ("joined", [datetime.date(1972, 1, 1), "1972-01-01", "1 Jan 1972", 730 * 86_400], 730),
        ("joined", ["1960-01-01", -315_619_200_000], -3653),
        ("joined", [None, 0, "0", -1, 2_958_465, 9999_12_31, "9999-12-31", "31/12/2099"], None),
    ],
)
def test_spellings_agree(attributes, column, values, expected, rows):
    assert {value_of(attributes, column, value, rows) for value in values} == {expected}


@pytest.mark.parametrize("rows", [1, 40])
def test_a_wild_number_is_cut_short(attributes, rows):
    assert 60 < value_of(attributes, "age", 1e300, rows) < 1000


@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_the_same_alone_and_in_any_company(attributes, seed):
    frame = people(seed)
    shuffled = frame.select(reversed(frame.columns)).with_columns(extra=1)
    alone = [attributes.transform(shuffled[row]).values[0] for row in range(len(frame))]
    assert_array_equal(alone, attributes.transform(frame).values)


@pytest.mark.parametrize("rows", [0, 1, 40])
def test_blank_rows(attributes, rows):
    values = attributes.transform(pl.DataFrame({name: [None] * rows for name in attributes.kinds})).values
    assert values.shape == (rows, len(attributes.columns))
    assert np.isnan(values).all()


def test_refusals_name_the_column(attributes):
    with pytest.raises(StagewiseError, match=r"'room'.*Did you mean 'rooms'"):
        attributes.transform(people().rename({"room": "rooms"}))
    with pytest.raises(StagewiseError, match=r"'age'.*holds dates"):
        attributes.transform(people().with_columns(age="joined"))


def test_dates_saved_as_a_spreadsheets_day_numbers_give_the_same_features():
    dates = people().select("joined")
    serials = dates.select(pl.col("joined").cast(pl.Int64) + 25_569)
    expected = Trained(dates).transform(dates)
    for scored in (serials, dates):
        found = Trained(serials).transform(scored)
        assert found.columns == expected.columns
        assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize("name", ["tuition", "odometer", "plz"])
def test_amounts_of_the_size_of_day_numbers_stay_numbers(name):
    attributes = Trained(pl.DataFrame({name: np.random.default_rng(0).integers(45_000, 45_600, 60)}))
    assert attributes.transform(pl.DataFrame({name: [9_000, 90_000]})).values.tolist() == [[9_000], [90_000]]


def test_only_the_most_frequent_levels_are_kept():
    frame = pl.DataFrame({"town": [f"t{number}" for number in range(2 * MAX_LEVELS)] * 2 + ["t9999", "T9999"]})
    (column,) = Attributes.fit(frame).columns
    assert (len(column.levels), column.levels[0]) == (MAX_LEVELS, "t9999")


def test_a_level_that_only_one_person_has_is_not_stored():
    towns = pl.DataFrame({"town": ["Oslo", "Oslo", "Bern", "bern", "Lima", "Lima", "Rome"]})
    [column] = Attributes.fit(towns, persons=np.array([0, 1, 2, 3, 4, 4, 5])).columns
    assert set(map(str.title, column.levels)) == {"Oslo", "Bern"}


def test_it_can_be_stored(attributes):
    table = attributes_of(Export.open(RECIPE, people(1).to_pandas(), attributes.schema))
    loaded = storage.loads(storage.dumps(attributes.fitted), "it")
    assert_array_equal(loaded.transform(table).values, attributes.fitted.transform(table).values)
