import numpy as np
import pytest

from stagewise.config import read_document
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe


def opened(folder, files, document):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return Export.open(Recipe.parse(document), folder)


def school(log, **people):
    described = {"file": "people", "key": "pupil", **people}
    return {"name": "school", "people": described, "label": {"column": "failed"}, "cutoff": 20, "logs": {"log": log}}


PEOPLE = {"people": "pupil,failed\n007,yes\n7,no\n"}


@pytest.mark.parametrize("blank", ["-", "inf"])
def test_a_grade_sheet_shows_only_marks_dated_by_the_cutoff(tmp_path, blank):
    files = PEOPLE | {"sheet": f"pupil,Quiz,Essay,Exam,Total\n007,40,{blank},10,25\n7,90,80,70,80\n"}
    log = {"file": "sheet", "marks": {"Quiz": 5, "Essay": 20, "Exam": 21}}
    dataset = opened(tmp_path, files, school(log, join="sheet")).labelled(20)
    events = dataset.logs["log"]
    assert list(zip(events.row, events.age, events.values["mark"], strict=True)) == [
        (0, 15, 40),
        (1, 15, 90),
        (1, 0, 80),
    ]
    assert events.schedule.item == ["Essay", "Quiz"]
    assert dataset.attributes.columns == []


def test_marks_and_items_count_from_their_release(tmp_path):
    files = PEOPLE | {"log": "pupil,day,item,opens,mark,marked\n7,3,1,1,50,20\n7,4,2,21,60,21\n7,5,3,,70,\n"}
    log = {"file": "log", "time": "day", "object": "item", "released": "opens", "values": "mark", "known_at": "marked"}
    events = opened(tmp_path, files, school(log)).labelled(20).logs["log"]
    np.testing.assert_array_equal(events.values["mark"], [50, np.nan, np.nan])
    np.testing.assert_array_equal(events.release_age, [19, np.nan, np.nan])


def test_a_table_maps_one_id_to_another_and_strangers_are_counted(tmp_path, caplog):
    files = PEOPLE | {"log": "login,day\nbond,1\nghost,2\nghost,3\n", "logins": "login,pupil\nbond,007\n"}
    with caplog.at_level("INFO", "stagewise"):
        dataset = opened(tmp_path, files, school({"file": "log", "time": "day", "join": "logins"})).labelled(20)
    assert dataset.logs["log"].row.tolist() == [0]
    assert "left out 2 events of nobody" in caplog.text


def test_a_join_that_matches_nobody_is_an_error(tmp_path):
    files = PEOPLE | {"log": "pupil,day\n7,1\n", "ages": "pupil,age\nS7,19\n"}
    with pytest.raises(StagewiseError, match="No row of ages matches"):
        opened(tmp_path, files, school({"file": "log", "time": "day"}, join="ages"))


def test_moodles_database_tables(tmp_path):
    start, day = 1704067200, 86400
    events = [(1, 41 * day), (1, 50 * day), (2, 42 * day - 1), (3, 70 * day), (1, 70 * day)]
    files = {
        "roster": "courseid,userid,role\n5,1,student\n5,2,student\n5,3,editingteacher\n",
        "mdl_course": f"id,fullname,startdate\n5,Algebra,{start}\n",
        "mdl_logstore_standard_log": "courseid,userid,component,action,contextid,timecreated\n"
        + "".join(f"5,{user},core,viewed,9,{start + second}\n" for user, second in events),
    }
    dataset = opened(tmp_path, files, read_document("moodle_logstore", "recipe")).labelled(41)
    assert (dataset.keys["userid"].to_list(), dataset.labels.tolist()) == ([1, 2], [0, 1])
    assert dataset.logs["activity"].second.tolist() == [0, day - 1]
