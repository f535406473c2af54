"""`merge`, and a join that is `optional`."""

import polars as pl
import pytest

from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

SPELLS = pl.DataFrame(
    [(1, 0, 5, 7), (1, 5, None, 8), (2, 3, 12, 9), (2, 1, 3, 9), (3, 0, 4, 9), (3, 2, 6, 9)],
    schema=["id", "joined", "left", "clicks"],
    orient="row",
)
MERGE = {"by": "id", "earliest": "joined", "latest": "left"}


def recipe(logs=None, **changes):
    people = {"file": "spells", "key": "id", "joined_at": "joined", "left_at": "left", "merge": MERGE} | changes
    return Recipe.parse({"name": "x", "people": people, "label": {"leaves_within": 4}, "cutoff": 8, "logs": logs or {}})


@pytest.fixture
def folder(tmp_path):
    pl.concat([SPELLS, pl.DataFrame({"id": [4], "joined": [13]})], how="diagonal").write_csv(tmp_path / "spells.csv")
    (tmp_path / "staff.csv").write_text("id,role\n99,teacher\n")
    return tmp_path


def test_spells_become_one_row_and_their_other_columns_go(folder):
    people = Export.open(recipe(), folder).labelled(8)
    assert (people.keys["id"].to_list(), people.labels.tolist(), people.tenure.tolist()) == ([1, 2], [0, 1], [8, 7])
    assert not people.attributes.columns


def test_only_an_optional_join_may_match_nobody(folder):
    changes = {"where": "role is null", "join": {"file": "staff", "optional": True}}
    assert len(Export.open(recipe(**changes), folder).labelled(8)) == 2
    with pytest.raises(StagewiseError, match="No row of staff matches anyone"):
        Export.open(recipe(**changes | {"join": "staff"}), folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"merge": MERGE | {"latest": "joined"}}, "name each column once"),
        ({"merge": MERGE | {"latest": "lef"}}, "Did you mean 'left'"),
        ({"merge": MERGE | {"latest": "word"}, "derive": {"word": "'a'"}}, "must hold dates or days"),
        ({"join": {"file": "spells", "time": "joined", "merge": MERGE}}, "a later row"),
        ({"logs": {"visits": {"file": "spells", "time": "joined", "merge": MERGE}}}, "a later entry"),
    ],
)
def test_a_merge_that_cannot_be_right_is_refused(folder, changes, message):
    with pytest.raises(StagewiseError, match=message):
        Export.open(recipe(**changes), folder)
