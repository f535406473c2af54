"""What each kind of column is taken for, from any source and under any name."""

import json
import logging

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import fit

import stagewise
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.recipe import Recipe

ROWS = 300
WORDS = ["the", "course", "was", "too", "hard", "fast", "fine", "and", "I", "liked", "it"]


def kinds(seed):
    """Simulated columns, each with the type and role that it should get."""
    rng = np.random.default_rng(seed)
    seconds, days = (
        rng.integers(60, 200_000, ROWS),
        pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, ROWS), "D"),
    )
    codes = np.where(
        rng.random(ROWS) < 0.05, rng.choice(["V57", "E909"], ROWS), rng.choice(["250.8", "428", "414.01"], ROWS)
    )
    return {
        "email_open_rate": ("number", "feature", rng.random(ROWS).round(5)),
        "key_skills_score": ("number", "feature", rng.normal(50, 9, ROWS).round(3)),
        "income": ("number", "feature", np.sort(rng.choice(np.arange(20_000, 90_000), ROWS, replace=False))),
        "house": ("number", "feature", rng.normal(400_000, 50_000, ROWS).astype(int)),
        "attendance": ("number", "feature", [f"{each}%" for each in rng.integers(2, 100, ROWS)]),
        "time_spent": ("number", "feature", [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds]),
        "joined": ("date", "feature", days.strftime("%Y-%m-%d")),
        "diagnosis": ("category", "feature", codes),
        "children": ("category", "feature", rng.choice(["0", "1", "2", "3+"], ROWS, p=[0.4, 0.3, 0.25, 0.05])),
        "town": ("category", "feature", rng.choice(["Málaga", "Zürich", "北京"], ROWS)),
        "numero_cliente": ("id", "id", rng.choice(np.arange(1_000_000, 9_999_999), ROWS, replace=False)),
        "编号": ("id", "id", rng.permutation(ROWS) + 1),
        "account": ("id", "id", [str(412345678900000001 + 3 * each) for each in range(ROWS)]),
        "login": ("id", "id", [f"u{each:04}" for each in range(ROWS)]),
        "comment": ("text", "feature", [" ".join(rng.choice(WORDS, 8)) for _ in range(ROWS)]),
    }


def table(seed=0):
    return pd.DataFrame({name: values for name, (_, _, values) in kinds(seed).items()})


def opened(data, schema=None, **keys):
    return Export.open(Recipe.parse({"name": "table", **keys}), data, schema)


def guessed(data, **keys):
    return [(column.type, column.role) for column in opened(data, **keys).schema.columns["people"].values()]


def people(export):
    return export.present([None]).parts[0][1]


@pytest.mark.parametrize("seed", range(5))
def test_values_decide_and_nonsense_names_change_nothing(seed):
    expected, rng = [(type, role) for type, role, _ in kinds(seed).values()], np.random.default_rng(seed)
    assert guessed(table(seed)) == expected
    assert guessed(table(seed).rename(columns=lambda _: "".join(rng.choice(list("qxzж文"), 9)))) == expected


def as_workbook(frame, path):
    """With real percentages, durations and dates in its cells."""
    cells = frame.assign(
        attendance=frame.attendance.str.rstrip("%").astype(int) / 100, joined=pd.to_datetime(frame.joined)
    )
    book = openpyxl.Workbook()
    book.active.append(list(frame))
    for row in cells.assign(time_spent=pd.to_timedelta(frame.time_spent)).itertuples(index=False):
        book.active.append([each.to_pytimedelta() if isinstance(each, pd.Timedelta) else each for each in row])
    for cell in book.active["E"][1:]:
        cell.number_format = "0%"
    book.save(path)
    return path


@pytest.mark.parametrize("seed", range(3))
def test_every_source_gives_equal_features(tmp_path, seed):
    frame = table(seed)
    frame.loc[np.random.default_rng(seed).random(ROWS) < 0.1, ["key_skills_score", "town"]] = None
    frame.to_csv(csv := tmp_path / "t.csv", index=False)
    frame.to_csv(german := tmp_path / "de.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    frame.to_parquet(parquet := tmp_path / "t.parquet")
    sources = [csv, german, parquet, as_workbook(frame, tmp_path / "t.xlsx"), frame]
    request = pd.DataFrame(json.loads(frame.to_json(orient="records")))
    expected = Featurizer.fit(people(opened(csv)))[1]
    for training in map(opened, sources):
        featurizer, matrix = Featurizer.fit(people(training))
        assert matrix.columns == expected.columns
        asked = [opened(each, training.schema) for each in sources]
        for scoring in [*asked, Export.from_request(training.recipe, request, training.schema)]:
            np.testing.assert_array_equal(featurizer.transform(people(scoring)).values, expected.values)
            assert list(map(str, people(scoring).keys["account"])) == frame.account.tolist()


def test_phrases_are_text_and_names_and_long_labels_are_not():
    random = np.random.default_rng(0)

    def drawn(words):
        return [" ".join(random.choice(WORDS, words)) + f" q{each}" for each in range(ROWS)]

    columns = {
        "subject": drawn(2),
        "remarks": np.where(random.random(ROWS) < 0.7, "ok", drawn(7)),
        "contact": [each.title() for each in drawn(2)],
        "programme": random.choice(drawn(6)[:25], ROWS),
    }
    assert [kind for kind, _ in guessed(pd.DataFrame(columns))] == ["text", "text", "id", "category"]


def test_each_column_that_is_left_out_says_how_to_keep_it(caplog):
    caplog.set_level(logging.INFO, "stagewise")
    opened(table()[["numero_cliente", "comment", "income"]])
    assert """To keep one: --set "columns={'numero_cliente': number}\"""" in caplog.text
    stated = {"numero_cliente": "number", "comment": "category", "income": "id", "house": "unused", "编号": "category"}
    assert guessed(table()[list(stated)], columns=stated) == [
        ("number", "feature"), ("category", "feature"), ("id", "id"), ("id", "unused"), ("category", "feature")
    ]  # fmt: skip


@pytest.mark.parametrize("keys", [{"identifiers": []}, {"columns": {"seen": {"type": "date", "role": "feature"}}}])
def test_stating_a_column_turns_no_leak_check_off(keys):
    members = pd.DataFrame({"joined": "2024-01-01", "seen": pd.date_range("2024-01-02", periods=60)})
    export = opened(members, people={"joined_at": "joined"}, cutoff="2024-02-01", **keys)
    assert export.schema.features == []


def test_what_each_person_has_of_their_own_is_no_feature():
    who = np.repeat(np.arange(100), 3)
    frame = (
        table()
        .loc[who, ["numero_cliente", "login", "town", "house"]]
        .assign(who=who, mail=[f"a{n}@example.org" for n in who])
    )
    assert opened(frame, people={"person": "who"}).schema.features == ["town", "house"]


@pytest.mark.parametrize("beside", [None, "N/A", "guest", "7.0", "4" * 25])
def test_long_ids_come_back_digit_for_digit(client, command, tmp_path, beside):
    frame = table()[["account", "house"]].assign(left=lambda rows: rows.house > 400_000 + np.resize([-6e4, 6e4], ROWS))
    frame.loc[7, "account"] = beside
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    expected = frame.account.drop(7).tolist()
    model = stagewise.Model(fit(path, models=["logistic"]).scorer)
    for data in (path, frame):
        assert model.predict(data).account.drop(7).astype(str).tolist() == expected
    for name, read in (("o.csv", pd.read_csv), ("o.xlsx", pd.read_excel)):
        command("predict", "churn", "--data", path, "--out", name)
        assert read(name, dtype=str).account.drop(7).tolist() == expected
    with pytest.raises(StagewiseError, match="have been rounded"):
        model.predict(frame.drop(index=7).astype({"account": float}))


@pytest.mark.parametrize(
    ("values", "keys", "expected"),
    [
        (["Withdrawn", "None", "", "None"], {}, [1, 0, 0]),
        (["1", "None", "0"], {}, [1, 0]),
        (["Withdrawn", "None", "Warned"], {"not_blank": "None"}, [1, 0, 0]),
        (["Withdrawn", "None", "Warned"], {"blank": "None"}, [1, 0]),
        (["Withdrawn", "N/A"], {"not_blank": "N/A"}, [1, 0]),
        (["Withdrawn", "None", "Warned"], {}, None),
        (["Withdrawn", "-"], {}, None),
    ],
)
def test_none_as_an_outcome(values, keys, expected):
    def labels():
        label = {"column": "y", "positive": values[0]}
        return opened(pd.DataFrame({"x": 1, "y": values}), label=label, columns={"y": keys}).labelled(None).labels

    if expected:
        assert labels().tolist() == expected
    else:
        with pytest.raises(StagewiseError, match="may be an outcome or mean that none is known"):
            labels()
