"""The adviser's list as one page, in the order in which to contact people."""

import base64
import datetime
import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.casting import texts_of
from stagewise.report.pages import asset, render
from stagewise.report.risk_list import GONE, PERSON, WEEKS, WHY, RiskList

PAGE_ROWS = 200  # laid out at a time, which keeps a long list quick
BAR_HEIGHT = 20
ROOM = 80  # characters of the user's columns that fit on paper beside ours, before words must break


def render_list(listed: RiskList) -> str:
    legend, own = listed.legend, listed.own_columns
    rows = listed.rows.sort("rank") if "rank" in own else listed.rows.sort("risk", descending=True, maintain_order=True)
    has_several_days = "last_day" in own and rows["last_day"].n_unique() > 1
    details = rows.select(*legend.inputs, *["last_day"] * has_several_days)
    gone = pl.concat([details.clear().cast(pl.String), _texts(listed.gone, legend.value)], how="diagonal")
    shown, gone_shown = _texts(details, legend.value), gone[details.columns].fill_null("")
    filters = {"All cohorts": legend.cohort} | ({f"Every {legend.per}": [legend.per]} if legend.per else {})
    choices = {title: _choices(pl.concat([shown, gone_shown]), names) for title, names in filters.items() if names}
    choices = {title: each for title, each in choices.items() if each.n_unique() > 1}
    places = zip(*(each.rank("dense") for each in choices.values()), strict=True)
    groups = [" ".join(map(str, each)) for each in places] or [""] * (len(rows) + len(gone))
    return render(
        "list.html",
        listed=listed,
        legend=legend,
        today=datetime.date.today(),
        columns={each.name: each.dtype.is_numeric() for each in details},
        labels=["Data up to" if name == "last_day" else name for name in details.columns],
        rows=zip(groups, shown.rows(), _scores(listed, rows), strict=False),
        gone=zip(groups[len(rows) :], gone_shown.rows(), gone[WHY], strict=True),
        gone_status=GONE,
        people=rows[PERSON].n_unique(),
        choices={title: each.unique().sort() for title, each in choices.items()},
        is_wide=sum(max(map(len, [each.name, *each.head(PAGE_ROWS)])) for each in shown) > ROOM,
        has_reasons="reason_1" in own,
        weeks=rows[WEEKS].to_numpy().shape[1] if legend.log else 0,
        page_rows=PAGE_ROWS,
        script_hash=base64.b64encode(hashlib.sha256(asset("list.js").encode()).digest()).decode(),
    )


def _texts(table: pl.DataFrame, value: str | None) -> pl.DataFrame:
    def shown(column: pl.Series) -> pl.Series:
        is_amount = column.name == value and column.dtype.is_float()
        return texts_of(column.round(2)) if is_amount else column.cast(pl.String)

    return pl.DataFrame(shown(column).fill_null("") for column in table)


def _choices(texts: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    return texts.select(pl.concat_str(names, separator=" · ").replace("", "(blank)")).to_series()


def _scores(listed: RiskList, rows: pl.DataFrame) -> Iterator[dict[str, Any]]:
    scores = rows.select(listed.own_columns)
    if listed.legend.log:
        weeks = rows[WEEKS].to_numpy().clip(min=0)
        counts = [", ".join(f"{count:.10g}" for count in each) for each in weeks.round(2).tolist()]
        scores = scores.with_columns(
            bars=pl.Series(_bars(weeks)), counts=pl.Series(counts), last_week=pl.Series(weeks[:, -1].round(2))
        )
    reasons = [name for name in scores.columns if name.startswith("reason_")]
    for row in scores.iter_rows(named=True):
        yield row | {"reasons": [row[name] for name in reasons if row[name]]}


def _bars(weeks: Floats) -> list[str]:
    """SVG paths of one bar for each week. All rows share a scale, a square root so that a little differs from none."""
    full = np.quantile(weeks[weeks > 0], 0.95) if weeks.any() else 1
    heights = np.ceil(BAR_HEIGHT * np.sqrt(np.minimum(weeks / full, 1))).astype(int)
    return ["".join(f"M{week} 0v-{bar}" for week, bar in enumerate(row) if bar) for row in heights.tolist()]
