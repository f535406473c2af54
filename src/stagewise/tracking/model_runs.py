"""A model's run: what it shows in MLflow, and the files from which the model is read back."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import polars as pl

from stagewise import storage
from stagewise.arrays import Floats
from stagewise.errors import StagewiseError
from stagewise.evaluation.metrics import auc
from stagewise.learners.greedy import Blend
from stagewise.stacking.basis import Basis
from stagewise.stacking.budget import Economy
from stagewise.stacking.candidate import Candidate, Card, Trial
from stagewise.stacking.cross_fitting import Failure, Success
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store

OOF, CARD, FITS = "oof.parquet", "card.zip", "fits.zip"


def log_success(
    stage: Run, basis: Basis, success: Success, tags: Mapping[str, str], pool: Mapping[str, Candidate]
) -> Run:
    trial, card, risk = success.trial, success.candidate.card, success.candidate.risk
    params, rows = _params(trial, success.economy), basis.split.fitting(card.stage)
    with stage.child("model", card.name, tags, seconds_ago=card.seconds) as run:
        metrics = {"cv_auc": card.cv_auc, "test_auc": card.test_auc, "fit_seconds": card.seconds}
        run.log(metrics, params | {"rounds_run": success.rounds_run if any(success.rounds_run) else None})
        oof = oof_parquet(basis, risk, card.stage)
        about = {"card": card, "ahead": risk[~rows], "oof_sha256": hashlib.sha256(oof).hexdigest()}
        run.log_files({OOF: oof, CARD: storage.dumps(about), FITS: storage.dumps(success.fits)})
        for seed, own in success.seed_risks.items() if len(trial.seeds) > 1 else ():
            with run.child("seed", f"{card.name}, seed {seed}", tags) as seed_run:
                seed_run.log({"cv_auc": auc(basis.labels[rows], own[rows])}, params | {"seeds": [seed]})
                seed_run.log_files({OOF: oof_parquet(basis, own, card.stage)})
        if success.blend:
            _log_selection(run, [pool[each.card.id].card for each in trial.inputs], success.blend)
    return run


def log_failure(stage: Run, failure: Failure, tags: Mapping[str, str]) -> None:
    run = stage.child("model", failure.trial.spec.name, tags)
    run.log(params=_params(failure.trial, Economy()))
    run.fail(failure.reason)


def read_candidate(store: Store, basis: Basis, source: str) -> Candidate:
    about, oof = storage.loads(store.read(source, CARD), f"{source}/{CARD}"), store.read(source, OOF)
    if hashlib.sha256(oof).hexdigest() != about["oof_sha256"]:
        raise StagewiseError(f"{source}/{OOF} is damaged.")
    rows = basis.split.fitting(about["card"].stage)
    risk = np.empty(len(rows), dtype=np.float32)
    risk[rows], risk[~rows] = pl.read_parquet(oof, columns=["oof"])["oof"], about["ahead"]
    return Candidate(about["card"], risk)


def oof_parquet(basis: Basis, risk: Floats, stage: int) -> bytes:
    columns = {"fold": basis.split.folds, "label": basis.labels, "oof": risk.astype(np.float32)}
    keys = basis.keys.rename({name: f"{name} (key)" for name in columns}, strict=False)
    table = keys.hstack(pl.DataFrame(columns)).filter(basis.split.fitting(stage))
    table.write_parquet(packed := io.BytesIO(), compression="lz4")
    return packed.getvalue()


def _params(trial: Trial, economy: Economy) -> dict[str, object]:
    spec = trial.spec
    shown = spec.model_dump(exclude={"name", "settings", "grid"}, exclude_defaults=True)
    inputs = {"input_models": len(trial.inputs)} if trial.inputs else {}
    settings = spec.learner.hastened(economy.haste).model_dump() | {"fitting_rows": economy.max_rows}
    return settings | shown | inputs | {"seeds": list(trial.seeds), "refit": trial.refit}


def _log_selection(run: Run, inputs: list[Card], blend: Blend) -> None:
    cards = {card.id: card for card in inputs}
    path = [asdict(step) | {"model": cards[step.column].name} for step in blend.path]
    members = [
        {
            "model": card.name,
            "run_id": card.run_id,
            "stage": card.stage,
            "family": card.family,
            "cv_auc": card.cv_auc,
            "weight": weight,
        }
        for card, weight in ((cards[id_], weight) for id_, weight in blend.weights.items())
    ]
    selection = {"members": members, "intercept": blend.intercept, "path": path}
    run.log_files({"selection.json": json.dumps(selection, indent=2)})
    run.log_curve("selection_log_loss", [step.log_loss for step in blend.path])
