"""SQL expressions in a recipe. Only what sees one row at a time is allowed, so none can reach the future."""

import contextlib
import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

import polars as pl
from pydantic import AfterValidator

from stagewise.errors import did_you_mean
from stagewise.notation import Text

FUNCTIONS = {
    "abs", "cast", "ceil", "coalesce", "concat", "concat_ws", "date", "date_part", "ends_with", "exp", "extract",
    "floor", "greatest", "if", "ifnull", "least", "left", "length", "ln", "log", "log10", "log1p", "log2", "lower",
    "ltrim", "mod", "nullif", "pow", "power", "regexp_like", "replace", "right", "round", "rtrim", "sign",
    "split_part", "sqrt", "starts_with", "strftime", "strpos", "strptime", "substr", "substring", "trim", "try_cast",
    "upper",
}  # fmt: skip
_KEYWORDS = {
    "and", "as", "between", "case", "distinct", "else", "end", "from", "ilike", "in", "is", "like", "not", "null",
    "or", "then", "when",
}  # fmt: skip
_BEYOND_THE_ROW = {"all", "any", "current_date", "current_time", "current_timestamp", "exists", "over", "select"}
_TOKEN = re.compile(
    r"""(?P<value>'(?:[^']|'')*'|\d+\.?\d*(?:e[+-]?\d+)?|\.\d+|(?:true|false)\b)|(?P<quoted>"(?:[^"]|"")*")"""
    r"|(?P<word>[^\W\d]\w*(?:\.\w+)*)|(?P<sign>--|/\*|<=>|[<>!=]=|<>|::|\|\||!?~~?\*?|\S)",
    re.IGNORECASE,
)


class Token(NamedTuple):
    kind: Literal["column", "value", "function", "other"]
    text: str  # a column's name without quotes, a value as written, and anything else in lower case


def tokens_of(sql: str) -> Iterator[Token]:
    """
    >>> [each.text for each in tokens_of("lower(verb.id) = 'x' and net > 0") if each.kind == "column"]
    ['verb.id', 'net']
    """
    found = list(_TOKEN.finditer(sql))
    texts = ["", *(each[0].lower() for each in found), ""]
    for match, before, own, after in zip(found, texts, texts[1:], texts[2:], strict=False):
        is_word = match.lastgroup == "word" and own not in _KEYWORDS
        # A type, as in `cast(x as text)` and `date '2024-01-31'`; or the `hour` of `extract(hour from x)`.
        is_a_term = before in ("as", "::") or after.startswith("'") or (before, after) == ("(", "from")
        if match.lastgroup == "value":
            yield Token("value", match[0])
        elif match.lastgroup == "quoted":
            yield Token("column", match[0][1:-1].replace('""', '"'))
        elif is_word and after == "(":
            yield Token("function", own)
        elif is_word and not is_a_term and own not in _BEYOND_THE_ROW:
            yield Token("column", match[0])
        else:
            yield Token("other", own)


def names_in(*expressions: str | None) -> list[str]:
    """The columns that they read."""
    tokens = (token for sql in expressions if sql for token in tokens_of(sql))
    return list(dict.fromkeys(token.text for token in tokens if token.kind == "column"))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _checked(sql: str) -> str:
    tokens = list(tokens_of(sql))
    for kind, word in tokens:
        if kind == "function" and word not in FUNCTIONS:
            hint = did_you_mean(word, FUNCTIONS, 0.8) or " To sum up a person's events, use `features`."
            raise ValueError(f"an expression sees one row at a time, and has no function {word}().{hint}")
        if kind == "other" and word in (*_BEYOND_THE_ROW, "--", "/*"):
            raise ValueError(f"an expression sees one row at a time, and cannot hold {word!r}")
    try:
        with contextlib.suppress(pl.exceptions.ColumnNotFoundError):  # it was parsed, and now wants a table
            pl.sql_expr(" ".join("x" if kind == "column" else word for kind, word in tokens))
    except pl.exceptions.PolarsError:
        raise ValueError(
            f"{sql!r} is not a SQL expression. Write text as 'text', and a column as \"its name\""
        ) from None
    return sql


Sql = Annotated[Text, AfterValidator(_checked)]
