import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from stagewise.features.matrix import Column, Matrix
from stagewise.learners.catalog import learner_class
from stagewise.learners.stopping import Stopping


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def as_matrix():
    def build(values, levels=None):
        """`levels` gives the number of levels of the columns that are categories, by position."""
        names = {index: tuple(map(str, range(size))) for index, size in (levels or {}).items()}
        columns = tuple(Column(f"x{n}", f"x{n}", "table", f"x{n}", names.get(n)) for n in range(values.shape[1]))
        values = values.astype(np.float32)
        values.flags.writeable = False
        return Matrix(values, columns)

    return build


@pytest.fixture(scope="session")
def fit():
    def fit(family, rows, labels, stopping=None, seed=0, **settings):
        return learner_class(family)(**settings).fit(rows, labels.astype(np.int8), seed, stopping or Stopping())

    return fit
