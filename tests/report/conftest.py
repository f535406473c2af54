import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails the test on any other request, any console message, script error or dialog."""
    page, unwanted, opened = browser.new_page(offline=True), [], []
    page.on("request", lambda request: request.url in opened or unwanted.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: unwanted.append(what))

    def open_file(path):
        opened.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert unwanted == []
