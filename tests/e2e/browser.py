"""Opens report.html in the distribution's Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def report_page(browser, path, address="", **options):
    """Fails if the page raises an error or asks for any other file."""
    context = browser.new_context(viewport={"width": 1440, "height": 810}, offline=True, **options)
    context.set_default_timeout(20_000)
    page = context.new_page()
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))
    page.goto(path.as_uri() + address)
    page.wait_for_selector("body[data-ready]")
    yield page
    context.close()
    assert not trouble, trouble
