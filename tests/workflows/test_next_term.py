"""An institution's whole job, on simulated exports in Moodle's format."""

import datetime
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK_OPTIONS

from stagewise.data.simulation import simulate


def export_of(whole, name, terms, until=None):
    """Some terms' files; with `until`, as they stood on that day of the course."""
    folder = shutil.copytree(whole, Path(name))
    courses = pd.read_csv(folder / "courses.csv").query("term in @terms")
    courses.to_csv(folder / "courses.csv", index=False)
    pd.read_csv(folder / "roster.csv").query("course in @courses.course").to_csv(folder / "roster.csv", index=False)
    for path in [*folder.glob("logs/*"), *folder.glob("grades/*")]:
        if not any(term in path.name for term in terms):
            path.unlink()
        elif until and path.parent.name == "logs":
            log, end = pd.read_csv(path), pd.Timestamp(courses.start.iloc[0]) + datetime.timedelta(until + 1)
            log[pd.to_datetime(log.Time, format="%d/%m/%y, %H:%M") < end].to_csv(path, index=False)
        elif until:
            pd.read_csv(path).filter(regex="^(?!Course total)").to_csv(path, index=False)
    return folder


def test_train_on_two_terms_then_list_and_evaluate_the_third(client, command, tmp_path):
    simulate(tmp_path, layout="moodle", people=1200)
    past, now = export_of(tmp_path, "past", ["2024A", "2024B"]), export_of(tmp_path, "now", ["2025A"], until=41)
    code, printed = command("train", "moodle_course", "--data", past, "--name", "term", *QUICK_OPTIONS)
    assert code == 0, printed
    assert printed.index("Next-term AUC") < printed.rindex("CV AUC")

    assert "stagewise refresh" in command("predict", "term", "--data", now, "--out", "pooled.csv")[1]
    assert "Version 2 of term is the champion" in command("refresh", "term", "--data", now)[1]
    assert "nothing was registered" in command("refresh", "term", "--data", now)[1]
    listing = ["predict", "term", "--data", now, "--top", "50", "--reasons", "3", "--previous", "pooled.csv"]
    code, printed = command(*listing, "--out", "list.csv")
    assert (code, "stagewise refresh" in printed) == (0, False), printed
    listed = pd.read_csv("list.csv")
    assert listed.user_id[listed.at_risk].nunique() == 50
    assert listed.reason_1[listed.at_risk].notna().all()
    assert listed.name.str.startswith("Student").all()
    assert set(listed.last_day) == {41}
    assert 0 < listed.change.abs().mean() < 0.2
    assert command(*listing, "--out", "list.html")[0] == 0
    assert listed.email[0] in Path("list.html").read_text()

    assert command("evaluate", "term", "--data", export_of(tmp_path, "ended", ["2025A"]), "--top", "50")[0] == 0
    (run,) = client.search_runs([client.get_experiment_by_name("term").experiment_id], "tags.kind = 'evaluation'")
    metrics = run.data.metrics
    assert 0.75 < metrics["test_auc_low"] < metrics["test_auc"] < metrics["test_auc_high"] < 1
    assert metrics["flagged"] == listed.at_risk.sum()
    assert metrics["precision"] > 0.7
    stored = [path.read_bytes() for path in Path("mlruns").rglob("*") if path.is_file()]
    assert not any(b"Student 0" in content for content in stored if b"def " not in content)


def test_a_weekly_model_scores_each_cohort_at_the_cutoff_it_has_reached(client, command, course):
    code, printed = command("train", "demo", "--data", course, "--cutoff", "13,27,55", *QUICK_OPTIONS)
    assert code == 0, printed
    assert "By cutoff: day 13" in printed
    assert command("blend", "demo")[0] == 0
    for as_of, last_day in [(13, 13), (54, 27), (90, 55)]:
        assert command("predict", "demo", "--data", course, "--as-of", as_of, "--out", "list.csv")[0] == 0
        assert set(pd.read_csv("list.csv").last_day) == {last_day}
    assert command("predict", "demo", "--data", course, "--as-of", "5", "--out", "list.csv")[0] == 1


@pytest.mark.parametrize("as_of", ["soon", "2024-13-01"])
def test_a_day_that_is_no_day_is_refused(client, command, course, as_of):
    code, printed = command("predict", "demo", "--data", course, "--as-of", as_of, "--out", "list.csv")
    assert (code, as_of in printed) == (1, True)
