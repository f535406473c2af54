"""The benchmark's output folder: for each run, its figures as JSON and its held-out risks."""

import json
from pathlib import Path

import pandas as pd

AUTOGLUON_PRESETS = ("medium", "best", "best_v150")


def files_of(folder: Path, task: str, system: str, budget: int) -> tuple[Path, Path]:
    stem = f"{task}-{system}-{budget}"
    return folder / f"{stem}.json", folder / f"{stem}.npy"


def read_results(folder: Path) -> pd.DataFrame:
    """A row for each run. `entrant` names its column in a table, and ours come first."""
    runs = pd.DataFrame(json.loads(path.read_bytes()) for path in folder.glob("*.json"))
    runs["ours"] = runs.system == "stagewise"
    runs["entrant"] = (runs.budget_s.astype(str) + " s").where(runs.ours, "`" + runs.system + "`")
    runs["risks"] = [files_of(folder, run.task, run.system, run.budget_s)[1] for run in runs.itertuples()]
    order = {system: place for place, system in enumerate(["stagewise", *AUTOGLUON_PRESETS, "flaml"])}
    return runs.assign(place=runs.system.map(order)).sort_values(["place", "budget_s"], ignore_index=True)
