"""What a registered version says of itself in MLflow's pages: its data, its score and its members, with links."""

import json
import re
from collections.abc import Iterator

from mlflow.entities import DatasetInput

from stagewise.data.tables.labels import meaning
from stagewise.evaluation.aims import AIMS
from stagewise.stacking.pool_model import ModelRecord
from stagewise.stacking.scorer import Predictor, Scorer
from stagewise.tracking.datasets import context_of, datasets_of
from stagewise.tracking.model_runs import OOF
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store

_ROOM = 4_000  # of MLflow's 5,000 characters; the rest is for the alias's reason and a person's own words
_WHOLE = "members.md"
_USES = {"training": "Learnt from", "test": "Tested on", "refresh": "Cohort statistics from"}


def describe(run: Run, scorer: Scorer) -> str:
    """Markdown. What does not fit is in a file of the run, to which the last line leads."""
    page = _page(run.experiment_id, run.id)
    lines = [f"- Predicts: {_plain(meaning(scorer.label))}."]
    lines += [_data_line(each, page) for each in datasets_of(run.store.run(run.id))]
    mean = f", the mean of {len(scorer.predictors)} cutoffs" * (len(scorer.predictors) > 1)
    lines += [f"- CV AUC {scorer.cv_auc:.4f}{mean}{', on simulated data' * scorer.recipe.simulated}."]
    if (metric := scorer.metric) != "auc":
        lines += [f"- Chosen by CV {AIMS[metric].title}: {scorer.cv_scores[metric]:.4f}."]
    if parts := scorer.label.parts:
        lines += [f"- Also gives {_plain(', '.join(parts))}, with the further stacks of [its run]({page})."]
    if weight := scorer.recipe.people.weight:
        lines += [f"- Rows count by {_plain(weight)}."]
    for label, direction in scorer.predictors[0].featurizer.directions.items():
        lines += [f"- Risk never {'falls' if direction > 0 else 'rises'} with more of: {_plain(label)}."]
    lines += [line for predictor in scorer.predictors for line in _members(run.store, predictor)]
    if len(text := "\n".join(lines)) <= _ROOM:
        return text
    run.log_files({_WHOLE: text})
    shown = text[:_ROOM].rpartition("\n| [")[0] or text[:_ROOM].rpartition("\n")[0]
    return f"{shown}\n\n[All members]({page}/artifacts/{_WHOLE})"


def _data_line(used: DatasetInput, page: str) -> str:
    profile = json.loads(used.dataset.profile or "{}")
    facts = filter(None, [f"{profile.get('num_rows', 0):,} rows", _plain(profile.get("period", ""))])
    return f"- {_USES.get(context_of(used), 'Read')} [{_plain(used.dataset.name)}]({page}): {', '.join(facts)}."


def _members(store: Store, predictor: Predictor) -> Iterator[str]:
    records = [member.record for member in predictor.stack.members.values()]
    blends, weights = [record for record in records if record.weights], predictor.record.weights or {}
    yield f"\n**Members{'' if predictor.cutoff is None else f' at cutoff {predictor.cutoff}'}**\n"
    yield "| model | stage&emsp; | CV AUC&emsp; | weight&emsp; | out of fold |\n|---|---|---|---|---|"
    for record in sorted(
        records, key=lambda record: (record.id != predictor.top, -record.stage, -weights.get(record.id, 0))
    ):
        name, oof = _plain(record.name), ""
        if run := store.run(record.run_id):
            page = _page(run.info.experiment_id, run.info.run_id)
            name, oof = f"[{name}]({page})", f"[{OOF}]({page}/artifacts/{OOF})"
        weight = "served" if record.id in predictor.tops else _weights(record, blends)
        yield f"| {name}&emsp; | {record.stage} | {record.cv_auc:.4f} | {weight}&emsp; | {oof} |"


def _weights(record: ModelRecord, blends: list[ModelRecord]) -> str:
    found = {blend.name: blend.weights[record.id] for blend in blends if blend.weights and record.id in blend.weights}
    return ", ".join(f"{weight:.3f}" + f" in {_plain(name)}" * (len(blends) > 1) for name, weight in found.items())


def _page(experiment_id: str, run_id: str) -> str:
    """Relative, so that it holds at whichever address the store is shown."""
    return f"#/experiments/{experiment_id}/runs/{run_id}"


def _plain(text: str) -> str:
    r"""A user's words, never markup.

    >>> _plain("a|b [c](d) <e>")
    'a&#124;b &#91;c&#93;(d) &#60;e&#62;'
    """
    return re.sub(r"[][\\`*<>|&~\n]|\b_|_\b", lambda found: f"&#{ord(found[0])};", text)
