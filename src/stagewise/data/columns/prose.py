"""The words of free text, in any script."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from stagewise.arrays import Ints
from stagewise.errors import StagewiseError

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
MIN_PEOPLE = 10  # a word that fewer use could be a name or a secret
MAX_TERMS = 20_000
MAX_CHARACTERS = 5_000  # of one text; the rest is not read

# In a script without spaces, each letter counts as a word. A word starts with a letter, so a number is none.
_WORD = rf"[\p{{L}}&&{UNSPACED}]\p{{M}}*|[\p{{L}}--{UNSPACED}][\w--{UNSPACED}]*(?:'[a-z]+)?"
_SAMPLE_ROWS, _BLOCK_ROWS = 50_000, 10_000


def shared_terms(texts: pl.Series, persons: Ints | None) -> tuple[str, ...]:
    """The words, and pairs of neighbouring words, that enough people use. The commonest come first.

    >>> shared_terms(pl.Series(["Late again", "late AGAIN!"] * 5 + ["Ask Zebedee"]), None)
    ('again', 'late', 'late again')
    """
    rows = np.flatnonzero(texts.is_not_null())
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    used, whose = _terms(texts[rows]), pl.Series(rows if persons is None else persons[rows])
    users = used.select("term", person=whose.gather(used["row"])).group_by("term").agg(pl.col("person").n_unique())
    shared = users.filter(pl.col("person") >= MIN_PEOPLE).sort("person", "term", descending=[True, False])
    return tuple(shared["term"].head(MAX_TERMS))


def terms_used(texts: pl.Series, terms: pl.Enum) -> csr_array:
    """Rows by terms, with 1 where the text has the term."""

    def blocks() -> Iterator[csr_array]:
        for start in range(0, len(texts) or 1, _BLOCK_ROWS):
            used = _terms(block := texts.slice(start, _BLOCK_ROWS))
            known = used.with_columns(used["term"].cast(terms, strict=False).to_physical()).drop_nulls()
            places = tuple(each.to_numpy().astype(np.int32) for each in known)
            yield csr_array((np.ones(len(known), np.float32), places), (len(block), len(terms.categories))).sign()

    return vstack(list(blocks()), format="csr")


def word_counts(texts: pl.Series) -> Ints:
    return _plain(texts).str.count_matches(_WORD).fill_null(0).to_numpy()


def as_written(terms: tuple[str, ...]) -> tuple[str, ...]:
    """
    >>> as_written(("too dear", "解 約"))
    ('too dear', '解約')
    """
    return tuple(pl.Series(terms, dtype=pl.String).str.replace(rf"^({UNSPACED}\p{{M}}*) ({UNSPACED})", "$1$2"))


def _terms(texts: pl.Series) -> pl.DataFrame:
    """Each `row` with each `term` that it has."""
    words = _plain(texts).str.extract_all(_WORD).to_frame("term").with_row_index("row").explode("term").drop_nulls()
    rows, terms = words["row"], words["term"]
    pairs = pl.DataFrame([rows, terms + " " + terms.shift(-1)]).filter(rows == rows.shift(-1))
    return pl.concat([words, pairs])


def _plain(texts: pl.Series) -> pl.Series:
    if texts.dtype.is_nested() or texts.dtype in (pl.Binary, pl.Object):
        raise StagewiseError(f"Column {texts.name!r} must hold text, but holds lists or objects.")
    read = texts.cast(pl.String).str.head(MAX_CHARACTERS).str.normalize("NFKC")
    return read.str.to_lowercase().str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'", literal=True)
