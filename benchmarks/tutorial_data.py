"""Split OULAD into the tutorial's three folders: past terms, the last term on day 27, and that term when it had ended.

python benchmarks/tutorial_data.py OULAD_DIR OUT_DIR
"""

import sys
from pathlib import Path

import pandas as pd
from tasks import as_exported_on

from stagewise.data.files.finding import stem, tables_in
from stagewise.data.tables.single import read_table

LAST_TERM = "2014J"


def of_terms(tables: dict[str, pd.DataFrame], last: bool) -> dict[str, pd.DataFrame]:
    by_term = {name: table for name, table in tables.items() if "code_presentation" in table}
    chosen = {name: table[(table.code_presentation == LAST_TERM) == last] for name, table in by_term.items()}
    work = tables["studentAssessment"]
    return chosen | {"studentAssessment": work[work.id_assessment.isin(chosen["assessments"].id_assessment)]}


def main(oulad: Path, out: Path) -> None:
    whole = {stem(path): read_table(path).to_pandas() for path in tables_in(oulad)}
    ended = of_terms(whole, last=True)
    for name, tables in {"past": of_terms(whole, last=False), "now": as_exported_on(27, ended), "ended": ended}.items():
        (out / name).mkdir(parents=True, exist_ok=True)
        for each, table in tables.items():
            table.to_parquet(out / name / f"{each}.parquet", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
