"""What a user would do instead on OULAD: Featuretools' deep feature synthesis, with its default primitives.

    python featuretools_peer.py FOLDER LAST_DAY

FOLDER holds OULAD's tables as Parquet. Prints the cost of going from there to features, as JSON.
Use an environment of its own: pip install featuretools==1.31.0 "pandas<3" pyarrow "setuptools<80"
"""

import sys
import warnings
from pathlib import Path

import featuretools as ft
import pandas as pd
import pyarrow.dataset  # noqa: F401  (pandas would import it while the clock runs)
from stopwatch import report

KEY = ["code_module", "code_presentation", "id_student"]

Logs = dict[str, tuple[pd.DataFrame, str]]  # by name: events with a `row` column, and the column of their type


def present(folder: Path, last_day: int) -> pd.DataFrame:
    """Those who had joined and not left."""
    people = pd.read_parquet(folder / "studentInfo.parquet")
    people = people.merge(pd.read_parquet(folder / "studentRegistration.parquet"))
    people = people[~(people["date_unregistration"] <= last_day) & ~(people["date_registration"] > last_day)]
    return people.drop(columns=["date_unregistration", "final_result"]).reset_index(drop=True).reset_index(names="row")


def logs_of(folder: Path, people: pd.DataFrame, last_day: int) -> Logs:
    keys = people[[*KEY, "row"]]
    clicks = pd.read_parquet(folder / "studentVle.parquet", filters=[("date", "<=", last_day)])
    clicks = clicks.merge(pd.read_parquet(folder / "vle.parquet", columns=["id_site", "activity_type"]))
    clicks = clicks.merge(keys).drop(columns=KEY).astype({"id_site": "category"})
    work = pd.read_parquet(folder / "studentAssessment.parquet", filters=[("date_submitted", "<=", last_day)])
    work = work.merge(pd.read_parquet(folder / "assessments.parquet"))
    work = work.merge(keys).drop(columns=[*KEY, "id_assessment"])
    return {"clicks": (clicks, "activity_type"), "work": (work, "assessment_type")}


def synthesize(people: pd.DataFrame, logs: Logs) -> pd.DataFrame:
    entities = ft.EntitySet().add_dataframe(people[["row"]].copy(), "people", index="row")
    for name, (events, kind) in logs.items():
        entities.add_dataframe(events, name, index="event_id", make_index=True, logical_types={kind: "categorical"})
        entities.add_relationship("people", "row", name, "row")
        entities.add_interesting_values(dataframe_name=name, values={kind: list(events[kind].unique())})
    features, _ = ft.dfs(entityset=entities, target_dataframe_name="people", where_primitives=["count", "sum", "max"])
    return people.join(features, on="row").drop(columns=["row", "id_student"])


def feature_table(folder: Path, last_day: int) -> pd.DataFrame:
    people = present(folder, last_day)
    return synthesize(people, logs_of(folder, people, last_day))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report(lambda: feature_table(Path(sys.argv[1]), int(sys.argv[2])).shape)
