"""A year of a simulated subscription business, as an SQLite file: customers, their sessions, payments and plans."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.simulation.writing import write_database

_FIRST_DAY, _DAYS, _MONTH = np.datetime64("2024-07-01", "us"), 365, 30
_PLANS, _PRICES = pl.Series(["basic", "plus", "premium"]), np.array([9.0, 19.0, 39.0])
_CHANNELS = pl.Series(["search", "referral", "advert"])
_FEATURES = pl.Series(["editor", "reports", "sharing", "help"])


def write(folder: Path, people: int, rng: Generator) -> None:
    # The arrays have a row for each customer, and a column for each day.
    day = np.arange(_DAYS)
    joined, channel = rng.integers(-300, _DAYS - 5, (people, 1)), rng.integers(len(_CHANNELS), size=(people, 1))
    interest = _interest(day - joined, rng) - 0.3 * (channel == 2)
    plan = _plans(interest, day > joined, rng)
    is_billed = (day >= joined) & ((day - joined) % _MONTH == 0)
    fails = is_billed & (rng.random(plan.shape) < rng.beta(0.6, 6, (people, 1)))
    # People cancel when their interest has gone, after a failed payment, and after moving to a cheaper plan.
    strain = -1.6 * np.maximum(interest, -2.5) + 2.5 * _lately(fails) + _lately(np.diff(plan, prepend=plan[:, :1]) < 0)
    cancels = (day > joined) & (rng.random(plan.shape) < 0.0003 * np.exp(strain))
    left = np.where(cancels.any(axis=1), cancels.argmax(axis=1), _DAYS)[:, None]
    is_customer = (day >= joined) & (day < left)

    number = pl.row_index("customer_id").cast(pl.Int64) + 1
    customers = pl.DataFrame(
        {
            "signed_up": _moments(joined[:, 0]),
            "cancelled": _moments(left[:, 0]).set(pl.Series(left[:, 0] == _DAYS), None),
            "channel": _CHANNELS.gather(channel[:, 0]),
            "is_test": (rng.random(people) < 0.02).astype(int),
        }
    ).select(number, pl.format("Customer {}", number).alias("name"), pl.all())
    tables = {
        "customers": customers.cast({pl.Datetime: pl.Date}),
        "plan_changes": _plan_changes(plan, joined, is_customer),
        "sessions": _sessions(interest, is_customer, rng),
        "payments": _payments(plan, is_billed & is_customer, fails, rng),
    }
    write_database(folder / "shop.db", tables)


def _interest(tenure: Ints, rng: Generator) -> Floats:
    """It wanders, and for some it drains away from a day of their own."""
    people = len(tenure)
    turning = rng.integers(-30, 3 * _DAYS, (people, 1))
    draining = np.clip((np.arange(_DAYS) - turning) / 40, 0, 2.5) * (turning > -tenure[:, :1])
    return rng.normal(0.2, 0.6, (people, 1)) + rng.normal(0, 0.03, tenure.shape).cumsum(axis=1) - draining


def _plans(interest: Floats, may_change: Mask, rng: Generator) -> Ints:
    """The keen move up, and the others down."""
    steps = (may_change & (rng.random(interest.shape) < 0.002)) * np.sign(interest).astype(int)
    return np.clip(rng.choice(3, (len(steps), 1), p=[0.4, 0.4, 0.2]) + steps.cumsum(axis=1), 0, len(_PLANS) - 1)


def _lately(happens: Mask) -> Mask:
    """Whether it happened in the last 45 days."""
    so_far = happens.cumsum(axis=1)
    return so_far > np.pad(so_far, ((0, 0), (45, 0)))[:, :_DAYS]


def _plan_changes(plan: Ints, joined: Ints, is_customer: Mask) -> pl.DataFrame:
    """With the plan that each customer signed up for."""
    row, day = np.nonzero(is_customer & (np.diff(plan, prepend=plan[:, :1]) != 0))
    row, day = np.r_[np.arange(len(plan)), row], np.r_[joined[:, 0], day]
    return _entries("change_id", row, changed_at=_moments(day), plan=_PLANS.gather(plan[row, np.maximum(day, 0)]))


def _sessions(interest: Floats, is_customer: Mask, rng: Generator) -> pl.DataFrame:
    counts = rng.poisson(0.25 * np.exp(0.8 * interest) * is_customer)
    row, day = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), _DAYS)
    return _entries(
        "session_id",
        row,
        started_at=_moments(day + rng.uniform(0.25, 1, len(row))),
        feature=_FEATURES.gather(rng.choice(len(_FEATURES), len(row), p=[0.5, 0.25, 0.15, 0.1])),
        minutes=pl.Series(np.ceil(rng.lognormal(2.3 + 0.3 * interest[row, day], 0.7)).astype(int)),
    )


def _payments(plan: Ints, is_billed: Mask, fails: Mask, rng: Generator) -> pl.DataFrame:
    row, day = np.nonzero(is_billed)
    return _entries(
        "payment_id",
        row,
        charged_at=_moments(day + 0.25),
        status=pl.Series(np.where(fails[row, day], "failed", "paid")),
        price=pl.Series(_PRICES[plan[row, day]]),
        discount=pl.Series(5.0 * (rng.random(len(row)) < 0.1)),
    )


def _entries(key: str, row: Ints, **columns: pl.Series) -> pl.DataFrame:
    """Numbered in the order of the first column, which is their time."""
    entries = pl.DataFrame({"customer_id": row + 1, **columns})
    return entries.sort(next(iter(columns)), maintain_order=True).with_row_index(key, offset=1)


def _moments(days: Floats | Ints) -> pl.Series:
    return pl.Series(_FIRST_DAY + (days * 86_400).astype("timedelta64[s]"))
