"""Every source yields the same named cells, with every row in its place and no meaning given to any."""

import json

import pandas as pd
import polars as pl
import pytest
from databases import filled
from exports import tables_of

import stagewise
from stagewise.data.drafting.first_rows import FirstRows
from stagewise.data.files.cells import FileOptions
from stagewise.data.sources.base import Source
from stagewise.data.sources.database import Database
from stagewise.data.sources.opening import source_of
from stagewise.data.sources.request import Request
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

TABLE = pl.DataFrame({" id ": ["007", "010"], "share": ["85%", "None"], "day": ["01/02/2024", None]})


def in_files(ending, write):
    def save(tables, folder):
        for name, table in tables.items():
            write(table, folder / f"{name}.{ending}")
        return folder

    return save


SEVERAL_TABLES = {
    "csv": in_files("csv", pl.DataFrame.write_csv),
    "parquet": in_files("parquet", pl.DataFrame.write_parquet),
    "json": in_files("json", lambda table, path: path.write_text(json.dumps({"rows": table.to_dicts()}))),
    "json lines": in_files("jsonl", pl.DataFrame.write_ndjson),
    "pandas": lambda tables, _: {name: table.to_pandas() for name, table in tables.items()},
    "polars": lambda tables, _: tables,
    "lazy": lambda tables, _: {name: table.lazy() for name, table in tables.items()},
    "sqlite": lambda tables, folder: filled(f"sqlite:///{folder}/data.db", tables),
}
each_way = pytest.mark.parametrize("saved", SEVERAL_TABLES.values(), ids=SEVERAL_TABLES)


def test_every_source_gives_untyped_cells(tmp_path):
    plain, named = Recipe(name="table"), Recipe.parse({"name": "table", "people": {"file": "people"}})
    sources = [(Request(TABLE.to_pandas(), plain), plain), (FirstRows(source_of(TABLE, plain)), plain)]
    sources += [(source_of(frame, plain), plain) for frame in (TABLE, TABLE.lazy(), TABLE.to_pandas())]
    for way, saved in SEVERAL_TABLES.items():
        (folder := tmp_path / way).mkdir()
        sources.append((source_of(saved({"People": TABLE}, folder), named), named))
    assert {type(source) for source, _ in sources} == {Database, *Source.__subclasses__()}
    for source, recipe in sources:
        [cells] = source.read(recipe.people, FileOptions())
        assert cells.at_hand.to_dict(as_series=False) == {
            "id": ["007", "010"],
            "share": ["85%", "None"],
            "day": ["01/02/2024", None],
        }


@each_way
def test_the_features_are_those_of_the_files(saved, course, tmp_path):
    found = stagewise.feature_table("demo", saved(tables_of(course), tmp_path))
    pd.testing.assert_frame_equal(found, stagewise.feature_table("demo", course), check_exact=True)


@each_way
def test_the_draft_is_that_of_the_files(saved, course, tmp_path):
    tables = {f"our_{name}": table for name, table in tables_of(course).items()}
    (files := tmp_path / "files").mkdir(), (other := tmp_path / "other").mkdir()
    expected, found = (stagewise.init(each) for each in (SEVERAL_TABLES["csv"](tables, files), saved(tables, other)))
    assert found.splitlines()[2:] == expected.splitlines()[2:]  # after the name


@each_way
def test_a_missing_table_is_named(saved, tmp_path):
    recipe = Recipe.parse({"name": "table", "people": {"file": "poeple"}})
    with pytest.raises(StagewiseError, match=r"no table 'poeple'.*Did you mean 'people'"):
        source_of(saved({"people": TABLE}, tmp_path), recipe).read(recipe.people, FileOptions())


@each_way
def test_two_names_for_one_table_have_one_place(saved, tmp_path):
    recipe = Recipe.parse({"name": "table", "people": {"file": "people", "join": ["peop*", "marks"]}})
    source = source_of(saved({"people": TABLE, "marks": TABLE.clone()}, tmp_path), recipe)
    people, again, marks = map(source.places, recipe.tables)
    assert people == again != marks


@pytest.mark.parametrize("data", [[1], {}, {"people": [1]}, TABLE["share"]], ids=range(4))
def test_other_data_is_refused(data):
    with pytest.raises(StagewiseError, match="The data is a path"):
        stagewise.feature_table("demo", data)


def test_a_pandas_category_is_read_by_its_values():
    frame = pd.DataFrame({"plan": pd.Categorical(["b", None, "a"]), "level": pd.Categorical([2, 1, None])})
    [cells] = source_of(frame, recipe := Recipe(name="table")).read(recipe.people, FileOptions())
    assert cells.at_hand.rows() == [("b", 2), (None, 1), ("a", None)]
