"""The list of people and their risks, with what its readers must be told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

# Columns that no file holds.
PERSON = "__person"  # equal for the rows of one person
OWNER = "__owner"  # in whose file the row belongs: empty for a blank, and null if that is not known
WEEKS = "__weeks"  # activity in each week, oldest first
WHY = "__why"  # the row is not scored

NEWLY, STILL, NO_LONGER = "newly flagged", "still flagged", "no longer flagged"
GONE = "flagged before, not scored now"


@dataclass(frozen=True)
class Legend:
    """What a list is about, and the parts that the user's own columns play in it."""

    title: str = "Risk list"
    outcome: str = "of the outcome"  # follows "the risk"
    simulated: bool = False
    inputs: Sequence[str] = ()  # all of the user's columns, whatever they are called
    ids: Sequence[str] = ()
    cohort: Sequence[str] = ()
    value: str | None = None
    per: str | None = None
    split_by: str | None = None
    log: str | None = None  # whose events WEEKS counts


@dataclass(frozen=True)
class RiskList:
    rows: pl.DataFrame  # the user's columns, `risk`, `at_risk` and PERSON; any others as asked for
    legend: Legend
    unscored: pl.DataFrame = field(default_factory=lambda: _nobody(WHY, OWNER))  # a row of the people table each
    gone: pl.DataFrame = field(default_factory=lambda: _nobody(WHY, OWNER))  # with the user's columns, as last listed

    @property
    def table(self) -> pl.DataFrame:
        return self.rows.drop(PERSON, OWNER, WEEKS, strict=False)

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.table.columns if name not in self.legend.inputs]

    @property
    def further_risks(self) -> list[str]:
        """One for each window or outcome."""
        return [name for name in self.own_columns if name.startswith("risk_")]

    @property
    def has_control(self) -> bool:
        return "control" in self.own_columns

    def for_advisers(self) -> Self:
        """With no trace of those who are held back."""
        if not self.has_control:
            return self
        return self._with_only(self.rows.filter(~pl.col("control").any().over(PERSON)).drop("control"))

    def by_owner(self) -> Iterator[tuple[str, Self]]:
        """Each adviser's own list. One whose people have all gone still hears of that."""
        whole = self.for_advisers()
        frames = (whole.rows, whole.unscored, whole.gone)
        groups = [each.partition_by(OWNER, as_dict=True) for each in frames]
        for owner in self.owners:
            rows, unscored, gone = (own.get((owner,), each.clear()) for own, each in zip(groups, frames, strict=True))
            legend = replace(self.legend, title=f"{self.legend.title}, {self.legend.split_by} {owner or '(blank)'}")
            yield owner, replace(whole._with_only(rows), legend=legend, unscored=unscored, gone=gone)

    @property
    def owners(self) -> list[str]:
        return pl.concat([self.rows[OWNER], self.gone[OWNER]]).drop_nulls().unique().sort().to_list()

    def people(self, column: str) -> int:
        """How many have a row in which this column is true."""
        return self.rows.filter(column)[PERSON].n_unique()

    @property
    def unscored_by_reason(self) -> dict[str, int]:
        return dict(self.unscored.group_by(WHY).len().sort("len", WHY, descending=[True, False]).rows())

    @property
    def moves(self) -> dict[str, int]:
        """How many rows have changed their flag since the previous list. Empty without one."""
        if "since_previous" not in self.own_columns:
            return {}
        counts = {move: int((self.rows["since_previous"] == move).sum()) for move in (NEWLY, NO_LONGER)}
        return counts | {GONE: len(self.gone)}

    @property
    def days(self) -> str | None:
        """The last days that went into the risks: "2025-10-01", or "day 13 to day 27"."""
        if "last_day" not in self.own_columns or not len(days := self.rows["last_day"].drop_nulls()):
            return None
        ends = (f"{'' if days.dtype.is_temporal() else 'day '}{day!s}" for day in (days.min(), days.max()))
        return " to ".join(dict.fromkeys(ends))

    def remarks(self) -> Iterator[str]:
        """The sentences that both the page and the command add to the count of flagged rows."""
        if value := self.legend.value:
            total = self.rows.filter("at_risk")["value_at_risk"].sum()
            yield f"Ranked by value at risk (risk times {value!r}), which comes to {total:,.0f} among the flagged."
        if moves := self.moves:
            yield f"Since the previous list: {'; '.join(f'{count:,} {move}' for move, count in moves.items())}."
        if reasons := self.unscored_by_reason:
            counts = ", ".join(f"{count:,} ({reason})" for reason, count in reasons.items())
            yield f"Not scored, and so not in this list: {counts}."

    def _with_only(self, rows: pl.DataFrame) -> Self:
        """Ranked afresh, since a gap would tell of someone else."""
        ranks = [pl.col("rank").rank("ordinal")] if "rank" in self.own_columns else []
        return replace(self, rows=rows.with_columns(ranks))


def _nobody(*columns: str) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
