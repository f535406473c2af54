"""A stored model holds no feature code, so the features of given data are part of the storage format."""

from dataclasses import replace

import numpy as np
import pytest
from features.random_people import dataset_of, people_of

from stagewise import storage
from stagewise.config import read_document
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.errors import StagewiseError
from stagewise.features.featurizer import Featurizer
from stagewise.hashing import fingerprint
from stagewise.recipe import Recipe

# Changing these makes every stored model score wrongly, so it needs a new `storage.FORMAT_VERSION`.
# Each has its recipe, its simulated layout, a fingerprint of the labels and a checksum of the rounded values.
PINNED = {1: [("demo", "course", "bd08596b760e92e4", -112.821), ("kdd2015", "kdd2015", "b9a9731805a5f321", 260.771)]}


@pytest.mark.parametrize(("name", "layout", "labels", "checksum"), PINNED[storage.FORMAT_VERSION])
def test_the_features_of_this_format_version_stay_as_they_are(tmp_path, name, layout, labels, checksum):
    simulate(tmp_path, layout=layout, people=200)
    export = Export.open(Recipe.parse(read_document(name, "recipe")), tmp_path)
    _, matrix = Featurizer.fit(export.labelled(*export.cutoffs()))
    # A weighted sum, since a hash would change with one last digit that another processor rounds the other way.
    values = np.arcsinh(np.nan_to_num(matrix.values.astype(float), nan=-7)).round(4)
    found = (values * np.sin(np.arange(values.size)).reshape(values.shape)).sum()
    assert (fingerprint([column.label for column in matrix.columns]), found) == (
        labels,
        pytest.approx(checksum, abs=0.005),
    )


@pytest.mark.parametrize("change", [lambda columns: columns[:-1], lambda columns: columns[::-1]])
def test_a_model_with_other_columns_is_refused(change):
    dataset = dataset_of(people_of(0))
    featurizer, _ = Featurizer.fit(dataset)
    with pytest.raises(StagewiseError, match="trained on other features"):
        replace(featurizer, columns=change(featurizer.columns)).transform(dataset)
