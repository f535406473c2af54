"""A recipe's SQL expressions at work on a table. A value means the same whichever source it came from."""

import re
from collections.abc import Collection, Mapping
from functools import partial

import polars as pl

from stagewise.data.columns.casting import as_text, text_of
from stagewise.data.columns.names import name_key, refuse_missing
from stagewise.data.columns.spellings import MOMENT, folded
from stagewise.data.schema.converter import ColumnError
from stagewise.data.schema.model import ColumnSchema
from stagewise.errors import StagewiseError
from stagewise.recipe.sql import Token, names_in, tokens_of

_KEPT = "__kept"
_IF_MISREAD = "If a column was misread, state its type under `columns`."
_TEXT_TYPES = ("text", "varchar", "string", "char")
_YES, _NO = {"true", "yes", "1", "t", "y"}, {"false", "no", "0", "f", "n"}
_ALSO = {"true": _YES, "false": _NO, "1": {"true"}, "0": {"false"}}  # a database may store true as 1
_LETTERS = {"(": "(", ")": ")", ",": ",", "=": "=", "==": "=", "<>": "!", "!=": "!", "not": "n", "in": "i"}
_LETTERS |= {"and": "&", "or": "&", "when": "w", "then": "t", "between": "b", "if": "f"}
# In a sentence of one letter for each token: a column that is compared with values, or is a condition by itself.
_COMPARISON = re.compile(r"(?<=[&wn(,])c(?:[=!]v|n?i\(v(?:,v)*\))(?=[&t),])")
_REVERSED = re.compile(r"(?<=[&wn(,])v[=!]c(?=[&t),])")
_FLAG = re.compile(r"(?<=[&wn])c(?=[&t),])|(?<=^,)c(?=&)|(?<=\()c(?=&)|(?<=[&wn]\()c(?=\))|(?<=f\()c(?=,)")


def with_formula(
    frame: pl.LazyFrame, name: str, sql: str, columns: Mapping[str, ColumnSchema], source: str
) -> pl.LazyFrame:
    """The frame with one more column.

    >>> orders = pl.LazyFrame({"Kind": ["Refund ", "sale"], "sum": [3, 5]})
    >>> with_formula(orders, "x", "if(kind = 'refund', sum / 2, 0)", {}, "orders").collect()["x"].to_list()
    [1.5, 0.0]
    """
    return _evaluated(frame, name, sql, columns, source, is_condition=False)


def with_condition(
    frame: pl.LazyFrame, name: str, sql: str, columns: Mapping[str, ColumnSchema], source: str
) -> pl.LazyFrame:
    frame = _evaluated(frame, name, sql, columns, source, is_condition=True)
    if frame.collect_schema()[name] != pl.Boolean:
        raise StagewiseError(f"The condition {sql!r} on {source} is not true or false. Compare it with something.")
    return frame


def filtered(frame: pl.LazyFrame, sql: str, columns: Mapping[str, ColumnSchema], source: str) -> pl.LazyFrame:
    return with_condition(frame, _KEPT, sql, columns, source).filter(_KEPT).drop(_KEPT)


def has_operands(frame: pl.DataFrame | pl.LazyFrame, sql: str) -> bool:
    return set(map(name_key, names_in(sql))) <= set(map(name_key, frame.collect_schema()))


def _evaluated(
    frame: pl.LazyFrame, name: str, sql: str, columns: Mapping[str, ColumnSchema], source: str, is_condition: bool
) -> pl.LazyFrame:
    dtypes = frame.collect_schema()
    spelling = {name_key(each): each for each in dtypes} | {each: each for each in dtypes}
    tokens = [
        each._replace(text=spelling.get(each.text) or spelling.get(name_key(each.text), each.text))
        if each.kind == "column"
        else each
        for each in tokens_of(sql)
    ]
    refuse_missing(dtypes, [each.text for each in tokens if each.kind == "column"], source)
    for found in _REVERSED.finditer(_sentence(tokens, is_condition)):
        own = slice(found.start() - 1, found.end() - 1)
        tokens[own] = tokens[own][::-1]
    operands, words = {}, [each.text for each in tokens]
    tests, dates = (
        _tests_of_names(tokens, is_condition),
        [kind == "column" and dtypes[word].is_temporal() for kind, word in tokens],
    )
    for place, column in ((place, each.text) for place, each in enumerate(tokens) if each.kind == "column"):
        if not words[place]:  # it has gone into the operand before it
            continue
        operand, dtype = _operand(column, dtypes[column], columns.get(column))
        if dates[place : place + 3] == [True, False, True] and words[place + 1] == "-":
            operand = (operand - pl.col(words[place + 2]).cast(MOMENT)).dt.total_days(fractional=True)
            words[place + 1 : place + 3] = ["", ""]
        if _is_joined_as_text(tokens, place):
            operand, dtype = as_text(pl.col(column), dtypes[column]), pl.String()
        end, values, is_negated = tests.get(place, (place, [], False))
        if values and (dtype == pl.String or (dtype.is_numeric() and not values[0][0].isdigit())):
            is_one_of = partial(_is_one_of, names=_names_of(values))
            text = as_text(pl.col(column), dtypes[column])
            operand = text.map_batches(is_one_of, pl.Boolean, is_elementwise=True) != is_negated
            words[place:end] = [""] * (end - place)
        operands[f"__operand_{place}"], words[place] = operand, f"__operand_{place}"
    query = f"select {' '.join(words)} from self"

    def evaluate(rows: pl.DataFrame) -> pl.Series:
        try:
            values = rows.sql(query).to_series()
        except pl.exceptions.PolarsError as error:
            cause = re.split(r"\n| for \d+ out of| for value", str(error))[0]  # without anyone's values
            cause = re.sub(r"__operand_(\d+)", lambda found: tokens[int(found[1])].text, cause)
            raise ColumnError(f"The expression {sql!r} does not fit {source}: {cause}. {_IF_MISREAD}") from None
        return values.dt.total_days(fractional=True) if values.dtype == pl.Duration else values

    # A row of blanks shows the type of the result, and most mistakes.
    example = evaluate(pl.DataFrame(schema=frame.select(__any=1, **operands).collect_schema()).clear(1))
    if not operands:
        return frame.with_columns(pl.lit(example[0], example.dtype).alias(name))
    rows = pl.struct(each.alias(alias) for alias, each in operands.items())
    value = rows.map_batches(lambda batch: evaluate(batch.struct.unnest()), example.dtype, is_elementwise=True)
    return frame.with_columns(value.alias(name))


def _operand(name: str, dtype: pl.DataType, column: ColumnSchema | None) -> tuple[pl.Expr, pl.DataType]:
    """Whole numbers would divide differently from the same numbers in a request, and codes may come as numbers."""
    if dtype.is_temporal():
        return pl.col(name).cast(MOMENT), pl.Datetime()
    if column.type in ("number", "time") if column else dtype.is_numeric():
        return pl.col(name).cast(pl.Float64, strict=False), pl.Float64()
    return as_text(pl.col(name), dtype), pl.String()


def _is_joined_as_text(tokens: list[Token], place: int) -> bool:
    """As a number, 17 would come out as "17.0"."""
    words = ["", *(each.text if each.kind != "column" else "" for each in tokens), "", "", ""]
    before, after = words[place], words[place + 2 : place + 4]
    opened = [each for each in words[: place + 1] if each in ("(", ")", "concat", "concat_ws")]
    is_an_argument = opened[-2:] in (["concat", "("], ["concat_ws", "("]) and {before, after[0]} <= set("(,)")
    return "||" in (before, after[0]) or is_an_argument or (after[0] in ("as", "::") and after[1] in _TEXT_TYPES)


def _tests_of_names(tokens: list[Token], is_condition: bool) -> dict[int, tuple[int, list[str], bool]]:
    """By a column's place: where its test ends, the values that it looks for, and whether it is negated.

    These compare as names do everywhere else, so that 'refund' finds "Refund", and 7 finds "7".
    """
    sentence = _sentence(tokens, is_condition)
    found = {each.start() - 1: (each.start(), ["true"], False) for each in _FLAG.finditer(sentence)}
    for each in _COMPARISON.finditer(sentence):
        values = [token.text for token in tokens[each.start() - 1 : each.end() - 1] if token.kind == "value"]
        found[each.start() - 1] = each.end() - 1, values, each[0][1] in "!n"
    return found


def _sentence(tokens: list[Token], is_condition: bool) -> str:
    """A letter for each token, and one at each end. The `and` of a `between` joins no conditions."""
    letters = "".join(kind[0] if kind in ("column", "value") else _LETTERS.get(word, ".") for kind, word in tokens)
    letters = re.sub(r"(b[^&]*)&", r"\1.", letters)
    return f"&{letters}&" if is_condition else f",{letters},"


def _names_of(values: list[str]) -> set[str]:
    texts = (each[1:-1].replace("''", "'") if each.startswith("'") else each for each in values)
    names = {folded(text_of(each) or each) for each in texts}
    return names.union(*(_ALSO.get(name, ()) for name in names))


def _is_one_of(text: pl.Series, names: Collection[str]) -> pl.Series:
    return text.is_in([each for each in text.drop_nulls().unique() if folded(each) in names])
