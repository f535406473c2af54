import csv
import datetime
import unicodedata

import numpy as np
import openpyxl
import polars as pl
import pytest

from stagewise.errors import StagewiseError
from stagewise.report.adviser_folder import AdviserFolder
from stagewise.report.lists import check_list_path, files_of, write_lists
from stagewise.report.risk_list import OWNER, PERSON, Legend, RiskList
from stagewise.workflows.earlier_lists import EarlierList

SCRIPT = '"></script><script>console.log(1)</script>'
FORMULAS = ["=SUM(A1)", "+A1", "-A1", "@A1", " =A1", "\tA1"]
ORDINARY = ["-12.5", "007", "A-1", "-", "Zoë", "{=SUM(A1)}", "<r>&</r>", "https://example.org", SCRIPT]


def write_list(table, path, **legend):
    inputs = table.columns[: table.columns.index("risk")]
    listed = RiskList(table.with_columns(pl.row_index(PERSON)), Legend(inputs=inputs, **legend))
    write_lists(files := files_of(listed, path))
    return files


@pytest.fixture
def table():
    texts = FORMULAS + ORDINARY
    return pl.DataFrame({"=name": texts, "risk": np.linspace(0.9, 0.1, len(texts))}).with_columns(
        at_risk=pl.col("risk") > 0.5, balance=-3, id=10**17 + 1, last_day=datetime.date(2024, 3, 1)
    )


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_csv_disarms_formulas_and_nothing_else(table, tmp_path, dtype):
    write_list(table.cast({"=name": dtype}), tmp_path / "list.csv")
    rows = list(csv.DictReader((tmp_path / "list.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["'=name"] for row in rows] == ["'" + text for text in FORMULAS] + ORDINARY
    assert rows[0]["balance"] == "-3"


def test_workbook_holds_text_as_text_and_long_ids_whole(table, tmp_path):
    write_list(table, tmp_path / "list.XLSX")
    sheet = openpyxl.load_workbook(tmp_path / "list.XLSX").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(t, "s") for t in ["=name", *table["=name"]]]
    assert [cell.value for cell in sheet[2]][1:] == [0.9, True, -3, str(10**17 + 1), datetime.datetime(2024, 3, 1)]


def test_parquet_is_exact(table, tmp_path):
    write_list(table, tmp_path / "new" / "list.parquet")
    assert pl.read_parquet(tmp_path / "new" / "list.parquet").equals(table)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".html"])
def test_an_empty_list_is_still_a_file(table, tmp_path, suffix):
    write_list(table.clear(), tmp_path / f"list{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"list{suffix}"]


def test_impossible_lists_are_refused(tmp_path):
    with pytest.raises(StagewiseError, match=r"Did you mean '\.xlsx'"):
        check_list_path(tmp_path / "list.xls")
    with pytest.raises(StagewiseError, match="may hold 1,048,575 rows"):
        check_list_path(tmp_path / "list.xlsx", rows=2_000_000)


def test_workbook_shows_each_window_as_a_risk_and_the_users_columns_as_they_are(tmp_path):
    table = pl.DataFrame({"risk_band": [3], "change": [7], "risk": [0.5], "at_risk": [True], "risk_30d": [0.25]})
    write_list(table, tmp_path / "list.xlsx")
    formats = [cell.number_format for cell in openpyxl.load_workbook(tmp_path / "list.xlsx").active[2]]
    assert formats == ["General", "General", "0.0%", "General", "0.0%"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_an_earlier_list_is_matched_in_any_format(tmp_path, suffix):
    keys = {"course": ["=A", "B", "B", "B", "C"], "id": ["1", "2", "3", "4", "5"]}
    now = pl.DataFrame(keys).with_columns(risk=0.5, at_risk=pl.Series([True, False, True, True, False]))
    before = now[[4, 3, 1, 0]].with_columns(risk=pl.Series([1.0, 0.5, 0.75, 0.123456]))
    write_list(before.with_columns(at_risk=pl.col("risk") > 0.3), tmp_path / f"before{suffix}")
    earlier, now = EarlierList.read(tmp_path / f"before{suffix}"), now[:4]

    change, move = earlier.changes(now, list(keys))
    assert change.to_list() == pytest.approx([0.376544, -0.25, None, 0])
    assert move.to_list() == ["newly flagged", "no longer flagged", "newly flagged", "still flagged"]
    assert earlier.flagged_but_not_in(now, list(keys))["course"].to_list() == ["C"]
    with pytest.raises(StagewiseError, match="no column 'id'"):
        EarlierList(earlier.table.drop("id")).changes(now, list(keys))


def advisers_table(names):
    return pl.DataFrame({"adviser": names, "risk": 0.5, "at_risk": True, OWNER: names})


def test_any_text_gives_a_file_of_its_own_inside_the_folder(tmp_path):
    names = [
        "",
        "(blank)",
        "North",
        "north",
        "a/b",
        "a_b",
        "a\\b",
        "..",
        "../../x",
        "CON",
        "x\n\0",
        "é" * 300,
        "é" * 301,
    ]
    names += ["Zoë", "Zoe\u0308", "शिक्षक", "a.", "=A1"]
    _, *paths = write_list(advisers_table(names), tmp_path / "list.parquet", split_by="../adviser")
    assert {path.parent for path in paths} == {tmp_path / "list-by-___adviser"}
    assert len({unicodedata.normalize("NFC", path.name).lower() for path in paths}) == len(names)
    assert sorted(pl.read_parquet(path, glob=False)["adviser"].item() for path in paths) == sorted(names)
    assert {"list-(blank).parquet", "list-शिक्षक.parquet"} < {path.name for path in paths}
    with pytest.raises(StagewiseError, match="at most 2,000 files"):
        AdviserFolder(tmp_path / "list.csv", "id").paths(list(map(str, range(2001))))


@pytest.mark.parametrize("obstacle", ["folder", "link to nowhere"])
def test_one_file_that_cannot_be_written_leaves_all_as_they_were(tmp_path, obstacle):
    out = tmp_path / "list.csv"
    before = {path: path.read_bytes() for path in write_list(advisers_table(["a"]), out, split_by="adviser")}
    last = tmp_path / "list-by-adviser" / "list-c.csv"
    last.mkdir() if obstacle == "folder" else last.symlink_to(out / "below a file.csv")
    with pytest.raises(StagewiseError, match="Cannot write"):
        write_list(advisers_table(["a", "a", "b", "c"]), out, split_by="adviser")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_the_file_of_an_adviser_who_has_nobody_now_is_removed_and_no_other(tmp_path):
    folder = AdviserFolder(tmp_path / "list.csv", "adviser")
    folder.remove_earlier_files(write_list(advisers_table(["a", "b"]), folder.out, split_by="adviser"))
    (folder.path / "list-b with notes.csv").touch()
    folder.remove_earlier_files(write_list(advisers_table(["a"]), folder.out, split_by="adviser"))
    assert sorted(path.name for path in folder.path.glob("*.csv")) == ["list-a.csv", "list-b with notes.csv"]
