"""The list as a page, in a real browser."""

import datetime
import io
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from stagewise.report.lists import write_lists
from stagewise.report.risk_list import GONE, NEWLY, NO_LONGER, OWNER, PERSON, STILL, WEEKS, WHY, Legend, RiskList

SCRIPT = '"></script><script>console.log(1)</script>'
ROWS = 1200


@pytest.fixture(scope="module")
def listed():
    """The higher the id, the higher the risk. The last 100 rows are flagged, and are 50 people."""
    id, risk = pl.col("id"), pl.col("risk")
    rows = pl.DataFrame({"id": range(ROWS), WEEKS: np.outer(np.arange(ROWS) == ROWS - 1, [3.0, 0, 12])})
    rows = rows.with_columns(
        (id // 2).alias(PERSON),
        course=pl.when(id % 4 == 0).then(pl.lit("art")).otherwise(pl.lit("maths")),
        email=pl.format("a.rather.long.address.of.student.{}@students.example.org", id),
        risk=id / ROWS,
        at_risk=id >= ROWS - 100,
        last_day=datetime.date(2025, 3, 2),
    ).with_columns(
        risk_30d=risk / 2,
        change=pl.when(id > 0).then(0.5 - risk),
        since_previous=id.replace_strict({1199: NEWLY, 1150: NEWLY, 1198: STILL, 7: NO_LONGER}, default=None),
        reason_1=pl.format("days since the last forum post in the first part of the course: {} (typical: 3)", id),
    )
    gone = pl.DataFrame({"id": [5000], "course": "music", WHY: "had left", OWNER: None})
    unscored = pl.DataFrame({WHY: ["had not been active for 90 days"] * 3, OWNER: None})
    legend = Legend(
        "Risk list", "of leaving", inputs=["id", "course", "email"], ids=["id"], cohort=["course"], log="clicks"
    )
    return RiskList(rows, legend, unscored, gone)


@pytest.fixture(scope="module")
def file(listed, tmp_path_factory):
    write_lists({(path := tmp_path_factory.mktemp("page") / "list.html"): listed})
    return path


@pytest.fixture
def page(open_page, file):
    return open_page(file)


def shown(page):
    return [int(text) for text in page.locator("tbody td:nth-child(2)").all_inner_texts()]


def test_it_says_what_the_risk_is_of_and_whom_it_counts(page):
    header = page.inner_text("header")
    assert f"The risk of leaving, from data up to 2025-03-02. Listed on {datetime.date.today()}." in header
    assert "50 of 600 people flagged, in 100 of 1,200 rows." in header
    assert "2 newly flagged; 1 no longer flagged; 1 flagged before, not scored now" in header
    assert "3 (had not been active for 90 days)" in header
    assert page.locator("thead button").all_inner_texts()[4:7] == ["Risk", "Risk: 30d", "Change"]
    assert page.locator("tbody tr:first-child td").all_inner_texts()[4:8] == [">99% newly flagged", "50%", "-50", " 12"]
    assert "Each bar is one week's clicks" in page.inner_text(".key")
    assert page.locator("tbody path[d^=M]").count() == 1
    assert page.get_attribute(".weeks", "title") == "3, 0, 12"


def test_text_stays_text(open_page, tmp_path):
    rows = pl.DataFrame({SCRIPT: [SCRIPT, "b"], "risk": [0.9, 0.1], "at_risk": True, PERSON: [0, 1]})
    rows = rows.with_columns(pl.Series(WEEKS, np.ones((2, 2))), pl.lit(0.1).alias(f"risk_{SCRIPT}"), reason_1=SCRIPT)
    legend = Legend(SCRIPT, SCRIPT, True, inputs=[SCRIPT], cohort=[SCRIPT], per=SCRIPT, log=SCRIPT)
    gone = pl.DataFrame({SCRIPT: [SCRIPT], WHY: SCRIPT, OWNER: None})
    write_lists({tmp_path / "list.html": RiskList(rows, legend, gone, gone)})
    page = open_page(tmp_path / "list.html")
    assert page.inner_text("h1") == SCRIPT
    assert page.locator(".reasons div").all_text_contents() == [SCRIPT, "b"]
    assert "simulated" in page.inner_text(".notice")
    page.get_by_label("All cohorts").select_option(SCRIPT)
    assert page.locator("tbody td:nth-child(2)").all_inner_texts() == [SCRIPT]


def test_it_sorts_filters_and_searches_all_its_rows(page):
    assert shown(page) == list(range(1199, 999, -1))
    page.click("#more")
    assert len(shown(page)) == 400
    page.click("th:has-text('Change')")
    assert shown(page)[:3] == [1, 2, 3]
    page.click("th:has-text('Change')")
    assert shown(page)[0] == 1199
    page.select_option(".group", "art")
    page.select_option("#status", "flagged")
    assert shown(page) == list(range(1196, 1099, -4))
    page.fill("#search", "ART 1148")
    assert shown(page) == [1148]


def test_it_filters_by_what_has_changed_since_the_previous_list(page):
    for move, ids in {NEWLY: [1199, 1150], NO_LONGER: [7], GONE: [5000]}.items():
        page.select_option("#status", move)
        assert shown(page) == ids
    assert "Not scored now: had left" in page.inner_text("tbody")


def test_an_exact_id_comes_first_whatever_is_chosen(page):
    page.fill("#search", "11")
    assert shown(page)[:2] == [11, 1199]
    page.select_option(".group", "art")
    page.select_option("#status", "flagged")
    assert shown(page)[:2] == [11, 1196]
    page.fill("#search", " 5000 ")
    assert shown(page) == [5000]


def test_back_finds_the_page_as_it_was_left(page, open_page, tmp_path):
    page.select_option(".group", "art")
    page.fill("#search", "student")
    page.click("th:has-text('Change')")
    page.click("#more")
    before = shown(page)
    (tmp_path / "other.html").write_text("<p>Elsewhere")
    open_page(tmp_path / "other.html").go_back()
    assert (page.input_value(".group"), page.input_value("#search")) == ("art", "student")
    assert shown(page) == before == [*range(4, ROWS, 4), 0]


def test_the_keyboard_does_everything(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "7")
    assert shown(page)[0] == 7
    press("Backspace", "Tab", "ArrowDown")
    assert shown(page)[:2] == [1196, 1192]
    press("Tab", "Tab", "Tab", "Enter")
    assert shown(page)[:2] == [0, 4]
    assert page.get_attribute("th:focus-within", "aria-sort") == "ascending"
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    press("Space")
    assert shown(page)[0] == 1196
    press(*["Tab"] * 8, "Enter")
    assert len(shown(page)) == 300
    assert page.inner_text("tr:focus td:nth-child(2)") == "396"


@pytest.mark.parametrize("width", [320, 390, 768, 1024])
def test_nothing_is_off_a_narrow_screen(page, width):
    page.set_viewport_size({"width": width, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") == width
    risk = page.locator(".risk b").first.bounding_box()
    assert risk["x"] + risk["width"] < width
    assert risk["y"] < 844
    page.click("th:has-text('Change')")
    assert shown(page)[0] == 1


def test_a_phone_that_runs_no_scripts_shows_every_row(browser, file):
    with browser.new_context(java_script_enabled=False, viewport={"width": 390, "height": 844}) as context:
        page = context.new_page()
        page.goto(file.as_uri())
        assert page.locator("tbody tr:visible").count() == ROWS + 1
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_print_has_every_row_whole_under_headings_on_every_sheet(page):
    pypdf = pytest.importorskip("pypdf")
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    texts = [" ".join(sheet.extract_text().split()) for sheet in sheets]
    assert all("What raises the risk" in text for text in texts)
    assert re.findall(r"course: (\d+) \(typical: 3\)", " ".join(texts)) == list(map(str, reversed(range(ROWS))))
    assert len(shown(page)) == 200


def test_print_keeps_the_reasons_beside_many_columns(listed, open_page, tmp_path):
    further = {f"further_column_{number}": pl.lit("some_long_value") for number in range(10)}
    legend = replace(listed.legend, inputs=["id", *further], cohort=[])
    write_lists(
        {tmp_path / "wide.html": RiskList(listed.rows.head(5).drop("course", "email").with_columns(**further), legend)}
    )
    page = open_page(tmp_path / "wide.html")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 950, "height": 700})  # Letter on its side, within its margins
    assert page.evaluate("document.documentElement.scrollWidth") == 950


def test_print_is_no_wider_than_upright_paper(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("tbody tr:visible").count() == ROWS


def test_an_adviser_whose_people_have_all_gone_still_sees_who(listed, open_page, tmp_path):
    write_lists({tmp_path / "empty.html": replace(listed, rows=listed.rows.clear())})
    page = open_page(tmp_path / "empty.html")
    assert page.inner_text("#count") == "Nobody matches"
    page.select_option("#status", GONE)
    assert shown(page) == [5000]
