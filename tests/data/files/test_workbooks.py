import datetime

import openpyxl
import pytest

from stagewise.data.export import Export
from stagewise.data.tables.single import read_table
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe


def workbook(rows, first_column=1):
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, start=1):
        for place, cell in enumerate(row, start=first_column):
            value, format = cell if isinstance(cell, tuple) else (cell, None)
            made = book.active.cell(number, place, value)
            made.number_format = format or made.number_format
    return book


@pytest.mark.parametrize("first_column", [1, 3])
def test_cells_mean_what_they_show(tmp_path, first_column):
    spent = [datetime.timedelta(hours=34, seconds=98), datetime.timedelta(days=100)]
    rows = [["share", "spent", "at", "tiny", "id"]]
    rows += [[(0.855, "0.0%"), each, datetime.time(9, 5), 1.234567e-12, (42, "00000")] for each in spent]
    workbook(rows, first_column).save(path := tmp_path / "t.xlsx")
    assert read_table(path).rows() == [(85.5, each.total_seconds(), 32_700, 1.234567e-12, "00042") for each in spent]


def test_a_visible_sheet_wins_unless_another_is_named(tmp_path):
    book = workbook([["shown"], [1]])
    (hidden := book.create_sheet("Lookup")).sheet_state = "hidden"
    for row in (["hidden", "more"], [1, 2], [3, 4]):
        hidden.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert (read_table(path).columns, read_table(path, sheet="lookup").columns) == (["shown"], ["hidden", "more"])
    with pytest.raises(StagewiseError, match="Did you mean 'Lookup'"):
        read_table(path, sheet="Lokup")


def test_a_value_in_the_last_cell_is_refused_at_once(tmp_path):
    (book := workbook([["a"], [1]])).active["XFD1048576"] = "x"
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(StagewiseError, match="reaches to column XFD and row 1,048,576"):
        read_table(path)


def test_long_ids_are_kept_as_text_and_refused_as_numbers(tmp_path):
    ids, recipe = (
        [412345678900000001 + 1000 * n for n in range(3)],
        Recipe.parse({"name": "t", "people": {"key": "id"}}),
    )
    workbook([["id"], *([str(each)] for each in ids)]).save(path := tmp_path / "t.xlsx")
    assert Export.open(recipe, path).timeline.roster.frame["id"].to_list() == ids
    workbook([["id"], *([each] for each in ids)]).save(path)
    with pytest.raises(StagewiseError, match="have been rounded"):
        Export.open(recipe, path)
