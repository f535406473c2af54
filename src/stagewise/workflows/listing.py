"""From scores to a list: its order, who is flagged or held back, and who is missing from it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints
from stagewise.config import Section
from stagewise.data.tables.labels import meaning
from stagewise.errors import StagewiseError
from stagewise.evaluation.control import ControlGroup
from stagewise.evaluation.flagging import Capacity
from stagewise.recipe.sql import Sql
from stagewise.report.risk_list import OWNER, PERSON, WEEKS, WHY, Legend, RiskList
from stagewise.stacking.scorer import Scorer
from stagewise.workflows.earlier_lists import EarlierList, places_in
from stagewise.workflows.list_columns import ListColumns, as_groups, persons_in

logger = logging.getLogger(__name__)


class Condition(Section):
    where: Sql | None


@dataclass(frozen=True)
class ListOptions:
    reasons: int = 0
    top: Capacity | None = None  # flags this many people, in place of the model's threshold
    per_cohort: bool = False
    value: str | None = None  # ranks by risk times this column
    per: str | None = None  # `top` holds for each value of this column
    split_by: str | None = None
    control: ControlGroup | None = None
    where: str | None = None  # a condition on the people table

    def __post_init__(self) -> None:
        Condition.parse({"where": self.where})
        if self.per and not self.top:
            raise StagewiseError("--per needs --top, which says how many people each one can contact.")

    @classmethod
    def parse(
        cls, reasons: int, top: str | int | None, per_cohort: bool, control: str | None, **texts: str | None
    ) -> Self:
        capacity = None if top is None else Capacity.parse(str(top))
        group = None if control is None else ControlGroup.parse(str(control))
        return cls(reasons, capacity, per_cohort, control=group, **texts)


@dataclass(frozen=True)
class Listing:
    scorer: Scorer
    columns: ListColumns
    skipped: Mapping[int, str]  # by position in the people table: why not scored
    options: ListOptions
    earlier: EarlierList | None

    def risk_list(self) -> RiskList:
        """In the order of the people table, unless a capacity or a value ranks it."""
        inputs, own = self._inputs, self._scores
        rank = self._rank(own)
        own = own.with_columns(self._flags(own))
        if self.earlier:
            own = own.with_columns(self.earlier.changes(inputs[self._identity].hstack(own), self._identity))
        is_ranked = self.options.top or self.options.value
        first = [pl.Series("rank", rank, pl.UInt32)] if is_ranked else []
        taken = {each.name for each in (*first, *own)}
        called = {name: f"{name} (input)" if name in taken else name for name in inputs.columns}

        unwritten = [pl.Series(PERSON, self._persons), self._owners(inputs)]
        if activity := self.columns.weekly_activity():
            unwritten.append(activity[1].alias(WEEKS))
        rows = pl.DataFrame([*first, *inputs.rename(called), *own, *unwritten])
        rows = rows[np.argsort(rank if is_ranked else self.columns.position, kind="stable")]
        return RiskList(rows, self._legend(called, activity and activity[0]), self._unscored(), self._gone(called))

    @cached_property
    def _listed(self) -> pl.DataFrame:
        return self.columns.joined(part.listed(with_shown=True) for part in self.columns.parts)

    @cached_property
    def _asked(self) -> dict[str, pl.Series]:
        """By option, the column that it names."""
        options, columns = self.options, self.columns
        groups = {"--per": options.per, "--split-by": options.split_by}
        found = {option: columns.named(name, option) for option, name in groups.items() if name}
        return found | ({"--value": columns.amounts(options.value)} if options.value else {})

    @cached_property
    def _inputs(self) -> pl.DataFrame:
        """The user's columns. One that was shown as text becomes numbers if it is the value."""
        who = self._listed[:, : self._listed.get_column_index("risk")]
        return pl.DataFrame(list({each.name: each for each in (*who, *self._asked.values())}.values()))

    @property
    def _scores(self) -> pl.DataFrame:
        scores, value = self._listed[:, self._listed.get_column_index("risk") :], self._asked.get("--value")
        return scores if value is None else scores.with_columns(value_at_risk=scores["risk"] * value.clip(0))

    @cached_property
    def _persons(self) -> Ints:
        return persons_in(self.columns.timeline.roster)[self.columns.position]

    @cached_property
    def _identity(self) -> list[str]:
        assert self.earlier
        return self.earlier.identity(self.columns.parts[0].people, self.scorer.recipe)

    def _rank(self, scores: pl.DataFrame) -> Ints:
        order = np.lexsort((self.columns.position, self._persons, -_priority(scores)))
        return np.argsort(order) + 1

    def _flags(self, scores: pl.DataFrame) -> list[pl.Series]:
        """`at_risk` always means "contact", so that no program that acts on it reaches the held back."""
        top, control = self.options.top, self.options.control
        is_drawn = control.holds(self.columns.person_ids()) if control else None
        chosen = scores["at_risk"].to_numpy()
        if top:
            chosen = top.flag(_priority(scores), self._persons, self._quota_groups(), is_drawn)
        if is_drawn is None:
            return [pl.Series("at_risk", chosen)]
        return [pl.Series("at_risk", chosen & ~is_drawn), pl.Series("control", chosen & is_drawn)]

    def _quota_groups(self) -> Ints | None:
        groups, roster = [], self.columns.timeline.roster
        if self.options.per_cohort:
            groups.append(pl.Series(roster.cohort_codes[self.columns.position]))
        if (values := self._asked.get("--per")) is not None:
            groups.append(as_groups(values))
            if blanks := (groups[-1] == "").sum():
                logger.info("%r is blank in %s rows, which get a quota of their own.", values.name, f"{blanks:,}")
        return _ranks(groups) if groups else None

    def _owners(self, table: pl.DataFrame) -> pl.Series:
        values = self._asked.get("--split-by")
        if values is None or values.name not in table.columns:
            return _nobodys(len(table))
        return as_groups(table[values.name]).alias(OWNER)

    @cached_property
    def _present_owners(self) -> pl.Series:
        """For the whole people table. A history or a feature says nothing of those who are not scored."""
        values, people = self._asked.get("--split-by"), self.columns.timeline.roster.frame
        is_known = values is not None and self.columns.is_of_the_people_table(values.name)
        return self._owners(people) if is_known else _nobodys(len(people))

    def _unscored(self) -> pl.DataFrame:
        position, reasons = np.fromiter(self.skipped, int), pl.Series(WHY, list(self.skipped.values()), pl.String)
        return pl.DataFrame([reasons, self._present_owners.gather(position)]).filter(self.columns.is_wanted[position])

    def _gone(self, called: Mapping[str, str]) -> pl.DataFrame:
        """Who was flagged last time and is not scored now. They belong to their present adviser, or else their last."""
        if not self.earlier:
            return self._unscored().clear()
        gone = self.earlier.flagged_but_not_in(self._inputs, self._identity)
        position = places_in(self.columns.timeline.roster.frame[self._identity], gone)
        if self.options.where:  # whoever is no longer in the data cannot be shown to meet it
            is_wanted = pl.Series(self.columns.is_wanted).gather(position).fill_null(False)
            gone, position = gone.filter(is_wanted), position.filter(is_wanted)
        why = pl.Series(WHY, [self._why_not_listed(each) for each in position], pl.String)
        owners = self._present_owners.gather(position).fill_null(self._owners(gone))
        shown = gone.select(name for name in called.values() if name in gone.columns).with_columns(why, owners)
        split_by = self._asked.get("--split-by")
        return shown if split_by is None else shown.with_columns(owners.alias(called[split_by.name]))

    def _why_not_listed(self, position: int | None) -> str:
        return "is no longer in the data" if position is None else self.skipped[position]

    def _legend(self, called: Mapping[str, str], log: str | None) -> Legend:
        recipe, label, schema = self.scorer.recipe, self.scorer.label, self.scorer.schema
        asked = {option: called[values.name] for option, values in self._asked.items()}
        cohort = [name for name in recipe.cohort_columns if name in called]
        ids = {*recipe.people.key, schema.person, *schema.identifiers} - {*cohort}
        return Legend(
            title=f"Risk list: {recipe.name}",
            outcome=f"{'of' if label.window else 'that'} {meaning(label)}",
            simulated=recipe.simulated,
            inputs=list(called.values()),
            ids=[called[name] for name in called if name in ids],
            cohort=[called[name] for name in cohort],
            value=asked.get("--value"),
            per=asked.get("--per"),
            split_by=asked.get("--split-by"),
            log=log,
        )


def _nobodys(rows: int) -> pl.Series:
    return pl.repeat(None, rows, dtype=pl.String, eager=True).alias(OWNER)


def _priority(scores: pl.DataFrame) -> Floats:
    """Higher for whom it pays more to contact. Among equal values at risk, the risk decides."""
    criteria = [scores[name].fill_null(0) for name in ("value_at_risk", "risk") if name in scores.columns]
    return _ranks(criteria).astype(float)


def _ranks(columns: Sequence[pl.Series]) -> Ints:
    table = pl.DataFrame({str(place): each for place, each in enumerate(columns)})
    return table.to_struct().rank("dense").to_numpy().astype(np.int64)
