"""The commands that use and look after registered models."""

import shlex
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from stagewise.cli import options
from stagewise.cli.options import app
from stagewise.cli.outcome import reported
from stagewise.data.databases.address import place_of
from stagewise.errors import StagewiseError


@app.command()
def predict(
    model: options.ModelName,
    data: options.Data,
    out: Annotated[str, typer.Option(metavar="FILE|URL", help="A .csv, .parquet, .xlsx or .html file, or URL#table.")],
    reasons: Annotated[int, typer.Option(help="How many reasons to give for each person.")] = 0,
    top: options.Top = None,
    per_cohort: Annotated[bool, typer.Option("--per-cohort", help="Apply --top within each cohort.")] = False,
    per: Annotated[str | None, typer.Option(metavar="COL", help="Apply --top for each adviser in this column.")] = None,
    value: Annotated[str | None, typer.Option(metavar="COL", help="Rank by risk times this column or feature.")] = None,
    split_by: Annotated[
        str | None, typer.Option(metavar="COL", help="Also write a file for each adviser in this column.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Hold back this share of the flagged, such as 10%.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="List only the people who meet this condition.")
    ] = None,
    previous: Annotated[
        str | None, typer.Option(metavar="FILE|URL", help="The last list, to show what has changed.")
    ] = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Write each person's risk, from 0 to 1, and whether they are at risk."""
    from stagewise.report.list_summary import list_facts, list_in_words
    from stagewise.workflows import predict as workflow

    with reported("predict", as_of, accept, json) as outcome:
        wanted = workflow.ListOptions.parse(
            reasons, top, per_cohort, control, value=value, per=per, split_by=split_by, where=where
        )
        source, target, earlier = place_of(data), place_of(out), options.place_if_given(previous)
        scorer = workflow.load_scorer(model)
        target = workflow.list_place(target, scorer.recipe)
        written = workflow.write_predictions(scorer, source, wanted, outcome.options, target, earlier)
        drift = json and workflow.drift_in(written.parts)
        outcome.facts.update(out=target, **list_facts(written.listed, written.files), drift=drift)
        print(*list_in_words(written.listed, target), sep="\n")


@app.command()
def evaluate(
    model: options.ModelName,
    data: options.Data,
    top: options.Top = None,
    lists: Annotated[
        list[str] | None,
        typer.Option(
            "--list", metavar="FILE|URL", help="A list made with --control: did contact work? May be repeated."
        ),
    ] = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Measure a model on newly labelled data, beside any challenger. With --list, measure the effect of contact."""
    from stagewise.report.list_summary import effect_in_words
    from stagewise.report.terminal import show_evaluation
    from stagewise.workflows import evaluate as workflow
    from stagewise.workflows.contact_effect import measure_effect

    with reported("evaluate", as_of, accept, json) as outcome:
        if lists and top:
            raise StagewiseError("--list says who was flagged, so leave out --top.")
        if lists:
            effect = measure_effect(model, place_of(data), list(map(place_of, lists)), outcome.options)
            outcome.facts.update(contact=effect.as_metrics | {"verdict": effect.verdict})
            print(*effect_in_words(effect), sep="\n")
            return
        results = workflow.evaluate(model, place_of(data), top, outcome.options)
        outcome.facts.update(results=[{"as_of": each.days, **each.as_metrics} for each in results])
        for result in results:
            show_evaluation(result)


@app.command()
def refresh(
    name: options.Name,
    data: options.Data,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Register a new term's cohort statistics as a new version, without retraining."""
    from stagewise.workflows import refresh as workflow

    with reported("refresh", as_of, accept, json) as outcome:
        registration = workflow.refresh(name, place_of(data), outcome.options)
        outcome.facts.update(registered=registration and asdict(registration))
        print(registration or "The model knows every cohort in this data; nothing was registered.")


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
