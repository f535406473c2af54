import re

import pytest
import yaml

from stagewise.data.drafting import draft_recipe
from stagewise.data.simulation import simulate
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe


def drafted(path):
    text = draft_recipe(path)
    return Recipe.parse(yaml.safe_load(text)), text


def test_a_course(tmp_path):
    simulate(tmp_path, people=200)
    recipe, text = drafted(tmp_path)
    people, clicks, work = recipe.people, recipe.logs["clicks"], recipe.logs["submissions"]
    assert (people.file, people.key, people.left_at) == ("students", ["course", "term", "student_id"], "left_day")
    assert (recipe.label.column, set(recipe.label.positive)) == ("result", {"Fail", "Withdrawn"})
    assert (clicks.time, clicks.event, clicks.object, clicks.count) == ("day", ["activity"], "item_id", "clicks")
    assert (work.join[0].file, work.values, work.due) == ("assessments", ["mark"], "due_day")
    assert re.search("known_after: .*TODO", text)
    assert "Student 0" not in text


def test_a_file_for_each_course(tmp_path):
    simulate(tmp_path, layout="moodle", people=200)
    recipe, text = drafted(tmp_path)
    log = recipe.logs["logs"]
    assert (log.file, log.file_name_as, recipe.label.file, recipe.label.below) == ("logs/*", "course", "grades/*", 50)
    assert re.search(log.extract["user_id"].pattern, "The user with id '4' viewed item '9'.")[1] == "4"
    assert "Quiz 1: DAY" in text


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    simulate(tmp_path, layout="kdd2015", people=50)
    recipe, text = drafted(tmp_path)
    assert (recipe.people.key, recipe.people.starts_at) == (["enrollment_id"], "from")
    assert "# TODO: truth_train.csv has no header" in text


def test_a_log_alone_is_drafted_as_churn(tmp_path):
    (path := tmp_path / "orders.csv").write_text("CustomerID,When,Amount\n1,2024-01-05,3\n1,2024-02-05,4\n")
    recipe, _ = drafted(path)
    assert (recipe.people.key, recipe.cutoff, recipe.logs["orders"].time) == (["CustomerID"], "latest", "When")


def test_a_plain_table_with_awkward_names(tmp_path):
    (path := tmp_path / "my table.csv").write_text('age,"churn: [y/n] #1"\n30,no\n31,yes\n')
    recipe, _ = drafted(path)
    assert (recipe.name, recipe.label.column, recipe.label.positive) == ("my_table", "churn: [y/n] #1", ["yes"])


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(StagewiseError, match="holds no table"):
        draft_recipe(tmp_path)
