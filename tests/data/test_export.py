"""Properties of the whole way from files to a dataset, on seeded random colleges."""

import dataclasses
import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.as_request import as_request

from stagewise.config import CONF, override, read_document
from stagewise.data.columns.casting import text_of
from stagewise.data.dataset import Coded
from stagewise.data.export import Export, ExportOptions, example_request
from stagewise.data.simulation import simulate
from stagewise.data.sources.request import request_columns
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

CUTOFF = 27
KEY = ["course", "term", "student_id"]
STARTS = {("A", 1): 0, ("B", 1): 9, ("A", 2): 200, ("B", 2): 200}  # days after the college opened
OPENED = datetime.date(2024, 1, 8)
ON_CALENDAR = {"people.starts_at": "start"}


def shipped(name, changes=()):
    return Recipe.parse(override(read_document(name, "recipe"), dict(changes)))


def recipe_for(changes):
    return shipped("demo", {"audit": [], "show": [], "logs.work.known_after": 3} | changes)


def college(seed):
    rng = np.random.default_rng(seed)
    cohorts = pl.DataFrame(
        [(*cohort, OPENED + datetime.timedelta(day)) for cohort, day in STARTS.items()],
        orient="row",
        schema=["course", "term", "start"],
    )
    students = cohorts.join(pl.DataFrame({"student_id": range(30)}), how="cross").sample(80, seed=seed, shuffle=True)
    students = students.with_columns(
        age=rng.integers(18, 25, 80),
        joined_day=rng.choice([-9, -3, 0, 20, 35], 80),
        left_day=pl.Series(rng.choice([np.nan] * 4 + [22, 27, 28, 50], 80), nan_to_null=True),
        result=rng.choice(["Pass", "Fail"], 80),
    )
    clicks = (
        students.select(KEY)
        .sample(3000, with_replacement=True, seed=seed)
        .with_columns(
            day=rng.integers(-5, 60, 3000),
            activity=rng.choice(["forum", "quiz"], 3000),
            item_id=rng.integers(0, 9, 3000),
            clicks=rng.integers(1, 5, 3000),
        )
    )
    plan = pl.DataFrame({"type": "essay", "due_day": [10, 26, 40], "weight": [20, 30, 50]})
    assessments = cohorts.drop("start").join(plan, how="cross").with_row_index("assessment_id")
    work = students.join(assessments, on=["course", "term"], maintain_order="left_right").sample(180, seed=seed)
    submissions = work.select(
        "student_id", "assessment_id", day=pl.col("due_day") + rng.integers(-15, 4, 180), mark=rng.integers(0, 100, 180)
    )
    return {"students": students, "clicks": clicks, "assessments": assessments, "submissions": submissions}


def write(folder, tables):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet")
    return folder


def plain(value):
    """A dataset, or a part of one, as values that compare with ==."""
    match value:
        case Coded():
            return [value.levels[code] if code >= 0 else None for code in value.codes]
        case pl.DataFrame():
            return value.to_dicts()
        case pl.Series() | np.ndarray():
            return [None if each != each else each for each in np.asarray(value).tolist()]
        case dict():
            return {name: plain(each) for name, each in value.items()}
    return plain(vars(value)) if dataclasses.is_dataclass(value) else value


def seen_by(dataset, row):
    """All that one row knows, apart from its cohort's schedule."""

    def own(events):
        fields = plain(dataclasses.replace(events, schedule=None))
        columns = [*fields.pop("kinds").values(), *fields.pop("values").values()]
        columns += [each for name, each in fields.items() if each is not None and name not in ("row", "second")]
        columns.append(fields["second"] or [0] * len(events.row))
        return sorted(str([column[index] for column in columns]) for index in np.flatnonzero(events.row == row))

    other = dataset.elsewhere
    return (
        [plain(part)[row] for part in (dataset.cohorts, dataset.tenure, dataset.weekday) if part is not None],
        {name: text_of(value) for name, value in dataset.attributes.row(row, named=True).items()},
        [own(events) for events in dataset.logs.values()],
        other and (other.enrolments[row], other.left[row], own(other.events)),
    )


def only_part(scoring):
    [(_, dataset)] = scoring.parts
    return dataset


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("changes", [{}, ON_CALENDAR], ids=["offsets", "calendar"])
class TestTimeIsStrict:
    def test_rows_equal_an_obvious_reference(self, tmp_path, seed, changes):
        tables = college(seed)
        dataset = Export.open(recipe_for(changes), write(tmp_path, tables)).labelled(CUTOFF)
        everyone, clicks = tables["students"].to_dicts(), tables["clicks"].to_dicts()
        work = tables["submissions"].join(tables["assessments"], on="assessment_id").to_dicts()
        present = [each for each in everyone if each["joined_day"] <= CUTOFF < (each["left_day"] or 99)]

        def of(student, log):
            return [event for event in log if all(event[name] == student[name] for name in KEY)]

        assert dataset.keys.to_dicts() == [{name: each[name] for name in KEY} for each in present]
        assert dataset.labels.tolist() == [each["result"] == "Fail" for each in present]
        for row, student in enumerate(present):
            events = dataset.logs["clicks"]
            found = zip(events.age[events.row == row], events.count[events.row == row], strict=True)
            assert list(found) == [(CUTOFF - e["day"], e["clicks"]) for e in of(student, clicks) if e["day"] <= CUTOFF]
            marks = dataset.logs["work"].values["mark"][dataset.logs["work"].row == row]
            assert np.nansum(marks) == sum(e["mark"] for e in of(student, work) if e["day"] + 3 <= CUTOFF)

            joined = left = actions = 0
            for other in everyone:
                if other is not student and other["student_id"] == student["student_id"]:
                    day = CUTOFF + (student["start"] - other["start"]).days * bool(changes)
                    if (changes or other["term"] == student["term"]) and other["joined_day"] <= day:
                        joined += 1
                        left += (other["left_day"] or 999) <= day
                        actions += sum(e.get("clicks", 1) for e in of(other, clicks + work) if e["day"] <= day)
            elsewhere = dataset.elsewhere
            assert (elsewhere.enrolments[row], elsewhere.left[row]) == (joined, left)
            assert elsewhere.events.count[elsewhere.events.row == row].sum() == actions

    def test_an_export_of_the_cutoff_day_shows_what_training_saw(self, tmp_path, seed, changes):
        """Everything later is gone from it: events, marks, leavings, outcomes and next term's enrolments."""
        tables, recipe = college(seed), recipe_for(changes)
        whole = Export.open(recipe, write(tmp_path / "whole", tables))
        starts = tables["students"].select("course", "term", "start").unique()
        today = CUTOFF - (pl.col("start") - OPENED).dt.total_days() if changes else pl.lit(CUTOFF)
        so_far = pl.col("day") <= today, pl.col("term") == 1
        work = tables["submissions"].join(tables["assessments"], on="assessment_id").join(starts, on=KEY[:2])
        tables["submissions"] = work.filter(so_far).select(
            "student_id", "assessment_id", "day", pl.when(pl.col("day") + 3 <= today).then("mark")
        )
        tables["clicks"] = tables["clicks"].join(starts, on=KEY[:2]).filter(so_far).drop("start").reverse()
        students = tables["students"].filter(pl.col("joined_day") <= today, term=1).drop("result")
        tables["students"] = students.with_columns(pl.when(pl.col("left_day") <= today).then("left_day"))

        trained = whole.labelled(CUTOFF)
        scored = only_part(Export.open(recipe, write(tmp_path / "then", tables), whole.schema).present([CUTOFF]))
        rows = [row for row, (course, term, _) in enumerate(trained.keys.rows()) if term == 1]
        rows = [row for row in rows if not changes or trained.keys[row, "course"] == "A"]  # B is a week behind
        assert scored.keys.equals(trained.keys[rows])
        assert [seen_by(scored, row) for row in range(len(scored))] == [seen_by(trained, row) for row in rows]

    def test_a_request_equals_the_files(self, tmp_path, seed, changes):
        export = Export.open(recipe_for(changes), write(tmp_path, college(seed)))
        recipe, dataset = export.recipe, only_part(export.present([CUTOFF]))
        rows = json.loads(json.dumps(as_request(export)))
        batch = only_part(Export.from_request(recipe, pd.DataFrame(rows), export.schema).present([CUTOFF]))
        assert batch.position.tolist() == dataset.position.tolist()
        for row in range(0, len(dataset), 6):
            assert seen_by(batch, row) == seen_by(dataset, row)
            asked = rows[dataset.position[row]]
            others = [each for each in rows if each["student_id"] == asked["student_id"] and each is not asked]
            alone = Export.from_request(recipe, pd.DataFrame([asked, *others]), export.schema).present([CUTOFF])
            assert seen_by(only_part(alone), 0) == seen_by(dataset, row)


@pytest.mark.parametrize("seed", range(3))
def test_no_change_after_the_cutoff_changes_the_dataset(tmp_path, seed):
    tables, recipe, late = college(seed), recipe_for({}), pl.col("day") > CUTOFF
    before = Export.open(recipe, write(tmp_path / "before", tables)).labelled(CUTOFF)
    added = tables["clicks"].with_columns(day=pl.lit(CUTOFF + 1, pl.Int64), activity=pl.lit("a new kind"))
    tables["clicks"] = pl.concat([added, tables["clicks"].filter(~late)])
    unreleased = pl.col("day") + 3 > CUTOFF
    tables["submissions"] = tables["submissions"].with_columns(mark=pl.when(unreleased).then(0).otherwise("mark"))
    retakes = tables["students"].filter(term=1).with_columns(course=pl.col("course") + "+", joined_day=CUTOFF + 1)
    tables["students"] = pl.concat([tables["students"], retakes], how="vertical_relaxed")
    assert plain(Export.open(recipe, write(tmp_path / "after", tables)).labelled(CUTOFF)) == plain(before)


def test_the_schedule_lists_work_that_nobody_handed_in(tmp_path):
    tables = college(0)
    tables["submissions"] = tables["submissions"].filter(pl.col("assessment_id") != 1)
    schedule = Export.open(recipe_for({}), write(tmp_path, tables)).labelled(CUTOFF).logs["work"].schedule
    due = zip(schedule.cohort, schedule.item, schedule.due_age, schedule.weight, strict=True)
    assert [each[1:] for each in due if each[0] == "A / 1"] == [("0", 17, 20), ("1", 1, 30)]


def test_each_cohort_is_scored_at_the_latest_cutoff_it_has_reached(tmp_path):
    tables = college(0)
    export = Export.open(recipe_for(ON_CALENDAR | {"cutoff": "weekly"}), write(tmp_path, tables))
    assert export.cutoffs() == list(range(6, 60, 7))
    then = Export.open(export.recipe, tmp_path, export.schema, ExportOptions(OPENED + datetime.timedelta(23)))
    scoring = then.present(export.cutoffs())
    used = {(*key[:2], index, part.last_day[0]) for index, part in scoring.parts for key in part.keys.rows()}
    assert used == {("A", 1, 2, 20), ("B", 1, 1, 13)}
    for position, student in enumerate(tables["students"].to_dicts()):
        if student["term"] == 2:
            assert "too early for 'A / 2', 'B / 2'" in scoring.skipped[position]
        elif (student["course"], student["left_day"]) == ("A", 22):  # after the cutoff, but before today
            assert scoring.skipped[position] == "had left"


@pytest.mark.parametrize(
    ("log", "lost"),
    [("clicks", pl.col("day") > -99), ("clicks", pl.col("day") > 15), ("submissions", pl.col("day") > -99)],
    ids=["absent", "cut short", "no gradebook"],
)
def test_a_cohort_without_its_log_is_named_and_not_scored(tmp_path, log, lost):
    tables = college(0)
    cohort = pl.col("assessment_id") < 3 if log == "submissions" else (pl.col("course") == "A") & (pl.col("term") == 1)
    tables[log] = tables[log].filter(~(cohort & lost))
    export = Export.open(recipe_for({}), write(tmp_path, tables))
    scoring = export.present([CUTOFF])
    assert set(only_part(scoring).cohorts.levels) == {"A / 2", "B / 1", "B / 2"}
    [finding] = export.findings.found
    assert (finding.result, finding.message.startswith("In 'A / 1'")) == ("left out", True)


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("clicks", lambda t: t.filter(pl.col("day") < 10), "ends on day 9, and the cutoff is day 27"),
        ("clicks", lambda t: t.clear(), "has no events"),
        ("clicks", lambda t: t.with_columns(pl.col("student_id") + 100), "None of the events"),
        ("clicks", lambda t: t.rename({"activity": "activty"}), "no column 'activity'.*Did you mean 'activty'"),
        ("clicks", lambda t: t.with_columns(day=OPENED), "'day' is a date, but the cutoff is a day number"),
        ("students", lambda t: pl.concat([t, t[:2]]), "2 rows of students repeat"),
        ("students", lambda t: t.with_columns(student_id=None), "'student_id' is blank"),
        ("assessments", lambda t: pl.concat([t, t.with_columns(pl.col("weight") + 1)]), "would multiply rows"),
    ],
)
def test_a_fault_in_the_files_is_named(tmp_path, table, change, message):
    tables = college(0)
    tables[table] = change(tables[table])
    with pytest.raises(StagewiseError, match=message):
        Export.open(recipe_for({}), write(tmp_path, tables)).labelled(CUTOFF)


def test_ids_match_across_types_and_headers_across_case(tmp_path):
    tables = college(0)
    expected = Export.open(recipe_for({}), write(tmp_path / "clean", tables)).labelled(CUTOFF)
    tables["clicks"] = tables["clicks"].cast({"student_id": pl.Float64}).rename({"student_id": "Student ID"})
    tables["assessments"] = pl.concat([tables["assessments"]] * 2).rename(str.upper)
    assert plain(Export.open(recipe_for({}), write(tmp_path / "untidy", tables)).labelled(CUTOFF)) == plain(expected)


@pytest.mark.parametrize("changes", [{}, ON_CALENDAR], ids=["offsets", "calendar"])
def test_a_date_from_after_the_cutoff_is_no_attribute(tmp_path, changes):
    tables = college(0)
    tables["students"] = tables["students"].with_columns(
        born=datetime.date(2000, 1, 1), last_login=pl.col("start") + pl.duration(days=pl.col("age") + 9)
    )
    attributes = Export.open(recipe_for(changes), write(tmp_path, tables)).labelled(CUTOFF).attributes
    assert "last_login" not in attributes.columns
    assert ("born" in attributes.columns) == bool(changes)  # with no calendar, no date can be shown to be in time


@pytest.mark.parametrize(
    ("name", "layout", "inside"),
    [("demo", "course", ""), ("kdd2015", "kdd2015", ""), ("moodle", "moodle", "logs"), ("moodle_course", "moodle", "")],
)
def test_a_shipped_recipe_reads_its_simulated_files(tmp_path, name, layout, inside):
    simulate(tmp_path, layout=layout, people=300, seed=0)
    export = Export.open(shipped(name), tmp_path / inside)
    dataset, _ = export.to_train_on(*export.cutoffs())
    assert export.findings.found == []
    assert len(dataset) > 250
    assert all(len(events.row) and events.age.min() >= 0 for events in dataset.logs.values())
    request = Export.from_request(
        export.recipe, pd.DataFrame(json.loads(json.dumps(as_request(export)))), export.schema
    )
    asked = only_part(request.present(export.cutoffs()))
    assert [seen_by(asked, row) for row in (0, 99)] == [seen_by(dataset, row) for row in (0, 99)]


@pytest.mark.parametrize("name", sorted(path.stem for path in (CONF / "recipes").glob("*.yaml")))
def test_the_example_request_is_scored(name):
    recipe = shipped(name)
    row = example_request(recipe)
    cutoffs = [OPENED] if recipe.dated else recipe.cutoff
    dataset = only_part(Export.from_request(recipe, pd.DataFrame([row])).present(cutoffs))
    assert list(row) == request_columns(recipe)
    assert [events.age.tolist() for events in dataset.logs.values()] == [[0]] * len(recipe.logs)
