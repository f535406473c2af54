import datetime
import re

import numpy as np
import polars as pl
import pytest
import yaml
from exports import shop

from stagewise.config import read_document
from stagewise.data.drafting import draft_recipe
from stagewise.data.export import Export, ExportOptions
from stagewise.data.simulation import simulate
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe


def drafted(path):
    text = draft_recipe(path)
    return Recipe.parse(yaml.safe_load(text)), text


def in_any_language(test):
    """`say` gives a column's name: as it is, or as characters that no hint knows."""
    ways = {"English": str, "foreign": lambda name: "".join(chr(0x4E00 + ord(letter)) for letter in name)}
    return pytest.mark.parametrize("say", ways.values(), ids=ways)(test)


def write(path, say, table):
    pl.DataFrame(table).rename(say).write_csv(path)
    return path


def purchases():
    """Simulated baskets of three lines."""
    random = np.random.default_rng(0)
    basket = np.repeat(np.arange(600), 3)
    return {
        "invoice": 536_000 + basket,
        "stock": [f"P{each}" for each in random.integers(80, size=1800)],
        "units": random.geometric(0.4, 1800),
        "paid_at": pl.Series(np.datetime64("2024-01-01") + basket // 2),
        "net": random.gamma(2, 5, 1800).round(2),
        "customer_id": random.integers(12_000, 12_060, 600)[basket],
    }


@in_any_language
def test_a_course(tmp_path, say):
    simulate(tmp_path, people=600)
    (tmp_path / "SIMULATED.md").unlink()  # or `demo` would fit
    for path in tmp_path.glob("*.csv"):
        write(path, say, pl.read_csv(path))
    recipe, text = drafted(tmp_path)
    people, clicks, work = recipe.people, recipe.logs["clicks"], recipe.logs["submissions"]
    assert (people.file, people.key) == ("students", [say("course"), say("term"), say("student_id")])
    assert (people.cohort, people.term) == ([say("course")], say("term"))
    assert (people.joined_at, people.left_at) == (say("joined_day"), say("left_day"))
    assert (recipe.label.column, set(recipe.label.positive)) == (say("result"), {"Fail", "Withdrawn"})
    assert [clicks.time, *clicks.event, clicks.object] == [say("day"), say("activity"), say("item_id")]
    assert (clicks.count, clicks.values) == (say("clicks"), [])
    assert (work.join[0].file, work.values, work.due) == ("assessments", [say("mark")], say("due_day"))
    assert re.search("known_after: .*TODO", text)
    assert "Student 0" not in text


def test_classes_in_unknown_words_are_told_by_activity(tmp_path):
    simulate(tmp_path, people=600)
    students = pl.read_csv(tmp_path / "students.csv")
    ending = pl.col("result").replace({"Pass": "läpäisi", "Fail": "hylätty", "Withdrawn": "keskeytti"})
    students.select(ending.alias("tulos"), pl.exclude("result")).write_csv(tmp_path / "students.csv")
    label = drafted(tmp_path)[0].label
    assert (label.column, set(label.positive)) == ("tulos", {"hylätty", "keskeytti"})


@in_any_language
def test_a_purchase_log_keeps_its_amounts(tmp_path, say):
    recipe, _ = drafted(write(tmp_path / "sales.csv", say, purchases()))
    log = recipe.logs["sales"]
    assert (recipe.people.key, log.time, log.object) == ([say("customer_id")], say("paid_at"), say("stock"))
    assert (log.values, recipe.label.inactive_for) == ([say("units"), say("net")], 30)


@in_any_language
def test_products_are_not_taken_for_the_people(tmp_path, say):
    write(tmp_path / "sales.csv", say, purchases())
    write(tmp_path / "range.csv", say, {"stock": [f"P{each}" for each in range(80)], "aisle": ["a", "b"] * 40})
    recipe, _ = drafted(tmp_path)
    assert (recipe.people.file, recipe.people.key) == (None, [say("customer_id")])
    assert (recipe.logs["sales"].join[0].file, recipe.logs["sales"].event) == ("range", [say("aisle")])


@in_any_language
def test_a_measure_is_never_in_the_key(tmp_path, say):
    table = {
        "student_id": np.tile(np.arange(1, 101), 2),
        "term": np.repeat(["2024A", "2024B"], 100),
        "course_grade": np.random.default_rng(0).integers(100, size=200),
        "semester_credits": np.repeat([30, 60], 100),
        "dropout": [0, 0, 0, 1] * 50,
    }
    recipe, _ = drafted(write(tmp_path / "students.csv", say, table))
    assert (recipe.people.key, recipe.people.person) == ([say("term"), say("student_id")], say("student_id"))
    assert (recipe.label.column, list(recipe.columns)) == (
        say("dropout"),
        [say("course_grade"), say("semester_credits")],
    )


@in_any_language
@pytest.mark.parametrize("order", [["age", "town"], ["town", "age"], ["customer_id", "town", "age"]], ids="-".join)
def test_a_date_does_not_make_a_plain_table_a_log(tmp_path, say, order):
    random = np.random.default_rng(0)
    columns = {
        "customer_id": range(1, 301),
        "age": random.integers(18, 60, 300),
        "town": [f"town {each}" for each in random.integers(30, size=300)],
    }
    table = {name: columns[name] for name in order} | {
        "since": pl.Series(np.datetime64("2023-01-01") + random.integers(365, size=300)),
        "churn": ["是", "否", "否"] * 100,
    }
    recipe, _ = drafted(write(tmp_path / "members.csv", say, table))
    assert (recipe.logs, recipe.label.column, recipe.label.positive) == ({}, say("churn"), ["是"])
    assert set(recipe.columns) == {say("age"), say("town"), say("since")}


@pytest.mark.parametrize("useless", ["NA", "", "open"])
@pytest.mark.parametrize("name", ["STATUS", "outcome", "total"])
def test_a_blank_or_constant_column_is_not_the_outcome(tmp_path, name, useless):
    table = {"age": range(40), "kind": ["a", "a", "a", "b"] * 10, name: useless}
    label = drafted(write(tmp_path / "members.csv", str, table))[0].label
    assert (label.column, label.positive) == ("kind", ["b"])


@in_any_language
def test_the_schema_is_written_and_changes_nothing(tmp_path, say):
    random, row = np.random.default_rng(0), range(100)
    table = {
        "ref": [f"R{each}" for each in row],
        "born": [f"19{50 + each % 40}-03-14" if each % 10 else "unknown" for each in row],
        "age": random.integers(18, 60, 100),
        "share": [f"{each % 70}%" for each in row],
        "town": ["Porto", "Braga", "Faro", "Beja"] * 25,
        "notes": [f"called about invoice {each} and left a message" for each in row],
        "card": [str(10**17 + 7919 * each**3) for each in row],
        "churn": ["sim", "não"] * 50,
    }
    recipe, text = drafted(path := write(tmp_path / "members.csv", say, table))
    types = {"born": "date", "age": "number", "share": "number", "town": "category", "notes": "text", "card": "id"}
    assert {name: each.type for name, each in recipe.columns.items()} == {say(n): each for n, each in types.items()}
    assert re.search(f"{say('notes')}: text +# free text", text)
    assert not re.search("R1|Porto|invoice|03-14|00000", text)
    stated, guessed = (Export.open(each, path) for each in (recipe, recipe.model_copy(update={"columns": {}})))
    assert stated.timeline.roster.frame.equals(guessed.timeline.roster.frame)
    for name in guessed.schema.features:
        ours, theirs = (each.schema.columns["people"][name].with_(why="") for each in (stated, guessed))
        assert ours == theirs
    assert (
        stated.schema.features == guessed.schema.features == [say(n) for n in ("born", "age", "share", "town", "notes")]
    )


@pytest.mark.parametrize(
    ("name", "layout", "inside"),
    [("demo", "course", ""), ("kdd2015", "kdd2015", ""), ("moodle", "moodle", "logs"), ("moodle_course", "moodle", "")],
)
def test_a_shipped_recipe_that_fits_is_named_and_printed(tmp_path, name, layout, inside):
    simulate(tmp_path, layout=layout, people=100)
    text = draft_recipe(tmp_path / inside)
    assert text.startswith(f"# The shipped recipe `{name}` fits")
    assert yaml.safe_load(text) == read_document(name, "recipe")


def test_a_shipped_recipe_does_not_fit_by_file_names_alone(tmp_path):
    write(tmp_path / "online_retail.csv", str, purchases())
    assert draft_recipe(tmp_path).startswith("# A draft")


def test_a_file_for_each_course(tmp_path):
    simulate(tmp_path, layout="moodle", people=200)
    for path in tmp_path.glob("grades/*"):
        sheet = pl.read_csv(path).select("Quiz: Quiz 1 (Real)", "Course total (Real)", user_id="Last name")
        sheet.with_columns(pl.col("user_id").cast(pl.Int64)).write_csv(path)
    (tmp_path / "roster.csv").rename(tmp_path / "enrolments.csv")
    recipe, text = drafted(tmp_path)
    assert (recipe.logs["logs"].file, recipe.label.file, recipe.label.below) == ("logs/*", "grades/*", 50)
    assert "Quiz 1 (Real)': DAY" in text
    dataset = Export.open(recipe, tmp_path).labelled(27)
    assert (len(dataset), dataset.labels.sum()) == (200, sum_of_fails(tmp_path))
    pattern = recipe.logs["logs"].extract["user_id"].pattern
    assert not re.search(pattern, "The user with id '-1' graded the user with id '4'.")


def sum_of_fails(folder):
    return sum((pl.read_csv(path)["Course total (Real)"] < 50).sum() for path in folder.glob("grades/*"))


def test_the_kdd_cups_outcomes_are_found_without_a_header(tmp_path):
    simulate(tmp_path, layout="kdd2015", people=50)
    path = (tmp_path / "truth_train.csv").rename(tmp_path / "truth.csv")
    recipe, _ = drafted(tmp_path)
    assert (recipe.people.key, recipe.people.starts_at) == (["enrollment_id"], "from")
    truth = [int(line[-1]) for line in path.read_text().split()]
    assert Export.open(recipe, tmp_path).labelled(27).labels.tolist() == truth


@pytest.mark.parametrize(
    ("file", "format"), [("a.sav", "SPSS"), ("a.dta", "Stata"), ("a.arff", "ARFF"), ("more/a.xml", "XML")]
)
def test_a_format_that_is_not_read_is_named(tmp_path, file, format):
    (path := tmp_path / file).parent.mkdir(exist_ok=True)
    path.write_text("content")
    for given in (path, tmp_path):
        with pytest.raises(StagewiseError, match=f"{format}.*not read"):
            draft_recipe(given)
    (tmp_path / "people.csv").write_text("student_id,age\n1,19\n2,23\n")
    assert re.search(f"# TODO: {path.name} is .*{format}", draft_recipe(tmp_path))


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
    export = Export.open(recipe, tmp_path, options=ExportOptions(day := datetime.date(2024, 1, 31)))
    assert len(export.present([day]).parts[0][1].logs["payments"].row) == 1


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


@pytest.mark.parametrize("layout", ["openedx", "xapi", "canvas"])
def test_a_platforms_export_gets_its_shipped_recipe(layout, tmp_path):
    simulate(tmp_path, layout=layout, people=100)
    assert f"The shipped recipe `{layout}`" in draft_recipe(tmp_path)


def test_nested_events_are_drafted_by_their_paths(tmp_path):
    orders = shop(days=200, customers=300)["orders"]
    events = orders.select(at="time", by=pl.struct(user_id="customer"), what=pl.struct(type="kind"))
    events.write_ndjson(path := tmp_path / "events.jsonl")
    recipe = Recipe.parse(yaml.safe_load(draft_recipe(path)))
    [log] = recipe.logs.values()
    assert (recipe.people.key, log.time, log.event) == (["by.user_id"], "at", ["what.type"])
    assert len(Export.open(recipe, path).timeline.roster) == orders["customer"].n_unique()
