"""What a user would do instead on a log task: Featuretools' deep feature synthesis, with its default primitives.

    python featuretools_peer.py cost FOLDER LAST_DAY     # from OULAD's tables to features, as JSON
    python featuretools_peer.py table DATA_DIR TASK_DIR  # writes the task as a plain table for peer.py: TASK_DIR_ft

Use an environment of its own: pip install featuretools==1.31.0 "pandas<3" pyarrow "setuptools<80"
"""

import sys
import warnings
from pathlib import Path

import featuretools as ft
import pandas as pd
import pyarrow.dataset  # noqa: F401  (pandas would import it while the clock runs)
from stopwatch import report
from tasks import KDD_DAILY, oulad_cutoff
from tasks import OULAD_KEY as KEY

Logs = dict[str, tuple[pd.DataFrame, str]]  # by name: events with a `row` column, and the column of their type


def present(folder: Path, last_day: int) -> pd.DataFrame:
    """Those who had joined and not left."""
    people = pd.read_parquet(folder / "studentInfo.parquet")
    people = people.merge(pd.read_parquet(folder / "studentRegistration.parquet"))
    people = people[~(people["date_unregistration"] <= last_day) & ~(people["date_registration"] > last_day)]
    return people.drop(columns=["date_unregistration", "final_result"]).reset_index(drop=True).reset_index(names="row")


def oulad_logs(folder: Path, people: pd.DataFrame, last_day: int) -> Logs:
    keys = people[[*KEY, "row"]]
    clicks = pd.read_parquet(folder / "studentVle.parquet", filters=[("date", "<=", last_day)])
    clicks = clicks.merge(pd.read_parquet(folder / "vle.parquet", columns=["id_site", "activity_type"]))
    clicks = clicks.merge(keys).drop(columns=KEY).astype({"id_site": "category"})
    work = pd.read_parquet(folder / "studentAssessment.parquet", filters=[("date_submitted", "<=", last_day)])
    work = work.merge(pd.read_parquet(folder / "assessments.parquet"))
    work = work.merge(keys).drop(columns=[*KEY, "id_assessment"])
    return {"clicks": (clicks, "activity_type"), "work": (work, "assessment_type")}


def kdd_logs(folder: Path, people: pd.DataFrame) -> Logs:
    log = pd.read_parquet(folder / "daily_counts.parquet").merge(people[["enrollment_id", "course_id", "row"]])
    log = log.merge(pd.read_csv(folder / "date.csv"))
    log["day"] = (pd.to_datetime(log["date"]) - pd.to_datetime(log["from"])).dt.days
    return {"log": (log[["row", "day", "event", "count"]].copy(), "event")}


def synthesize(people: pd.DataFrame, logs: Logs) -> pd.DataFrame:
    entities = ft.EntitySet().add_dataframe(people[["row"]].copy(), "people", index="row")
    for name, (events, kind) in logs.items():
        entities.add_dataframe(events, name, index="event_id", make_index=True, logical_types={kind: "categorical"})
        entities.add_relationship("people", "row", name, "row")
        entities.add_interesting_values(dataframe_name=name, values={kind: list(events[kind].unique())})
    features, _ = ft.dfs(entityset=entities, target_dataframe_name="people", where_primitives=["count", "sum", "max"])
    return people.join(features, on="row").drop(columns=["row", "id_student", "enrollment_id"], errors="ignore")


def oulad_features(folder: Path, last_day: int) -> pd.DataFrame:
    people = present(folder, last_day)
    return synthesize(people, oulad_logs(folder, people, last_day))


def write_table(data: Path, task: Path) -> None:
    parts = [pd.read_csv(task / f"{part}.csv").assign(part=part) for part in ("train", "test")]
    people, day = pd.concat(parts, ignore_index=True).reset_index(names="row"), oulad_cutoff(task)
    logs = oulad_logs(data / "oulad", people, day) if day else kdd_logs(data / KDD_DAILY, people)
    (folder := task.with_name(f"{task.name}_ft")).mkdir(exist_ok=True)
    for part, rows in synthesize(people, logs).groupby("part"):
        rows.drop(columns="part").to_csv(folder / f"{part}.csv", index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    match sys.argv[1:]:
        case ["cost", folder, last_day]:
            report(lambda: oulad_features(Path(folder), int(last_day)).shape)
        case ["table", data, task]:
            write_table(Path(data), Path(task))
        case _:
            sys.exit(__doc__)
