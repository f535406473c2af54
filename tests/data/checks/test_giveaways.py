import numpy as np
import pandas as pd
import pytest

from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

ROWS = 400
RNG = np.random.default_rng(0)
LABELS, NOISE = RNG.random(ROWS) < 0.3, RNG.normal(size=ROWS)
TABLE = pd.DataFrame({"y": LABELS, "strong": NOISE + 2 * LABELS, "town": RNG.choice(list("abcde"), ROWS)})


def screened(columns, **more):
    export = Export.open(Recipe.parse({"name": "table", "label": {"column": "y"}, **more}), TABLE.assign(**columns))
    return export.to_train_on(None)[0]


@pytest.mark.parametrize(
    "leak",
    [
        NOISE - 9 * LABELS,
        np.where(LABELS & (NOISE > 0), NOISE, np.nan),
        np.where(LABELS, np.nan, NOISE),
        np.where(LABELS & (NOISE > 0), "withdrawn", "enrolled"),
        np.where(LABELS, 2, RNG.choice([1, 3], ROWS)),
    ],
    ids=["number", "filled for some", "blank", "category", "code"],
)
def test_a_leak_stops_the_run_until_it_is_dropped_or_vouched_for(leak):
    with pytest.raises(StagewiseError, match="Column 'leak' all but gives the label away"):
        screened({"leak": leak})
    assert "leak" not in screened({"leak": leak}, drop="leak").attributes.columns
    assert "leak" in screened({"leak": leak}, known_in_time="leak").attributes.columns


def test_identifiers_are_not_features_but_amounts_are():
    identifiers = {"Ref": np.arange(ROWS) + 50, "name": [f"pupil {row}" for row in range(ROWS)]}
    identifiers["studentID"] = RNG.choice(10**7, ROWS, replace=False)
    dataset = screened(identifiers | {"income": RNG.choice(10**7, ROWS, replace=False)})
    assert (dataset.attributes.columns, dataset.keys.columns) == (["strong", "town", "income"], ["row", *identifiers])


@pytest.mark.parametrize("name", ["customer_id", "matricula"])
def test_a_repeated_person_is_found_and_is_no_feature(name):
    who = np.arange(ROWS) // 4
    columns = {name: [f"P{each}" for each in who], "age": who % 37, "sex": who % 2, "born_in": who % 5}
    dataset = screened(columns)
    assert name not in dataset.attributes.columns
    assert len(set(dataset.persons)) == ROWS // 4


def test_a_managers_id_is_a_fair_category():
    manager = RNG.integers(0, 60, ROWS)
    assert "manager_id" in screened({"manager_id": manager, "unit": manager % 6}).attributes.columns


def test_one_class_is_refused():
    with pytest.raises(StagewiseError, match="nobody is at risk"):
        screened({}, label={"column": "strong", "below": -99})


def test_periods_are_in_order_of_time():
    terms = ["Fall 2023", "Spring 2024", "Fall 2024"]
    assert screened({"term": RNG.choice(terms, ROWS)}, people={"term": "term"}).periods.levels == terms


def test_a_person_behind_several_keys_is_kept_together():
    dataset = screened({"enrolment": np.arange(ROWS), "user_id": np.arange(ROWS) // 2}, people={"key": "enrolment"})
    assert len(set(dataset.persons)) == ROWS // 2
