import contextlib

import pytest
from exports import IS_NEW_TERM, SHOP, shop, tables_of, terms, written

from stagewise.config import override, read_document
from stagewise.data.checks.findings import Refusal
from stagewise.data.export import Export, ExportOptions
from stagewise.data.simulation import simulate
from stagewise.recipe import Recipe


class Trained:
    """All that a model keeps for the checks."""

    def __init__(self, document, tables, folder, options=None):
        self.export = Export.open(Recipe.parse(document), written(tables, folder), options=options)
        self.folder, self.cutoffs = folder, self.export.cutoffs()
        self.rows, self.profiles = zip(*map(self.export.to_train_on, self.cutoffs), strict=True)

    def open(self, tables, **options):
        folder = written(tables, self.folder / "next")
        return Export.open(self.export.recipe, folder, self.export.schema, ExportOptions.parse(**options))

    def scored(self, tables, **options):
        [(_, people)] = self.open(tables, **options).present(self.cutoffs, self.profiles).parts
        return people

    def findings(self, tables, **options):
        export = self.open(tables, **options)
        with contextlib.suppress(Refusal):
            export.present(self.cutoffs, self.profiles)
        return [(each.check, each.result) for each in export.findings.found]


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    def train(recipe, tables, changes=(), **options):
        document = override(SHOP if recipe == "shop" else read_document(recipe, "recipe"), dict(changes))
        return Trained(document, tables, tmp_path_factory.mktemp("trained"), ExportOptions.parse(**options))

    return train


@pytest.fixture(scope="session")
def college(tmp_path_factory):
    simulate(folder := tmp_path_factory.mktemp("college"), people=3000)
    return tables_of(folder)


@pytest.fixture(scope="session")
def past_terms(train, college):
    return train("demo", terms(college, ~IS_NEW_TERM), {"logs.clicks.file": "clicks*"})


@pytest.fixture(scope="session")
def this_term(college):
    return terms(college, IS_NEW_TERM, until=27)


@pytest.fixture(scope="session")
def churn(train):
    return train("shop", shop())
