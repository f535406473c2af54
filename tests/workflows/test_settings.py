from pathlib import Path

import pandas as pd
import pytest

from stagewise.config import MAX_DOCUMENT_BYTES
from stagewise.data.export import Export
from stagewise.errors import StagewiseError
from stagewise.workflows.settings import read_preset, read_recipe


def test_the_command_overrides_the_recipe_which_overrides_the_preset(tmp_path):
    (recipe := tmp_path / "college.yaml").write_text("label: {column: left}\npreset: marist\nseeds: 3\nfolds: 4")
    plan = read_preset(recipe, None, {"folds": 2})
    assert (plan.protocol, plan.seeds, plan.folds) == ("abc", 3, 2)
    assert read_recipe(recipe, None, {"folds": 2}).name == "college"


@pytest.mark.parametrize("changes", [{}, {"name": "e\u0301le\u0300ves"}])
def test_a_name_has_one_spelling_however_its_accents_were_typed(changes):
    assert read_recipe(None, Path("e\u0301le\u0300ves.csv.gz"), changes).name == "\u00e9l\u00e8ves"


def test_a_full_stop_after_a_label_changes_nothing():
    table = pd.DataFrame({"age": range(4), "result": ["Fail", "fail.", "Pass", "Pass."]})
    recipe = read_recipe(None, table, {"label.column": "result", "label.positive": "Fail"})
    assert Export.open(recipe, table).labelled(None).labels.tolist() == [1, 1, 0, 0]


def test_an_oversized_recipe_is_refused_unread(tmp_path):
    (recipe := tmp_path / "huge.yaml").write_text("[" * (MAX_DOCUMENT_BYTES + 1))
    with pytest.raises(StagewiseError, match="may hold 1,000,000 bytes"):
        read_recipe(recipe, None, {})
