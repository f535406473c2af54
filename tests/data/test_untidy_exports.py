"""Exports with the slips of real ones: each gives what the tidy export gives, or is refused by name."""

import logging
import unicodedata

import numpy as np
import pandas as pd
import pytest

from stagewise.config import override, read_document
from stagewise.data.export import Export
from stagewise.data.schema.model import Schema
from stagewise.data.tables.single import read_table
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.recipe import Recipe

START, SIZE = pd.Timestamp("2024-01-15"), 120
RNG = np.random.default_rng(0)
FAILS, WHO = RNG.random(SIZE) < 0.4, RNG.integers(0, SIZE, 3000)
PEOPLE = pd.DataFrame({"id": [f"{number:04d}" for number in range(940, 940 + SIZE)], "course": ["Año", "Bio"] * 60})
PEOPLE = PEOPLE.assign(start=START, age=RNG.integers(18, 40, SIZE), result=np.where(FAILS, "Fail", "Pass"))
LOG = PEOPLE.loc[WHO, ["id", "course"]].assign(
    time=START + pd.to_timedelta(RNG.integers(0, 100, len(WHO)), "D"),
    kind=RNG.choice(["vidéo", "quiz"], len(WHO)),
    item=RNG.choice(["1.1", "1.10", "2.1"], len(WHO)),
)
LAST_LOGIN = pd.Series(START + pd.to_timedelta(RNG.integers(20, 100, SIZE), "D"))
SECONDS = (LAST_LOGIN - pd.Timestamp(0)).dt.total_seconds().astype(int)
SERIAL = (LAST_LOGIN - pd.Timestamp("1899-12-30")).dt.days
COURSE = {
    "name": "course",
    "people": {"file": "people", "key": ["id", "course"], "cohort": "course", "starts_at": "start"},
    "label": {"column": "result", "positive": "Fail"},
    "cutoff": 27,
    "logs": {"log": {"file": "log", "time": "time", "event": "kind", "object": "item"}},
}
CHURN = {"people": {"file": "people", "key": "id"}, "label": {"inactive_for": 14}, "cutoff": "latest"}


@pytest.fixture
def opened(tmp_path):
    def opened(changes=(), schema=None, **tables):
        for name, table in ({"people": PEOPLE, "log": LOG} | tables).items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        return Export.open(Recipe.parse(override(COURSE, dict(changes))), tmp_path, schema)

    return opened


def features(export):
    return Featurizer.fit(export.labelled(27))[1].values


def scored(export):
    return export.present(export.cutoffs()).parts[0][1]


def stored(schema):
    return Schema.parse(schema.model_dump(mode="json"))


LATE_DATES = {
    "one word": LAST_LOGIN.dt.strftime("%Y-%m-%d").mask(LAST_LOGIN.index < 1, "Never"),
    "mostly words": LAST_LOGIN.dt.strftime("%d/%m/%Y").mask(LAST_LOGIN.index < 70, "Never"),
    "seconds": SECONDS.mask(SECONDS.index < 30, 0),
    "milliseconds and words": (1000 * SECONDS).astype(str).mask(SECONDS.index < 30, "Never"),
    "20240301": LAST_LOGIN.dt.strftime("%Y%m%d"),
    "20240301133000": LAST_LOGIN.dt.strftime("%Y%m%d133000"),
    "serial": SERIAL,
    "serial and blanks": SERIAL.where(FAILS) + 0.5625,
    "serial and 31 December 9999": SERIAL.where(FAILS, 2_958_465),
    "serial with a decimal comma and words": (SERIAL.astype(str) + ",5625").where(FAILS, "Never"),
}


@pytest.mark.parametrize("way", LATE_DATES)
def test_a_late_date_is_no_attribute_however_it_is_written(opened, way):
    assert "seen" not in opened(people=PEOPLE.assign(seen=LATE_DATES[way])).labelled(27).attributes.columns


@pytest.mark.parametrize(
    ("name", "values"), [("last_fee", SECONDS), ("balance", LATE_DATES["20240301"]), ("fee_paid", SERIAL)]
)
def test_a_word_for_money_in_its_name_does_not_hide_a_late_date(opened, name, values):
    assert name not in opened(people=PEOPLE.assign(**{name: values})).labelled(27).attributes.columns


def test_a_name_shows_dates_that_their_values_do_not(opened):
    late = {"ContractEndDate": SERIAL + 365 * (SERIAL.index % 24 - 12), "email_opened_at": SERIAL}
    assert opened(people=PEOPLE.assign(**late)).labelled(27).attributes.columns == ["course", "age"]


def test_a_late_date_is_no_attribute_without_a_label_either(opened):
    people = PEOPLE.drop(columns="result").assign(seen=LAST_LOGIN)
    assert scored(opened({"label": None}, people=people)).attributes.columns == ["course", "age"]


def test_amounts_codes_and_early_dates_stay_attributes(opened):
    rng = np.random.default_rng(1)
    fair = {
        "turnover": rng.integers(10**9, 2 * 10**9, SIZE),
        "price": rng.integers(20_000_000, 20_500_000, SIZE),
        "branch": 1_800_000_000 + rng.integers(0, 9, SIZE),
        "applied": SECONDS - 200 * 86_400,
        "interview_date": SERIAL - 200,
        "zip": rng.integers(45_000, 45_999, SIZE),
        "zip_home": rng.integers(43_000, 43_299, SIZE),
        "programme_code": rng.choice(rng.integers(1_801_000_000, 1_809_000_000, 9), SIZE),
        "pay": rng.integers(30_000, 60_000, SIZE),
        "paid_to_date": rng.integers(0, 60_000, SIZE),
        "income": ["unknown", *rng.uniform(1000, 9000, SIZE - 1).round(2)],
    }
    serial = ["unknown", *range(SIZE - 1)]
    attributes = opened(people=PEOPLE.assign(**fair, serial=serial)).labelled(27).attributes
    assert attributes.columns == ["course", "age", *fair]


def test_a_stray_word_does_not_hide_a_giveaway(opened):
    export = opened(people=PEOPLE.assign(total=["absent", *(50 * FAILS + np.linspace(0, 40, SIZE))[1:]]))
    with pytest.raises(StagewiseError, match="'total' all but gives the label away"):
        export.to_train_on(27)


@pytest.mark.parametrize("never", [pd.NaT, pd.Timestamp("2199-12-31")])
def test_a_current_status_is_refused_though_many_leave_after_the_labels_window(opened, never):
    people = PEOPLE.assign(left=(LAST_LOGIN + pd.Timedelta(days=10)).where(FAILS, never))
    changes = {"people.left_at": "left", "label": {"leaves_within": 30}}
    export = opened(changes, people=people)
    with pytest.raises(StagewiseError, match="'result' all but gives 'left' away"):
        export.to_train_on(27)


def test_a_birthday_or_a_plan_whose_members_all_leave_is_no_current_status(opened):
    leaves = START + pd.to_timedelta(np.arange(SIZE) + 30, "D")
    people = PEOPLE.drop(columns="result").assign(
        left=leaves.where(FAILS),
        born=pd.Timestamp("1990-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(SIZE), "D"),
        plan=np.where(FAILS & (PEOPLE.index % 3 > 0), "season pass", "monthly"),
    )
    export = opened(CHURN | {"label": {"leaves_within": 14}, "people.left_at": "left"}, people=people)
    dataset, _ = export.to_train_on(*export.cutoffs())
    assert {"born", "plan"} <= set(dataset.attributes.columns)
    assert len(dataset) > 3 * SIZE


@pytest.mark.parametrize("name", ["sheet", "sheet.csv", "./SHEET", "she*"])
def test_undated_marks_are_no_attributes_however_their_file_is_named(opened, name):
    sheet = PEOPLE[["id", "course"]].assign(quiz=PEOPLE.age, final=PEOPLE.age * 2)
    changes = {"people.join": [name], "logs.sheet": {"file": "sheet", "marks": {"quiz": 10}}}
    assert opened(changes, sheet=sheet).labelled(27).attributes.columns == ["course", "age"]


@pytest.mark.parametrize("changes", [{}, {"people.starts_at": None, "people.term": "start", "cutoff": "2024-02-11"}])
def test_a_retake_is_unknown_until_it_begins(opened, changes):
    retakes = PEOPLE[FAILS].assign(course="Bio again", start=pd.Timestamp("2024-09-01"))
    parallel = PEOPLE[:3].assign(course="Art")
    people = pd.concat([PEOPLE, retakes, parallel]).assign(joined="2024-01-01")
    export = opened({"people.joined_at": "joined"} | changes, people=people)
    assert export.labelled(*export.cutoffs()).elsewhere.enrolments[:SIZE].tolist() == [1] * 3 + [0] * (SIZE - 3)


def test_keys_that_match_only_in_part_are_refused(opened):
    with pytest.raises(StagewiseError, match="'log' and the people table write 'id' in two ways: 60 id"):
        opened(log=LOG.astype({"id": int})).labelled(27)
    with pytest.raises(StagewiseError, match="write 'course' in two ways"):
        opened(log=LOG.assign(course=LOG.course.mask(WHO < 9, LOG.course.str.lower()))).labelled(27)
    with pytest.raises(StagewiseError, match=r"extra and .* write 'id' in two ways"):
        opened({"people.join": "extra"}, extra=PEOPLE[["id"]].astype(int).assign(credits=60))
    with_staff = pd.concat([LOG, LOG[:50].assign(id="tutor")])
    np.testing.assert_array_equal(features(opened(log=with_staff)), features(opened()))


def test_ids_are_never_decimals(opened):
    names = {old: f"{place + 1}E3" for place, old in enumerate(PEOPLE.id)}
    dataset = opened(people=PEOPLE.replace({"id": names}), log=LOG.replace({"id": names})).labelled(27)
    assert (dataset.keys["id"][0], dataset.logs["log"].item.levels) == ("1E3", ["1.1", "1.10", "2.1"])
    later = pd.concat([LOG, LOG[:1].assign(item="exam", time=START + pd.Timedelta(days=60))])
    np.testing.assert_array_equal(features(opened(log=later)), features(opened()))
    whole = opened(people=PEOPLE.astype({"id": int}), log=LOG.astype({"id": float}))
    np.testing.assert_array_equal(features(whole), features(opened()))


def test_event_types_and_cohorts_are_one_in_any_case_or_composition(opened, caplog):
    def shouted(column):
        return column.map(lambda text: unicodedata.normalize("NFD", text.upper()))

    featurizer, matrix = Featurizer.fit(opened().labelled(27))
    people = PEOPLE.assign(course=PEOPLE.course.mask(PEOPLE.index < 40, shouted(PEOPLE.course)))
    kinds = LOG.kind.mask(WHO % 2 == 0, shouted(LOG.kind)).replace("quiz", "TEST")
    log = LOG.assign(course=people.course[WHO], kind=kinds)
    untidy = opened({"logs.log.same_as": {"Test": "quiz"}}, people=people, log=log).labelled(27)
    np.testing.assert_array_equal(featurizer.transform(untidy).values, matrix.values)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("slip", ["{}.", "{};", "{}\N{HORIZONTAL ELLIPSIS}", "\N{ZERO WIDTH SPACE}{}"])
def test_a_stray_mark_makes_no_new_event_type_or_category(opened, slip):
    people = PEOPLE.assign(mode=["day", "evening", "online"] * 40, role="student")
    changes = {"people.only": {"role": "student"}}
    featurizer, matrix = Featurizer.fit(opened(changes, people=people).labelled(27))
    people[::2] = people[::2].assign(mode=people["mode"].map(slip.format), role=slip.format("student"))
    log = LOG.assign(kind=LOG.kind.mask(WHO % 2 == 0, LOG.kind.map(slip.format)))
    untidy = opened(changes, people=people, log=log).labelled(27)
    np.testing.assert_array_equal(featurizer.transform(untidy).values, matrix.values)
    np.testing.assert_array_equal(Featurizer.fit(untidy)[1].values, matrix.values)
    with pytest.raises(StagewiseError, match="write 'course' in two ways"):
        opened(log=LOG.assign(course=LOG.course.mask(WHO < 9, LOG.course.map(slip.format)))).labelled(27)


def test_event_types_that_differ_by_a_sign_keep_their_own_columns(opened):
    kinds = ["C", "C#", "C++", "C-", "***", "{0}", "^a$"]
    dataset = opened(log=LOG.assign(kind=np.resize(kinds, len(LOG)))).labelled(27)
    columns = Featurizer.fit(dataset)[1].columns
    assert {f"{kind} log in all" for kind in kinds} <= {column.label for column in columns}
    assert len({column.name for column in columns}) == len(columns)


@pytest.mark.parametrize("strays", [["2024-06-07"], ["2024-05-20", "2099-01-01"], ["9999-12-31"] * 40])
def test_stray_dates_do_not_set_the_present(opened, strays, caplog):
    caplog.set_level("INFO")
    log = pd.concat([LOG.astype({"time": str}), LOG[: len(strays)].assign(time=strays)])
    assert opened(CHURN, log=log).cutoffs() == opened(CHURN).cutoffs()
    assert "long after all others" in caplog.text


def test_one_person_who_goes_on_alone_does_not_set_the_present(opened):
    later = LOG[:1].merge(pd.Series(pd.date_range("2024-06-01", "2024-06-20"), name="day"), how="cross")
    export = opened(CHURN, log=pd.concat([LOG, later.assign(time=later.day).drop(columns="day")]))
    assert str(*export.cutoffs()) == "2024-04-09"


def test_stray_dates_do_not_hide_a_log_that_ends_early(opened):
    strays = LOG.drop_duplicates("course").assign(time=pd.Timestamp("2099-01-01"))
    with pytest.raises(StagewiseError, match="ends-early"):
        opened(log=pd.concat([LOG[LOG.time < "2024-01-30"], strays])).labelled(27)


def test_placeholder_and_scheduled_leaving_dates_do_not_set_the_present(opened):
    changes = CHURN | {
        "people.joined_at": "start",
        "people.left_at": "left",
        "label": {"leaves_within": 14},
        "logs": {},
    }
    left = LAST_LOGIN.astype(str).where(FAILS)
    scheduled = left.mask(left.index == FAILS.argmin(), "2024-12-31")
    found = [
        opened(changes, people=PEOPLE.assign(left=each)).cutoffs()
        for each in (left, left.fillna("9999-12-31"), scheduled)
    ]
    assert found == [[(LAST_LOGIN[FAILS].max() - pd.Timedelta(days=14)).date()]] * 3


def test_a_row_means_the_same_alone_as_in_training(tmp_path):
    table = pd.DataFrame(
        {
            "band": ["10%", "25%", "no discount", "1,000", "Jan 5, 2024", "other"],
            "fee": ["1,500", "12,5", "2,250", "7,25", "3,125", "1,001"],
            "enrolled": ["03/11/2024", "25/11/2024", "01/02/2024", "02/01/2024", "05/06/2024", "30/06/2024"],
            "left": [0, 1] * 3,
        }
    )
    table.to_csv(path := tmp_path / "table.csv", index=False)
    export = Export.open(Recipe.parse({"name": "table", "label": {"column": "left"}}), path)
    recipe, schema = export.recipe, stored(export.schema)
    featurizer, matrix = Featurizer.fit(export.labelled(None))
    words = pd.DataFrame([dict.fromkeys(table, "unknown")])
    for row in range(len(table)):
        for sent in (table[row : row + 1], pd.concat([table[row : row + 1], words])):
            sent.to_csv(path, index=False)
            requests = [Export.from_request(recipe, sent, schema)] if len(sent) == 1 else []  # which refuses a word
            for asked in (Export.open(recipe, path, schema), Export.open(recipe, sent, schema), *requests):
                np.testing.assert_array_equal(featurizer.transform(scored(asked)).values[0], matrix.values[row])


def test_training_settles_the_day_order_of_a_log_that_cannot_tell(opened):
    schema = stored(opened(log=LOG.assign(time=LOG.time.dt.strftime("%d/%m/%Y"))).schema)
    person, event = PEOPLE[:1].astype({"start": str}), LOG.loc[[0]][:1].assign(time="03/02/2024")
    request = Export.from_request(Recipe.parse(COURSE), person.assign(log=[event.to_dict("records")]), schema)
    for export in (opened(schema=schema, people=person, log=event), request):
        assert scored(export).logs["log"].age.tolist() == [8]
    resaved = pd.concat([event.assign(time="02/03/2024"), event.assign(time="01/30/2024")])
    assert scored(opened(schema=schema, people=person, log=resaved)).logs["log"].age.tolist() == [8, 12]


def test_a_blank_row_of_a_plain_table_keeps_its_place(tmp_path):
    (path := tmp_path / "table.csv").write_text("age,mode\n19,day\n,\n\n23,evening\n,\n")
    recipe = Recipe.parse({"name": "table"})
    schema = Export.open(recipe, path).schema
    for source in (path, pd.read_csv(path)[:3]):
        assert scored(Export.open(recipe, source, schema)).attributes["age"].to_list() == [19, None, 23]


def test_a_label_that_is_nearly_the_positive_one_is_refused(opened):
    def labelled(slip):
        return opened(people=PEOPLE.assign(result=PEOPLE.result.mask(PEOPLE.index < 3, slip))).labelled(27)

    assert not labelled("Merit").labels[:3].any()
    with pytest.raises(StagewiseError, match="is 'failed' in 3 rows"):
        labelled("Failed")


def test_a_recipe_with_logs_refuses_a_data_frame():
    with pytest.raises(StagewiseError, match="has logs, so its data is a folder, a database"):
        Export.open(Recipe.parse(COURSE), LOG)


@pytest.mark.parametrize(
    ("word", "encodings"),
    [("niño", "utf-8 cp1252 utf-16"), ("créée", "cp1252"), ("🎓", "utf-8 utf-8-sig"), ("тест", "utf-8 utf-32")],
)
def test_recipes_and_tables_are_decoded_alike(tmp_path, word, encodings):
    for encoding in encodings.split():
        (tmp_path / "recipe.yaml").write_text(f"name: {word}\n", encoding)
        (tmp_path / "table.csv").write_text(f"name,age\n{word},19\n", encoding)
        assert read_document(tmp_path / "recipe.yaml", "recipe") == {"name": word}
        assert read_table(tmp_path / "table.csv")["name"].item() == word


@pytest.mark.parametrize("people", [PEOPLE[:0], PEOPLE.assign(result=None)], ids=["no rows", "blank"])
def test_a_label_without_values_is_named(opened, people):
    with pytest.raises(StagewiseError, match="'result' has no values"):
        opened(people=people).labelled(27)


def test_a_recipe_may_have_no_break_spaces(tmp_path):
    (path := tmp_path / "recipe.yaml").write_text("label:\n  column: left\n".replace(" ", "\xa0"), "utf-8")
    assert read_document(path, "recipe") == {"label": {"column": "left"}}
