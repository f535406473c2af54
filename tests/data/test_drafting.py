import datetime
import re

import pytest
import yaml

from stagewise.data.drafting import draft_recipe
from stagewise.data.export import Export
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


def test_the_kdd_cups_outcomes_are_found_without_a_header(tmp_path):
    simulate(tmp_path, layout="kdd2015", people=50)
    recipe, _ = drafted(tmp_path)
    assert (recipe.people.key, recipe.people.starts_at) == (["enrollment_id"], "from")
    truth = [int(line[-1]) for line in (tmp_path / "truth_train.csv").read_text().split()]
    assert Export.open(recipe, tmp_path).labelled(27).labels.tolist() == truth


@pytest.mark.parametrize(
    "outcomes",
    [
        "1,1\n2,0\n3,0\n",
        "1,1\n0,2\n0,3\n",
        "3;Pass\n2;Pass\n1;Fail\n",
        "Art,1,yes\nArt,2,no\nBio,3,no\n",
        "student_id,dropout\n1,1\n2,0\n3,0\n",
    ],
    ids=["numbers", "outcome first", "words", "with the course", "with a header"],
)
def test_a_file_of_outcomes_gives_every_label_and_is_not_needed_for_scoring(tmp_path, outcomes):
    (tmp_path / "people.csv").write_text("student_id,course,age\n1,Art,19\n2,Art,23\n3,Bio,19\n")
    (tmp_path / "truth.csv").write_text(outcomes)
    recipe, _ = drafted(tmp_path)
    assert Export.open(recipe, tmp_path).labelled(None).labels.tolist() == [1, 0, 0]
    (tmp_path / "truth.csv").unlink()
    assert len(Export.open(recipe, tmp_path).present([None]).parts[0][1]) == 3


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "people.csv").write_text("student_id,age\n1,19\n2,23\n")
    (tmp_path / "rates.csv").write_text("70,0.5\n80,0.25\n")
    assert "# TODO: rates.csv has no header" in draft_recipe(tmp_path)


def test_a_log_alone_is_drafted_as_churn(tmp_path):
    (path := tmp_path / "orders.csv").write_text("CustomerID,When,Amount\n1,2024-01-05,3\n1,2024-02-05,4\n")
    recipe, _ = drafted(path)
    assert (recipe.people.key, recipe.cutoff, recipe.logs["orders"].time) == (["CustomerID"], "latest", "When")


def test_members_with_leaving_dates_are_drafted_as_leaving_and_their_status_is_dropped(tmp_path):
    (tmp_path / "members.csv").write_text(
        "Member No,Sign-up Date,Cancelled On,Status\n1,2024-01-05,,Active\n2,2024-01-09,2024-06-01,Cancelled\n"
    )
    (tmp_path / "payments.csv").write_text("member no,Paid,Amount\n1,2024-01-05,30\n1,2024-02-05,30\n")
    recipe, _ = drafted(tmp_path)
    assert (recipe.people.joined_at, recipe.people.left_at) == ("Sign-up Date", "Cancelled On")
    assert (recipe.label.leaves_within, recipe.cutoff, recipe.drop) == (30, "latest", ["Status"])
    assert len(Export.open(recipe, tmp_path).present([datetime.date(2024, 1, 31)]).parts[0][1].logs["payments"].row) > 0


def test_a_final_status_stays_the_label_beside_a_leaving_date(tmp_path):
    (tmp_path / "students.csv").write_text("student_id,withdrawal_date,final_status\n1,,Pass\n2,2024-06-01,Fail\n")
    (tmp_path / "log.csv").write_text("student_id,time\n1,2024-01-05\n1,2024-02-05\n")
    assert drafted(tmp_path)[0].label.column == "final_status"


def test_a_plain_table_with_awkward_names(tmp_path):
    (path := tmp_path / "my table.csv").write_text('age,"churn: [y/n] #1"\n30,no\n31,yes\n')
    recipe, _ = drafted(path)
    assert (recipe.name, recipe.label.column, recipe.label.positive) == ("my_table", "churn: [y/n] #1", ["yes"])


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(StagewiseError, match="holds no table"):
        draft_recipe(tmp_path)
