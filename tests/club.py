"""A simulated club with every kind of dated table, and a recipe that uses them all."""

import datetime

import numpy as np
import polars as pl

OPENED = datetime.datetime(2024, 1, 1)
RECIPE = {
    "name": "club",
    "people": {
        "file": "members",
        "key": "member",
        "joined_at": "joined",
        "derive": {"is_young": "age < 30"},
        "join": {"file": "coaches", "time": "since", "by": "team"},
    },
    "label": {"log": "orders", "where": "kind = 'refund'", "within": "20d"},
    "look_back": "60d",
    "history": {
        "plans": {"file": "plans", "time": "changed", "features": {"dearest fee": {"max": "fee", "last": "200d"}}}
    },
    "logs": {
        "orders": {
            "file": "orders",
            "join": {"file": "prices", "time": "since"},
            "derive": {"net": "units * price"},
            "where": "not is_test",
            "time": "time",
            "event": "kind",
            "object": "item",
            "values": "net",
            "known_after": "2d",
            "features": {
                "refunded in 30 days": {"sum": "net", "where": "kind = 'refund'", "last": "30d"},
                "refunds": {"count": True, "where": "kind = 'refund'", "last": "100d"},
                "days since a refund": {"days_since": "kind = 'refund'"},
                "items": {"distinct": "item"},
                "last kind": {"latest": "kind"},
                "spread": {"std": "net"},
            },
        }
    },
}
OWN_ROWS = {"people.file": "rows", "cutoff": {"column": "cutoff"}, "label": {"column": "label"}}
TIMES = {"orders": "time", "plans": "changed", "coaches": "since", "prices": "since"}


def club(members=150, days=240, seed=0):
    random = np.random.default_rng(seed)

    def moments(count, first=0, last=days):
        seconds = random.integers(first * 86_400, last * 86_400, count)
        return pl.Series([OPENED + datetime.timedelta(seconds=int(each)) for each in seconds])

    def table(count, **columns):
        return pl.DataFrame({name: random.choice(each, count) for name, each in columns.items()})

    people = table(members, age=range(18, 70)).with_columns(member=np.arange(members), joined=moments(members, 0, 90))
    orders = table(50 * members, member=members, item=list("abcdef"), units=[1, 2, 3], is_test=[False] * 9 + [True])
    is_refund = random.random(len(orders)) < random.beta(1, 4, members)[orders["member"]]
    orders = orders.with_columns(time=moments(len(orders)), kind=np.where(is_refund, "refund", "sale"))
    plans = table(4 * members, member=members, plan=["basic", "plus"], fee=[5, 9, 20], team=["red", "blue", "green"])
    coaches = table(30, team=["red", "blue", "green"], rating=range(1, 6))
    rows = pl.concat(
        [people.with_columns(cutoff=moments(members, 100 + 40 * each, 140 + 40 * each)) for each in range(3)]
    )
    return {
        "members": people,
        "rows": rows.sample(fraction=1, shuffle=True, seed=seed).with_columns(label=random.integers(0, 2, len(rows))),
        "orders": orders.join(people, "member").filter(pl.col("time") > pl.col("joined")).drop("age", "joined"),
        "plans": plans.with_columns(changed=moments(len(plans))),
        "coaches": coaches.with_columns(since=moments(30).dt.date()),
        "prices": table(60, item=list("abcdef"), price=[1.5, 2.0, 8.0]).with_columns(since=moments(60, -60)),
    }


def as_rows(tables, rows):
    """The request for these rows, with all that is known of their members, even from later days."""

    def sent(table):
        return table.with_columns(pl.selectors.temporal().dt.to_string("iso:strict")).to_dicts()

    prices = tables["prices"].sort("since")
    orders = (
        tables["orders"]
        .sort("time")
        .join_asof(prices, left_on="time", right_on="since", by="item", check_sortedness=False)
    )
    found = sent(rows)
    for row, until in zip(found, rows["until"], strict=True):
        plans = tables["plans"].filter(member=row["member"]).sort("changed")
        team = plans.filter(pl.col("changed") <= until)["team"].last()
        row["orders"] = sent(orders.filter(member=row["member"]).drop("member", "since"))
        row["plans"], row["coaches"] = sent(plans), sent(tables["coaches"].filter(pl.col("team").eq_missing(team)))
    return found
