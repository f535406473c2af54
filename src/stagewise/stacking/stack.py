"""The fitted stack: only the models that its last stage needs."""

import functools
import math
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from stagewise import storage
from stagewise.arrays import Floats
from stagewise.features.autoencoder import Autoencoder
from stagewise.features.matrix import Matrix
from stagewise.learners.catalog import learner_class
from stagewise.stacking.fitting import Fit
from stagewise.stacking.inputs import mean_risk, model_inputs, predictions_matrix, with_learned_features
from stagewise.stacking.pool_model import ModelRecord

_ROWS_PER_BLOCK = 4_096
_MIN_ROWS_PER_THREAD = 128


@storage.stored("member")
@dataclass(frozen=True)
class Member:
    record: ModelRecord
    packed_fits: tuple[bytes, ...]

    def fits(self, rough: bool) -> list[Fit]:
        return [self._first_fit] if rough else [self._first_fit, *self._other_fits]

    @functools.cached_property
    def _first_fit(self) -> Fit:
        return self._unpack(self.packed_fits[0])

    @functools.cached_property
    def _other_fits(self) -> list[Fit]:
        return [self._unpack(packed) for packed in self.packed_fits[1:]]

    def _unpack(self, packed: bytes) -> Fit:
        learner_class(self.record.family)  # its module defines the stored model
        return storage.loads(packed, f"The model {self.record.name!r}")


@storage.stored("stack")
@dataclass(frozen=True)
class Stack:
    members: dict[str, Member]  # by id
    autoencoders: tuple[Autoencoder, ...] = ()

    def predict(self, top: str, features: Matrix, rough: bool = False) -> Floats:
        """Each row's risk as the member `top` sees it. A rough one asks only one fold model of each member."""
        if len(features) < 2 * _MIN_ROWS_PER_THREAD:
            return self._predict_block(top, features, rough) if len(features) else np.empty(0)
        cores = joblib.cpu_count()
        busy = min(cores, len(features) // _MIN_ROWS_PER_THREAD)
        count = busy * math.ceil(len(features) / (busy * _ROWS_PER_BLOCK))  # as many for each, so that none ends idle
        blocks = np.array_split(np.arange(len(features)), count)
        with _thread_pools().limit(limits=1), ThreadPoolExecutor(cores) as threads:  # or each would start its own
            risks = threads.map(lambda rows: self._predict_block(top, features.take(rows), rough), blocks)
            return np.concatenate(list(risks))

    def _predict_block(self, top: str, features: Matrix, rough: bool) -> Floats:
        features = with_learned_features(features, self.autoencoders)

        @functools.cache
        def risk_of(id_: str) -> Floats:
            member = self.members[id_]
            earlier = {each: risk_of(each) for each in member.record.inputs}
            predictions = predictions_matrix(earlier) if earlier else None
            inputs = model_inputs(member.record.document["extras"], features, predictions)
            return mean_risk([fit.predict(inputs) for fit in member.fits(rough)])

        return risk_of(top)


_thread_pools = functools.cache(ThreadpoolController)


def lineage(tops: Iterable[ModelRecord], records: Mapping[str, ModelRecord]) -> list[ModelRecord]:
    """The models and all that they need, each after its inputs."""
    needed = {top.id: top for top in tops}
    waiting = [id_ for top in needed.values() for id_ in top.inputs]
    while waiting:
        if (id_ := waiting.pop()) not in needed:
            needed[id_] = records[id_]
            waiting.extend(records[id_].inputs)
    return sorted(needed.values(), key=lambda record: (record.stage, record.name))
