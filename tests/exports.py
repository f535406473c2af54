"""Simulated exports as tables, to be damaged and written out."""

import datetime
from pathlib import Path

import numpy as np
import polars as pl

OPENED = datetime.date(2024, 1, 1)
SHOP = {
    "name": "shop",
    "people": {"file": "people", "key": "customer"},
    "label": {"inactive_for": 30},
    "cutoff": "latest",
    "logs": {"orders": {"file": "orders*", "time": "time", "event": "kind", "values": "amount", "known_after": 0}},
}
DAY = (pl.col("time") - OPENED).dt.total_days()
IS_NEW_TERM = pl.col("term") == "2025A"


def shop(days=300, customers=1200, seed=0):
    """Customers who join, buy at their own pace and one day stop."""
    random, day = np.random.default_rng(seed), np.arange(420)
    pace, joins = random.gamma(2, 0.06, (customers, 1)), random.integers(-100, 250, (customers, 1))
    is_there = (day >= joins) & (day < np.maximum(joins, 0) + random.exponential(330, (customers, 1)))
    who, when = np.nonzero(is_there & (random.random((customers, len(day))) < pace))
    orders = pl.DataFrame({"customer": who, "day": when, "kind": random.choice(["web", "store"], len(who))})
    orders = orders.with_columns(time=OPENED + pl.duration(days="day"), amount=random.gamma(4, 8, len(who)).round(2))
    people = pl.DataFrame({"customer": range(customers), "age": random.integers(18, 70, customers)})
    return {"people": people, "orders": orders.filter(pl.col("day") < days).drop("day")}


def tables_of(folder):
    return {path.stem: pl.read_csv(path) for path in folder.glob("*.csv")}


def terms(tables, condition, until=None):
    """Some cohorts of the simulated course; with `until`, as they stood on that day."""
    own = {name: table.filter(condition) for name, table in tables.items() if name != "submissions"}
    own["submissions"] = tables["submissions"].join(own["assessments"], "assessment_id", "semi")
    return own | {name: own[name].filter(pl.col("day") <= until) for name in ("clicks", "submissions") if until}


def written(tables, folder):
    (folder := Path(folder)).mkdir(exist_ok=True)
    for path in folder.glob("*.csv"):
        path.unlink()
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return folder
