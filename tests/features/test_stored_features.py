"""A stored model holds no feature code, so the features of given data are part of the storage format."""

import numpy as np
import pytest
from features.random_people import dataset_of, people_of

from stagewise.config import read_document
from stagewise.data.export import Export
from stagewise.data.simulation import simulate
from stagewise.features.featurizer import Featurizer
from stagewise.features.logs import rhythm
from stagewise.hashing import fingerprint
from stagewise.recipe import Recipe

# A label keeps its meaning for good, or stored models would score wrongly. Only a new feature may change these.
# Each has its recipe, its simulated layout, a fingerprint of the labels and a checksum of the rounded values.
PINNED = [("demo", "course", "bd08596b760e92e4", -112.821), ("kdd2015", "kdd2015", "b9a9731805a5f321", 260.771)]


@pytest.mark.parametrize(("name", "layout", "labels", "checksum"), PINNED)
def test_the_features_stay_as_they_are(tmp_path, name, layout, labels, checksum):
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


def test_a_model_scores_the_same_after_features_were_added(monkeypatch):
    dataset = dataset_of(people_of(0))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(rhythm, "regularity", lambda cube: iter(()))
        featurizer, matrix = Featurizer.fit(dataset)
    assert len(Featurizer.fit(dataset)[1].columns) > len(matrix.columns)
    np.testing.assert_array_equal(featurizer.transform(dataset).values, matrix.values)
