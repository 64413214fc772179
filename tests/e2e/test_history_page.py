"""The history and the packages in report.html, in headless Chromium."""

import pytest
from browser import chromium, report_page
from nightly_reports import Nights, benchmark
from playwright.sync_api import expect
from product import proctor
from sample_reports import case, failure, step, suite, write

MARKUP = "</script><img src=x onerror=alert(1)>'\""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    nights = Nights(tmp_path_factory.mktemp("nights"))
    nights.add("c0", nights.step({"other": "pass"}, platform=f"npu{MARKUP}"))
    for night in range(6):
        results = {
            "fresh": "fail" if night == 5 else "pass",
            f"broken{MARKUP}": failure(MARKUP) if night >= 3 else "pass",
            "shaky": ["pass", "retry", "pass", "skip", "pass", "fail"][night],
            "hidden": "skip" if night == 5 else "pass",
            "bench": benchmark(1 + night / 100),
        }
        results |= {f"gone{MARKUP}": "pass"} if night < 5 else {}
        slower = nights.step({"slow": "pass"}, "//qa:slow", seconds=3 if night > 2 else 1)
        nights.add(f"c{night}{MARKUP}", results, slower)
    return nights.out / "report.html"


def section(page, heading):
    return page.locator("section", has=page.get_by_role("heading", name=heading))


def test_the_history_view_has_labels_losses_and_rates_and_all_stays_text(browser, page_file):
    with report_page(browser, page_file) as page:
        page.get_by_role("link", name="1 vanished").click()
        expect(section(page, "New failures (1)")).to_contain_text("fresh")
        broken = section(page, "Failing already (1)")
        expect(broken.get_by_role("link")).to_have_text(f"broken{MARKUP}")
        expect(broken.locator(".label")).to_have_text(f"failing since c3{MARKUP} (3 runs)")
        expect(section(page, "Known flaky (1)")).to_contain_text("failed 2 of 5 runs (40%)")
        expect(section(page, "vanished (1)")).to_contain_text(f"gone{MARKUP}")
        expect(section(page, "now skipped (1)")).to_contain_text("hidden")
        expect(section(page, "Got slower (1)")).to_contain_text("slow from 1.0 s to 3.0 s")
        charts = section(page, "Pass rate").locator("figure")
        expect(charts.locator("b")).to_have_text(["metax", f"npu{MARKUP}"])
        points = charts.first.locator("circle")
        rates = [text.split(": ")[-1].split(";")[0] for text in points.all_text_contents()]
        assert rates == ["100%", "100%", "100%", "83.33%", "85.71%", "40%"]
        heights = [point.bounding_box()["y"] for point in points.all()]
        assert heights[0] == heights[2] < heights[4] < heights[3] < heights[5]
        expect(section(page, "Benchmarks").locator("circle").last).to_contain_text("1.050 (1.040")
        broken.get_by_role("link").click()
        expect(page.locator("#case .runs i").last).to_have_attribute(
            "title", f"c5{MARKUP}, 2026-06-01 10:00:07 UTC: failed"
        )
        expect(page.locator("img")).to_have_count(0)


def test_each_case_shows_its_recent_runs_and_labels_filter(browser, page_file):
    with report_page(browser, page_file) as page:
        page.get_by_role("link", name="1 known flaky").click()
        expect(page.locator("#count")).to_have_text("1 case")
        recent = "Recent runs: passed, flaky, passed, skipped, passed, failed"
        expect(page.locator("#matrix .runs")).to_have_attribute("aria-label", recent)
        page.select_option("#label", "")
        expect(page.locator("#matrix .runs")).to_have_count(6)
        page.get_by_text("bench", exact=True).click()
        expect(page.locator("#case .runs i.passed")).to_have_count(6)
        expect(page.locator("#case .chart circle")).to_have_count(6)


def test_results_are_broken_down_by_package(browser, tmp_path):
    ours = [
        step("//qa/ops:gemm", [case("a", failure("no"), case_id="x.py::a")]),
        step("//qa/ops:norm", [case("b", case_id="y.py::b"), case("c", "<skipped/>")]),
        step("direct", [case("d", case_id="tests/nn/test_z.py::Test::d[1/2]")]),
    ]
    others = suite([case("e", classname="org.acme.GemmTest"), case("f", classname="Plain")])
    proctor("report", "--out", tmp_path, write(tmp_path / "in/a.xml", *ours, others))
    with report_page(browser, tmp_path / "report.html") as page:
        rows = page.locator("#packages tr").all()[1:]
        assert [row.locator("td").all_text_contents()[:6] for row in rows] == [
            ["//qa/ops", "", "3", "1", "1", "1"],
            ["no package", "", "1", "1", "0", "0"],
            ["org.acme", "", "1", "1", "0", "0"],
            ["tests/nn", "", "1", "1", "0", "0"],
        ]
        expect(page.get_by_role("link", name="History")).to_have_count(0)
        rows[0].get_by_role("link", name="3").click()
        expect(page.locator("#count")).to_have_text("3 cases")
        page.select_option("#package", "org.acme")
        expect(page.locator("#count")).to_have_text("1 case")
