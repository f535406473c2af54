import datetime
import io
import json
import zipfile

import numpy as np
import pytest

from stagewise import storage
from stagewise.errors import StagewiseError
from stagewise.features.matrix import Column


def test_state_comes_back_as_it_was():
    state = {
        "tag": [1, 2.5, None, float("inf")],
        3: (b"\0\xff", datetime.date(2024, 2, 29)),
        "c": Column("a", "b", "c", "d", ("é",)),
    }
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    loaded, loaded_array = storage.loads(storage.dumps((state, array)), "it")
    assert loaded == state
    np.testing.assert_array_equal(loaded_array, array, strict=True)


@pytest.mark.parametrize("seed", range(40))
def test_a_changed_byte_is_harmless_or_named(seed):
    packed = bytearray(storage.dumps([np.arange(20), b"model"]))
    packed[np.random.default_rng(seed).integers(len(packed))] ^= 0xFF
    try:
        array, model = storage.loads(bytes(packed), "The stack")
    except StagewiseError as error:
        assert str(error).startswith("The stack is damaged")  # noqa: PT017
    else:
        assert (array.tolist(), model) == (list(range(20)), b"model")


def test_a_later_format_is_refused():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("state.json", json.dumps({"format_version": storage.FORMAT_VERSION + 1, "state": None}))
    with pytest.raises(StagewiseError, match="Upgrade Stagewise"):
        storage.loads(packed.getvalue(), "it")
