import gzip
import json

import pytest

from stagewise.data.export import Export
from stagewise.data.files import blocks, flattening, json_records
from stagewise.data.files.cells import FileOptions
from stagewise.data.files.finding import find_file
from stagewise.data.files.reading import read_cells
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

ROWS = [
    {"id": 12345678901234567890123, "actor": {"name": "Zoë"}, "done": True},
    {"id": "007", "actor": {"name": None}, "score": 0.5},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TABLE = {
    "id": ["12345678901234567890123", "007"],
    "actor.name": ["Zoë", None],
    "done": ["true", None],
    "score": [None, "0.5"],
}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.jsonl", named=None):
        content = content.encode() if isinstance(content, str) else content
        (path := tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        options = FileOptions(named=frozenset(named or ()), needs_all=named is None)
        return read_cells(path, options).at_hand.to_dict(as_series=False)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            (name, LINES)
            for name in ("t.jsonl", "t.ndjson", "t.json", "t.json.gz", "t.log", "t.log-20240131.gz", "t.txt")
        ),
        ("t.jsonl", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
        ("t.jsonl", LINES.encode("utf-16")),
        ("t.log", "".join(f"2024-01-31 09:00:00,1 INFO [tracking] - {line}\n" for line in LINES.splitlines())),
        ("t.json", json.dumps(ROWS)),
        ("t.jsonl", json.dumps(ROWS, indent=2)),
        ("t.json", lines(ROWS[:1], ROWS[1:])),
        ("t.json", json.dumps({"statements": ROWS, "more": "", "tags": []}, indent=2)),
    ],
)
def test_each_way_of_saving_gives_the_same_cells(read, name, content):
    assert read(content, name) == TABLE


def test_a_path_steps_into_lists_dotted_keys_and_text_that_holds_json(read):
    url = "https://example.org/xapi/ext.time"
    content = lines(
        {"event": {"id": "a"}, "parent": [{"id": 1}], "ext": {url: 3}},
        {"event": '{"id": "b"}', "parent": [{}, {}, {}, {}, {"id": 5}]},
        {"event": "{cut"},
        {},
    )
    assert read(content, named=["Event.ID", "event", "parent.0.id", "parent.4.id", f"ext.{url}", "absent"]) == {
        "event": ['{"id":"a"}', '{"id": "b"}', "{cut", None],
        "event.id": ["a", "b", None, None],
        "parent.0.id": ["1", None, None, None],
        f"ext.{url}": ["3", None, None, None],
        "parent.4.id": [None, "5", None, None],
    }


def test_a_field_may_first_appear_in_a_late_block(read, monkeypatch):
    for module in (blocks, json_records):
        monkeypatch.setattr(module, "WHOLE_BYTES", 100)
    monkeypatch.setattr(flattening, "_BATCH_ROWS", 7)
    content = lines(*({"id": n} for n in range(50)), {"id": 50, "late": "x"})
    assert read(content) == {"id": [str(n) for n in range(51)], "late": [None] * 50 + ["x"]}
    with pytest.raises(StagewiseError, match="Line 52 of"):
        read(content + '{"id": 5')


def test_keys_that_are_data_and_long_lists_do_not_become_columns(read):
    content = lines(*({"answers": {f"q{n}": 1}, "seen": list(range(9))} for n in range(300)))
    assert list(read(content)) == ["seen.0", "seen.1", "seen.2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", LINES + '{"id": "secret', "Line 3 of t.jsonl breaks off"),
        ("t.json", LINES + "{'id': 'secret'}\n" + LINES, "Line 3 of t.json is not JSON.*key must be a string"),
        ("t.json", '[\n{"id": 1},\n{"id": secret}]', "Line 3 of t.json is not JSON"),
        ("t.json", '[["secret", 1]]', "must hold an object for each row"),
        ("t.jsonl", LINES + '"secret"', "Line 3 of t.jsonl must hold an object"),
        ("t.json", json.dumps({"a": ROWS, "b": ROWS}), "several lists of objects: 'a', 'b'"),
        ("t.json", '{"a":' * 5000, "recursion limit"),
    ],
    ids=range(7),
)
def test_a_refusal_names_the_line_and_no_value(read, name, content, message):
    with pytest.raises(StagewiseError, match=message) as refusal:
        read(content, name)
    assert "secret" not in str(refusal.value)


def test_a_note_beside_other_tables_is_not_one_of_them(tmp_path):
    for name in ("people.csv", "people.json", "export.log"):
        (tmp_path / name).touch()
    assert find_file(tmp_path, "people") == find_file(tmp_path, "*") == [tmp_path / "people.csv"]


def test_daily_files_may_lack_a_field_or_be_empty(tmp_path):
    def event(who, day, **more):
        return {"actor": {"name": who}, "time": f"2024-01-{day:02}T09:00:00Z", **more}

    (tmp_path / "tracking.log.1").write_text(lines(event("a", 1), event("b", 1)))
    (tmp_path / "tracking.log.2").touch()
    (tmp_path / "tracking.log").write_text(lines(event("a", 2, verb={"id": "x/played"})))
    log = {"file": "tracking*", "time": "time", "extract": {"did": {"from": "verb.id", "pattern": "/(.*)"}}}
    log |= {"where": "actor.on_behalf_of is null"}
    recipe = {
        "name": "t",
        "people": {"key": "actor.name"},
        "cutoff": "2024-01-02",
        "logs": {"t": log | {"event": "did"}},
    }
    events = Export.open(Recipe.parse(recipe), tmp_path).timeline.logs["t"].frame.collect()
    assert sorted(events["did"].cast(str).fill_null("")) == ["", "", "played"]


def test_a_glob_may_spell_an_ending_of_its_own(tmp_path):
    (path := tmp_path / "course-users.sql").touch()
    assert find_file(tmp_path, "*-users.sql") == [path]
