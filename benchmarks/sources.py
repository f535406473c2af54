"""The feature step from PostgreSQL, against only fetching the same rows with `pandas.read_sql`.

    python benchmarks/sources.py OULAD_DIR [--repeats 3]

It loads OULAD's Parquet files into a PostgreSQL of its own on loopback, and into SQLite, and stops unless the features
from both, and from frames, equal those from the files. Each timed run is a fresh process, whose clock starts after the
imports.
"""

import argparse
import io
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from stopwatch import Cost, measure, report

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))
OULAD_TABLES = ("studentInfo", "studentRegistration", "studentVle", "vle", "studentAssessment", "assessments")


def feature_step(data: str) -> None:
    from stagewise import feature_table

    report(lambda: feature_table("oulad", data).shape)


def read_sql(url: str) -> None:
    import pandas as pd
    import sqlalchemy as sa

    def fetch() -> tuple[int, int]:
        with sa.create_engine(url).connect() as connection:
            tables = [pd.read_sql(f'select * from "{name}"', connection) for name in OULAD_TABLES]
        return sum(map(len, tables)), max(table.shape[1] for table in tables)

    report(fetch)


def load_and_compare(folder: Path, url: str, scratch: str) -> None:
    import pandas as pd
    import polars as pl
    from databases import connected, filled

    from stagewise import feature_table

    tables = {name: pl.read_parquet(folder / f"{name}.parquet") for name in OULAD_TABLES}
    sqlite = f"sqlite:///{scratch}/oulad.db"
    for each in (url, sqlite):
        filled(each, {name: table.clear() for name, table in tables.items()})
    with connected(url) as server, connected(sqlite) as file:
        for name, table in tables.items():
            server.connection.cursor().copy_expert(
                f'copy "{name}" from stdin csv header', io.StringIO(table.write_csv())
            )
            marks = ", ".join("?" * table.width)
            file.connection.cursor().executemany(f'insert into "{name}" values ({marks})', table.iter_rows())
        server.exec_driver_sql("analyze")

    def features(data: object) -> pd.DataFrame:
        """PostgreSQL keeps rows in an order of its own."""
        return feature_table("oulad", data).set_index(["code_module", "code_presentation", "id_student"]).sort_index()

    expected, in_pandas = features(folder), {name: table.to_pandas() for name, table in tables.items()}
    for source, data in {"Polars": tables, "pandas": in_pandas, "SQLite": sqlite, "PostgreSQL": url}.items():
        pd.testing.assert_frame_equal(features(data), expected, check_exact=True)
        print(f"{source}: the same {expected.shape[0]:,} x {expected.shape[1]} values as from Parquet.", flush=True)


def cost_of(step: str, data: object) -> Cost:
    program = f"import sys; sys.path.insert(0, sys.argv[1]); import sources; sources.{step}(sys.argv[2])"
    return measure(sys.executable, "-c", program, HERE, data)


def main() -> None:
    from databases import postgresql

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("oulad", type=Path, help="the folder of OULAD's tables, as Parquet")
    parser.add_argument("--repeats", type=int, default=3, help="of each run; the quickest counts")
    options = parser.parse_args()
    with postgresql() as url, tempfile.TemporaryDirectory() as scratch:
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(load_and_compare, options.oulad, url, scratch).result()
        steps = {
            "`pandas.read_sql`": ("read_sql", url),
            "features from PostgreSQL": ("feature_step", url),
            "features from Parquet": ("feature_step", options.oulad),
        }
        runs = [{name: cost_of(*step) for name, step in steps.items()} for _ in range(options.repeats)]
    best = {name: min((run[name] for run in runs), key=lambda cost: cost.seconds) for name in steps}
    print("\n| step | rows | seconds | peak MB | time, against `read_sql` |\n|---|--:|--:|--:|--:|")
    for name, cost in best.items():
        ratio = cost.seconds / best["`pandas.read_sql`"].seconds
        print(f"| {name} | {cost.rows:,} | {cost.seconds:.1f} | {cost.peak_mb:,.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
