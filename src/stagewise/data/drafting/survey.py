"""A sample of each table in a user's data, and why the others could not be read."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from stagewise.data.columns.casting import texts_of
from stagewise.data.columns.names import name_key, respell
from stagewise.data.databases.address import Address
from stagewise.data.databases.keys import declared_keys
from stagewise.data.drafting.first_rows import ROWS
from stagewise.data.drafting.links import linked
from stagewise.data.drafting.sample import Sample
from stagewise.data.drafting.unknown_data import UnknownData
from stagewise.data.files.finding import refuse_other_format, stem, tables_in
from stagewise.data.files.layout import NoHeaderError
from stagewise.errors import StagewiseError

_WIDEST_LABEL_FILE = 4  # a person, a cohort, a term and the outcome
_MOST_NAMED = 10
_ROWS_IN_ALL = 10 * ROWS


def survey(unknown: UnknownData) -> tuple[list[Sample], list[str]]:
    data = unknown.data
    if unknown.is_one_table and not isinstance(data, Address):
        return [Sample(unknown.name, unknown.top(None))], []
    if isinstance(data, Path):
        return _of_folder(data, unknown)
    if not isinstance(data, Address):
        samples, problems = _of_tables(list(data), unknown)  # type: ignore[arg-type]
        return _spelt_alike(samples), problems
    keys = declared_keys(data)
    samples, problems = _of_tables([data.table] if data.table else list(keys.primary), unknown)
    return _spelt_alike(linked(samples, keys)), problems


def _of_tables(names: Sequence[str], unknown: UnknownData) -> tuple[list[Sample], list[str]]:
    """Of an application's database, most tables are empty or of no use, so each gets fewer rows the more there are."""
    samples, problems = [], []
    for name in names:
        try:
            file = None if unknown.is_one_table else name
            samples.append(Sample(name, unknown.top(file, rows=min(ROWS, _ROWS_IN_ALL // len(names)))))
        except StagewiseError as error:
            problems.append(str(error))
    if not (samples := [each for each in samples if len(each.rows)]):
        raise StagewiseError(" ".join(problems[:_MOST_NAMED]) or "The data has no table with any rows.")
    return samples, problems[:_MOST_NAMED]


def _of_folder(path: Path, unknown: UnknownData) -> tuple[list[Sample], list[str]]:
    def top(file: Path, header: list[str] | None = None) -> pl.DataFrame:
        return unknown.top(str(file.relative_to(path)), header)

    files = {stem(file): file for file in tables_in(path)}
    files |= {f"{each.name}/*": found[0] for each in _visible(path) if (found := tables_in(each))}
    samples, problems = {}, {}
    widths: dict[str, int] = {}  # of the files that may have no header
    for name, file in files.items():
        try:
            samples[name] = Sample(name, top(file), stem(file))
        except StagewiseError as error:
            problems[name] = str(error)
            widths |= {name: error.width} if isinstance(error, NoHeaderError) else {}
    # A first row with a word in it passes for a header, but has no name in common with another table.
    uses = Counter(name_key(column) for each in samples.values() for column in each.columns)
    widths |= {name: len(each.columns) for name, each in samples.items() if _stands_alone(each, uses)}
    for name, width in widths.items():
        if 1 < width <= _WIDEST_LABEL_FILE:
            try:
                rows = top(files[name], header=[f"column {place}" for place in range(width)])
            except StagewiseError:  # it has columns without a name, too
                continue
            if labels := _as_labels(Sample(name, rows), [each for each in samples.values() if each.file != name]):
                samples[name] = labels
                problems.pop(name, None)
    unread = [*problems.values(), *list(_in_other_formats(path))[:_MOST_NAMED]]
    if not samples:
        raise StagewiseError(" ".join(unread) or f"{path} holds no table (CSV, JSON, Parquet or xlsx).")
    return _as_globs(_spelt_alike(samples.values())), unread


def _visible(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith((".", "~$")))


def _in_other_formats(path: Path) -> Iterator[str]:
    for folder in (path, *filter(Path.is_dir, _visible(path))):
        for file in sorted(set(_visible(folder)) - set(tables_in(folder))):
            try:
                refuse_other_format(file)
            except StagewiseError as error:
                yield str(error)


def _stands_alone(table: Sample, uses: Counter[str]) -> bool:
    return all(uses[name_key(name)] == 1 for name in table.columns)


def _as_labels(table: Sample, others: list[Sample]) -> Sample | None:
    """The table as outcomes without a header, if all but one of its columns hold the key of another."""
    for other in others:
        keys = list(dict.fromkeys([*other.row_ids, *other.codes]))
        for outcome in reversed(table.columns):
            rest = [name for name in table.columns if name != outcome]
            if not table.is_unique(rest):
                continue
            key = [next((key for key in keys if _is_drawn_from(table.rows[own], other.rows[key])), "") for own in rest]
            if len(set(key)) == len(rest) and other.is_unique(key):
                names = dict(zip(rest, key, strict=True)) | {outcome: "label"}
                return Sample(table.file, table.rows.rename(names), is_headerless=True)
    return None


def _is_drawn_from(column: pl.Series, known: pl.Series) -> bool:
    """Its first value must be known too, or that is a header after all."""
    theirs = texts_of(known.unique())
    is_known = texts_of(column).is_in(theirs.implode())
    return bool(is_known.first()) and 2 * is_known.sum() > min(len(column), len(theirs))


def _spelt_alike(samples: Collection[Sample]) -> list[Sample]:
    """To a recipe, `Member No` and `member_no` are one column."""
    names = {name_key(name): name for each in samples for name in each.columns}
    return [replace(each, rows=respell(each.rows, names.values())) for each in samples]


def _as_globs(samples: Iterable[Sample]) -> list[Sample]:
    """Files with the same columns, whose names begin alike, are one table."""
    alike: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
    for each in samples:
        alike[re.split(r"[-_ .\d]", each.file)[0], *each.columns].append(each)
    return [each[0] if len(each) == 1 else replace(each[0], file=f"{key[0]}*") for key, each in alike.items()]
