"""Workers under Bazel, and in the report's page."""

import re

from browser import chromium, report_page
from cached_runs import host_folder
from outside import write
from playwright.sync_api import expect
from product import PROCTOR
from terminal import run_on_terminal

CASES = """
    import atexit, os, pytest, time
    @pytest.mark.parametrize("i", range(8))
    def test_a(i):
        time.sleep(0.3)
        if os.environ["PROCTOR_WORKER"] == "1":
            atexit.register(time.sleep, 1.5)  # Time for the progress to show a failure.
            assert open(os.environ["SETTING"]).read() == "good"
            atexit.unregister(time.sleep)
"""


def test_what_a_forked_worker_reads_is_an_input_and_progress_shows(empty_workspace):
    workspace = empty_workspace
    with host_folder() as host:
        step = f'name = "a", srcs = ["test_a.py"], env = {{"SETTING": "{host}/setting"}}'
        workspace.write(
            {"test_a.py": CASES, "BUILD": f"pytest_test({step}, workers = 2, shard_count = 2)"}
        )
        write(host, {"setting": "good"})
        first = workspace.test("//:a")
        assert (first.code, list(first.outcomes.values())) == (0, ["passed"] * 8), first.log
        with chromium() as browser, report_page(
            browser, workspace.path / "proctor-out/report.html"
        ) as page:
            page.get_by_text("Timeline", exact=True).click()
            step = page.locator("details.workers").first
            expect(step.locator(".device")).to_have_text(["worker 0", "worker 1"])
            expect(step.locator("summary")).to_contain_text(
                re.compile(r"import .*collection .*cases 1\.\d s.*waiting")
            )
        assert "(cached) PASSED" in workspace.test("//:a").log
        write(host, {"setting": "bad"})
        code, shown = run_on_terminal([PROCTOR, "test", "//:a"], workspace.path)
    assert code == 1
    assert re.search(r"Cases of the steps that have started: \d of [48] done", shown)
    assert "Last failure: test_a.py::test_a[" in shown
    assert shown.rindex("\x1b[r") > shown.rindex("\x1b[1;21r")
