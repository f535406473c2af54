import datetime

import pytest

from stagewise.config import CONF, override, read_document
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

SHIPPED = sorted(path.stem for path in (CONF / "recipes").glob("*.yaml"))


def demo(changes):
    return Recipe.parse(override(read_document("demo", "recipe"), changes))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_recipe_survives_being_stored(name):
    recipe = Recipe.parse(read_document(name, "recipe"))
    assert recipe.name == name
    assert Recipe.parse(recipe.model_dump(mode="json", by_alias=True, exclude_defaults=True)) == recipe


def test_short_forms():
    recipe = demo({"cutoff": [41, "13"], "label.positive": True, "look_back": "4w", "drop": "age"})
    assert (recipe.cutoff, recipe.label.positive, recipe.look_back, recipe.drop) == ([13, 41], ["true"], 28, ["age"])
    assert demo({"cutoff": "2024-10-01"}).cutoff == [datetime.date(2024, 10, 1)]


def test_a_cohort_always_includes_its_term():
    assert demo({"people.cohort": "course"}).cohort_columns == ["course", "term"]


def test_the_person_follows_from_the_key():
    assert demo({"people.person": None}).people.person_column == "student_id"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"people.cohrot": "course"}, "Did you mean 'cohort'"),
        ({"cutoff": None}, "`cutoff` must say"),
        ({"cutoff": [3, "2024-10-01"]}, "not both"),
        ({"cutoff": "soon"}, "A day is a whole number"),
        ({"cutoff": "latest"}, "needs a label with a window"),
        ({"logs.work.known_after": None}, "counts from its release"),
        ({"logs.clicks.extract": {"x": {"from": "a", "pattern": "("}}}, "regex"),
        ({"label.inactive_for": "10d"}, "exactly one"),
        ({"label.below": 50}, "exclude each other"),
        ({"time_zone": "Europe/Madird"}, "Did you mean 'Europe/Madrid'"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(StagewiseError, match=message):
        demo(changes)
