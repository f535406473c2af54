"""Labels from a column: 1 for at risk, 0 for not, NaN where the outcome is blank."""

import logging

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.casting import text_of, texts_of
from stagewise.data.columns.names import require
from stagewise.data.columns.spellings import folded
from stagewise.data.dataset import Coded
from stagewise.data.tables.assembling import Tables
from stagewise.data.tables.joins import describe, join_onto
from stagewise.errors import StagewiseError, did_you_mean, listing
from stagewise.recipe import Join, Label

logger = logging.getLogger(__name__)

_SYNONYMS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_AFFIRMATIVE = ("1", "y", "t")
_MOST_CLASSES_NAMED = 12


def outcomes(tables: Tables, label: Label, people: pl.DataFrame) -> pl.Series:
    """The label's column, for each row of the people table."""
    recipe = tables.recipe
    column, key = str(label.column), recipe.people.key
    if label.origin is None:
        require(people, [column], describe(recipe.people))
        return people[column]
    if not key:
        raise StagewiseError("`label.file` is matched to the people by `people.key`, so name the key's columns there.")
    labels = tables.load("label").lazy()
    key = recipe.row_key if recipe.cutoff_column in labels.collect_schema() else key
    join = Join(file=label.file, query=label.query, by=key, columns=[column])
    return join_onto(people.lazy().select(key), labels, join, check=True).collect()[column]


def positive_classes(values: pl.Series, stated: list[str]) -> list[str]:
    """The stated classes, checked against the data. Of two classes it is otherwise the yes, or else the rarer."""
    coded = _classes(values)
    spelled = {_canonical(level): level for level in coded.levels}
    classes = f" Its values are {listing(spelled.values(), 12)}." if 0 < len(spelled) <= _MOST_CLASSES_NAMED else ""
    if not spelled:
        raise StagewiseError(f"The label {values.name!r} has no values: it is blank, or its table has no rows.")
    if stated:
        if absent := [each for each in stated if _canonical(each) not in spelled]:
            hint = classes and did_you_mean(absent[0], coded.levels)
            problem = f"The label {values.name!r} is never {listing(absent)}.{hint}{classes}"
            if len(absent) == len(stated) or hint:
                raise StagewiseError(problem)
            logger.warning(problem)
        return stated
    if len(spelled) < 2:
        raise StagewiseError(
            f"The label {values.name!r} needs two classes to learn from, and has {len(spelled)}.{classes}"
        )
    if len(spelled) > 2:
        raise StagewiseError(
            f"The label {values.name!r} has {len(spelled):,} different values.{classes} Say which mean at risk with "
            "--positive (`label.positive`), or for a mark give `label.below`."
        )
    if yes := [spelled[each] for each in _AFFIRMATIVE if each in spelled]:
        return yes[:1]
    return [min(spelled.values(), key=lambda level: np.nansum(_is_any(values, [level])))]


def from_column(values: pl.Series, label: Label) -> Floats:
    if label.below is None:
        return _is_any(values, label.positive)
    marks = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isnan(marks), np.nan, marks < label.below)


def classes_of(values: pl.Series, label: Label) -> Coded:
    """Each class under one spelling. A mark has two: below the limit, or not."""
    if label.below is not None:
        values = (values.cast(pl.Float64, strict=False) < label.below).replace_strict(
            {True: "low", False: "enough"}, default=None
        )
    coded = _classes(values)
    levels, merged = np.unique([_canonical(level) for level in coded.levels], return_inverse=True)
    return Coded(np.append(merged, -1)[coded.codes], levels.tolist())


def from_targets(values: pl.Series, label: Label) -> Floats:
    """Values of the label's own column, or plain 0 and 1, where 1 is at risk."""
    classes = set(map(_canonical, _classes(values).levels))
    if classes <= {"0", "1"} and not classes & set(map(_canonical, label.positive)):
        return _is_any(values, ["1"])
    if not label.column:
        raise StagewiseError(f"The targets must be 1 for {meaning(label)}, and otherwise 0.")
    if label.positive:
        positive_classes(values, label.positive)  # which refuses a column of other values
    return from_column(values, label)


def meaning(label: Label) -> str:
    """
    >>> meaning(Label(column="result", positive=["Fail", "Withdrawn"]))
    "'result' is 'Fail' or 'Withdrawn'"
    """
    if label.log:
        which = f"{'an' if label.happens else 'no'} event in {label.log!r}{f' where {label.where}' * bool(label.where)}"
        return f"{which} in the next {label.window} days"
    if label.window:
        return f"{'no activity in' if label.inactive_for else 'leaving within'} the next {label.window} days"
    rule = " or ".join(map(repr, label.positive)) if label.below is None else f"below {label.below:g}"
    return f"{label.column!r} is {rule}"


def _is_any(values: pl.Series, classes: list[str]) -> Floats:
    coded, wanted = _classes(values), set(map(_canonical, classes))
    return np.array([*(_canonical(level) in wanted for level in coded.levels), np.nan])[coded.codes]


def _canonical(text: str) -> str:
    name = folded(text_of(text) or text)
    return _SYNONYMS.get(name, name)


def _classes(values: pl.Series) -> Coded:
    """Its blanks are null already. Whatever word is left, even None, is a class."""
    texts = values if values.dtype == pl.String else texts_of(values)
    levels = texts.drop_nulls().unique().sort()
    codes = (texts.rank("dense").cast(pl.Int64) - 1).fill_null(-1)
    return Coded(codes.to_numpy(), levels.to_list())
