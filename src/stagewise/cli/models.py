"""The commands that use and look after registered models."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options
from stagewise.cli.options import app


@app.command()
def predict(
    model: options.ModelName,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="A .csv, .parquet, .xlsx or .html file.")],
    as_of: options.AsOf = None,
    reasons: Annotated[int, typer.Option(help="How many reasons to give for each person.")] = 0,
    top: options.Top = None,
    per_cohort: Annotated[bool, typer.Option("--per-cohort", help="Apply --top within each cohort.")] = False,
    previous: Annotated[Path | None, typer.Option(help="The last list, to show each risk's change.")] = None,
) -> None:
    """Write each person's risk, from 0 to 1, and whether they are at risk."""
    from stagewise.workflows import predict as workflow

    wanted = workflow.ListOptions.parse(as_of, reasons, top, per_cohort)
    table = workflow.write_predictions(workflow.load_scorer(model), data, wanted, out, previous)
    print(f"Wrote {table.height:,} rows to {out}; {table['at_risk'].sum():,} rows are flagged as at risk.")


@app.command()
def evaluate(model: options.ModelName, data: options.Data, top: options.Top = None) -> None:
    """Measure a model on newly labelled data, with the challenger beside the champion."""
    from stagewise.report.terminal import show_evaluation
    from stagewise.workflows import evaluate as workflow

    for result in workflow.evaluate(model, data, top):
        show_evaluation(result)


@app.command()
def refresh(name: options.Name, data: options.Data, as_of: options.AsOf = None) -> None:
    """Register a new term's cohort statistics as a new version, without retraining."""
    from stagewise.workflows import refresh as workflow

    print(workflow.refresh(name, data, as_of) or "The model knows every cohort in this data; nothing was registered.")


@app.command()
def promote(
    name: options.Name, version: Annotated[str | None, typer.Argument(help="By default the challenger.")] = None
) -> None:
    """Make a version the champion. This is also the way to roll back."""
    from stagewise.tracking import aliases
    from stagewise.tracking.opening import opened_store

    with opened_store() as store:
        champion, before = aliases.promote(store, name, version)
    undo = f" To roll back: stagewise promote {shlex.quote(name)} {before}" if before not in (None, champion) else ""
    print(f"Version {champion} of {name} is the champion.{undo}")


@app.command()
def prune(
    name: options.Name,
    everything: Annotated[bool, typer.Option("--all", help="Also remove the latest training's models.")] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Also remove earlier reports, and every version but the champion.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
) -> None:
    """Remove old pool models, and the ids and labels in their runs. Registered stacks stay, unless --forget."""
    from stagewise.tracking.forgetting import Forgetting
    from stagewise.tracking.opening import opened_store
    from stagewise.tracking.pruning import Pruning

    with opened_store() as store:
        pruning = Forgetting.plan(store, name, everything) if forget else Pruning.plan(store, name, everything)
        print(pruning, flush=True)
        if not dry_run and pruning and (not sys.stdin.isatty() or typer.confirm("Go on?")):
            pruning.carry_out()
            print("Removed.")


@app.command()
def runs(name: options.Name) -> None:
    """Print the address of a model's runs in MLflow's pages, sorted by CV AUC."""
    from stagewise.tracking import versions
    from stagewise.tracking.opening import opened_store
    from stagewise.tracking.runs import existing_run

    with opened_store() as store:
        print(existing_run(store, str(versions.find(store, f"{name}@latest").run_id)).link)
