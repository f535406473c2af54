"""What the commands print when they finish."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from stagewise.evaluation.aims import AIMS
from stagewise.evaluation.metrics import Estimate
from stagewise.report.content import DataCheck, ModelResult, TrainingSummary
from stagewise.stacking.assessment import Evaluation

_LEADERS = 10


def show_training(summary: TrainingSummary, data: str | None = None) -> None:
    models = summary.models
    served = next(model for model in models if model.name == summary.served)
    members = sorted(
        (model for model in models if model.name in served.members), key=lambda model: -(model.weight or 0)
    )
    _print_models(f"Leaderboard: the best {min(_LEADERS, len(models))} of {len(models)} models", models[:_LEADERS])
    _print_stages(models)
    _print_models(f"Members of {served.name}, which is served", members, with_weights=True)
    print()
    if ahead := summary.next_period:
        print(f"Next-term AUC {_with_interval(ahead.auc)}: {ahead.term}, from earlier terms alone.")
        low, high = ahead.forecast.low, ahead.forecast.high
        print(f"Expect {low:.3f} to {high:.3f} in use, nine times in ten, since terms differ.")
    aimed = f"; CV {AIMS[summary.metric].title} {served.aimed_score:.4f}" if served.aimed_score else ""
    held_out = f"; held-out AUC {served.test_auc:.4f}" if served.test_auc else ""
    print(f"CV AUC {served.cv_auc:.4f}{aimed}{held_out}{', on simulated data' if summary.simulated else ''}.")
    if summary.why_no_forecast:
        print(f"That is not a forecast: later data may score well below it. {summary.why_no_forecast}")
    if len(summary.auc_by_cutoff) > 1:
        by_cutoff = ", ".join(f"{day} {auc:.3f}" for day, auc in summary.auc_by_cutoff.items())
        print(f"All that is at the earliest cutoff. By cutoff: {by_cutoff}.")
    print(summary.registration, end="\n\n")
    _print_next_steps(summary, data)


def _print_next_steps(summary: TrainingSummary, data: str | None) -> None:
    model, uri = shlex.quote(summary.reference.removesuffix("@champion")), shlex.quote(f"models:/{summary.reference}")
    simulating = data is None and summary.simulated
    source = "course" if simulating else shlex.quote(data or "DATA")
    steps = {
        "Runs and report": summary.link + " (after `mlflow ui`)" * ("127.0.0.1:5000" in summary.link),
        "Predict": "stagewise simulate course && " * simulating
        + f"stagewise predict {model} --data {source} --out risk.csv",
        "Serve": f"mlflow models serve -m {uri} --env-manager local -p 5001",
    }
    for what, command in steps.items():
        print(f"{what + ':':<17}{command}")


def show_check(check: DataCheck) -> None:
    for part, columns in check.schema.columns.items():
        rows = [
            (name, each.type, each.format, each.unit, each.role or "", each.why, check.ways_to_keep.get(name))
            for name, each in columns.items()
        ]
        _print_table(
            f"Columns of {part}", ["column", "type", "format", "unit", "role", "why", "to keep it"], rows, "left"
        )
    print('\nTo overrule a type or role: --set "columns={NAME: number}", or category, date, id or unused.\n')
    for name, file in check.schema.files.items():
        if saved := [f"{key} {value!r}" for key, value in file.model_dump(exclude={"rows_above"}).items() if value]:
            print(f"File {name!r}: {', '.join(saved)}.")
    print(*check.covered, *check.findings, sep="\n")
    if check.drift:
        print("Drift since training, which is no fault:", *check.drift, sep="\n  ")
    if not (check.findings or check.refusal):
        print("No findings.")


def show_study(aucs: pl.DataFrame, correlations: pl.DataFrame, link: str) -> None:
    _print_table("Mean AUC on part C", aucs.columns, aucs.rows())
    _print_table("Correlation of the base models' probabilities", correlations.columns, correlations.rows())
    print(f"\nRuns and tables: {link}")


def show_backtest(table: pl.DataFrame, link: str) -> None:
    headings = {
        "period": "period", "rows": "rows", "auc": "AUC", "baseline_auc": "one rule", "forecast_low": "forecast from",
        "forecast_high": "to", "calibration_error": "calibration error", "at_risk": "at risk", "flagged": "flagged",
        "reached": "reached", "baseline_reached": "by one rule", "baseline": "the rule's column",
    }  # fmt: skip
    _print_table(
        "Each period, from what was known by its cutoff", list(headings.values()), table[list(headings)].rows()
    )
    print(f"\nRuns and chart: {link}")


def show_evaluation(result: Evaluation) -> None:
    day = f", as of {result.days}" if result.days else ""
    measures = [(name.replace("_", " "), value) for name, value in result.measures.items()]
    _print_table(f"{result.rows:,} rows{day}", ["measure", "value"], [("AUC", _with_interval(result.auc)), *measures])
    if result.periods:
        rows = [(each.name, each.rows, _with_interval(each.auc), each.calibration_error) for each in result.periods]
        _print_table("Each period on its own", ["period", "rows", "AUC", "calibration error"], rows)
    if gain := result.challenger_gain:
        verdict = "it is better" if gain.low > 0 else "it is worse" if gain.high < 0 else "that is within noise"
        print(f"The challenger's AUC less the champion's is {_with_interval(gain)}: {verdict}.")
    findings = [(group, finding) for group in result.groups for finding in group.findings]
    for group, finding in findings:
        print(f"Audit: {group.column} {group.name} is {finding}.")
    if result.groups and not findings:
        print("Audit: no group that is large enough to judge fares clearly worse.")


def _print_stages(models: Sequence[ModelResult]) -> None:
    rows: list[Sequence[object]] = []
    best_so_far: float | None = None
    for stage in sorted({model.stage for model in models}):
        own = [model for model in models if model.stage == stage]
        best = max(own, key=lambda model: model.cv_auc)
        gain = None if best_so_far is None else f"{best.cv_auc - best_so_far:+.5f}"
        rows.append((stage, len(own), best.cv_auc, gain, best.test_auc))
        best_so_far = max(best.cv_auc, best_so_far or 0)
    _print_table("Stages", ["stage", "models", "best CV AUC", "gain", "its held-out AUC"], rows)


def _print_models(title: str, models: Sequence[ModelResult], with_weights: bool = False) -> None:
    rows = [
        (
            m.name,
            m.stage,
            m.family,
            m.cv_auc,
            m.cv_log_loss,
            m.cv_average_precision,
            m.test_auc,
            with_weights and m.weight,
        )
        for m in models
    ]
    scores = ["CV AUC", "CV log loss", "CV average precision", "held-out AUC"]
    _print_table(title, ["model", "stage", "family", *scores, "weight"], rows)


def _print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], justify: Literal["left", "right"] = "right"
) -> None:
    """Columns that are blank throughout are left out, and no text is read as markup."""
    cells = [[_cell(value) for value in row] for row in rows]
    used = [place for place in range(len(header)) if any(row[place] for row in cells)]
    columns = [Column(Text(header[place]), justify=justify if place else "left") for place in used]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        table.add_row(*(Text(row[place]) for place in used))
    print(f"\n{title}")
    Console(width=200).print(table)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.4f} (95% interval {estimate.low:.4f} to {estimate.high:.4f})"
