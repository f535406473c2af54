"""The public data sets as they stood on a given day, for the scripts that try the checks on them."""

import datetime
import shutil
from pathlib import Path

import polars as pl

from stagewise.recipe import Recipe
from stagewise.workflows.settings import read_recipe

Tables = dict[str, pl.DataFrame]

RECIPES = Path(__file__).parent / "recipes"
PRESENTATION = ["code_module", "code_presentation"]
# The file, its name in an export, and the moment of each row.
CUSTOMER_LOGS = {
    "retail": ("online_retail/online_retail.parquet", "online_retail", pl.col("InvoiceDate")),
    "grocery": ("complete_journey/transactions.parquet", "transactions", pl.col("transaction_timestamp")),
    "game": ("game/plays.parquet", "plays", pl.from_epoch("time")),
}


def recipe_of(name: str, **changes: object) -> Recipe:
    own = RECIPES / f"{name}.yaml"
    return read_recipe(own if own.exists() else name, None, changes)


def write(tables: Tables, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet", compression="uncompressed")
    return folder


def oulad(data: Path) -> Tables:
    return {path.stem: pl.read_parquet(path) for path in (data / "oulad").glob("*.parquet")}


def oulad_where(tables: Tables, condition: pl.Expr) -> Tables:
    own = {name: table.filter(condition) for name, table in tables.items() if name != "studentAssessment"}
    return own | {"studentAssessment": tables["studentAssessment"].join(own["assessments"], "id_assessment", "semi")}


def oulad_on(tables: Tables, day: int) -> Tables:
    left = pl.col("date_unregistration")
    return tables | {
        "studentInfo": tables["studentInfo"].drop("final_result"),
        "studentRegistration": tables["studentRegistration"].with_columns(pl.when(left <= day).then(left)),
        "studentVle": tables["studentVle"].filter(pl.col("date") <= day),
        "studentAssessment": tables["studentAssessment"].filter(pl.col("date_submitted") <= day),
    }


def kdd(data: Path, name: str) -> Tables:
    if name == "kdd_daily":
        folder = data / "kddcup2015/daily_counts_31_courses"
        log = pl.read_parquet(folder / "daily_counts.parquet").with_columns(pl.col("date").str.to_date())
        return {"daily_counts": log} | {each: _csv(folder / f"{each}.csv") for each in ("enrollments", "date")}
    folder = data / "kddcup2015/log_10_courses"
    truth = pl.read_csv(folder / "truth_train.csv", has_header=False, new_columns=["enrollment_id", "dropout"])
    tables = {each: _csv(folder / f"{each}.csv") for each in ("enrollment_train", "date", "object")}
    return tables | {"log_train": _csv(folder / "log_train.csv.gz"), "truth_train": truth}


def kdd_courses(tables: Tables, courses: list[str]) -> Tables:
    name = "enrollments" if "enrollments" in tables else "enrollment_train"
    people = tables[name].filter(pl.col("course_id").is_in(courses))
    return {
        name: table.join(people, "enrollment_id", "semi") if "enrollment_id" in table.columns else table
        for name, table in tables.items()
    }


def month_ends(data: Path, name: str) -> list[datetime.date]:
    path, _, moment = CUSTOMER_LOGS[name]
    first, last = pl.read_parquet(data / path).select(a=moment.min().dt.date(), b=moment.max().dt.date()).row(0)
    return [day for day in pl.date_range(first, last, eager=True).dt.month_end().unique().sort() if day <= last]


def customers_on(data: Path, name: str, day: datetime.date) -> Tables:
    path, table, moment = CUSTOMER_LOGS[name]
    log = pl.read_parquet(data / path).filter(moment.dt.date() <= day)
    people = {"households": log.select("household_id").unique().sort("household_id")} if name == "grocery" else {}
    return {table: log} | people


def _csv(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, try_parse_dates=True, null_values="null", infer_schema_length=None)
