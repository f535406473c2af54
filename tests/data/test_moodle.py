"""The shipped recipes on files as Moodle writes them, all of them simulated or made up."""

import csv
import datetime
import tarfile

import polars as pl
import pytest
from support import ROOT

from stagewise.config import override, read_document
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.recipe import Recipe

ENGLISH = "Time,User full name,Affected user,Event context,Component,Event name,Description,Origin,IP address"
SPANISH = "Hora,Nombre completo,Usuario afectado,Contexto,Componente,Nombre evento,Descripción,Origen,Dirección IP"
CHINESE = "时间,用户全名,受影响的用户,事件情境,组件,事件名称,描述,来源,IP地址"
PROFILE = "First name,Last name,ID number,Institution,Department,Email address"
START = datetime.datetime(2024, 3, 4, 23, 15)


def labelled(name, path, changes=None):
    recipe = Recipe.parse(override(read_document(name, "recipe"), changes or {}))
    return Export.open(recipe, path).labelled(41)


def labels(dataset):
    return dict(zip(dataset.keys["user_id"].cast(pl.Int64), dataset.labels.tolist(), strict=True))


def write_log(folder, headings=ENGLISH, written="%d/%m/%y, %H:%M", on_day_47=None):
    """User 11 comes every day, and user 12 stops after day 30."""
    visits = [(day, 11) for day in range(60)] + [(day, 12) for day in range(31)]
    events = [(day, f"The user with id '{user}' viewed the course with id '2'.") for day, user in visits]
    folder.mkdir(exist_ok=True)
    with (folder / "logs_ART 1_20240601-0900.csv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(headings.split(","))
        for day, text in events + [(47, on_day_47)] * bool(on_day_47):
            time = (START + datetime.timedelta(day)).strftime(written)
            rows.writerow([time, "-", "-", "Course: Art", "System", "Course viewed", text, "web", ""])


def write_course(folder, sheet, name="ART 1 Grades"):
    write_log(folder / "logs")
    (folder / "courses.csv").write_text("course,term,start\nART 1,2024A,2024-03-04\n")
    roster = [f"ART 1,{user},Student {user},user{user}@example.org,Student,Arts\n" for user in (11, 12)]
    (folder / "roster.csv").write_text("course,user_id,name,email,role,department\n" + "".join(roster))
    (folder / "grades").mkdir()
    (folder / "grades" / f"{name}.csv").write_text(sheet, encoding="utf-8")


def grade_export(headings, of_12, of_11):
    return f"{headings}\nStudent,12,,,,user12@example.org,{of_12}\nStudent,11,,,,user11@example.org,{of_11}\n"


def marks(dataset):
    events, users = dataset.logs["grades"], dataset.keys["user_id"].cast(pl.Int64)
    return dict(zip(users.gather(events.row), events.values["mark"].tolist(), strict=True))


@pytest.mark.parametrize(
    ("headings", "written"),
    [
        (ENGLISH, "%d/%m/%y, %H:%M"),
        (ENGLISH, "%d/%m/%y, %H:%M:%S"),
        (ENGLISH, "%m/%d/%y, %H:%M:%S"),
        (SPANISH, "%d/%m/%Y %H:%M"),
        (SPANISH, "%d.%m.%y, %H:%M"),
        (SPANISH, "%Y.%m.%d., %H:%M"),
        (CHINESE, "%Y年%m月%d日 %H:%M"),
        (CHINESE, "%y年 %m月 %d日 %H:%M"),
    ],
)
def test_a_log_in_any_language(tmp_path, headings, written):
    write_log(tmp_path, headings, written)
    dataset = labelled("moodle", tmp_path)
    assert labels(dataset) == {11: 0, 12: 1}
    assert set(dataset.keys["course"]) == {"ART 1"}
    assert sorted(dataset.logs["activity"].age) == sorted([*range(42), *range(11, 42)])


@pytest.mark.parametrize(
    ("description", "is_silent"),
    [
        ("The user with id '-1' updated the grade with id '7' for the user with id '12' for the grade item.", 1),
        ("The user with id '11' viewed the profile for the user with id '12' in the course with id '2'.", 1),
        ("The user with id '12' has had their attempt with id '5' marked as abandoned for the quiz.", 1),
        ("The user with id '12' has been awarded the badge with id '3'.", 1),
        ("The user with id '12' completed the course with id '2'.", 1),
        ("The quiz attempt with id '5' belonging to the quiz for the user with id '12' became overdue.", 1),
        ("The user with id '12' has started the attempt with id '5' for the quiz with course module id '9'.", 0),
        ("The user with the id '12' viewed the course with id '2'.", 0),
        ("The user with id 12 viewed the course with id 2.", 0),
    ],
)
def test_only_who_acted_is_active(tmp_path, description, is_silent):
    write_log(tmp_path, on_day_47=description)
    assert labels(labelled("moodle", tmp_path)) == {11: 0, 12: is_silent}


def test_both_recipes_read_the_log_alike():
    alone, with_marks = (read_document(name, "recipe")["logs"]["activity"] for name in ("moodle", "moodle_course"))
    assert alone | {"file": "logs/*"} == with_marks


@pytest.mark.parametrize("name", ["ART 1 Grades", "ART 1 Grades-20240601_0900-comma_separated", "ART 1"])
def test_a_grade_export_is_matched_by_email_and_its_percentage_is_the_label(tmp_path, name):
    headings = f"{PROFILE},Quiz: Quiz 1 (Real),Course total (Real),Course total (Percentage)"
    write_course(tmp_path, grade_export(headings, "-,160.00,40.00 %", "8.50,280.00,70.00 %"), name)
    dataset = labelled("moodle_course", tmp_path)
    assert (labels(dataset), marks(dataset)) == ({11: 0, 12: 1}, {11: 8.5})


@pytest.mark.parametrize(
    ("profile", "quiz", "total"),
    [
        (PROFILE, "Quiz: Quiz 1 (Real)", "Course total (Real)"),
        ("Nombre,Apellidos,Número,Institución,Departamento,Correo", "Tarea: Uno (Real)", "Total del curso (Real)"),
    ],
)
def test_columns_are_named_by_their_whole_headings(tmp_path, profile, quiz, total):
    sheet = grade_export(f"{profile},{quiz},{total}", "3.00,4.00", "8.50,7.00")
    write_course(tmp_path, sheet, "ART 1 Calificaciones-20240601_0900-comma_separated")
    changes = {"label.column": total, "label.below": 5, "logs.grades.marks": {quiz: 10}}
    dataset = labelled("moodle_course", tmp_path, changes)
    assert (labels(dataset), marks(dataset)) == ({11: 0, 12: 1}, {11: 8.5, 12: 3})


def test_a_sheet_with_user_ids_keeps_its_sixth_column(tmp_path):
    write_course(tmp_path, "user_id,a,b,c,d,Essay,Course total\n11,1,1,1,1,65,70\n12,1,1,1,1,-,40\n", "ART 1")
    dataset = labelled("moodle_course", tmp_path, {"logs.grades.marks": {"Essay": 10}})
    assert (labels(dataset), marks(dataset)) == ({11: 0, 12: 1}, {11: 65})


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The first release's recipes and simulated files, and the same people as they are simulated now."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ROOT / "tests/upgrades/format-1.tar.xz") as archive:
        wanted = [each for each in archive if each.name.startswith(("./moodle", "./logstore", "./recipes"))]
        archive.extractall(folder, wanted, filter="data")
    simulate(folder / "now", layout="moodle", people=150)
    return folder


@pytest.mark.parametrize(
    ("name", "before", "files"),
    [
        ("moodle", "moodle/logs", "moodle/logs"),
        ("moodle", "moodle/logs", "now/logs"),
        ("moodle_course", "moodle", "moodle"),
        ("moodle_course", "moodle", "now"),
        ("moodle_logstore", "logstore", "logstore"),
    ],
)
def test_the_released_layout_and_moodles_own_give_the_released_labels(released, name, before, files):
    def content(dataset):
        events = {name: sorted(zip(log.row, log.age, strict=True)) for name, log in dataset.logs.items()}
        return dataset.keys.rows(), dataset.labels.tolist(), events

    expected = labelled(released / "recipes" / f"{name}.yaml", released / before)
    assert 0 < expected.labels.mean() < 1
    assert content(labelled(name, released / files)) == content(expected)


def test_the_simulator_writes_what_moodle_writes(released):
    log = pl.read_csv(released / "now/logs/logs_BIO101-2024A_20250505-0900.csv")
    sheet = pl.read_csv(released / "now/grades/BIO101-2024A Grades-20250505_0900-comma_separated.csv")
    assert log.columns == ENGLISH.split(",")
    assert log["Description"].str.starts_with("The user with id '-1' updated the grade").any()
    assert sheet.columns[:8] == [*PROFILE.split(","), "Quiz: Quiz 1 (Real)", "Quiz: Quiz 1 (Percentage)"]
    assert sheet["Course total (Percentage)"][0] == "30.75 %"
