"""Prints how many of the flagged have a reason, the commonest first reasons, and what the reasons cost in time.

python benchmarks/reasons.py MODEL DATA, in the folder of the model's store
"""

import sys
import time

import polars as pl

import stagewise
from stagewise.data.sources.opening import Data, as_data

REASONS, SHOWN = 3, 8


def main(model: str, data: Data) -> None:
    scorer = stagewise.load(model).scorer
    scorer.warm_up()
    seconds = []
    for reasons in (0, REASONS):
        started = time.process_time()
        parts, _ = scorer.score(scorer.open(data), reasons)
        seconds.append(time.process_time() - started)
    first = pl.concat(part.table for part in parts).filter("at_risk")["reason_1"]
    print(f"{first.is_not_null().mean():.1%} of the {len(first):,} flagged have a reason.")
    print(f"Scoring takes {seconds[0]:.1f} s of processor time, and {seconds[1]:.1f} s with {REASONS} reasons each.")
    subjects = first.drop_nulls().to_frame().group_by(pl.col("reason_1").str.extract("^(.*?): ").alias("subject"))
    commonest = subjects.agg(pl.len(), pl.first("reason_1")).sort("len", descending=True).head(SHOWN)
    for _, count, example in commonest.iter_rows():
        print(f"{count / len(first):6.1%}  {example}")


if __name__ == "__main__":
    main(sys.argv[1], as_data(sys.argv[2]))
