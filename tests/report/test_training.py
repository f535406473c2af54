import html
import io
import subprocess
import sys
import unicodedata
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pypdf
import pytest

from stagewise.evaluation.baseline import Baseline
from stagewise.evaluation.forecast import Forecast, NextPeriod
from stagewise.evaluation.metrics import Estimate
from stagewise.report.charts import Axis, Chart, Series
from stagewise.report.content import AtCutoff, ModelResult, TrainingReport
from stagewise.report.plots import cv_against_held_out
from stagewise.report.training import render_report
from stagewise.risks import auc

SCRIPT = "</style></title><script>console.log(1)</script>"


@pytest.fixture
def bare():
    rng = np.random.default_rng(0)
    risk = rng.random(2000)
    labels = (rng.random(2000) < risk).astype(int)
    return TrainingReport("pupils", labels, risk, 0.5, [ModelResult("only", 0, "logistic", 0.83)], served="only")


@pytest.fixture
def full(bare):
    groups = pl.DataFrame({SCRIPT: [SCRIPT, "=SUM(A1)"] * 1000, "name": [f"person {row}" for row in range(2000)]})
    return replace(
        bare,
        name=SCRIPT,
        outcome=SCRIPT,
        risk=bare.risk * np.tile([0.6, 1], 1000),
        models=[
            ModelResult(SCRIPT, 0, SCRIPT, 0.81, 0.80, weight=1.0),
            ModelResult("spare", 0, "logistic", 0.79, 0.78),
            ModelResult("blend", 1, "greedy", 0.8125, 0.81, members=[SCRIPT]),
        ],
        served="blend",
        persons=np.arange(2000) // 2,
        member_risks={SCRIPT: bare.risk, "spare": bare.risk**2},
        audit=groups,
        importance={SCRIPT: 0.1, "marks": 0.05},
        baseline=Baseline(SCRIPT, 0.7),
        next_period=NextPeriod(
            SCRIPT, Estimate(0.777, 0.01), Forecast(0.77, 0.73, 0.81), bare.labels, bare.risk, np.arange(2000), None
        ),
        cutoffs=[AtCutoff(f"<b>day {6 + 7 * week}", bare.labels, bare.risk, week / 20) for week in range(1, 15)],
        merged={"marks": ["late work", SCRIPT]},
        facts={SCRIPT: "=SUM(A1)"},
        simulated=True,
    )


def test_full_report_in_a_browser(full, open_page, tmp_path):
    (path := tmp_path / "report.html").write_text(render_report(full), encoding="utf-8")
    page = open_page(path)
    text = page.inner_text("body")
    assert page.inner_text("h1") == SCRIPT
    assert page.locator("script").count() == 0
    assert page.locator("svg").count() == 6
    assert page.locator(".cards b").all_inner_texts()[:2] == [
        "0.73\N{EN DASH}0.81",
        f"{auc(full.labels, full.risk):.3f}",
    ]
    for words in ("=SUM(A1)", "simulated", "missed more often", "Gain +0.0025", "uses 2 of the 3", "of 1,000 people"):
        assert words in text
    assert "person 1" not in page.content()


def test_report_reads_in_a_narrow_sandboxed_frame(full, open_page, tmp_path):
    frame = f'<iframe sandbox width="420" srcdoc="{html.escape(render_report(full))}"></iframe>'
    (path := tmp_path / "frame.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
    inner = open_page(path).frames[1]
    assert inner.locator("svg").first.bounding_box()["width"] > 300
    assert inner.evaluate("document.documentElement.scrollWidth") <= 420


@pytest.fixture
def shown(open_page, tmp_path):
    def show(content):
        (path := tmp_path / "report.html").write_text(render_report(content), encoding="utf-8")
        return open_page(path)

    return show


def cells(rows):
    return [row.locator("th, td").all_inner_texts() for row in rows.all()]


def test_a_list_is_judged_on_the_period_that_was_predicted_ahead(full, shown):
    labels, risk = (np.arange(1000) % 4 > 0) * (np.arange(1000) < 400), np.linspace(1, 0, 1000)
    ahead = replace(full.next_period, term="2025A", labels=labels.astype(int), risk=risk, persons=np.arange(1000))
    page = shown(replace(full, next_period=ahead))
    assert cells(page.locator(".lists .chosen")) == [["200", "150", "50%", "75%"]]
    assert [row[0] for row in cells(page.locator(".lists tbody tr"))] == ["10", "20", "50", "100", "200", "500"]
    assert "against 60 by chance, in one term" in page.inner_text(".cards")
    summary = page.inner_text(".summary")
    assert "In 2025A, it would have reached 150 of the 300 cases" in summary
    assert "Plan on an AUC of 0.730 to 0.810" in summary
    assert "not a forecast" not in summary


def test_a_list_counts_people_as_top_does(bare, shown):
    page = shown(replace(bare, risk=np.linspace(1, 0, 2000), persons=np.arange(2000) // 2))
    assert cells(page.locator(".lists .chosen"))[0][:3] == ["200", "400", str(bare.labels[:400].sum())]


def test_one_period_is_no_forecast_and_the_page_says_why(bare, shown):
    summary = shown(replace(bare, why_no_forecast=SCRIPT)).inner_text(".summary")
    assert "This is not a forecast" in summary
    assert SCRIPT in summary


def test_each_week_each_merged_topic_and_the_audits_flag_are_named(full, shown):
    page = shown(full)
    weeks = cells(page.locator(".cutoffs tbody tr"))
    assert [week[0] for week in weeks] == [f"<b>day {day}" for day in range(13, 105, 7)]
    risk = full.cutoffs[0].risk
    assert weeks[9][4:7] == ["50%", f"{np.mean(risk >= 0.5):.0%}", f"{np.mean(risk[full.labels == 1] >= 0.5):.0%}"]
    assert f"Includes late work, {SCRIPT}." in page.inner_text(".bars")
    flag = f"at the default flag, a risk of 50% or more, which flags {np.mean(full.risk >= 0.5):.0%} of rows"
    assert flag in page.inner_text("body")


@pytest.mark.parametrize("state", ["bare", "full"])
@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_needs_scrolling_sideways(state, width, shown, request):
    page = shown(request.getfixturevalue(state))
    page.set_viewport_size({"width": width, "height": 800})
    too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"
    assert page.locator("html, .scroll, .cards div").evaluate_all(too_wide) == []


def test_print_loses_no_figure(full, shown):
    page = shown(full)
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join(unicodedata.normalize("NFKC", "".join(sheet.extract_text() for sheet in sheets)).split())
    for text in page.locator("h2, .cards b, td.number").all_inner_texts():
        assert "".join(text.split()) in printed
    assert "Plan on an AUC" in " ".join(sheets[0].extract_text().split())


def test_bare_report_claims_nothing_that_it_was_not_given(bare):
    page = render_report(bare)
    assert not [
        words
        for words in ("simulated", "to plan on", "Cutoff", "Held-out", "earliness", "simple rule")
        if words in page
    ]


def test_rows_that_no_fold_predicts_are_left_out(full):
    assert "1,500 simulated rows" in render_report(replace(full, risk=np.append(full.risk[:1500], [np.nan] * 500)))


def test_a_useless_model_is_called_so(bare):
    page = render_report(replace(bare, risk=np.full(2000, 0.5), baseline=Baseline("age", 0.6)))
    assert "not clearly better than chance" in page
    assert "adds little or nothing" in page


def test_charts_stand_alone_as_svg(full):
    dots = ElementTree.fromstring(cv_against_held_out(full.models).svg()).findall("{*}circle[@stroke]")
    assert len(dots) == len(full.models)
    chart = Chart(SCRIPT, Axis.shares("trial"), Axis.shares("AUC"), [Series("a & b", [0, 1], [0.7, 0.7])])
    line = ElementTree.fromstring(chart.svg())
    assert line.findtext("{*}title") == SCRIPT


def test_axes_enclose_their_values_with_a_few_distinct_ticks():
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = rng.normal() + rng.normal(size=rng.integers(1, 4)) * 10.0 ** rng.integers(-5, 6)
        axis = Axis.around("", values)
        assert axis.low <= values.min() <= values.max() <= axis.high
        assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 7


def test_no_slow_library_is_imported():
    code = "import sys, stagewise.report.training; print(*{'matplotlib', 'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
