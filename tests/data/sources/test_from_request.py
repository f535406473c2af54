import json

import pandas as pd
import pytest

from stagewise.config import override, read_document
from stagewise.data.export import Export, example_request
from stagewise.data.sources.request import MAX_EVENTS
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

DEMO = Recipe.parse(read_document("demo", "recipe"))
KDD = Recipe.parse(override(read_document("kdd2015", "recipe"), {"time_zone": "Asia/Shanghai"}))
CLICK = {"day": 20, "activity": "forum", "item_id": 7, "clicks": 2}
ODD_VALUES = [None, "", "soon", True, -1, 1e300, float("inf"), float("nan"), 10**30, [1], {"a": 1}, "9999-12-31"]


def score(recipe=DEMO, cutoffs=None, **changes):
    frame = pd.DataFrame([example_request(recipe) | changes], dtype=object)
    return Export.from_request(recipe, frame).present(cutoffs or recipe.cutoff)


@pytest.mark.parametrize("nothing", [[], None, "", "[]"])
def test_a_person_without_events_is_scored(nothing):
    [(_, dataset)] = score(clicks=nothing, work=nothing).parts
    assert (len(dataset), len(dataset.logs["clicks"].row)) == (1, 0)


def test_events_may_be_json_text_and_an_item_has_one_name():
    events = [CLICK | {"item_id": item} for item in (7, 7.0, "7")] + [CLICK | {"day": 28}]
    [(_, dataset)] = score(clicks=json.dumps(events)).parts
    assert (dataset.logs["clicks"].age.tolist(), dataset.logs["clicks"].item.levels) == ([7, 7, 7], ["7"])


def test_an_events_fields_match_in_any_letter_case():
    shouted = {name.upper().replace("_", " "): value for name, value in CLICK.items()}
    [(_, dataset)] = score(clicks=[CLICK, shouted]).parts
    assert (dataset.logs["clicks"].age.tolist(), dataset.logs["clicks"].item.codes.tolist()) == ([7, 7], [0, 0])


def test_someone_who_has_left_is_skipped_without_an_error():
    scoring = score(left_day=3)
    assert (scoring.parts, scoring.skipped) == ([], {0: "had left"})


@pytest.mark.parametrize("time", ["2024-01-29T18:00:00Z", "2024-01-30T02:00:00", 1706551200, 1706551200000])
def test_days_are_those_of_the_recipes_zone(time):
    [(_, dataset)] = score(KDD, events=[example_request(KDD)["events"][0] | {"time": time}]).parts
    assert (dataset.logs["events"].age.tolist(), dataset.logs["events"].second.tolist()) == ([0], [2 * 3600])


def test_several_cutoffs_need_to_know_the_day():
    assert [index for index, _ in score(cutoffs=[13, 27, 41], as_of=30).parts] == [1]
    with pytest.raises(StagewiseError, match="give 'as_of'"):
        score(cutoffs=[13, 27, 41])


@pytest.mark.parametrize(
    ("clicks", "message"),
    [
        ("[{", "not JSON"),
        (5, "must hold a list"),
        ([5], "must be an object"),
        ([CLICK, CLICK | {"day": None}], "needs a valid 'day'"),
        ([{"day": 1, "activity": "quiz", "itemid": 1, "clicks": 1}], "no field 'item_id'. Did you mean 'itemid'"),
        ([CLICK, {"day": 1, "activity": "quiz", "page": 1, "clicks": 1}], "no field 'item_id'. They have 'page'"),
        ([CLICK | {"clicks": "B+"}], "'clicks' .* must hold numbers"),
        ([CLICK] * (MAX_EVENTS + 1), "may hold 1,000,000 events"),
    ],
    ids=range(8),
)
def test_bad_events_are_named(clicks, message):
    with pytest.raises(StagewiseError, match=message):
        score(clicks=clicks)


@pytest.mark.parametrize("recipe", [DEMO, KDD], ids=lambda recipe: recipe.name)
def test_any_odd_value_is_scored_or_refused_with_a_message(recipe):
    row, outcomes = example_request(recipe), set()
    changes = [{name: odd} for name in [*row, "as_of"] for odd in ODD_VALUES]
    changes += [{log: [row[log][0] | {name: odd}]} for log in recipe.logs for name in row[log][0] for odd in ODD_VALUES]
    for change in changes:
        try:
            scoring = score(recipe, **change)
        except StagewiseError:
            outcomes.add("refused")
        else:
            assert len(scoring.parts) + len(scoring.skipped) == 1
            outcomes.add("answered")
    assert outcomes == {"answered", "refused"}


def test_one_id_for_a_crowd_is_refused():
    rows = [example_request(DEMO) | {"course": f"c{number}"} for number in range(3_000)]
    with pytest.raises(StagewiseError, match="One person has 3,000 rows"):
        Export.from_request(DEMO, pd.DataFrame(rows)).present([27])


def test_a_request_with_no_rows_has_no_answers():
    scoring = Export.from_request(DEMO, pd.DataFrame(columns=list(example_request(DEMO)))).present([27])
    assert (scoring.parts, scoring.skipped) == ([], {})


@pytest.mark.parametrize("course", ["007", "1.10", "F", "no", "2024-09", "10/11/2024"])
def test_a_cohort_has_one_name_alone_and_among_others(course):
    schema = Export.from_request(DEMO, pd.DataFrame([example_request(DEMO)])).schema
    rows = [example_request(DEMO) | {"course": each} for each in (course, "Algebra")]
    names = []
    for sent in (rows[:1], rows):
        [(_, dataset)] = Export.from_request(DEMO, pd.DataFrame(sent), schema).present([27]).parts
        names.append(dataset.cohorts.levels[dataset.cohorts.codes[0]])
    assert names[0] == names[1]


def test_a_key_comes_back_as_it_was_sent():
    assert [score(student_id=key).parts[0][1].keys["student_id"][0] for key in ("007", "7", 7)] == ["007", "7", 7]


def test_a_plain_table_needs_neither_its_person_nor_its_time():
    recipe = Recipe.parse({"name": "table", "people": {"person": "who", "term": "when"}, "identifiers": ["name"]})
    [(_, dataset)] = Export.from_request(recipe, pd.DataFrame({"age": [19, None]})).present([None]).parts
    assert (dataset.keys.to_dicts(), dataset.attributes.columns) == ([{"row": 0}, {"row": 1}], ["age"])
