"""The benchmark's tasks: which rows train, which rows test, and what the label is.

    python benchmarks/tasks.py DATA_DIR OUT_DIR

DATA_DIR holds oulad/ (Parquet), kddcup2015/daily_counts_31_courses/ and tables/; see docs/performance.md.

Writes OUT_DIR/<task>/train.csv and test.csv, with the label in `label` (1 = positive).
A log task also gets the folders train/ and test/, in the publisher's layout. train/ holds whole terms, events
after the cutoff included. test/ is the export as it stood on the cutoff day: no outcome and no later event.
Its train.csv and test.csv list who is to be scored, with the answers. No split needs a random generator.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

OULAD_KEY = ["code_module", "code_presentation", "id_student"]
OULAD_LAST_DAYS = (13, 27, 41, 55)
KDD_DAILY = "kddcup2015/daily_counts_31_courses"
COMPARED = ("uci_dropout", "online_shoppers", "credit_default", "bank", "adult", "oulad_day27", "kdd_daily")

Task = tuple[str, pd.DataFrame, pd.Series]  # name, rows, True where the row is held out


def has_logs(task: Path) -> bool:
    return (task / "train").is_dir()


def oulad_cutoff(task: Path) -> int | None:
    return int(task.name.split("_")[1].removeprefix("day")) if task.name.startswith("oulad") else None


def table(name: str, path: Path, target: str, positive: object, sep: str = ",", drop: tuple[str, ...] = ()) -> Task:
    rows = pd.read_csv(path, sep=sep).rename(columns=str.strip).drop(columns=list(drop))
    rows["label"] = (rows.pop(target) == positive).astype(int)
    return name, rows, pd.Series(rows.index % 4 == 0)


def oulad(data: Path, last_day: int) -> pd.DataFrame:
    """Students who are registered at the end of `last_day`; positive = later fails or withdraws."""
    rows = pd.read_parquet(data / "oulad/studentInfo.parquet").merge(
        pd.read_parquet(data / "oulad/studentRegistration.parquet"), on=OULAD_KEY
    )
    left = rows.pop("date_unregistration") <= last_day
    rows = rows[~left & ~(rows.date_registration > last_day)].copy()
    rows["label"] = rows.pop("final_result").isin(["Fail", "Withdrawn"]).astype(int)
    return rows


def write(out: Path, task: Task) -> None:
    name, rows, held_out = task
    (out / name).mkdir(parents=True, exist_ok=True)
    rows[~held_out].to_csv(out / name / "train.csv", index=False)
    rows[held_out].to_csv(out / name / "test.csv", index=False)
    print(
        f"{name}: {(~held_out).sum()} train, {held_out.sum()} test, {rows.label.mean():.3f} positive", file=sys.stderr
    )


def write_oulad(data: Path, out: Path, name: str, last_day: int, held_out: Callable[[pd.DataFrame], pd.Series]) -> None:
    rows = oulad(data, last_day)
    write(out, (name, rows, held_out(rows)))
    whole = {path.stem: pd.read_parquet(path) for path in (data / "oulad").glob("*.parquet")}
    work = whole["studentAssessment"]
    work_term = work.merge(whole["assessments"], how="left", on="id_assessment")
    for part, is_test in (("train", False), ("test", True)):
        tables = dict(whole, studentAssessment=work[held_out(work_term) == is_test])
        for each in ("studentInfo", "studentRegistration", "studentVle"):
            tables[each] = whole[each][held_out(whole[each]) == is_test]
        (out / name / part).mkdir(exist_ok=True)
        for each, frame in (as_exported_on(last_day, tables) if is_test else tables).items():
            frame.to_parquet(out / name / part / f"{each}.parquet", index=False)


def as_exported_on(day: int, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    registered = tables["studentRegistration"].query("~(date_registration > @day)")
    left = registered.date_unregistration
    return tables | {
        "studentInfo": tables["studentInfo"].merge(registered[OULAD_KEY]).drop(columns="final_result"),
        "studentRegistration": registered.assign(date_unregistration=left.where(left <= day)),
        "studentVle": tables["studentVle"].query("date <= @day"),
        "studentAssessment": tables["studentAssessment"].query("date_submitted <= @day"),
    }


def write_kdd_daily(data: Path, out: Path) -> None:
    source = data / KDD_DAILY
    people, log = pd.read_csv(source / "enrollments.csv"), pd.read_parquet(source / "daily_counts.parquet")
    write(out, ("kdd_daily", people.rename(columns={"dropout": "label"}), people.enrollment_id % 4 == 0))
    for part, is_test in (("train", False), ("test", True)):
        folder = out / "kdd_daily" / part
        folder.mkdir(exist_ok=True)
        rows = people[(people.enrollment_id % 4 == 0) == is_test]
        rows.drop(columns=["dropout"] if is_test else []).to_csv(folder / "enrollments.csv", index=False)
        log[(log.enrollment_id % 4 == 0) == is_test].to_parquet(folder / "daily_counts.parquet", index=False)
        shutil.copyfile(source / "date.csv", folder / "date.csv")


def main(data: Path, out: Path) -> None:
    files = data / "tables"
    write(out, table("uci_dropout", files / "uci_dropout.csv", "Target", "Dropout", sep=";"))
    write(out, table("online_shoppers", files / "online_shoppers.csv", "Revenue", True))
    write(out, table("credit_default", files / "credit_default.csv", "default_payment_next_month", 1, drop=("ID",)))
    write(out, table("bank", files / "bank-full.csv", "y", "yes", sep=";", drop=("duration",)))
    write(out, table("adult", files / "adult.csv", "class", ">50K"))
    for day in OULAD_LAST_DAYS:
        write_oulad(data, out, f"oulad_day{day}", day, lambda rows: rows.id_student % 4 == 0)
    write_oulad(data, out, "oulad_day27_next_term", 27, lambda rows: rows.code_presentation == "2014J")
    write_kdd_daily(data, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
