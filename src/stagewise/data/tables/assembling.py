"""The tables that a recipe describes: read from their source, typed by the schema, joined and filtered."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from stagewise.data.columns.casting import as_text
from stagewise.data.columns.names import require, respell, under_usual_names
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.data.files.cells import Cells, FileOptions
from stagewise.data.files.finding import stem
from stagewise.data.schema.converter import Converter
from stagewise.data.schema.model import PEOPLE, ColumnSchema, FileSchema, Schema
from stagewise.data.schema.stated import Statements
from stagewise.data.schema.types import guess_column
from stagewise.data.sources.base import Source
from stagewise.data.sources.request import IS_FILTERED
from stagewise.data.tables.clock import ticks
from stagewise.data.tables.expressions import filtered, has_operands, with_condition, with_formula
from stagewise.data.tables.joins import describe, join_as_of, join_onto
from stagewise.data.tables.merging import merged
from stagewise.data.tables.overlap import FILE
from stagewise.decoding import UNICODE
from stagewise.recipe import History, Log, Recipe, Table
from stagewise.recipe.sql import names_in

WHOLE_DAY = "__whole_day"  # the row's cutoff was written with no time
_AS_TEXT = ColumnSchema(type="text")
_KEPT = "__kept"


class Tables:
    """Without a stored schema, it guesses each column as it first meets it, and `schema` says what it found."""

    def __init__(self, recipe: Recipe, source: Source, stored: Schema | None = None) -> None:
        self.recipe, self.source, self._stored = recipe, source, stored
        self.columns = {part: dict(stored.columns.get(part, {})) if stored else {} for part in recipe.parts}
        self._files = dict(stored.files) if stored else {}
        self._has_timed_cutoffs = bool(stored and stored.has_timed_cutoffs)

    @property
    def is_training(self) -> bool:
        return self._stored is None

    @property
    def schema(self) -> Schema:
        return Schema(columns=self.columns, files=self._files, has_timed_cutoffs=self._has_timed_cutoffs)

    def has_timed_cutoffs(self, people: pl.DataFrame, name: str) -> bool:
        """Training decides, so that other rows of a later export or a request have no say."""
        if self.is_training:
            times = people.select(ticks(name, require(people, [name], describe(self.recipe.people))[name]))
            self._has_timed_cutoffs = bool((times.to_series() % MICROSECONDS_A_DAY).max())
        return self._has_timed_cutoffs

    def load(self, part: str, table: Table | None = None) -> pl.DataFrame | pl.LazyFrame:
        """A part of the recipe, or a table that is joined to it. Only a request's is in memory."""
        table = table or self.recipe.parts[part]
        frame = self.read(part, table)
        return self._as_sent(frame, part, table) if self.source.is_request else self.complete(frame.lazy(), part, table)

    def read(self, part: str, table: Table, at_once: bool = False) -> pl.DataFrame | pl.LazyFrame:
        """The table's own files, before any join. Read `at_once`, even a large one is typed from all its rows."""
        files = [self._named(cells, part, table) for cells in self.source.read(table, self._options(table))]
        files = [replace(cells, frame=cells.frame.lazy().collect()) for cells in files] if at_once else files
        if layout := files[0].layout:
            saved = FileSchema(
                encoding=layout.encoding, separator=layout.separator, sheet=layout.sheet, rows_above=layout.rows_above
            )
            self._files.setdefault(table.origin or PEOPLE, saved)
        if table is self.recipe.people and (cutoff := self.recipe.cutoff_column):
            files = [_with_whole_days(cells, cutoff) for cells in files]
        if self.source.is_request:
            return self._typed(files, part, table)[0]
        made = [*table.extract, *filter(None, [table.file_name_as, table.split])]
        frames = self._typed(files, part, table, leaving=made)
        if made:
            files = [
                replace(cells, frame=_with_made_columns(frame, table, cells.source))
                for cells, frame in zip(files, frames, strict=True)
            ]
            frames = self._typed(files, part, table, only=made)
        if len(frames) == 1:
            return frames[0]
        if isinstance(table, Log):
            frames = [each.with_columns(pl.lit(place, pl.UInt32).alias(FILE)) for place, each in enumerate(frames)]
        # One file's numbers can join another's text, but not its categories.
        whole = pl.concat([each.lazy().cast({pl.Categorical: pl.String}) for each in frames], how="diagonal_relaxed")
        # A year of daily files is slow to put together again in every query.
        return whole.collect().rechunk().lazy() if all(isinstance(each, pl.DataFrame) for each in frames) else whole

    def complete(self, frame: pl.LazyFrame, part: str, table: Table, check_joins: bool = False) -> pl.LazyFrame:
        """The frame with the table's joins, formulas and conditions. Checking reads it, so suits a small one."""
        frame = self._with_categories(frame, part)
        for join in table.join:
            if not join.time:
                frame = join_onto(frame, self.load(part, join).lazy(), join, check_joins and not join.optional)
            elif isinstance(table, Log | History):  # one that is joined to the people is a history
                frame = join_as_of(frame, str(table.time), self.load(part, join).lazy(), join)
        columns, source = self.columns[part], describe(table)
        for name, sql in table.formulas.items():
            if not self._is_an_unknown_outcome(name, sql, frame):
                frame = with_formula(frame, name, sql, columns, source)
                if part != PEOPLE and self.is_training:  # for a request that sends it
                    self.guess(part, [pl.DataFrame(schema={name: frame.collect_schema()[name]})])
        for sql in table.conditions:
            frame = filtered(frame, sql, columns, source)
        frame = merged(frame, table.merge, source) if table.merge else frame
        return self._with_categories(frame, part) if table.formulas else frame

    def guess(self, part: str, files: list[pl.DataFrame]) -> None:
        """Adds the columns that the schema lacks. Beside a stored schema, only those that the recipe has a use for."""
        known, names = self.columns[part], dict.fromkeys(name for each in files for name in each.columns)
        if not (new := [name for name in names if name not in known and name != WHOLE_DAY]):
            return
        statements = Statements(self.recipe, part)
        is_needless = self._stored is not None and part == PEOPLE
        for name in new:
            if (
                not is_needless
                or name in statements.roles
                or name in {*statements.operands, *statements.links, *self.recipe.audit}
            ):
                parts = [each[[name]] for each in files if name in each.columns] if len(files) > 1 else []
                values = pl.concat(parts, how="vertical_relaxed").to_series() if parts else files[0][name]
                known[name] = guess_column(values, statements)

    def _as_sent(self, frame: pl.DataFrame | pl.LazyFrame, part: str, table: Table) -> pl.DataFrame | pl.LazyFrame:
        """A request may hold a derived column, or what it is made of. Its events are filtered, and its rows never."""
        columns, source = self.columns[part], "the request"
        for name, sql in table.formulas.items():
            sent = set(frame.collect_schema())
            if name not in sent - set(names_in(sql)) and has_operands(frame, sql):
                frame = with_formula(frame.lazy(), name, sql, columns, source).collect()
        if IS_FILTERED in frame.collect_schema():
            for sql in table.conditions:
                frame = with_condition(frame.lazy(), _KEPT, sql, columns, source).filter(
                    pl.col(_KEPT) | pl.col(IS_FILTERED)
                )
        return frame.collect() if isinstance(frame, pl.LazyFrame) else frame

    def _is_an_unknown_outcome(self, name: str, sql: str, frame: pl.LazyFrame) -> bool:
        is_label = self._stored is not None and self.recipe.label is not None and name == self.recipe.label.column
        return is_label and not has_operands(frame, sql)

    def _options(self, table: Table) -> FileOptions:
        trained = self._stored.files.get(table.origin or PEOPLE) if self._stored else None
        code_page = trained.encoding if trained and trained.encoding not in UNICODE else None
        # With no key, only its place tells whose score is whose.
        by_place = table is self.recipe.people and not self.recipe.people.key and self._stored is not None
        return FileOptions(table.header, table.encoding, code_page, table.sheet, by_place)

    def _named(self, cells: Cells, part: str, table: Table) -> Cells:
        frame = respell(cells.frame, [*self.recipe.mentioned_columns, *self.columns[part]])  # type: ignore[type-var]
        if not self.source.is_request:
            frame = under_usual_names(frame, table.also_called, self.recipe.mentioned_columns)  # type: ignore[type-var]
            require(frame, table.rename, cells.source)
            frame = (
                frame.drop(set(table.rename.values()) - set(table.rename), strict=False).rename(table.rename)
                if table.rename
                else frame
            )
        return replace(cells, frame=frame)

    def _typed(
        self, files: list[Cells], part: str, table: Table, leaving: Collection[str] = (), only: Collection[str] = ()
    ) -> list[pl.DataFrame | pl.LazyFrame]:
        """Columns that are made of others' text are typed in a second pass, and ids among them stay text."""
        at_hand = [cells.at_hand[list(dict.fromkeys(only))] if only else cells.at_hand for cells in files]
        self.guess(part, [each.drop(leaving, strict=False) for each in at_hand] if leaving else at_hand)
        known, is_request = self.columns[part], self.source.is_request
        operands = Statements(self.recipe, part).operands
        wanted = {
            name: _AS_TEXT if column.role == "unused" and name not in operands else column
            for name, column in known.items()
            if name in only or not only
        }
        wanted |= dict.fromkeys(leaving, _AS_TEXT)
        frames = []
        for cells in files:
            converter = Converter(
                cells, wanted, self.recipe.time_zone, table.day_first, is_request, is_request or bool(only)
            )
            frames.append(converter.converted())
            for name, format in converter.formats.items() if self._stored is None else ():
                known[name] = known[name].with_(format=known[name].format or format)
        return frames

    def _with_categories(self, frame: pl.LazyFrame, part: str) -> pl.LazyFrame:
        """Each event type and item is coded once, here, which also halves the time of a join."""
        repetitive = {name for name, column in self.columns[part].items() if column.role in ("event", "item")}
        texts = [name for name, dtype in frame.collect_schema().items() if name in repetitive and dtype == pl.String]
        return frame.cast(dict.fromkeys(texts, pl.Categorical))


def _with_whole_days(cells: Cells, name: str) -> Cells:
    """Once it is typed, a date would look like its midnight."""
    dtype, text = cells.frame.collect_schema().get(name), pl.col(name)
    is_whole = ~text.str.contains(":") & text.cast(pl.Float64, strict=False).is_null()
    marked = cells.frame.with_columns((is_whole if dtype == pl.String else pl.lit(dtype == pl.Date)).alias(WHOLE_DAY))
    return replace(cells, frame=marked)


def _with_made_columns(frame: pl.DataFrame | pl.LazyFrame, table: Table, source: str) -> pl.DataFrame | pl.LazyFrame:
    if table.file_name_as:
        frame = frame.with_columns(pl.lit(stem(Path(source))).alias(table.file_name_as))
    for name, extract in table.extract.items():
        text = as_text(pl.col(extract.column), require(frame, [extract.column], source)[extract.column])
        frame = frame.with_columns(text.str.extract(extract.pattern).alias(name))
    if table.split:
        text = as_text(pl.col(table.split), require(frame, [table.split], source)[table.split])
        frame = frame.with_columns(text.str.extract_all(r"\S+")).explode(table.split)
    return frame
