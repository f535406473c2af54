import polars as pl
import pytest

from stagewise.data.simulation import LAYOUTS, kdd2015, simulate
from stagewise.data.tables.single import read_table
from stagewise.errors import StagewiseError


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*") if path.suffix != ".md"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_seed_decides_the_files(tmp_path, layout):
    for name, seed in (("a", 1), ("b", 2), ("b", 1), ("c", 2)):  # nothing of b's first run may stay
        simulate(tmp_path / name, layout=layout, people=20, seed=seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    assert "Simulated" in (tmp_path / "a" / "SIMULATED.md").read_text()


def test_a_course_is_believable(tmp_path):
    simulate(tmp_path, people=1000)
    key = ["student_id", "course", "term"]
    students = read_table(tmp_path / "students.csv")
    clicks = read_table(tmp_path / "clicks.csv").join(students, on=key, validate="m:1")
    assert students["student_id"].n_unique() < len(students) == 1000
    assert clicks.filter((pl.col("day") < pl.col("joined_day")) | (pl.col("day") >= pl.col("left_day"))).is_empty()
    assert clicks.group_by("item_id").agg(pl.col("term").n_unique())["term"].max() == 1
    early = clicks.filter(pl.col("day") <= 27).group_by(*key, "result").len()
    visits = dict(early.group_by("result").agg(pl.col("len").mean()).rows())
    assert visits["Pass"] > visits["Fail"] > visits["Withdrawn"]


def test_a_log_written_in_chunks_is_one_table(tmp_path, monkeypatch):
    monkeypatch.setattr(kdd2015, "_CHUNK", 300)
    simulate(tmp_path, layout="kdd2015", people=1000)
    log, enrolments, dates, objects = (
        read_table(tmp_path / f"{name}.csv") for name in ("log_train", "enrollment_train", "date", "object")
    )
    truth = read_table(tmp_path / "truth_train.csv", header=["enrollment_id", "dropout"])
    log = log.join(enrolments, on="enrollment_id").join(dates, on="course_id")
    log = log.join(objects, left_on=["course_id", "object"], right_on=["course_id", "module_id"])
    assert log["enrollment_id"].n_unique() == len(truth) == 1000
    assert 45 < len(log) / 1000 < 90
    assert log.select(pl.col("time").dt.date().is_between("from", "to").all()).item()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_real_data_is_never_overwritten(tmp_path, layout):
    simulate(tmp_path / "simulated", layout=layout, people=20)
    for name in {path.suffix: path for path in contents(tmp_path / "simulated")}.values():
        (mine := tmp_path / name.suffix / name).parent.mkdir(parents=True)
        mine.write_text("mine")
        with pytest.raises(StagewiseError, match="not simulated"):
            simulate(tmp_path / name.suffix, layout=layout)
        assert mine.read_text() == "mine"
