"""Free text in the people table, from the guess of its type to the served score."""

import io
import zipfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import QUICK_MODELS, fit, post, served

import stagewise
from stagewise.errors import StagewiseError
from stagewise.workflows.evaluate import evaluate

MODELS = [*QUICK_MODELS, {"name": "widened", "family": "logistic", "engineered": True, "select": 2}]
LANGUAGES = {
    "spaced": (" ", [a + b + c for a in "bdfgkmpt" for b in ("a", "ei", "o", "u", "y") for c in "lnrsvxz"], "Refund"),
    "chinese": ("", [chr(0x4E00 + 7 * place) for place in range(280)] + [*"退款"], "退款"),
    "thai": ("", [a + b for a in "กขคงจชดตทบปพมยรลวสห" for b in ("า", "ี", "ู", "อ")], "คืนเงิน"),
}
SECRETS = ("quillfeather", "zq.wren@example.org", "鬱鑫")


def tickets(rows=1500, seed=0, language="spaced", effect=2.5):
    """A simulated table. A quarter of the notes have one word that raises the risk, and the rest is noise."""
    random, (space, filler, planted) = np.random.default_rng(seed), LANGUAGES[language]
    asks, visits = random.random(rows) < 0.25, random.poisson(6, rows)
    notes = [[*random.choice(filler, random.integers(12, 25))] for _ in range(rows)]
    for row in np.flatnonzero(asks):
        notes[row][random.integers(12)] = planted
    table = pd.DataFrame({"visits": visits, "notes": [space.join(each) for each in notes]})
    left = 0.3 - 0.3 * visits + effect * asks + random.logistic(size=rows) > 0
    return table.assign(notes=table.notes.mask(random.random(rows) < 0.05), left=left.astype(int))


def held_out_auc(name, **how):
    new = tickets(3000, seed=1, **how)
    return roc_auc_score(new.left, stagewise.load(name).predict(new).risk)


def all_bytes(content):
    """With whatever is packed inside, at any depth."""
    if content.startswith(b"PAR1"):
        return pd.read_parquet(io.BytesIO(content)).to_csv().encode()
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(all_bytes(archive.read(name)) for name in archive.namelist())


@pytest.fixture(scope="module", autouse=True)
def store(new_store):
    with new_store() as client:
        yield client


@pytest.fixture(scope="module")
def table():
    """Nine people, all of whom left, have secrets in their notes. One of them has thirty rows."""
    table = tickets().assign(member=lambda rows: [f"m{max(each, 29)}" for each in rows.index])
    table.loc[:37, "notes"] = table.notes[:38].fillna("") + " " + " ".join(SECRETS)
    table.loc[:37, "left"] = 1
    return table


@pytest.fixture(scope="module")
def trained(table):
    return fit(table, models=MODELS, people__person="member")


@pytest.mark.parametrize("language", LANGUAGES)
def test_planted_words_raise_the_held_out_auc_unless_the_column_is_unused(language):
    table = tickets(language=language)
    read = fit(table, name=language).scorer
    unread = fit(table, name=f"{language} unused", columns={"notes": "unused"}).scorer
    assert [column.label for column in unread.predictors[0].featurizer.columns] == ["visits"]
    with_text = held_out_auc(language, language=language)
    assert with_text > held_out_auc(f"{language} unused", language=language) + 0.1
    assert read.cv_auc == pytest.approx(with_text, abs=0.04)


def test_noise_does_not_flatter_the_cv_auc():
    table = tickets(effect=0)
    assert fit(table.drop(columns="visits"), name="only noise", models=MODELS).scorer.cv_auc < 0.54
    with_noise = fit(table, name="noise", models=MODELS).scorer.cv_auc
    assert with_noise < fit(table.drop(columns="notes"), name="no noise", models=MODELS).scorer.cv_auc + 0.01


def test_no_rare_word_and_no_rows_text_is_stored_or_quoted(trained, table):
    stored = b"".join(all_bytes(path.read_bytes()) for path in Path().rglob("*") if path.is_file()).lower()
    reasons = stagewise.load("churn").predict(table, reasons=2).to_csv().lower()
    assert b'"refund"' in stored
    for private in ("quillfeather", "zq wren", "zq.wren", "鬱", *table.notes.dropna()[40:60].str.lower().str[:40]):
        assert private not in reasons
        assert private.encode() not in stored
        assert private.encode("unicode_escape") not in stored


@pytest.mark.parametrize("language", ["spaced", "chinese"])
def test_a_reason_quotes_the_word_that_raises_the_risk(language):
    fit(tickets(language=language), name=f"why {language}")
    new, planted = tickets(200, seed=1, language=language), LANGUAGES[language][2]
    listed = stagewise.load(f"why {language}").predict(new, reasons=1).sort_values("row")
    quotes = listed.reason_1.str.startswith(f'notes: mentions "{planted.lower()}"', na=False).to_numpy()
    has_it = new.notes.str.contains(planted, na=False).to_numpy()
    assert quotes[has_it].mean() > 0.9
    assert not quotes[~has_it].any()


def test_a_score_is_the_same_alone_in_a_batch_and_over_http(trained):
    new = tickets(300, seed=1).drop(columns="left")
    new.loc[:5, "notes"] = [None, "", "12.50", "REFUND!!", 'a "refund",\nplease', "refund " * 5000]
    batch = stagewise.load("churn").predict(new).sort_values("row").risk.to_numpy()
    assert batch[3] > stagewise.load("churn").predict(new[3:4].assign(notes="thanks")).risk[0] + 0.2
    with served("models:/churn/1") as url:
        for row in range(8):
            record = new[row : row + 1].astype(object).where(new.notna(), None).to_dict("records")
            for body in ({"dataframe_records": record}, new[row : row + 1].to_csv(index=False)):
                assert post(url, body)[1]["predictions"][0]["risk"] == pytest.approx(batch[row], abs=1e-9)
        status, answer = post(url, {"dataframe_records": [{"visits": 1, "notes": ["refund"]}]})
        assert (status, "'notes'" in answer["message"]) == (400, True)
    assert "scikit-learn" not in Path(mlflow.pyfunc.get_model_dependencies("models:/churn/1")).read_text()


def test_rows_that_differ_only_in_their_words_are_told_apart():
    table = tickets().drop(columns="visits").dropna()
    fit(table, name="only text")
    assert evaluate("only text", tickets(500, seed=1))[0].rows == 500
    with pytest.raises(StagewiseError, match="was trained on"):
        evaluate("only text", table)


@pytest.mark.parametrize("words", [["withdrew"], ["withdrew", "quit", "gone", "cancelled", "expelled", "departed"]])
def test_words_that_give_the_outcome_away_are_refused(words):
    table = tickets()
    told = table.left.astype(bool) & (table.index % 5 < 3)
    table.loc[told, "notes"] += " " + np.resize(words, told.sum())
    with pytest.raises(StagewiseError, match="'notes' all but gives the label away"):
        fit(table, name="leaky")
    assert fit(table, name="leaky", known_in_time=["notes"]).scorer.schema.columns["people"]["notes"].type == "text"
