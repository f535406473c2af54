import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support import customers, fit

from stagewise.tracking.opening import opened_store
from stagewise.tracking.registry import register
from stagewise.tracking.runs import top_run
from stagewise.workflows.blend import blend

WEAK = [{"name": "weak", "family": "lightgbm", "settings": {"rounds": 1, "leaves": 2}}]


def aliases(client):
    return {alias: int(version) for alias, version in client.get_registered_model("churn").aliases.items()}


def status(client, version):
    return client.get_model_version("churn", version).description.partition("\n")[0]


@pytest.mark.parametrize("in_mlflow", [False, True])
def test_a_rollback_stands_until_a_person_moves_on(client, command, in_mlflow):
    fit(customers(), models=WEAK)
    fit(customers(), models=["logistic"])
    client.set_registered_model_alias("churn", "champion", "1") if in_mlflow else command("promote", "churn", 1)
    for registration in (fit(customers(), models=WEAK).registration, blend("churn").registration):
        assert "a person chose version 1" in registration.why
    assert aliases(client) == {"champion": 1, "challenger": 4}
    assert [status(client, number).split("**")[1] for number in (1, 2, 3, 4)] == [
        "Champion",
        "No alias",
        "No alias",
        "Challenger",
    ]
    command("promote", "churn")
    assert (
        fit(customers(), models=[{"family": "logistic", "engineered": True}, "neural_net"]).registration.alias
        == "champion"
    )


def test_each_version_says_why_it_has_its_alias_and_keeps_a_persons_words(client, command):
    fit(customers(), models=WEAK)
    fit(customers(seed=1))
    assert status(client, 1).startswith("**Champion**")
    assert "other data or features" in status(client, 2)
    client.update_model_version("churn", "1", client.get_model_version("churn", "1").description + "\n\nApproved.")
    command("promote", "churn")
    assert "promoted it" in status(client, 2)
    assert "was the champion until version 2" in status(client, 1)
    command("promote", "churn", 1)
    assert "rolled back to it" in status(client, 1)
    assert client.get_model_version("churn", "1").description.endswith("Approved.")


def test_a_beaten_challenger_loses_its_alias_and_an_older_one_is_not_promoted_unasked(client, command):
    for models in (WEAK, WEAK, ["logistic"]):
        fit(customers(), models=models)
    assert aliases(client) == {"champion": 3}
    client.set_registered_model_alias("churn", "challenger", "2")
    code, printed = command("promote", "churn")
    assert (code, aliases(client)["champion"]) == (1, 3)
    assert "stagewise promote churn 2" in printed


@pytest.mark.parametrize("has_champion", [False, True])
def test_of_trainings_that_end_at_once_the_best_wins(client, has_champion):
    scorer = fit(customers(200), models=WEAK, name="source").scorer
    [predictor] = scorer.predictors

    def with_auc(auc, key):
        top = predictor.stack.members[predictor.top]
        members = predictor.stack.members | {
            predictor.top: replace(top, record=replace(top.record, cv_scores={"auc": auc}))
        }
        return replace(
            scorer, predictors=(replace(predictor, pool_key=key, stack=replace(predictor.stack, members=members)),)
        )

    def publish(auc, key, together):
        with top_run(store, "pipeline", "churn", "train") as run:
            together.wait()
            register(run, "churn", with_auc(auc, key))

    with opened_store() as store, ThreadPoolExecutor(3) as threads:
        if has_champion:
            publish(0.5, "of other data", threading.Barrier(1))
        list(threads.map(publish, [0.7, 0.9, 0.8], itertools.repeat("key"), itertools.repeat(threading.Barrier(3))))
    best = client.get_model_version_by_alias("churn", "challenger" if has_champion else "champion")
    assert best.tags["cv_auc"] == "0.9"


def test_a_rollback_stands_when_the_rejected_version_is_deleted(client, command):
    fit(customers(), models=WEAK)
    fit(customers(), models=["logistic"])
    command("promote", "churn", 1)
    client.delete_model_version("churn", "2")
    assert blend("churn").registration.alias == "challenger"
