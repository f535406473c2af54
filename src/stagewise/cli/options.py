"""The application, and the options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stagewise.data.databases.address import Place, place_of

app = typer.Typer(
    help="Predict who will drop out, fail or churn, with a stacked ensemble tracked in MLflow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

RecipeName = Annotated[
    str | None, typer.Argument(metavar="[RECIPE]", help="A YAML file or a shipped recipe. A plain table needs none.")
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A registered model.")]
ModelName = Annotated[str, typer.Argument(metavar="NAME|URI", help="NAME, NAME@alias, NAME/version or a model URI.")]
_DATA = typer.Option(metavar="PATH|URL", help="A table, the folder of the recipe's files, or a database.")
Data = Annotated[str, _DATA]
OptionalData = Annotated[str | None, _DATA]
Target = Annotated[str | None, typer.Option(help="The column to predict.")]
Positive = Annotated[list[str] | None, typer.Option(help="The target's value that means at risk. May be repeated.")]
CutoffText = Annotated[str | None, typer.Option(help="The last day seen: 27, 2025-10-01, 13,27,41 or weekly.")]
Person = Annotated[str | None, typer.Option(help="The column that says whose row it is.")]
Time = Annotated[str | None, typer.Option(help="The column that orders a plain table's snapshots.")]
NewName = Annotated[str | None, typer.Option(help="The model's name. By default the recipe's, or the file's.")]
Preset = Annotated[str | None, typer.Option(help="auto, kdd2015, marist or a YAML file.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the recipe or the preset.")
]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask scheduler.")]
AsOf = Annotated[str | None, typer.Option(help="The last day that the data covers: a day number or a date.")]
Accept = Annotated[
    list[str] | None, typer.Option(metavar="CHECK", help="Go on despite this check's findings. May be repeated.")
]
Json = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Also write what was done as JSON.")]
Top = Annotated[str | None, typer.Option(help="Flag as many people as advisers can contact: 200 or 10%.")]


def place_if_given(text: str | None) -> Place | None:
    return None if text is None else place_of(text)


def overrides(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    from stagewise.config import parse_assignments
    from stagewise.workflows.settings import as_overrides

    return as_overrides(**options) | parse_assignments(assignments or ())
