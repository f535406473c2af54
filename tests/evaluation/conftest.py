import numpy as np
import pytest

from stagewise.features.matrix import Column, Matrix


@pytest.fixture
def matrix_of():
    """Builds a matrix whose columns are x0, x1..., each its own topic unless `topics` says otherwise."""

    def build(values, topics=None, levels=None):
        columns = tuple(
            Column(f"x{i}", f"x{i}", "attributes", (topics or {}).get(i, f"x{i}"), (levels or {}).get(i))
            for i in range(values.shape[1])
        )
        return Matrix(values.astype(np.float32), columns)

    return build
