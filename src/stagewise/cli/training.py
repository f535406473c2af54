"""The commands that fit models."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options
from stagewise.cli.options import app
from stagewise.cli.outcome import reported


@app.command()
def train(
    recipe: options.RecipeName = None,
    data: options.OptionalData = None,
    target: options.Target = None,
    positive: options.Positive = None,
    name: options.NewName = None,
    budget: Annotated[float | None, typer.Option(metavar="SECONDS", help="For the whole command.")] = None,
    preset: options.Preset = None,
    cutoff: options.CutoffText = None,
    person: options.Person = None,
    time: options.Time = None,
    seed: Annotated[int | None, typer.Option(help="The models' seed. The folds stay the same.")] = None,
    test: Annotated[
        str | None, typer.Option(metavar="PATH|URL", help="Labelled data that every model scores and none learns from.")
    ] = None,
    unlabelled: Annotated[
        str | None, typer.Option(metavar="PATH|URL", help="Further rows for the autoencoders.")
    ] = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Train a stack, track every model in it, and register it. With no arguments, on simulated data."""
    import psutil

    from stagewise.report.terminal import show_training
    from stagewise.workflows import train as workflow
    from stagewise.workflows.settings import read_preset, read_recipe

    changes = options.overrides(
        assignments, target=target, positive=positive, name=name, budget=budget, preset=preset,
        cutoff=cutoff, person=person, time=time, seed=seed,
    )  # fmt: skip
    with reported("train", as_of, accept, json, scores=False) as outcome:
        place, tested, further = map(options.place_if_given, (data, test, unlabelled))
        checked, to_train = read_recipe(recipe, place, changes), read_preset(recipe, place, changes)
        sources = workflow.Sources(place, tested, further, outcome.options)
        trained = workflow.train(checked, to_train, sources, cluster, psutil.Process().create_time())
        outcome.facts.update(
            registered=asdict(trained.registration),
            run_id=trained.run.id,
            cv_auc=trained.scorer.cv_auc,
            next_term_auc=trained.next_period and trained.next_period.auc.value,
            forecast=trained.next_period and asdict(trained.next_period.forecast),
        )
        show_training(trained.summary, str(place) if place else None)


@app.command()
def backtest(
    recipe: options.RecipeName = None,
    data: options.OptionalData = None,
    out: Annotated[Path | None, typer.Option(help="A .csv or .parquet file, with one row for each period.")] = None,
    top: Annotated[str, typer.Option(help="The size of each period's list: 200 or 10%.")] = "10%",
    periods: Annotated[int, typer.Option(help="How many of the latest periods to score.")] = 6,
    target: options.Target = None,
    positive: options.Positive = None,
    name: options.NewName = None,
    budget: Annotated[float | None, typer.Option(metavar="SECONDS", help="For each period.")] = None,
    preset: options.Preset = None,
    cutoff: options.CutoffText = None,
    person: options.Person = None,
    time: options.Time = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """For each past period, train on what was known by its cutoff, and score it. Registers no stack."""
    import psutil

    from stagewise.evaluation.flagging import Capacity
    from stagewise.report.terminal import show_backtest
    from stagewise.workflows import backtest as workflow
    from stagewise.workflows.settings import read_preset, read_recipe
    from stagewise.workflows.train import Sources

    changes = options.overrides(
        assignments, target=target, positive=positive, name=name, budget=budget, preset=preset,
        cutoff=cutoff, person=person, time=time,
    )  # fmt: skip
    with reported("backtest", as_of, accept, json, scores=False) as outcome:
        place, wanted = (
            options.place_if_given(data),
            workflow.BacktestOptions(Capacity.parse(top), periods, out, cluster, psutil.Process().create_time()),
        )
        checked, to_train = read_recipe(recipe, place, changes), read_preset(recipe, place, changes)
        result = workflow.backtest(checked, to_train, Sources(place, options=outcome.options), wanted)
        outcome.facts.update(run_id=result.run.id, periods=result.table.to_dicts())
        show_backtest(result.table, result.run.link)


@app.command()
def blend(name: options.Name) -> None:
    """Blend again from the registry's pool. Needs no data, and trains no base model."""
    from stagewise.report.terminal import show_training
    from stagewise.workflows import blend as workflow

    show_training(workflow.blend(name).summary)


@app.command()
def study(
    recipe: options.RecipeName = None,
    data: options.OptionalData = None,
    seeds: Annotated[int, typer.Option(min=2, help="How many random splits.")] = 10,
    target: options.Target = None,
    positive: options.Positive = None,
    name: options.NewName = None,
    preset: options.Preset = None,
    cutoff: options.CutoffText = None,
    person: options.Person = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Compare a grid of configurations over repeated splits; by default the Marist paper's."""
    from stagewise.report.terminal import show_study
    from stagewise.workflows import study as workflow
    from stagewise.workflows.settings import read_preset, read_recipe
    from stagewise.workflows.train import Sources

    changes = options.overrides(
        assignments, target=target, positive=positive, name=name, preset=preset, cutoff=cutoff, person=person
    )
    with reported("study", as_of, accept, json, scores=False) as outcome:
        place = options.place_if_given(data)
        checked, to_train = read_recipe(recipe, place, changes), read_preset(recipe, place, changes, default="marist")
        result = workflow.study(checked, to_train, Sources(place, options=outcome.options), seeds, cluster)
        outcome.facts.update(run_id=result.run.id, aucs=result.aucs.to_dicts())
        show_study(result.aucs, result.correlations, result.run.link)
