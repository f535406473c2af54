"""The commands that work on data alone."""

from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options
from stagewise.cli.options import app
from stagewise.cli.outcome import reported
from stagewise.data.databases.address import place_of
from stagewise.errors import StagewiseError

_LAYOUTS = "course, oulad, kdd2015, moodle, moodle_database, openedx, xapi, canvas or subscriptions"


@app.command()
def features(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A YAML file or a shipped recipe.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    data: options.OptionalData = None,
    cutoff: options.CutoffText = None,
    assignments: options.Assignments = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Write the feature matrix. For files that hold no outcome yet, add --set label=null."""
    from stagewise.workflows.features import write_features

    with reported("features", as_of, accept, json) as outcome:
        changes = options.overrides(assignments, cutoff=cutoff)
        table = write_features(recipe, options.place_if_given(data), changes, outcome.options, place_of(out))
        outcome.facts.update(out=out, rows=table.height, columns=table.width)
        print(f"Wrote {table.height:,} rows and {table.width:,} columns to {out}.")


@app.command()
def check(
    recipe: Annotated[
        str | None, typer.Argument(metavar="[RECIPE|NAME]", help="A recipe, or a registered model.")
    ] = None,
    data: options.OptionalData = None,
    target: options.Target = None,
    positive: options.Positive = None,
    person: options.Person = None,
    cutoff: options.CutoffText = None,
    assignments: options.Assignments = None,
    as_of: options.AsOf = None,
    accept: options.Accept = None,
    json: options.Json = None,
) -> None:
    """Show how each column is read, what the data covers, and each finding. Trains nothing."""
    from stagewise.report.terminal import show_check
    from stagewise.workflows import check as workflow

    changes = options.overrides(assignments, target=target, positive=positive, person=person, cutoff=cutoff)
    with reported("check", as_of, accept, json) as outcome:
        show_check(found := workflow.check(recipe, options.place_if_given(data), changes, outcome.options))
        outcome.facts.update(schema=found.schema.model_dump(mode="json"), covered=found.covered, drift=found.drift)
        if found.refusal:
            raise StagewiseError(found.refusal)


@app.command()
def init(
    path: Annotated[str, typer.Argument(metavar="PATH|URL", help="A table, a folder of them, or a database.")],
) -> None:
    """Look at your data and print a draft recipe. Save it with `> recipe.yaml`."""
    from stagewise.data.drafting import draft_recipe

    print(draft_recipe(place_of(path)), end="")


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    layout: Annotated[str, typer.Option(help=f"Whose files to imitate: {_LAYOUTS}.")] = "course",
    people: Annotated[int, typer.Option(help="How many enrolments or customers.")] = 3000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write simulated data."""
    from stagewise.data import simulation

    simulation.simulate(folder, layout=layout, people=people, seed=seed)
    print(f"Wrote simulated data of {people:,} people to {folder}.")
