"""Simulated students and customers, written as the files that real systems export. No real person is in them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stagewise.data.simulation import (
    canvas,
    course,
    kdd2015,
    moodle,
    moodle_database,
    openedx,
    oulad,
    subscriptions,
    xapi,
)
from stagewise.errors import StagewiseError, did_you_mean


class Layout(NamedTuple):
    write: Callable[[Path, int, np.random.Generator], None]
    most_people: int
    files: tuple[str, ...] = ()  # what it could overwrite, apart from CSV files


LAYOUTS = {
    "course": Layout(course.write, 200_000),
    "oulad": Layout(oulad.write, 200_000),
    "kdd2015": Layout(kdd2015.write, 10_000_000),
    "moodle": Layout(moodle.write, 50_000),
    "moodle_database": Layout(moodle_database.write, 20_000, ("moodle.db",)),
    "openedx": Layout(openedx.write, 20_000, ("*.log.gz", "*.sql")),
    "xapi": Layout(xapi.write, 20_000, ("statements*",)),
    "canvas": Layout(canvas.write, 20_000, ("part-*",)),
    "subscriptions": Layout(subscriptions.write, 20_000, ("shop.db",)),
}
_FEWEST, _NOTE = 20, "SIMULATED.md"


def simulate(folder: Path, *, layout: str = "course", people: int = 3000, seed: int = 0) -> None:
    """Write the files of `people` enrolments or customers. The same arguments give the same files."""
    if layout not in LAYOUTS:
        raise StagewiseError(f"The layout is one of {', '.join(LAYOUTS)}.{did_you_mean(layout, LAYOUTS)}")
    write, most, files = LAYOUTS[layout]
    if not _FEWEST <= people <= most:
        raise StagewiseError(f"The {layout} layout takes {_FEWEST} to {most:,} people, not {people:,}.")
    note = folder / _NOTE
    if folder.is_file() or (not note.exists() and any(any(folder.rglob(each)) for each in ("*.csv", *files))):
        raise StagewiseError(
            f"{folder} holds data that is not simulated, which could be overwritten. Name a new folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(f"Simulated by Stagewise ({layout}, {people} people, seed {seed}); no real person is in it.\n")
    write(folder, people, np.random.default_rng(seed))
