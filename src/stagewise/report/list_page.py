"""The adviser's list as one page, riskiest first."""

import base64
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from stagewise.arrays import Floats
from stagewise.report.pages import asset, render

PAGE_ROWS = 200  # laid out at a time, which keeps a long list quick
SPARK_HEIGHT = 20


class Row(NamedTuple):
    rank: int
    cohort: str
    details: tuple[str, ...]
    risk: float
    at_risk: bool
    change: float | None
    reasons: tuple[str | None, ...]
    activity: float
    sparkline: str


def render_list(
    table: pl.DataFrame, title: str, cohort: Sequence[str], activity: Floats | None, simulated: bool
) -> str:
    reasons = table.select(cs.matches(r"^reason_\d+$"))
    details = table.drop("rank", "risk", "at_risk", "change", *reasons.columns, strict=False)
    texts = details.cast(pl.String).fill_null("")
    cohorts = [" · ".join(parts) for parts in texts[list(cohort)].rows()] if cohort else [""] * table.height
    recent = np.zeros((table.height, 1)) if activity is None else np.nan_to_num(activity).clip(min=0)
    rows = map(
        Row,
        table.get_column("rank", default=table["risk"].rank("ordinal", descending=True)),
        cohorts,
        texts.rows(),
        table["risk"],
        table["at_risk"],
        table.get_column("change", default=pl.repeat(None, table.height, eager=True)),
        reasons.rows() or [()] * table.height,
        recent.sum(axis=1).round(2).tolist(),
        _sparklines(recent),
    )
    return render(
        "list.html",
        title=title,
        simulated=simulated,
        rows=sorted(rows, key=lambda row: (-row.risk, row.rank)),
        flagged=int(table["at_risk"].sum()),
        columns={column.name: column.dtype.is_numeric() for column in details},
        cohorts=sorted(set(cohorts)),
        has_change="change" in table.columns,
        has_reasons=reasons.width > 0,
        periods=0 if activity is None else activity.shape[1],
        page_rows=PAGE_ROWS,
        script_hash=base64.b64encode(hashlib.sha256(asset("list.js").encode()).digest()).decode(),
    )


def _sparklines(activity: Floats) -> list[str]:
    """SVG paths of one bar per period. All rows share a scale, a square root so that a little differs from none."""
    full = np.quantile(activity[activity > 0], 0.95) if activity.any() else 1
    heights = np.ceil(SPARK_HEIGHT * np.sqrt(np.minimum(activity / full, 1))).astype(int)
    return ["".join(f"M{period} 0v-{bar}" for period, bar in enumerate(row) if bar) for row in heights.tolist()]
