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
from stagewise.evaluation.aims import AIMS
from stagewise.learners.greedy import Blend
from stagewise.risks import weights_of
from stagewise.stacking.budget import Shortcuts
from stagewise.stacking.cross_fitting import Failure, Success
from stagewise.stacking.pool_model import ModelRecord, PoolModel, Trial
from stagewise.stacking.training_setup import TrainingSetup
from stagewise.tracking.runs import Run
from stagewise.tracking.store import Store

OOF, RECORD, FITS = "oof.parquet", "card.zip", "fits.zip"


def log_success(
    stage: Run, setup: TrainingSetup, success: Success, tags: Mapping[str, str], pool: Mapping[str, PoolModel]
) -> Run:
    trial, record, risk = success.trial, success.model.record, success.model.risk
    params, rows = _params(trial, success.shortcuts), setup.split.fitting(record.stage)
    with stage.child("model", record.name, tags, seconds_ago=record.seconds) as run:
        metrics = record.logged_scores(setup.metric) | {"fit_seconds": record.seconds}
        run.log(metrics, params | {"rounds_run": success.rounds_run if any(success.rounds_run) else None})
        oof = oof_parquet(setup, risk, record.stage)
        about = {"card": record, "ahead": risk[~rows], "oof_sha256": hashlib.sha256(oof).hexdigest()}
        run.log_files({OOF: oof, RECORD: storage.dumps(about), FITS: storage.dumps(success.fits)})
        for seed, own in success.seed_risks.items() if len(trial.seeds) > 1 else ():
            with run.child("seed", f"{record.name}, seed {seed}", tags) as seed_run:
                judged = setup.labels[rows], own[rows], weights_of(rows, setup.weights)
                scores = {aim.key: aim.measure(*judged) for aim in {AIMS["auc"], AIMS[setup.metric]}}
                seed_run.log(scores, params | {"seeds": [seed]})
                seed_run.log_files({OOF: oof_parquet(setup, own, record.stage)})
        if success.blend:
            _log_selection(run, [pool[each.record.id].record for each in trial.inputs], success.blend)
    return run


def log_failure(stage: Run, failure: Failure, tags: Mapping[str, str]) -> None:
    run = stage.child("model", failure.trial.spec.name, tags)
    run.log(params=_params(failure.trial, Shortcuts()))
    run.fail(failure.reason)


def read_pool_model(store: Store, setup: TrainingSetup, source: str) -> PoolModel:
    about, oof = storage.loads(store.read(source, RECORD), f"{source}/{RECORD}"), store.read(source, OOF)
    if hashlib.sha256(oof).hexdigest() != about["oof_sha256"]:
        raise StagewiseError(f"{source}/{OOF} is damaged.")
    rows = setup.split.fitting(about["card"].stage)
    risk = np.empty(len(rows), dtype=np.float32)
    risk[rows], risk[~rows] = pl.read_parquet(oof, columns=["oof"])["oof"], about["ahead"]
    return PoolModel(about["card"], risk)


def oof_parquet(setup: TrainingSetup, risk: Floats, stage: int) -> bytes:
    columns = {"fold": setup.split.folds, "label": setup.labels, "oof": risk.astype(np.float32)}
    columns |= {} if setup.weights is None else {"weight": setup.weights}
    keys = setup.keys.rename({name: f"{name} (key)" for name in columns}, strict=False)
    table = keys.hstack(pl.DataFrame(columns)).filter(setup.split.fitting(stage))
    table.write_parquet(packed := io.BytesIO(), compression="lz4")
    return packed.getvalue()


def _params(trial: Trial, shortcuts: Shortcuts) -> dict[str, object]:
    spec = trial.spec
    shown = spec.model_dump(exclude={"name", "settings", "grid"}, exclude_defaults=True)
    inputs = {"input_models": len(trial.inputs)} if trial.inputs else {}
    settings = spec.learner.hastened(shortcuts.haste).model_dump() | {"fitting_rows": shortcuts.max_rows}
    return settings | shown | inputs | {"seeds": list(trial.seeds), "refit": trial.refit}


def _log_selection(run: Run, inputs: list[ModelRecord], blend: Blend) -> None:
    records = {record.id: record for record in inputs}
    path = [asdict(step) | {"model": records[step.column].name} for step in blend.path]
    members = [
        {
            "model": record.name,
            "run_id": record.run_id,
            "stage": record.stage,
            "family": record.family,
            "cv_auc": record.cv_auc,
            "weight": weight,
        }
        for record, weight in ((records[id_], weight) for id_, weight in blend.weights.items())
    ]
    selection = {"members": members, "intercept": blend.intercept, "path": path}
    run.log_files({"selection.json": json.dumps(selection, indent=2)})
    run.log_curve("selection_log_loss", [step.log_loss for step in blend.path])
