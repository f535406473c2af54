"""Simulated courses, written as the files that real systems export. No real person is in them."""

from pathlib import Path
from typing import Literal

import numpy as np

from stagewise.data.simulation import course, kdd2015, moodle
from stagewise.errors import StagewiseError, did_you_mean

Layout = Literal["course", "kdd2015", "moodle"]

_WRITERS = {"course": course.write, "kdd2015": kdd2015.write, "moodle": moodle.write}
_FEWEST, _NOTE = 20, "SIMULATED.md"
_MOST = {"course": 200_000, "kdd2015": 10_000_000, "moodle": 50_000}


def simulate(folder: Path, *, layout: Layout = "course", people: int = 3000, seed: int = 0) -> None:
    """Write the files of `people` enrolments. The same arguments give the same files."""
    if layout not in _WRITERS:
        raise StagewiseError(f"The layout is one of {', '.join(_WRITERS)}.{did_you_mean(layout, _WRITERS)}")
    if not _FEWEST <= people <= _MOST[layout]:
        raise StagewiseError(f"The {layout} layout takes {_FEWEST} to {_MOST[layout]:,} people, not {people:,}.")
    note = folder / _NOTE
    if folder.exists() and not note.exists() and (folder.is_file() or any(folder.rglob("*.csv"))):
        raise StagewiseError(
            f"{folder} holds data that is not simulated, which could be overwritten. Name a new folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(f"Simulated by Stagewise ({layout}, {people} enrolments, seed {seed}); no real person is in it.\n")
    _WRITERS[layout](folder, people, np.random.default_rng(seed))
