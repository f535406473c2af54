import datetime
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import yaml
from databases import contents, execute, filled
from exports import DAY, OPENED, SHOP, shop, tables_of

import stagewise
from stagewise.config import read_document
from stagewise.data.databases import fetching
from stagewise.data.databases.address import Address, place_of
from stagewise.data.export import Export, ExportOptions
from stagewise.data.files.cells import FileOptions
from stagewise.data.sources.opening import source_of
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.recipe import Recipe


@pytest.fixture
def url(tmp_path):
    url = f"sqlite:///{tmp_path}/a shop.db"
    execute(url, "create table people (id, note)", "insert into people values (1, 'a:b; 5%'), (2, null)")
    return url


def rows_of(data, **table):
    recipe = Recipe.parse({"name": "t", "people": table})
    return source_of(data, recipe).read(recipe.people, FileOptions())[0].at_hand.rows()


def test_a_table_is_named_in_any_of_these_ways(url, monkeypatch):
    monkeypatch.setenv("SHOP", url)
    rows = [(1, "a:b; 5%"), (2, None)]
    assert rows_of(url) == rows_of(url, file="main.PEOPLE") == rows_of("env:SHOP", file="people.csv") == rows
    execute(url, "create view latest as select * from people where id = 2")
    assert rows_of(f"{url}#latest") == rows_of("env:SHOP#latest", file="people") == rows[1:]
    with pytest.raises(StagewiseError, match=r"has 'latest', 'people'. Name the table"):
        rows_of(url)


def test_a_query_is_sent_as_written(url):
    query = "with p as (select * from people) -- it's all; of them\nselect id, ':x' from p where note like 'a:b; 5%';"
    assert rows_of(url, query=query) == [(1, ":x")]
    with pytest.raises(StagewiseError, match="`query`, so its data is a database"):
        rows_of({"people": pl.DataFrame({"id": [1]})}, query=query)


@pytest.mark.parametrize(
    "query",
    [
        "delete from people",
        "delete from people returning *",
        "select 1; drop table people",
        "select 1) q; commit; delete from people; select * from (select 1",
    ],
)
def test_a_query_that_writes_changes_nothing(url, query):
    before = contents(url)
    with pytest.raises(StagewiseError, match=r"Cannot read the query|one SELECT"):
        rows_of(url, query=query)
    assert contents(url) == before


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(StagewiseError, match="There is no file"):
        rows_of(f"sqlite:///{tmp_path}/none.db")
    assert not list(tmp_path.iterdir())


def test_batches_of_different_types_lose_nothing(url, monkeypatch):
    monkeypatch.setattr(fetching, "BATCH_ROWS", 1)
    execute(url, "create table t (a, b, c)", "insert into t values (null, 1, x'0aff'), (9007199254740993, '007', null)")
    assert rows_of(url, file="t") == [(None, "1", "0aff"), (9007199254740993, "007", None)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("postgresql://me:tiger@tiger@127.0.0.1/shop", "as %40"),
        ("postgresql://me:tiger/shop", "URL looks like"),
        ("postgresql:/me:tiger@127.0.0.1/shop", "URL looks like"),
        ("host=127.0.0.1 password=tiger", "URL looks like"),
        ("postgrse://me:tiger@127.0.0.1/shop", "knows no database 'postgrse'"),
        ("mssql+pymssql://me:tiger@127.0.0.1/shop", "pip install pymssql"),
        ("sqlite://", "is a file"),
        ("env:NOT_SET", "NOT_SET is not set"),
    ],
)
def test_a_url_that_cannot_be_used_is_explained_without_its_password(given, message):
    with pytest.raises(StagewiseError, match=message) as refusal:
        rows_of(given)
    assert "tiger" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgres://me@firm:ti#ger@db/shop#crm.people", "postgresql://me%40firm:***@db/shop#crm.people"),
        ("postgresql://db/shop?password=ti#ger", "postgresql://db/shop?password=***"),
        ("mssql:///?odbc_connect=PWD%3Dtiger&timeout=3#people", "mssql:///?odbc_connect=***&timeout=3#people"),
    ],
)
def test_an_address_shows_no_secret(given, shown):
    assert str(place_of(given)) == repr(place_of(given)) == shown


def test_of_a_log_only_the_needed_columns_are_fetched(url):
    execute(
        url,
        "create table clicks (id, day, page_id, agent, is_test)",
        "create table pages (page_id, kind, html)",
    )
    log = {"file": "clicks", "time": "day", "event": "kind", "join": "pages", "where": "is_test = 0"}
    recipe = Recipe.parse({"name": "t", "people": {"file": "people", "key": "id"}, "cutoff": 9, "logs": {"c": log}})
    source = source_of(url, recipe)
    assert [source.read(table, FileOptions())[0].at_hand.columns for table in recipe.tables] == [
        ["id", "note"],
        ["id", "day", "page_id", "is_test"],
        ["page_id", "kind"],
    ]


def scored(recipe, data, trained, as_of):
    """All that a list is made of, or why there is none."""
    schema, cutoffs, profiles, featurizer = trained
    export = Export.open(recipe, data, schema, ExportOptions.parse(as_of))
    try:
        present = export.present(cutoffs, profiles)
    except StagewiseError as refusal:
        return str(refusal)
    features = [np.nan_to_num(featurizer.transform(people).values, nan=-7).tolist() for _, people in present.parts]
    return [people.keys.rows() for _, people in present.parts], features, present.skipped, export.findings.found


def trained_on(recipe, tables):
    export = Export.open(recipe, tables)
    learnt = [export.to_train_on(cutoff) for cutoff in export.cutoffs()]
    return export.schema, export.cutoffs(), [profile for _, profile in learnt], Featurizer.fit(learnt[0][0])[0]


def share_fetched(recipe, address, as_of):
    log, day = next(iter(recipe.logs.values())), ExportOptions.parse(as_of).as_of
    part, whole = (source_of(each, recipe, day, False) for each in (address, replace(address, only_the_present=False)))
    return len(part.read(log, FileOptions())[0].at_hand) / len(whole.read(log, FileOptions())[0].at_hand)


LOG = SHOP["logs"]["orders"]
SHORT = SHOP | {"label": {"inactive_for": 10}}
RECIPES = {
    "a people table": SHORT,
    "people from the log": SHORT | {"people": {"key": "customer"}},
    "own features and label": SHORT
    | {
        "label": {"log": "orders", "where": "amount > 30", "within": 10},
        "people": {"key": "customer"},
        "logs": {"orders": LOG | {"features": {"spent": {"sum": "amount", "last": 60}, "idle": {"days_since": True}}}},
    },
    "a filter": SHORT | {"people": {"key": "customer"}, "logs": {"orders": LOG | {"where": "kind = 'web'"}}},
}
STRAY = pl.DataFrame({"customer": [3, 4], "time": [datetime.date(2026, 5, 1), datetime.date(9999, 1, 1)]})
CHANGES = {
    "none": lambda orders: orders,
    "stray dates": lambda orders: pl.concat([orders, STRAY], how="diagonal"),
    "seconds": lambda orders: orders.with_columns(pl.col("time").dt.epoch("s")),
    "a gap": lambda orders: orders.filter(~DAY.is_between(380, 390) & ~DAY.is_between(180, 190)),
}


@pytest.mark.parametrize("document", RECIPES.values(), ids=RECIPES)
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_scoring_fetches_only_some_days_and_finds_what_it_would_in_files(document, change, tmp_path):
    recipe, trained = (recipe := Recipe.parse(document)), trained_on(recipe, shop(days=150, customers=500))
    tables = shop(days=400, customers=500)
    tables["orders"] = change(tables["orders"])
    address = replace(Address.parse(filled(f"sqlite:///{tmp_path}/shop.db", tables)), only_the_present=True)
    for as_of in (None, OPENED + datetime.timedelta(200)):
        assert (found := scored(recipe, address, trained, as_of)) == scored(recipe, tables, trained, as_of)
        assert isinstance(found, str) == (change is CHANGES["a gap"])
        assert share_fetched(recipe, address, as_of) < 0.8


def test_a_course_is_fetched_from_its_start_until_well_after_the_day_asked_for(course, tmp_path):
    recipe, tables = Recipe.parse(read_document("demo", "recipe") | {"cutoff": [13, 27]}), tables_of(course)
    trained = trained_on(recipe, tables)
    tables["clicks"] = pl.concat([tables["clicks"], tables["clicks"].with_columns(pl.col("day") + 100)])
    address = replace(Address.parse(filled(f"sqlite:///{tmp_path}/course.db", tables)), only_the_present=True)
    assert (found := scored(recipe, address, trained, 20)) == scored(recipe, tables, trained, 20)
    assert not isinstance(found, str)
    assert share_fetched(recipe, address, 20) < 0.7


def test_a_draft_follows_the_declared_keys(tmp_path):
    tables, url = shop(days=200, customers=300), f"sqlite:///{tmp_path}/laden.db"
    filled(url, {"a": tables["people"], "b": tables["orders"]})
    execute(
        url,
        "create table tarife (id integer primary key, name text, preis real)",
        "create table waren (id integer primary key, name text, art text)",
        "create table kunden (id integer primary key, name text, jahre integer, tarif references tarife (id))",
        "create table kauf (id integer primary key, wer references kunden (id), was references waren (id), wann date)",
        "create table leer (id integer primary key)",
        "insert into tarife values (0, 'klein', 5), (1, 'gross', 9)",
        "insert into waren select customer, 'W' || customer, iif(customer < 9, 'Buch', 'Film') from a limit 40",
        "insert into kunden select customer, 'K' || customer, age, customer % 2 from a",
        "insert into kauf select rowid, customer, rowid * 7 % 40, time from b",
        "drop table a",
        "drop table b",
    )
    recipe = Recipe.parse(yaml.safe_load(stagewise.init(url)))
    people, [log] = recipe.people, recipe.logs.values()
    assert (people.file, people.rename, people.key) == ("kunden", {"id": "wer"}, ["wer"])
    assert [(join.file, join.rename, join.by) for join in (*people.join, *log.join)] == [
        ("tarife", {"id": "tarif"}, ["tarif"]),
        ("waren", {"id": "was"}, ["was"]),
    ]
    assert (log.file, log.time, log.object, log.event, log.values) == ("kauf", "wann", "was", ["art"], [])
    export = Export.open(recipe, place_of(url))
    assert len(export.labelled(export.cutoffs()[0])) > 100
