import io
import json

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score
from support import QUICK_MODELS, customers, fit

import stagewise
from stagewise.errors import StagewiseError
from stagewise.workflows.blend import blend


def runs_of(client, trained):
    return client.search_runs([trained.run.experiment_id])


def artifact(trained, run, name):
    return trained.run.store.read(run.info.artifact_uri, name)


def aliases(client, name="churn"):
    return {alias: int(version) for alias, version in client.get_registered_model(name).aliases.items()}


def base_models(trained):
    return {model.name for model in trained.models if model.stage == 0}


def test_every_model_stage_and_seed_is_a_nested_run_with_its_predictions(client):
    trained = fit(customers(), seeds=3)
    runs = {run.info.run_id: run for run in runs_of(client, trained)}
    parent_kind = {"pipeline": None, "stage": "pipeline", "model": "stage", "seed": "model"}
    oofs = {}
    for run in runs.values():
        parent = runs.get(run.data.tags.get("mlflow.parentRunId"))
        assert (parent and parent.data.tags["kind"]) == parent_kind[run.data.tags["kind"]]
        assert run.info.status == "FINISHED"
        assert run.data.params
        oof = oofs[run.info.run_name] = pd.read_parquet(io.BytesIO(artifact(trained, run, "oof.parquet")))
        assert list(oof) == ["row", "customer_id", "fold", "label", "oof"]
        assert run.data.metrics["cv_auc"] == pytest.approx(roc_auc_score(oof.label, oof.oof), abs=1e-6)
    seeds = np.array([oofs[f"lightgbm, seed {seed}"].oof for seed in range(3)])
    assert not np.allclose(seeds[0], seeds[1])
    average = oofs["lightgbm"].oof.to_numpy()
    assert np.log(average / (1 - average)) == pytest.approx(np.log(seeds / (1 - seeds)).mean(axis=0), abs=1e-4)

    pipeline = runs[trained.run.id]
    assert yaml.safe_load(artifact(trained, pipeline, "recipe.yaml"))["label"]["column"] == "left"
    schema = yaml.safe_load(artifact(trained, pipeline, "schema.yaml"))
    assert (schema["positive"], schema["columns"]["people"]["customer_id"]["role"]) == (["yes"], "id")
    assert "lightgbm" in json.loads(artifact(trained, pipeline, "versions.json"))
    assert pipeline.data.params["data_fingerprint"]
    assert b"00017" not in artifact(trained, pipeline, "report.html")
    selection = json.loads(
        artifact(trained, next(r for r in runs.values() if r.info.run_name == "blend 1"), "selection.json")
    )
    members = {member.record.name for member in trained.scorer.predictors[0].stack.members.values()}
    assert {each["model"] for each in selection["members"]} == members - {"blend 1"}
    assert selection["path"]
    assert "customer_id" not in trained.scorer.predictors[0].featurizer.attributes.kinds


def test_tuning_trials_join_the_pool_and_a_second_run_reuses_them(client):
    first = fit(customers(), tuning={"trials": 4}, tuning__trials=None)
    assert len(base_models(first)) == 6
    assert any("trial" in name for name in base_models(first))
    versions = len(client.search_model_versions("name = 'churn-pool'"))
    fit(customers())
    assert len(client.search_model_versions("name = 'churn-pool'")) == versions


def test_blend_takes_the_models_of_all_earlier_runs(client):
    fit(customers(), models=[{"family": "naive_bayes"}])
    fit(customers(), models=QUICK_MODELS[1:])
    blended = blend("churn")
    assert base_models(blended) == {"naive_bayes", "lightgbm"}
    assert not [
        run
        for run in runs_of(client, blended)
        if run.data.tags.get("stage") == "0" and run.data.tags["mlflow.parentRunId"] == blended.run.id
    ]


def test_no_model_that_saw_a_dropped_column_is_blended(client):
    table = customers()
    table["exit_survey"] = (table.left == "yes") + np.random.default_rng(0).normal(0, 0.45, len(table))
    leaking = fit(table, models=[{"family": "naive_bayes"}])
    assert leaking.scorer.cv_auc > 0.93
    for trained in (fit(table, drop=["exit_survey"]), blend("churn")):
        assert base_models(trained) == {"logistic", "lightgbm"}
        assert trained.scorer.cv_auc < 0.88
    assert aliases(client) == {"champion": 1, "challenger": 3}


def test_no_model_of_another_cutoff_or_feature_set_is_blended(client, course):
    fit(course, "demo", cutoff=60, models=[{"family": "naive_bayes"}])
    assert base_models(fit(course, "demo", cutoff=20, new_cohorts=[])) == {"logistic", "lightgbm"}
    fit(course, "demo", cutoff=20, without=["gradebook"], models=[{"family": "liblinear"}], new_cohorts=[])
    assert base_models(blend("demo")) == {"liblinear"}


def test_only_a_better_model_under_the_same_key_becomes_champion(client):
    weak = {"name": "weak", "family": "lightgbm", "settings": {"rounds": 1, "leaves": 2}}
    assert fit(customers(), models=[weak]).registration.alias == "champion"
    assert fit(customers()).registration.alias == "champion"
    tie = blend("churn").registration
    assert "stagewise promote churn" in str(tie)
    assert aliases(client) == {"champion": 2, "challenger": 3}


def test_a_failed_run_moves_no_alias(client):
    trained = fit(customers())
    broken = {"family": "imported", "settings": {"path": "sklearn.naive_bayes.MultinomialNB"}}
    with pytest.raises(StagewiseError, match="No model of stage 0 could be fitted"):
        fit(customers(seed=1), models=[broken])
    assert aliases(client) == {"champion": 1}
    assert [run.info.status for run in runs_of(client, trained)[:3]] == ["FAILED"] * 3


@pytest.mark.parametrize(
    "change", [{"label__column": "newsletter"}, {"label__positive": "no"}, {"people__key": "customer_id"}]
)
def test_another_target_or_key_under_the_same_name_is_refused(client, change):
    fit(customers(200), models=["logistic"])
    with pytest.raises(StagewiseError, match="Give it another --name"):
        fit(customers(200), **change)


def test_a_stage_that_wins_only_by_noise_is_tracked_but_not_served(client):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 6))).add_prefix("x")
    table["left"] = table.sum(axis=1) + random.normal(size=3000) > 0
    halves = [{"family": "logistic", "select": 3}]
    halves += [{"family": "lightgbm", "settings": {"rounds": 3, "leaves": 2, "column_share": 0.2}}]
    halves += [{"family": "xgboost", "settings": {"rounds": 4, "depth": 1, "column_share": 0.2}}]
    trained = fit(table, models=halves)
    assert {"blend 1", "blend 2"} <= {model.name for model in trained.models}
    assert trained.summary.served == "blend 1"


def test_shuffled_labels_give_an_auc_of_one_half(client):
    def reported(seed):
        table = customers(1000, seed)
        table["left"] = np.random.default_rng(seed).permutation(table.left)
        models = [*QUICK_MODELS, {"name": "engineered", "engineered": True, **QUICK_MODELS[1]}]
        return fit(table, models=models, tuning={"trials": 3}, tuning__trials=None).scorer.cv_auc

    assert np.mean([reported(seed) for seed in range(5)]) == pytest.approx(0.5, abs=0.025)


def test_five_positives_in_555_rows_train(client):
    table = customers(555).assign(left=["yes"] * 5 + ["no"] * 550)
    trained = fit(table, folds=5)
    assert client.get_run(trained.run.id).data.params["fold_count"] == "2"


def test_the_next_term_is_predicted_without_its_labels(client):
    table = customers(1500).assign(term=np.repeat(["2023", "2024", "2025"], 500))
    honest = fit(table, people__term="term").next_period
    table.loc[table.term == "2025", "left"] = table.left.map({"yes": "no", "no": "yes"})
    reversed_outcomes = fit(table, people__term="term").next_period
    assert honest.term == "2025"
    assert honest.auc.value > 0.7
    assert reversed_outcomes.auc.value == pytest.approx(1 - honest.auc.value, abs=0.03)


def test_leaving_out_items_leaves_out_the_item_matrix_too(client, course):
    assert fit(course, "demo").scorer.predictors[0].record.reads_items
    assert not fit(course, "demo", without=["items"]).scorer.predictors[0].record.reads_items


def test_a_stack_that_needs_items_is_registered_without_a_next_term_estimate(client, course):
    trained = fit(course, "demo", models=QUICK_MODELS[:1], new_cohorts=[])
    assert (trained.next_period, trained.registration.alias) == (None, "champion")


@pytest.mark.parametrize("refit", [False, True])
def test_a_budget_that_is_far_too_short_still_gives_a_useful_model(client, refit):
    model = stagewise.Model(fit(customers(), budget=0.01, refit=refit, models=["logistic", "xgboost"]).scorer)
    new = customers(seed=1)
    risk = model.predict(new).risk
    assert roc_auc_score(new.left == "yes", risk) > 0.72
    assert risk.std() > 0.15
