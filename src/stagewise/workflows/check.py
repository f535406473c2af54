"""`stagewise check`: how each column is read, what the data covers, and what training would find. It trains nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stagewise.config import is_document
from stagewise.data.export import Export
from stagewise.data.schema.roles import how_to_keep
from stagewise.errors import StagewiseError
from stagewise.evaluation.screening import screen
from stagewise.report.content import DataCheck
from stagewise.workflows.settings import read_recipe
from stagewise.workflows.sources import opened_export


def check(reference: str | None, data: Path | None, overrides: Mapping[str, Any]) -> DataCheck:
    """A recipe is checked as for training, and a registered model as for scoring."""
    if reference is None or is_document(reference, "recipe") or reference.endswith((".yaml", ".yml")):
        with opened_export(read_recipe(reference, data, overrides), data) as export:
            return _for_training(export)
    from stagewise.workflows.predict import load_scorer

    if data is None or overrides:
        raise StagewiseError("A registered model is checked with --data alone. To change how it reads, train again.")
    scorer, covered, findings = load_scorer(reference), list[str](), list[str]()
    try:
        for part in scorer.score(scorer.open(data))[0]:
            covered.append(f"{part.people.extent}.")
            findings += map(str, part.drift())
    except StagewiseError as error:
        return DataCheck(scorer.schema, {}, covered, findings, str(error))
    return DataCheck(scorer.schema, {}, covered, findings)


def _for_training(export: Export) -> DataCheck:
    covered, refusal = [], None
    try:
        cutoff = export.cutoffs()[0]
        people = export.labelled(cutoff) if export.recipe.label else export.present([cutoff]).parts[0][1]
        covered.append(f"{people.extent}.")
        if export.recipe.label:
            screen(people, export.recipe, export.schema, export.leavers(people))
    except StagewiseError as error:
        refusal = str(error)
    schema = export.schema_so_far
    ways = {name: how_to_keep(name, column) for name, column in schema.columns["people"].items()}
    return DataCheck(schema, {name: way for name, way in ways.items() if way}, [*covered, *export.spans()], [], refusal)
