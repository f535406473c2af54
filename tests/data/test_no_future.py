"""Whatever changes after a row's cutoff changes none of its features, under every form of cutoff."""

import datetime

import numpy as np
import polars as pl
import pytest
from club import OPENED, OWN_ROWS, RECIPE, TIMES, club
from exports import written

from stagewise.config import override
from stagewise.data.checks.catalog import NAMES
from stagewise.data.export import Export, ExportOptions
from stagewise.features.featurizer import Featurizer
from stagewise.recipe import Recipe

CUTOFF = pl.col("cutoff")
FORMS = {
    "a day of the course": {"cutoff": 120, "people.starts_at": "start"},
    "some days": {"cutoff": [100, 120], "people.starts_at": "start"},
    "weekly": {"cutoff": "weekly", "people.starts_at": "start"},
    "a date": {"cutoff": "2024-06-01"},
    "some dates": {"cutoff": ["2024-05-01", "2024-06-01"]},
    "latest": {"cutoff": "latest"},
    "a column of moments": OWN_ROWS,
    "a column of dates": OWN_ROWS | {"cutoff": {"column": "day"}},
    "a column of day numbers": OWN_ROWS | {"cutoff": {"column": "number"}, "people.starts_at": "start"},
    "a column, with cohorts and enrolments": OWN_ROWS | {"people.person": "family", "people.cohort": "is_young"},
    "after joining": {"cutoff": {"after_joining": "40d"}},
    "after the first event": {"cutoff": {"after_joining": "40d"}, "people": {"key": "member"}},
}


def tables_for(form, seed):
    tables = club(seed=seed)
    rows = tables["rows"].with_columns(day=CUTOFF.dt.date(), number=(CUTOFF - OPENED).dt.total_days())
    own = {"a column of dates": "day", "a column of day numbers": "number"}.get(form, "cutoff")
    tables["rows"] = rows.drop({"cutoff", "day", "number"} - {own})
    more = {"start": OPENED.date(), "family": pl.col("member") // 2}
    return tables | {name: tables[name].with_columns(**more) for name in ("members", "rows")}


def with_another_future(tables, other, moment):
    def spliced(name, time):
        column = pl.col(time)
        if tables[name].schema[time] == pl.Int64:
            column = OPENED.date() + pl.duration(days=column)
        is_a_day = tables[name].schema[time] != pl.Datetime
        is_past = column.cast(pl.Datetime) + datetime.timedelta(seconds=86_399 * is_a_day) <= moment
        return pl.concat([other[name].filter(~is_past), tables[name].filter(is_past)])

    [own] = {"cutoff", "day", "number"} & set(tables["rows"].columns)
    rows = spliced("rows", own).unique(["member", own], keep="last", maintain_order=True)
    people = rows.drop("age", "joined").join(tables["members"].select("member", "age", "joined"), "member")
    changed = tables | {name: spliced(name, time) for name, time in TIMES.items()} | {"rows": people}
    joined = tables["members"]["joined"].gather(changed["orders"]["member"])
    return changed | {"orders": changed["orders"].filter(pl.col("time") > joined)}


@pytest.mark.parametrize("form", FORMS)
def test_nothing_after_a_rows_cutoff_reaches_its_features(form, tmp_path):
    recipe, tables = Recipe.parse(override(RECIPE, FORMS[form])), tables_for(form, seed=0)
    export = Export.open(recipe, written(tables, tmp_path), options=ExportOptions.parse(accept=NAMES))
    cutoff = export.cutoffs()[-1]
    people, roster = export.to_train_on(cutoff)[0], export.timeline.roster
    featurizer, before = Featurizer.fit(people)
    labels = [each.label for each in before.columns]
    assert {"plan", "changes of fee", "dearest fee", "refunded in 30 days", "last kind"} <= set(labels)
    assert recipe.people_from_log or "rating in coaches" in labels

    days = (
        people.last_day
        if people.last_day.dtype == pl.Date
        else OPENED.date() + pl.select(pl.duration(days=people.last_day)).to_series()
    )
    moments = days.cast(pl.Datetime("us")) + datetime.timedelta(seconds=86_399.999)
    if recipe.own_cutoff:
        moments = pl.Series(roster.cutoff[people.position]).cast(pl.Int64).cast(pl.Datetime("us"))
    for seed, row in enumerate(np.random.default_rng(0).choice(len(people), 3).tolist(), start=1):
        changed = with_another_future(tables, tables_for(form, seed), moments[row])
        again = Export.open(recipe, written(changed, tmp_path), export.schema, ExportOptions.parse(accept=NAMES))
        later = again.labelled(cutoff)
        pairs = people.keys.with_row_index("old").filter(moments <= moments[row])
        pairs = pairs.join(later.keys.with_row_index("new"), people.keys.columns)
        assert row in pairs["old"]
        after = featurizer.transform(later).values[pairs["new"]]
        np.testing.assert_allclose(after, before.values[pairs["old"]], rtol=1e-5, atol=1e-6)

        # Nor by way of what training keeps of the other rows.
        fresh = Featurizer.fit(later)[1]
        for place, column in enumerate(fresh.columns):
            if column.label in labels and column.levels is None:
                old = before.values[pairs["old"], labels.index(column.label)]
                np.testing.assert_allclose(fresh.values[pairs["new"], place], old, 1e-5, 1e-6, err_msg=column.label)
