import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from stagewise import storage
from stagewise.features.autoencoder import Autoencoder, AutoencoderSettings
from stagewise.features.matrix import Column, Matrix
from stagewise.features.network import Network


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    values = random.normal(size=(1500, 2)) @ random.normal(size=(2, 16))
    return Matrix(values.astype(np.float32), tuple(Column(f"x{n}", f"x{n}", "table", f"x{n}") for n in range(16)))


@pytest.fixture(scope="module", params=["deep_stack", "bottleneck"])
def autoencoder(request, rows):
    settings = AutoencoderSettings(kind=request.param, width=48, code=4, epochs=15)
    with threadpool_limits(1):
        return Autoencoder.fit(rows.take(np.arange(1000)), settings, seed=0)


def test_removes_noise_from_new_rows(autoencoder, rows):
    clean = rows.take(np.arange(1000, 1500))
    swapped = np.random.default_rng(1).random(clean.values.shape) < 0.15
    noisy = Matrix(np.where(swapped, clean.values[::-1], clean.values), clean.columns)
    truth = autoencoder.inputs.transform(clean)
    before = np.square(autoencoder.inputs.transform(noisy) - truth).mean()
    restored = autoencoder.network.forward(autoencoder.weights, autoencoder.inputs.transform(noisy))[-1]
    assert np.square(restored - truth).mean() < before / 3


def test_gives_only_its_hidden_units_and_the_same_for_a_row_alone(autoencoder, rows, tmp_path):
    storage.save(autoencoder, tmp_path / "state")
    batch = autoencoder.transform(rows)
    assert batch.values.shape == (1500, {"deep_stack": 3 * 48, "bottleneck": 4}[autoencoder.kind])
    assert {column.feature_set for column in batch.columns} == {autoencoder.kind}
    np.testing.assert_array_equal(storage.load(tmp_path / "state").transform(rows.take([7])).values[0], batch.values[7])


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_gradients_through_a_linear_bottleneck_match_finite_differences(dropout):
    random, network = np.random.default_rng(0), Network((True, False, True, False))
    inputs = random.normal(size=(10, 3))
    weights = [random.normal(size=each.shape) for each in network.initial_weights([3, 5, 2, 5, 3], random)]

    def forward():
        return network.forward(weights, inputs, dropout, np.random.default_rng(1))

    gradients = network.backward(weights, forward(), forward()[-1] - inputs, dropout)
    for array, gradient in zip(weights, gradients, strict=True):
        for index in np.ndindex(array.shape):
            before = np.square(forward()[-1] - inputs).sum() / 2
            array[index] += 1e-8
            after = np.square(forward()[-1] - inputs).sum() / 2
            assert gradient[index] == pytest.approx((after - before) / 1e-8, rel=1e-4, abs=1e-3)
