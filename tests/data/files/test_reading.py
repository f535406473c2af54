import datetime
import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from stagewise.data.files import blocks, cells, delimited
from stagewise.data.files.finding import find_file
from stagewise.data.sources.frames import from_pandas
from stagewise.data.tables.single import read_table, scan_table
from stagewise.errors import StagewiseError

CLEAN = "id,city,fee,joined,paid\n007,Zürich,1234.5,2024-01-31,true\n010,Málaga,,2024-02-01,false\n"
TABLE = pl.DataFrame(
    {
        "id": ["007", "010"],
        "city": ["Zürich", "Málaga"],
        "fee": [1234.5, None],
        "joined": [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)],
        "paid": ["true", "false"],
    }
)
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal comma": CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Fees, spring\n\n" + CLEAN,
    "padded title": "Fees,,,,\nExported,today,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("true\n", "true\n\n,,,,\n") + "\n\n",
    "header again": CLEAN.replace("true\n", "true\nid,city,fee,joined,paid\n"),
    "totals": CLEAN + "Total,,1234.5,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace("Zürich", ' "Zürich"').replace("Málaga", ' "Málaga"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "row names from R": '"id","city","fee","joined","paid"\n'
    + "".join(f'"{n}",{row}\n' for n, row in enumerate(CLEAN.split()[1:], 1)),
    "lined up with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "times without zeros": CLEAN.replace("2024-01-31", "2024-1-31 0:0:0").replace("2024-02-01", "2024-2-1 0:0"),
    "saved index": "".join(f"{index},{line}\n" for index, line in zip(["", 0, 1], CLEAN.split(), strict=True)),
    "question mark": CLEAN.replace(",,", ",?,"),
    "upper case": CLEAN.replace(",,", ",NULL,"),
    "day first": CLEAN.replace("2024-01-31", "31.01.24").replace("2024-02-01", "1.2.24"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "month names": CLEAN.replace("2024-01-31", '"Jan 31, 2024"').replace("2024-02-01", "1 February 2024"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def large(saved, monkeypatch):
    """Saves a file that is longer than the part from which its types are inferred."""
    monkeypatch.setattr(blocks, "WHOLE_BYTES", 2000)
    monkeypatch.setattr(delimited, "WHOLE_BYTES", 2000)
    monkeypatch.setattr(delimited, "SAMPLE_BYTES", 1000)
    monkeypatch.setattr(cells, "SAMPLE_ROWS", 200)
    return lambda row, last: saved(f"n,value\n{f'1,{row}{chr(10)}' * 1000}".encode() + last)


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(saved, way):
    assert_frame_equal(read_table(saved(SAVED_AS[way])), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    assert_frame_equal(read_table(saved(CLEAN.encode(encoding))), TABLE)


@pytest.mark.parametrize(("encoding", "warned"), [("cp1250", True), ("utf-8", False), ("utf-16", False)])
def test_a_guessed_code_page_is_named(saved, caplog, encoding, warned):
    read_table(saved("id,city\n1,Łódź\n2,Gdańsk\n".encode(encoding)))
    assert ("read as windows-1250" in caplog.text) == warned


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", "城市 广州 深圳 佛山 汕头 潮州"),
        ("shift_jis", "都市 東京 大阪 なごや さっぽろ ふくおか"),
        ("cp1250", "miasto Łódź Gdańsk Kraków Poznań Białystok"),
        ("cp1251", "город Москва Казань Самара Пермь Воронеж"),
        ("cp1252", "ciudad Málaga Córdoba Logroño León Cádiz"),
    ],
)
def test_code_pages(saved, encoding, words):
    name, *towns = words.split()
    text = f"id,{name}\n" + "".join(f"{number},{town}\n" for number, town in enumerate(towns * 4))
    assert read_table(saved(text.encode(encoding)))[name].to_list() == towns * 4


def test_a_stated_encoding_is_not_guessed(saved):
    assert read_table(saved("id,fee\n1,£5\n".encode("cp1252")), encoding="cp1252")["fee"].item() == 5


def test_a_quote_inside_a_cell_is_a_letter(saved):
    cells = ['10" tablet', "phone", 'the "big" one', '12"']
    assert read_table(saved("id,device\n" + "".join(f"1,{cell}\n" for cell in cells)))["device"].to_list() == cells


def test_utf8_among_ids_is_not_taken_for_a_code_page(saved):
    table = read_table(saved("id,code\n" + "1,MjzUSZojq9LreIFYda5iMyW3UJXr8Bfy\n" * 30 + "2,构捌鞠剂\n"))
    assert table["code"][-1] == "构捌鞠剂"


def test_other_formats(saved, tmp_path):
    TABLE.write_parquet(tmp_path / "table.parquet")
    TABLE.to_pandas().to_excel(tmp_path / "table.xlsx", index=False, startrow=2)
    for path in (saved(gzip.compress(CLEAN.encode()), "table.csv.gz"), *tmp_path.glob("table.[px]*")):
        assert_frame_equal(scan_table(path).collect(), TABLE)


@pytest.mark.parametrize("seed", range(5))
def test_random_tables_survive_being_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            '[a]{"b"}: c, d': rng.integers(-(10**17), 10**17, 50),
            "名前": rng.choice(["a,b", 'say "x"', "c;d", "two\nlines", "é"], 50),
            "x y": rng.normal(size=50) * 10.0 ** rng.integers(-9, 9, 50),
            "at": rng.integers(0, 2 * 10**15, 50).astype("datetime64[us]"),
        }
    )
    table.write_csv(tmp_path / "table.csv", separator=",;\t|"[seed % 4])
    assert read_table(tmp_path / "table.csv").to_dict(as_series=False) == table.to_dict(as_series=False)


def test_day_or_month_first_is_asked_only_when_the_file_cannot_tell(saved):
    assert read_table(saved("a,b\n01/02/2024,13/02/2024\n"))["a"][0].month == 2
    path = saved("a,b\n01/02/2024,2024-02-13\n")
    assert [read_table(path, day_first=first)["a"][0].month for first in (True, False)] == [2, 1]
    with pytest.raises(StagewiseError, match=r"column 'a' of table.csv.*day_first"):
        read_table(path)


def test_the_rest_of_the_file_tells_what_a_point_means(saved):
    assert read_table(saved("a;b\n1.234;0,5\n"))["a"][0] == 1234
    assert read_table(saved("a;b\n1.234;0.5\n"))["a"][0] == 1.234


def test_a_stray_word_is_a_blank_and_its_column_is_named(saved, caplog):
    table = read_table(saved("id;mark\n" + "1;7,5\n" * 30 + "2;absent\n"))
    assert set(table["mark"]) == {7.5, None}
    assert "1 value(s) in column 'mark'" in caplog.text


def test_repeated_names_lose_no_column(saved):
    assert read_table(saved("a,a,a_2\n1,2,3\n")).row(0, named=True) == {"a": 1, "a_3": 2, "a_2": 3}


def test_a_given_header_suits_a_file_with_or_without_one(saved):
    for text in ("1,0\n2,1\n", "id,left\n1,0\n2,1\n"):
        assert read_table(saved(text), header=["id", "left"]).rows() == [(1, 0), (2, 1)]


def test_no_rows_and_one_blank_row(saved):
    assert read_table(saved("a,b\n")).shape == (0, 2)
    assert read_table(saved("a,b\n,\n")).rows() == [(None, None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "1,0\n2,1\n", "no header"),
        ("t.csv", "a,b,c\n1,2,3\n1,secret,3,4\n", "Line 3 .*more or fewer values"),
        ("t.csv", "a,b\n1,2\n1,secret,3\n1,2\n", "Line 3 "),
        ("t.csv", "a,b\n" + "1,2\n" * 99 + "1,secret,3\n", "Line 101 "),
        ("t.csv", 'a,b\n1,"secret\n' + "1,2\n" * 99, "Line 2 .*quote"),
        ("t.csv", "name,age\n" + "".join(f"secret{n}, Jo,19\n" for n in range(9)), "Line 2 "),
        ("t.txt", "a  b  c\n" + "1  2  3\n" * 20 + "1     3\n", "Line 22 "),
        ("t.json", "secret", "Line 1 of t.json is not JSON"),
        ("t.txt", "@relation secret\n", "is ARFF"),
        ("t.sav", "secret", "SPSS"),
        ("t.dta", "secret", "Stata"),
        ("t.csv", "a," * 10_000 + "a\n", "limit is 10,000"),
        ("t.csv.gz", "a,b\n", "Cannot read"),
        ("t.xlsx", "a,b\n", "not a workbook"),
        ("t.parquet", "a,b\n", "not a Parquet"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals_name_the_cause_and_no_value(saved, name, content, message):
    with pytest.raises(StagewiseError, match=message) as refusal:
        read_table(saved(content, name))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("row", "last"),
    [("5", b"2, 6.0 \n\n3,NA\n"), ("a", b"2, b \n3,?\n"), ("1/2/2024 9:00", b"2,13/2/2024 9:00\n"), ("", b"2,x\n")],
)
def test_a_large_file_reads_like_a_small_one(large, row, last):
    path = large(row, last)
    assert scan_table(path).collect().rows() == read_table(path).rows()
    assert (
        scan_table(path).filter(n=2).select("value").collect().rows() == read_table(path).filter(n=2)[["value"]].rows()
    )


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (b"2,secret,4\n", "Line 1,002 "),
        (b"2,\xe9\n", "UTF-8"),
    ],
)
def test_a_late_fault_in_a_large_file_is_explained(large, last, message):
    with pytest.raises(StagewiseError, match=message) as refusal:
        scan_table(large("5", last)).collect(engine="streaming")
    assert "secret" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_text_of_a_large_file_is_tidied(large):
    path = large("view", b"\n,\n2, view \n3,NA\n,quiz\n")
    assert scan_table(path).collect().tail(4).rows() == [(1, "view"), (2, "view"), (3, None), (None, "quiz")]


def test_a_late_quote_in_a_large_file_swallows_no_row(large):
    path = large("phone", b'2,tablet 10"\n3,phone\n4,tablet 12"\n')
    assert scan_table(path).collect().tail(3).rows() == [(2, 'tablet 10"'), (3, "phone"), (4, 'tablet 12"')]


def test_a_file_that_expands_without_bound_is_refused(saved, monkeypatch):
    monkeypatch.setattr(blocks, "ANY_EXPANSION_UP_TO", 10_000)
    with pytest.raises(StagewiseError, match="expands to more than 100 times"):
        read_table(saved(gzip.compress(b"a,b\n" + b"1,2\n" * 100_000), "t.csv.gz"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_large_file_is_decoded_like_a_small_one(large, encoding):
    path = large("vidéo", b"")
    path.write_bytes(path.read_bytes().decode().encode(encoding))
    assert scan_table(path).collect().rows(named=True) == [{"n": 1, "value": "vidéo"}] * 1000


def test_a_late_fault_in_an_unused_column_is_harmless(large):
    assert scan_table(large("5", b"2,word\n")).select(pl.col("n").sum()).collect().item() == 1002


def test_a_large_parquet_file_has_its_text_typed(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "WHOLE_ROWS", 1)
    pl.DataFrame({"at": ["2024-01-31 10:00:00", "?"], "kind": [" a", "NA"]}).write_parquet(tmp_path / "t.parquet")
    assert scan_table(tmp_path / "t.parquet").collect().rows() == [
        (datetime.datetime(2024, 1, 31, 10), "a"),
        (None, None),
    ]


def test_each_row_of_a_frame_reads_alone_as_it_does_among_the_others():
    frame = pd.DataFrame(
        {
            "mixed": [7, 8.0, 9.5],
            "nullable": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            "flag": pd.array([True, None, False], dtype="boolean"),
            "category": pd.Categorical(["a", None, "b"]),
            "at": pd.to_datetime(["2024-01-01 12:00", None, "2024-07-01 12:00"]).tz_localize("Europe/Paris"),
            5: [0.5, np.nan, np.inf],
        }
    )
    noon = datetime.datetime(2024, 1, 1, 11, tzinfo=datetime.UTC)
    rows = from_pandas(frame).rows()
    assert rows[:2] == [(7, 2**60 + 1, True, "a", noon, 0.5), (8, None, None, None, None, None)]
    assert [from_pandas(frame[index : index + 1].drop(columns="at")).row(0) for index in range(3)] == [
        (*row[:4], row[5]) for row in rows
    ]
    assert from_pandas(frame[:0]).shape == (0, 6)


def test_a_long_id_beside_a_float_keeps_its_digits():
    assert from_pandas(pd.DataFrame({"id": [2**60 + 1], "x": [0.5]})).row(0) == (2**60 + 1, 0.5)


def test_find_file(saved, tmp_path):
    people, *logs = (saved("", name) for name in ("People.CSV", "log_a.csv.gz", "log_b.parquet"))
    assert find_file(tmp_path, "people") == [people]
    assert find_file(tmp_path, "log_*") == logs
    with pytest.raises(StagewiseError, match="Did you mean 'People'"):
        find_file(tmp_path, "poeple")
    saved("", "log_a.xlsx")
    with pytest.raises(StagewiseError, match="has both"):
        find_file(tmp_path, "log_*")


def test_a_name_is_never_taken_for_a_pattern(saved):
    table = read_table(saved("*,^a$,a\n1,x,3\n"))
    assert [table.select(name).item() for name in table.columns] == [1, "x", 3]


def test_the_top_of_a_large_file_passes_over_blank_rows(large):
    path = large("5", b",\n" * 1500 + b"2,6\n3,7\n4,8\n")
    assert scan_table(path).head(1002).collect()["n"].to_list() == [*[1] * 1000, 2, 3]
