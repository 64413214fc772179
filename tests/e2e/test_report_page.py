"""report.html, in headless Chromium."""

import json
import xml.etree.ElementTree as ET
from collections import defaultdict

import pytest
from browser import chromium, report_page
from playwright.sync_api import expect
from product import proctor
from sample_reports import PLATFORMS, case, failure, platform_skip, step, write, write_fleet


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Large enough for the page's data to be compressed."""
    folder = tmp_path_factory.mktemp("fleet")
    proctor("report", "--out", folder, write_fleet(folder / "in", 6, 700))
    return folder


def outcomes_by_case(fleet):
    outcomes = defaultdict(set)
    for element in ET.parse(fleet / "junit.xml").iter("testcase"):
        tags = {child.tag for child in element} & {"failure", "skipped"}
        outcomes[element.get("group")] |= tags or {"passed"}
    # MetaX skips this file whole.
    for name in outcomes:
        if name.startswith("tests/test_attention_1.py"):
            outcomes[name].add("skipped" if "::" in name else "absent")
    return outcomes


def expect_count(page, number):
    expect(page.locator("#count")).to_have_text(f"{number:,} case{'s' * (number != 1)}")


def test_the_differences_are_one_click_away_and_filters_add_up(browser, fleet):
    outcomes = outcomes_by_case(fleet)
    with report_page(browser, fleet / "report.html") as page:
        page.get_by_text("Differs between platforms").click()
        differing = [name for name, seen in outcomes.items() if len(seen) > 1]
        expect_count(page, len(differing))
        expect(page.get_by_role("columnheader")).to_have_text(["Case", *PLATFORMS, "Time"])
        page.fill("#search", "BF16 gemm_0.py::test_f")
        found = [name for name in differing if "bf16" in name and "gemm_0.py::test_f" in name]
        assert found
        expect_count(page, len(found))
        page.fill("#search", "")
        page.select_option("#outcome", "failed")
        expect_count(page, sum("failure" in seen for seen in outcomes.values()))


def test_the_last_row_can_be_scrolled_to(browser, fleet):
    with report_page(browser, fleet / "report.html", "#view=cases&q=embedding") as page:
        expect_count(page, 0)
        page.fill("#search", "rope_5")
        page.locator("#matrix").evaluate("node => node.scrollTo(0, node.scrollHeight)")
        expect(page.locator(".sight .row").last).to_contain_text("-699]")
        expect(page.locator(".sight .row").last).to_be_in_viewport()


def test_the_keyboard_opens_a_case_and_its_link_opens_it_again(browser, fleet):
    with report_page(browser, fleet / "report.html") as page:
        page.keyboard.press("/")
        page.keyboard.type("illegal")
        for key in ("Enter", "j", "j", "ArrowDown", "k"):
            page.keyboard.press(key)
        title = page.locator("aside h2").inner_text()
        assert page.locator(".sight .row").nth(1).get_attribute("class") == "row open"
        address = "#" + page.url.split("#")[1]
        page.keyboard.press("Escape")
        expect(page.locator("aside")).to_be_hidden()
    with report_page(browser, fleet / "report.html", address) as page:
        expect(page.locator("aside h2")).to_have_text(title)
        expect(page.locator("aside code").first).to_contain_text(f"'--test_filter={title}'")
        expect(page.locator("aside")).to_contain_text("E   RuntimeError: an illegal memory access")


def test_the_views_agree_with_the_json(browser, fleet):
    summary = json.loads((fleet / "summary.json").read_text())
    with report_page(browser, fleet / "report.html", "#view=failures") as page:
        badges = page.locator("summary .badge")
        expect(badges).to_have_text([str(cause["count"]) for cause in summary["causes"]])
        page.keyboard.press("4")
        debt = summary["skip_debt"][0]
        expect(page.locator("main")).to_contain_text(
            f"{debt['passing']} of {debt['tried']:,} tried"
        )
        expect(page.get_by_role("row").filter(has_text="2026-03-01")).to_contain_text("expired")
        page.keyboard.press("5")
        expect(badges).to_have_text([str(summary["totals"]["flaky"])])
        page.keyboard.press("6")
        expect(page.locator("a.span")).to_have_count(len(summary["suites"]))
        waits = sum(suite["wait_seconds"] > 0 for suite in summary["suites"])
        expect(page.locator(".span.wait")).to_have_count(waits)


def test_the_theme_follows_the_system_and_can_be_switched(browser, fleet):
    with report_page(browser, fleet / "report.html", color_scheme="dark") as page:
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
        page.click("#theme")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_names_and_output_stay_text(browser, tmp_path):
    text = "</script><!--<script><img src=x onerror=alert(1)>{{data}}/* main.js */&amp;\"'\\"
    cases = [
        case("t", failure(text, text), case_id=text),
        case("s", platform_skip("P", text, text, issue="javascript:alert(1)")),
    ]
    write(tmp_path / "r.xml", step(text, cases, platform=text, category=text, warning=text))
    proctor("report", "--out", tmp_path, "--baseline", tmp_path / "r.xml", tmp_path / "r.xml")
    with report_page(browser, tmp_path / "report.html") as page:
        page.keyboard.press("j")
        expect(page.locator("aside h2")).to_have_text(text)
        expect(page.locator("aside pre")).to_have_text(text)
        for view in "123456":
            page.keyboard.press(view)
            expect(page.locator("main")).to_contain_text(text)
            expect(page.locator("img, a[href^=javascript]")).to_have_count(0)


def test_a_run_of_nothing_has_a_page_too(browser, tmp_path):
    proctor("report", "--out", tmp_path, write(tmp_path / "r.xml"))
    with report_page(browser, tmp_path / "report.html") as page:
        expect(page.locator("main")).to_contain_text("The reports hold no case")
        for view in "654321":
            page.keyboard.press(view)
