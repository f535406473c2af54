"""`stagewise check`: how each column is read, what the data covers, and what training would find. It trains nothing."""

from collections.abc import Callable, Mapping
from typing import Any

from stagewise.config import is_document
from stagewise.data.dataset import Dataset
from stagewise.data.export import Export, ExportOptions
from stagewise.data.schema.roles import how_to_keep
from stagewise.data.sources.opening import Data
from stagewise.errors import StagewiseError
from stagewise.report.content import DataCheck
from stagewise.workflows.settings import read_recipe
from stagewise.workflows.sources import opened_export


def check(reference: str | None, data: Data | None, overrides: Mapping[str, Any], options: ExportOptions) -> DataCheck:
    """A recipe is checked as for training, and a registered model as for scoring."""
    if reference is None or is_document(reference, "recipe") or reference.endswith((".yaml", ".yml")):
        with opened_export(read_recipe(reference, data, overrides), data, options) as export:
            return _checked(export, lambda: (_to_train_on(export), []))
    from stagewise.workflows.predict import drift_in, load_scorer

    if data is None or overrides:
        raise StagewiseError("A registered model is checked with --data alone. To change how it reads, train again.")
    scorer = load_scorer(reference)
    export = scorer.open(data, options)

    def scored() -> tuple[list[Dataset], list[str]]:
        parts, _ = scorer.score(export)
        return [part.people for part in parts], drift_in(parts)

    return _checked(export, scored)


def _to_train_on(export: Export) -> list[Dataset]:
    if not export.recipe.label:
        return [people for _, people in export.present(export.cutoffs()).parts]
    export.read_ahead(cutoffs := export.cutoffs())
    return [export.to_train_on(cutoff)[0] for cutoff in dict.fromkeys([cutoffs[0], cutoffs[-1]])]


def _checked(export: Export, use: Callable[[], tuple[list[Dataset], list[str]]]) -> DataCheck:
    try:
        (datasets, drift), refusal = use(), None
    except StagewiseError as error:
        datasets, drift, refusal = [], [], str(error)
    schema = export.schema_so_far
    ways = {name: way for name, column in schema.columns["people"].items() if (way := how_to_keep(name, column))}
    covered = [*(f"{people.extent}." for people in datasets), *export.spans()]
    findings = [f"{each} ({each.result}: {each.people:,} people)" for each in export.findings.found]
    return DataCheck(schema, ways, covered, findings, drift, refusal)
