import polars as pl
import pytest

from stagewise.data.columns.names import require, respell
from stagewise.errors import StagewiseError

FRAME = pl.LazyFrame({"Student ID ": [1], "age": [2], "Age": [3]})


def test_an_exact_name_wins_over_one_in_another_case():
    assert respell(FRAME, ["student_id", "Age", "absent"]).collect().columns == ["student_id", "age", "Age"]


@pytest.mark.parametrize(("name", "hint"), [("agee", "Did you mean"), ("town", "`stagewise init` lists")])
def test_a_missing_column_is_named(name, hint):
    with pytest.raises(StagewiseError, match=rf"no column '{name}' in people\. {hint}"):
        require(FRAME, [name], "people")
