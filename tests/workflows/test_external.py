import mlflow
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import QUICK, customers
from xgboost import XGBClassifier

import stagewise

WEAK = QUICK | {"models": [{"family": "logistic", "select": 1}]}


@pytest.fixture
def folds(client):
    stagewise.train(data=customers(1500), target="left", name="churn", settings=WEAK)
    return stagewise.folds("churn", customers(1500))


@pytest.mark.parametrize(
    "make",
    [
        lambda: HistGradientBoostingClassifier(max_depth=2, max_iter=40),
        lambda: LGBMClassifier(max_depth=2, n_estimators=40, n_jobs=1, verbosity=-1),
        lambda: XGBClassifier(max_depth=2, n_estimators=20, n_jobs=1),
        lambda: make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
    ],
)
def test_a_model_from_elsewhere_is_tracked_blended_and_served(client, folds, make):
    mine = [make().fit(features, labels) for features, labels in folds.training_sets()]
    model = stagewise.add_model("churn", customers(1500), mine, title="mine")
    assert (model.version, model.alias) == (2, "champion")
    assert model.leaderboard.weight["mine"] > 0.5
    (run,) = client.search_runs([client.get_run(model.run_id).info.experiment_id], "run_name = 'mine'")
    assert run.data.metrics["cv_auc"] == model.leaderboard.cv_auc["mine"]
    new = customers(30, seed=1)
    served = mlflow.pyfunc.load_model("models:/churn@champion").predict(new)
    assert served.risk.tolist() == pytest.approx(model.predict(new).risk.tolist(), abs=1e-6)


def test_a_model_that_saw_its_own_fold_is_refused(folds):
    on_all_rows = HistGradientBoostingClassifier(max_iter=40).fit(folds.features, folds.labels)
    with pytest.raises(stagewise.StagewiseError, match="seem to have seen the folds"):
        stagewise.add_model("churn", customers(1500), [on_all_rows] * 3, title="leaking")


def test_other_data_or_too_few_models_are_refused(folds):
    with pytest.raises(stagewise.StagewiseError, match="not the data that 'churn' was last trained on"):
        stagewise.folds("churn", customers(1500).assign(age=30))
    with pytest.raises(stagewise.StagewiseError, match="each of the 3 folds, not 0"):
        stagewise.add_model("churn", customers(1500), [], title="none")
