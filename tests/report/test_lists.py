import csv
import datetime

import numpy as np
import openpyxl
import polars as pl
import pytest

from stagewise.errors import StagewiseError
from stagewise.report.lists import check_list_path, with_change, write_list

SCRIPT = '"></script><script>console.log(1)</script>'
FORMULAS = ["=SUM(A1)", "+A1", "-A1", "@A1", " =A1", "\tA1"]
ORDINARY = ["-12.5", "007", "A-1", "-", "Zoë", "{=SUM(A1)}", "<r>&</r>", "https://example.org", SCRIPT]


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
    write_list(table.clear(), tmp_path / f"list{suffix}", activity=np.zeros((0, 4)))
    assert [path.name for path in tmp_path.iterdir()] == [f"list{suffix}"]


def test_impossible_lists_are_refused(tmp_path):
    with pytest.raises(StagewiseError, match=r"Did you mean '\.xlsx'"):
        check_list_path(tmp_path / "list.xls")
    with pytest.raises(StagewiseError, match="may hold 1,048,575 rows"):
        check_list_path(tmp_path / "list.xlsx", rows=2_000_000)


def test_change_matches_keys_across_formats(tmp_path):
    now = pl.DataFrame({"course": ["=A", "B", "B"], "id": ["1", "2", "3"], "risk": [0.5, 0.5, 0.5]})
    write_list(now[[1, 0]].with_columns(risk=pl.Series([0.75, 0.25])), tmp_path / "before.csv")
    before = pl.read_csv(tmp_path / "before.csv")
    assert with_change(now, before, ["course", "id"])["change"].to_list() == [0.25, -0.25, None]
    with pytest.raises(StagewiseError, match="no column 'id'"):
        with_change(now, before.drop("id"), ["course", "id"])


def test_page_shows_text_as_text(table, open_page, tmp_path):
    table = table.with_columns(reason_1=pl.col("=name"), reason_2=None)
    write_list(table, tmp_path / "list.html", title=SCRIPT, cohort=["=name"], simulated=True)
    page = open_page(tmp_path / "list.html")
    assert page.inner_text("h1") == SCRIPT
    assert page.locator(".reasons div").all_text_contents() == FORMULAS + ORDINARY
    assert "simulated" in page.inner_text(".notice")
    page.select_option("#cohort", SCRIPT)
    assert page.locator("tbody td:nth-child(2)").all_inner_texts() == [SCRIPT]


def test_long_page_sorts_filters_and_searches_all_its_rows(open_page, tmp_path):
    ids = np.arange(1000)
    table = pl.DataFrame({"id": ids, "course": np.where(ids % 4, "maths", "art"), "risk": ids / 1000})
    table = table.with_columns(at_risk=pl.col("id") >= 900, change=pl.when(pl.col("id") > 0).then(0.5 - pl.col("risk")))
    write_list(table, tmp_path / "list.html", cohort=["course"], activity=np.column_stack([ids == 999, ids * 0]) * 1.0)
    page = open_page(tmp_path / "list.html")

    def shown():
        return [int(text) for text in page.locator("tbody td:nth-child(2)").all_inner_texts()]

    assert shown() == list(range(999, 799, -1))
    assert page.locator("tbody path[d^=M]").count() == page.locator("tbody tr:first-child path[d^=M]").count() == 1
    page.click("#more")
    assert len(shown()) == 400
    page.click("th:has-text('Change')")
    assert shown()[:3] == [1, 2, 3]
    page.click("th:has-text('Change')")
    assert shown()[0] == 999
    page.select_option("#cohort", "art")
    page.check("#flagged")
    assert shown() == list(range(996, 899, -4))
    page.fill("#search", "ART 948")
    assert shown() == [948]
