"""Tables of attributes that change: whose each entry is, from when it holds, and which columns are features."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from stagewise.data.columns.names import require, respell
from stagewise.data.schema.identifiers import is_free_text, why_it_identifies
from stagewise.data.schema.model import ColumnSchema
from stagewise.data.schema.roles import tell_what_is_left_out
from stagewise.data.schema.stated import Statements
from stagewise.data.tables.assembling import Tables
from stagewise.data.tables.clock import Clock, moments
from stagewise.data.tables.joins import describe
from stagewise.data.tables.log import MOMENT
from stagewise.data.tables.own_features import with_terms
from stagewise.errors import StagewiseError, listing
from stagewise.recipe import History, Recipe

logger = logging.getLogger(__name__)

_FEWEST_CHANGES = 10


@dataclass(frozen=True)
class HistoryTable:
    name: str
    history: History
    entries: pl.DataFrame  # in order of their MOMENT, as the table counts it; in a request, with POSITION
    by: list[str]
    is_dated: bool  # or else its days count from the start of the row that looks at it
    labels: dict[str, str]  # of the columns that are features


def open_histories(tables: Tables, recipe: Recipe, people: pl.DataFrame) -> list[HistoryTable]:
    """A later one may be matched by a column of an earlier one, as a team is by a driver's results."""
    opened, known = list[HistoryTable](), dict.fromkeys(people.columns)
    dated = set[str]()  # the columns that the histories so far give
    taken = {*recipe.needed_people_columns, *recipe.show, recipe.label and recipe.label.column}
    for name, history in recipe.histories.items():
        part, source = f"history.{name}", f"the history {name!r}"
        frame, columns = respell(tables.load(part).lazy(), known).collect(), tables.columns[part]
        require(frame, [history.time], describe(history))
        if tables.is_training:
            tables.guess(part, [frame])
            by = history.by or _shared(frame, history, recipe, known)
            require(frame, [*by, *(history.columns or ())], describe(history))
            frame = frame.sort(history.time, maintain_order=True)
            columns |= _with_roles(columns, frame, by, recipe, part)
            tell_what_is_left_out(columns)
        by, features = ([each for each in columns if columns[each].role == role] for role in ("key", "feature"))
        require(frame, features if tables.source.is_request else [*by, *features], describe(history))
        is_dated = Clock(recipe).time(frame, history.time).dated
        if not is_dated and recipe.people.term not in (None, *by):
            raise StagewiseError(
                f"Day numbers in {source} count from the start of a term, but it is not matched by "
                f"{recipe.people.term!r}. Give it dates, and the people `starts_at`."
            )
        entries = with_terms(frame.lazy(), history.features, columns, source)
        entries = entries.with_columns(moments(history.time, frame.schema[history.time]).alias(MOMENT))
        if undated := frame[history.time].null_count():
            logger.info("History %r: left out %s entries with no %r.", name, f"{undated:,}", history.time)
        is_own = set(by) <= set(recipe.people.key) - set(recipe.cohort_columns) or set(by) == set(recipe.people.key)
        for earlier in opened if is_own else ():
            if stale := sorted((set(earlier.by) & set(frame.columns)) - {*recipe.people.key, *dated}):
                raise StagewiseError(f"List {source} before {earlier.name!r}, which is matched by its {stale[0]!r}.")
        dated |= set(frame.columns) - set(by)
        labels = {each: each if is_own and each not in taken else f"{each} in {name}" for each in features}
        entries = entries.drop_nulls(MOMENT).sort(MOMENT, maintain_order=True)
        opened.append(HistoryTable(name, history, entries.collect(), by, is_dated, labels))
        taken, known = taken | set(labels.values()), known | dict.fromkeys(frame.columns)
    return opened


def _shared(frame: pl.DataFrame, history: History, recipe: Recipe, known: Collection[str]) -> list[str]:
    names = [name for name in frame.columns if name != history.time and name not in (history.columns or ())]
    shared = [name for name in names if name in recipe.people.key] or [name for name in names if name in known]
    if not shared or (len(shared) > 1 and shared[0] not in recipe.people.key):
        raise StagewiseError(
            f"{describe(history)} has no {listing(recipe.people.key)}. Name under `by` the columns that say whose "
            "entry it is."
        )
    return shared


def _with_roles(
    columns: Mapping[str, ColumnSchema], frame: pl.DataFrame, by: list[str], recipe: Recipe, part: str
) -> dict[str, ColumnSchema]:
    statements, history = Statements(recipe, part), recipe.histories[part.removeprefix("history.")]
    is_first, is_latest = frame.select(first=pl.struct(by).is_first_distinct(), last=pl.struct(by).is_last_distinct())

    def decided(name: str, column: ColumnSchema) -> ColumnSchema:
        stated = statements.about(name)
        if name in by or column.role == "time":
            return column.with_(role="key" if name in by else "time")
        is_listed = name in frame.columns and (history.columns is None or name in history.columns)
        if not is_listed or column.role or name in recipe.drop or stated.role in ("id", "unused"):
            return column.with_(role="time" if column.role == "time" else "link")
        if column.type == "date":
            return column.with_(role="unused", why="dates, which may be those of a later change")
        if name not in recipe.known_in_time and _marks_the_latest(frame[name], is_first, is_latest):
            return column.with_(role="unused", why="a mark of the latest entry, which tells that no change follows")
        is_plain = stated.type or not (is_free_text(frame[name]) or why_it_identifies(frame[name], None))
        if column.type in ("id", "text") or not is_plain:
            return column.with_(role="link")
        return column.with_(role="feature")

    return {name: decided(name, column) for name, column in columns.items()}


def _marks_the_latest(values: pl.Series, is_first: pl.Series, is_latest: pl.Series) -> bool:
    """Such as `is_current`, or an end that is blank while the entry holds. Unlike "cancelled", it may come first."""
    if (~is_latest).sum() < _FEWEST_CHANGES:
        return False
    latest = values.filter(is_latest)
    is_marked = values.eq_missing(latest.mode()[:1])

    def share(among: pl.Series) -> float:
        return float(is_marked.filter(among).to_numpy().mean())

    is_only = is_first & is_latest
    may_come_first = min(share(is_latest), share(is_only)) >= 0.5 if is_only.any() else share(is_latest) >= 0.8
    return share(~is_latest) <= 0.05 and may_come_first
