"""Hooks and plugins that judge or record a whole session, beside bare pytest."""

import json
import os
import sys

import pytest
from outside import write
from product import run
from results import run_step

PYTEST = (sys.executable, "-m", "pytest", "-q")
PLUGINS = os.environ.get("SESSION_PLUGINS_PREFIX")
needs_plugins = pytest.mark.skipif(not PLUGINS, reason="run it through ./dev e2e")


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTHONPATH": PLUGINS or ""}
        self.env |= {"PROCTOR_CACHE": folder / ".cache", "PROCTOR_LEASE_DIR": folder / ".leases"}

    def bare(self, *words, **env):
        return run(*PYTEST, *words, cwd=self.folder, env=self.env | env).returncode

    def step(self, options, *words, **env):
        return run_step(self.folder, *options.split(), "--", *PYTEST, *words, env=self.env | env)


@pytest.fixture
def project(tmp_path):
    # That name does not make its files a library's.
    return Project(tmp_path / "python-packages")


HALF_SKIP = """
    import logging, pytest
    @pytest.mark.parametrize("i", range(12))
    def test_a(i):
        logging.warning("line of %d.", i)
        if i % 2: pytest.skip("odd")
"""
GATES = {
    "by the terminal's counts": """
        import os
        def pytest_sessionfinish(session):
            stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
            if len(stats.get("skipped", [])) > int(os.environ["MOST"]): session.exitstatus = 1
    """,
    "by each report": """
        import os
        skips, begun = [], set()
        def pytest_runtest_logstart(nodeid): begun.add(nodeid)
        def pytest_runtest_makereport(item):
            item.user_properties[:] = [("kept", {range(3)}), ("modules", [{os: 1}])]
            item.user_properties[1][1].append(item.user_properties[1][1])
        def pytest_runtest_logreport(report):
            assert report.nodeid in begun and report.user_properties[0] == ("kept", {range(3)})
            if report.skipped: skips.append(report.longrepr[2])
        def pytest_sessionfinish(session):
            if len(skips) > int(os.environ["MOST"]): session.exitstatus = 1
    """,
}


@pytest.mark.parametrize("options", ["--workers=12", "--workers=3 --isolate"])
@pytest.mark.parametrize("gate", GATES)
def test_a_limit_on_the_whole_session_holds(gate, options, project):
    write(project.folder, {"conftest.py": GATES[gate], "test_a.py": HALF_SKIP})
    for most, code in [(5, 1), (6, 0)]:
        result = project.step(options, MOST=most)
        assert (project.bare(MOST=most), result.code) == (code, code), result.log


COUNTED_IN_A_FIXTURE = """
import os, pytest, sys, verdicts
ran = []
@pytest.fixture(autouse=True)
def count(): ran.append(1)
def is_wrong(): return len(ran) != int(os.environ["WANTED"])
"""
AT_THE_END = "def pytest_sessionfinish(session):\n    if is_wrong(): "
GATE = "import pytest\n@pytest.fixture(scope='session', autouse=True)\ndef gate(request): "
NAPS = """
    import pytest, time
    @pytest.mark.parametrize('i', range(4))
    def test_a(i): time.sleep(0.1)
"""
several_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="auto means one here")


def write_judged_suite(project, hook, folder="."):
    files = {f"{folder}/conftest.py": COUNTED_IN_A_FIXTURE + hook, "a/b/test_a.py": NAPS}
    verdicts = """
        def condemn(): raise SystemExit(1)
        def guarded(is_wrong): yield; assert not is_wrong()
        class Judge:
            def enforce(self, run): run.exitstatus = 1
            def verify(self, is_wrong): assert not is_wrong()
            __call__ = verify
            def clear(self): raise NotImplementedError
        judge, cache = Judge(), {}
        def arm(request, check): request.addfinalizer(check)
        def nested(is_wrong): yield from guarded(is_wrong)
        class Guard:
            def __init__(self, is_wrong): self.is_wrong = is_wrong
            def __enter__(self): pass
            def __exit__(self, *_): assert not self.is_wrong()
    """
    modules = dict.fromkeys(
        ["verdicts.py", "late.py", "deep/verdicts.py", "no_init/late.py"], verdicts
    )
    write(project.folder, files | modules | {"a/b/conftest.py": ""})


@several_cores
@pytest.mark.parametrize(
    ("hook", "folder"),
    [
        (AT_THE_END + "session.exitstatus |= 1", "."),
        (AT_THE_END + "setattr(session, 'exitstatus', 1)", "a"),
        (AT_THE_END + "pytest.exit('no', 1)", "a"),
        (AT_THE_END + "exitstatus = 1; session.exitstatus = exitstatus", "."),
        (AT_THE_END + "verdicts.condemn()", "."),
        (AT_THE_END + "from verdicts import judge; judge.enforce(session)", "."),
        (AT_THE_END + "import late; late.condemn()", "."),
        ("def pytest_terminal_summary(): assert not is_wrong()", "."),
        ("def pytest_unconfigure(): is_wrong() and sys.exit(1)", "."),
    ],
)
def test_auto_gives_one_worker_to_a_suite_that_judges_itself(hook, folder, project):
    write_judged_suite(project, hook, folder)
    for wanted, code in [(4, 0), (2, 1)]:
        result = project.step("--workers=auto", WANTED=wanted)
        assert (project.bare(WANTED=wanted), result.code) == (code, code), result.log
        assert "in conftest.py can fail the run as a whole" in result.log


@several_cores
@pytest.mark.parametrize("code", ["0", "pytest.ExitCode.OK", "0 if ran else session.exitstatus"])
def test_auto_keeps_its_workers_where_the_hook_only_excuses(code, project):
    write_judged_suite(project, f"{AT_THE_END}session.exitstatus = {code}")
    result = project.step("--workers=auto", WANTED=0)
    assert result.code == 0 and "[0] " in result.log and "one worker" not in result.log


@several_cores
@pytest.mark.skipif("OTHER_PYTESTS" not in os.environ, reason="run it through ./dev e2e")
@pytest.mark.parametrize("version", ["7.0.1", "9.2.0"])
def test_a_pytest_on_the_path_has_workers_and_tells_the_last_of_all_cases(version, project):
    conftest = "def pytest_terminal_summary(terminalreporter): terminalreporter.line('the end')"
    write(project.folder, {"conftest.py": conftest, "test_a.py": HALF_SKIP})
    path = f"{os.environ['OTHER_PYTESTS']}/{version}"
    auto = project.step("--workers=auto", PYTHONPATH=path)
    assert auto.code == 0 and "one worker" not in auto.log, auto.log
    write(
        project.folder, {"judged/conftest.py": GATE + "yield; assert 0", "judged/test_b.py": NAPS}
    )
    assert "one worker, since" in project.step("--workers=auto", "judged", PYTHONPATH=path).log
    result = project.step("--workers=3", "test_a.py", PYTHONPATH=path)
    assert result.code == 0 and "] 6 passed, 6 skipped" in result.log, result.log


@several_cores
def test_the_session_that_gives_way_to_one_worker_cleans_up(project):
    conftest = """
        import os
        def pytest_sessionstart(): os.mkdir("scratch")
        def pytest_sessionfinish(): os.rmdir("scratch")
    """
    cases = "import warnings\ndef test_a(): warnings.warn('a')\ndef test_b(): warnings.warn('b')"
    write(project.folder, {"conftest.py": conftest, "test_a.py": cases})
    for most, bare, code in [(2, 0, 0), (1, 6, 1)]:
        assert project.bare(f"--max-warnings={most}") == bare
        result = project.step("--workers=auto", f"--max-warnings={most}")
        assert (result.code, result.outcomes["test_b"]) == (code, "passed"), result.log
        assert "one worker, since --max-warnings" in result.log and "no tests" not in result.log


ON_A_STACK = """
  with contextlib.ExitStack() as stack: stack.callback(verify); yield
import contextlib
def verify(): assert not is_wrong()
"""


@several_cores
@pytest.mark.parametrize(
    ("body", "has_one"),
    [
        ("yield; assert not is_wrong()", True),
        ("yield; is_wrong() and pytest.fail('no')", True),
        ("yield; is_wrong() and verdicts.condemn()", True),
        ("yield; import late; is_wrong() and late.condemn()", True),
        ("request.addfinalizer(lambda: is_wrong() and verdicts.condemn())", True),
        ("yield; verdicts.judge.verify(is_wrong)", True),
        ("\n  with verdicts.Guard(is_wrong): yield", True),
        ("yield; verdicts.judge(is_wrong)", True),
        ("yield; is_wrong() and deep.verdicts.condemn()\nimport deep.verdicts", True),
        ("\n  def verify(): assert not is_wrong()\n  yield; verify()", True),
        ("from late import condemn; yield; is_wrong() and condemn()", True),
        ("\n  from late import Guard\n  with Guard(is_wrong): yield", True),
        (ON_A_STACK, True),
        ("verdicts.arm(request, lambda: is_wrong() and verdicts.condemn())", True),
        ("yield from verdicts.nested(is_wrong)", True),
        ("import late; yield", False),
        ("yield; verdicts.cache.clear()", False),
        ("\n  with open(__file__): yield", False),
        ("yield from verdicts.guarded(is_wrong)", True),
        ("yield; from no_init import late; is_wrong() and late.condemn()", True),
        ("assert not ran; request.addfinalizer(lambda: None)", False),
        ("assert not ran; yield; import json; print(json.dumps(is_wrong()))", False),
    ],
)
def test_auto_gives_one_worker_where_a_shared_fixture_judges_at_its_end(body, has_one, project):
    write_judged_suite(project, GATE + body)
    result = project.step("--workers=auto", WANTED=2)
    assert (project.bare(WANTED=2), result.code) == (has_one, has_one), result.log
    assert ("one worker, since the teardown of the fixture gate" in result.log) == has_one


@several_cores
def test_auto_gives_one_worker_where_an_asynchronous_fixture_judges_at_its_end(project):
    fixture = "@pytest.fixture(scope='session')\nasync def gate(): yield; assert not is_wrong()"
    write_judged_suite(project, fixture)
    result = project.step("--workers=auto")
    assert "one worker, since the teardown of the fixture gate" in result.log


COUNTED_CASES = """
import os, pytest, time, unittest
ran = []
def check(): assert len(ran) < int(os.environ["TOO_MANY"])
def case(self): ran.append(1); time.sleep(0.1)
class Cases(unittest.TestCase):
    test_a = test_b = test_c = test_d = case
"""
NESTED = """del Cases
class TestOuter:
    teardown_class = classmethod(lambda _: check())
    class TestInner: test_a = test_b = test_c = test_d = case
"""
GUARD = """class Guard:
    def __enter__(self): pass
    def __exit__(self, *_): check()
"""
ON_AN_ABSTRACT_BASE = """import abc
class Base(metaclass=abc.ABCMeta): verify = classmethod(lambda _: check())
class Cases(Base, Cases): tearDownClass = classmethod(lambda cls: cls.verify())
"""


@pytest.mark.parametrize(
    ("framework", "tear_down"),
    [
        ("pytest", "@pytest.fixture(scope='module', autouse=True)\ndef gate(): yield; check()"),
        ("pytest", "def teardown_module(): check()"),
        ("pytest", "    tearDownClass = classmethod(lambda _: check())"),
        ("pytest", NESTED),
        ("unittest", ON_AN_ABSTRACT_BASE),
        ("unittest", "def tearDownModule(): check()"),
        ("unittest", "    setUpClass = classmethod(lambda cls: cls.addClassCleanup(check))"),
        ("unittest", "Cases.addClassCleanup(check)"),
        ("unittest", GUARD + "def setUpModule(): unittest.enterModuleContext(Guard())"),
    ],
)
def test_cases_that_a_tear_down_judges_together_stay_together(framework, tear_down, project):
    other = COUNTED_CASES.replace("Cases", "Others")
    write(project.folder, {"test_a.py": COUNTED_CASES + tear_down, "test_b.py": other})
    command = sys.executable, "-m", framework
    for too_many, code in [(5, 0), (4, 1)]:
        env = project.env | {"TOO_MANY": too_many}
        result = run_step(project.folder, "--workers=4", "--", *command, env=env)
        bare = run(*command, cwd=project.folder, env=env)
        assert (bare.returncode, result.code) == (code, code), result.log
        assert "[3] " in result.log


def test_cases_that_a_clean_up_from_import_time_judges_stay_together(project):
    write(project.folder, {"test_a.py": COUNTED_CASES + "unittest.addModuleCleanup(check)"})
    command = sys.executable, "-m", "unittest"
    for too_many, code in [(5, 0), (4, 1)]:
        env = project.env | {"TOO_MANY": too_many}
        result = run_step(project.folder, "--workers=4", "--", *command, env=env)
        bare = run(*command, cwd=project.folder, env=env)
        assert (bare.returncode, result.code) == (code, code), result.log


def test_cases_that_a_packages_tear_down_judges_stay_together(project):
    package = "ran = []\ndef teardown_module(): assert len(ran) < 2"
    cases = "import ops\ndef test_a(): ops.ran.append(1)"
    write(
        project.folder, {"ops/__init__.py": package, "ops/test_a.py": cases, "ops/test_b.py": cases}
    )
    assert (project.bare(), project.step("--workers=2").code) == (1, 1)


def test_no_case_is_tried_early_at_the_cost_of_a_shared_fixture(project):
    source = """
import pytest, time
@pytest.fixture(scope="module")
def model(request): print(request.param, file=open("set-ups", "a"))
"""
    function = """
@pytest.mark.parametrize("i", range(4))
@pytest.mark.parametrize("model", [{0}], indirect=True, scope="module")
def test_{0}(model, i): pass
"""
    source += "".join(map(function.format, range(4)))
    other = "import time\n" + "".join(f"def test_{i}(): time.sleep(0.1)\n" for i in range(16))
    write(project.folder, {"test_a.py": source, "test_b.py": other})
    assert project.step("--workers=2").code == 0
    assert (project.folder / "set-ups").read_text().split() == ["0", "1", "2", "3"]


def test_a_class_that_cannot_be_hashed_has_workers(project):
    cases = """
        class Odd(type): __eq__ = lambda *_: False
        class TestA(metaclass=Odd):
            def test_a(self): pass
            def test_b(self): pass
    """
    write(project.folder, {"test_a.py": cases})
    result = project.step("--workers=2")
    assert result.code == 0 and "[1] " in result.log, result.log


def test_a_hook_that_runs_the_cases_itself_has_one_worker(project):
    loop = """
        def pytest_runtestloop(session):
            for item in session.items * 2:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            return True
    """
    cases = "ran = []\ndef test_a(): ran.append(1); assert len(ran) < 2\ndef test_b(): pass"
    write(project.folder, {"conftest.py": loop, "test_a.py": cases})
    assert_needs_one_worker(project, "pytest_runtestloop in conftest", 1)


FOR_THE_CONTROLLER = "def pytest_sessionfinish():\n  if not os.getenv('PYTEST_XDIST_WORKER'): "


@several_cores
@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_configure_node(node): node.workerinput['database'] = node.gateway.id",
        "def pytest_runtest_logreport(report): print(report.nodeid, file=open('log', 'a'))",
        FOR_THE_CONTROLLER + "open('report', 'w')",
    ],
)
def test_auto_gives_one_worker_to_a_suite_that_needs_one_process_or_xdist(hook, project):
    write_judged_suite(project, hook)
    result = project.step("--workers=auto", "-pxdist.plugin")
    assert result.code == 0 and f"one worker, since {hook[4 : hook.index('(')]}" in result.log


def test_a_check_that_is_left_to_xdists_controller_is_made(project):
    write_judged_suite(project, FOR_THE_CONTROLLER + "sys.exit(1)")
    assert_needs_one_worker(project, "pytest_sessionfinish in conftest.py", 1)


def test_another_workers_report_has_this_workers_item(project):
    conftest = """
        import pytest
        NAMES = {
            "short": lambda report: report.item.name,
        }
        name = NAMES["short"]
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item):
            report = yield
            report.item = item
            return report
        def pytest_terminal_summary(terminalreporter):
            print(*(name(each) for each in terminalreporter.stats["passed"]), file=open("all", "w"))
    """
    write(project.folder, {"conftest.py": conftest, "test_a.py": NAPS})
    assert project.step("--workers=4").code == 0
    assert sorted((project.folder / "all").read_text().split()) == [
        f"test_a[{i}]" for i in range(4)
    ]


@needs_plugins
def test_a_plugins_report_is_whole_though_the_last_case_crashes(project):
    cases = "import os, time\ndef test_a(): pass\ndef test_b(): time.sleep(1); os.abort()"
    write(project.folder, {"test_a.py": cases})
    result = project.step("--workers=2", "-ppytest_jsonreport.plugin", "--json-report")
    assert result.outcomes == {"test_a": "passed", "test_b": "error"}, result.log
    tests = json.loads((project.folder / ".report.json").read_text())["tests"]
    assert [test["outcome"] for test in tests] == ["passed", "failed"]


def test_a_file_that_each_worker_writes_at_its_end_is_written_last_with_all_cases(project):
    conftest = """
        import time
        def pytest_unconfigure(config):
            stats = config.pluginmanager.get_plugin("terminalreporter").stats
            count = len(stats.get("passed", []))
            time.sleep(0.5 * (count < 6))
            open("count", "w").write(str(count))
    """
    write(project.folder, {"conftest.py": conftest, "test_a.py": HALF_SKIP})
    assert project.step("--workers=12").code == 0
    assert (project.folder / "count").read_text() == "6"


@needs_plugins
def test_a_plugins_report_has_the_last_try_of_each_case(project):
    cases = """
        import os, time
        def is_first_try(name):
            return not os.path.exists(name) and open(name, "w")
        def test_crowded():
            if is_first_try("crowded"): raise RuntimeError("CUDA out of memory")
        def test_crashes(): os.abort()
        def test_fails(): print("its words"); assert False
        def test_passes(): pass
    """
    write(project.folder, {"test_a.py": cases})
    result = project.step("--workers=4", "-ppytest_jsonreport.plugin", "--json-report")
    assert list(result.outcomes.values()) == ["passed", "error", "failure", "passed"], result.log
    tests = json.loads((project.folder / ".report.json").read_text())["tests"]
    by_name = {test["nodeid"].partition("::test_")[2]: test for test in tests}
    assert {name: test["outcome"] for name, test in by_name.items()} == {
        "crowded": "passed",
        "crashes": "failed",
        "fails": "failed",
        "passes": "passed",
    }
    assert by_name["fails"]["call"]["stdout"] == "its words\n"


@pytest.mark.parametrize("options", ["--workers=4", "--isolate"])
def test_pytests_log_file_has_the_lines_of_each_process_and_of_no_earlier_run(options, project):
    write(project.folder, {"test_a.py": HALF_SKIP, "run.log": "stale\n"})
    assert project.step(options, "--log-file=run.log", "--log-file-format=%(message)s").code == 0
    lines = (project.folder / "run.log").read_text().splitlines()
    assert sorted(lines) == sorted(f"line of {i}." for i in range(12))


def assert_needs_one_worker(project, cause, code, *words, **env):
    assert project.bare(*words, **env) == code
    refused = project.step("--workers=2", *words, **env)
    assert refused.code == 1 and f"cannot have 2 `workers`, since {cause}" in refused.log
    result = project.step("--workers=auto", *words, **env)
    assert result.code == code, result.log
    return result


def test_a_slower_benchmark_fails_as_it_does_bare(project):
    cases = """
        import os, time
        def test_nap(benchmark):
            benchmark.pedantic(time.sleep, [float(os.environ["NAP"])])
        def test_other(): pass
    """
    write(project.folder, {"test_a.py": cases})
    plugin = "-ppytest_benchmark.plugin"
    assert project.bare(plugin, "--benchmark-autosave", NAP=0) == 0
    gate = [plugin, "--benchmark-compare", "--benchmark-compare-fail=min:0.2"]
    assert_needs_one_worker(project, "pytest-benchmark", 1, *gate, NAP=0.5)
    only = assert_needs_one_worker(
        project, "--benchmark-only", 0, plugin, "--benchmark-only", NAP=0
    )
    assert only.outcomes == {"test_nap": "passed", "test_other": "skipped"}
    assert project.step("--workers=2", plugin, "--benchmark-disable", NAP=0).code == 0


SNAPSHOTS = """
    import os, pytest
    @pytest.mark.parametrize("i", range(int(os.environ["COUNT"])))
    def test_a(i, snapshot): assert i == snapshot
"""


@needs_plugins
def test_an_unused_snapshot_fails_as_it_does_bare(project):
    write(project.folder, {"test_a.py": SNAPSHOTS})
    assert project.bare("-psyrupy", "--snapshot-update", COUNT=4) == 0
    assert_needs_one_worker(project, "syrupy", 0, "-psyrupy", COUNT=4)
    assert_needs_one_worker(project, "syrupy", 1, "-psyrupy", COUNT=3)
    assert project.step("--workers=2", "-psyrupy", "--snapshot-warn-unused", COUNT=3).code == 0
    write(project.folder, {"test_a.py": "def test_other(): pass"})
    assert_needs_one_worker(project, "syrupy", 1, "-psyrupy")


@needs_plugins
@pytest.mark.parametrize("workers", [1, 2])
def test_plugins_record_a_failure_and_add_no_error_to_it(workers, project):
    write(project.folder, {"test_a.py": "def test_a(): assert False\ndef test_b(): pass"})
    plugins = ["-psyrupy", "-ppytest_jsonreport.plugin", "--json-report"]
    result = project.step(f"--workers={workers}", *plugins)
    assert result.outcomes == {"test_a": "failure", "test_b": "passed"}, result.log
    assert json.loads((project.folder / ".report.json").read_text())["exitcode"] == 1


@needs_plugins
def test_a_log_of_reports_is_whole(project):
    write(project.folder, {"test_a.py": HALF_SKIP})
    words = ["-ppytest_reportlog.plugin", "--report-log=log.jsonl"]
    assert_needs_one_worker(project, "--report-log", 0, *words)
    events = map(json.loads, (project.folder / "log.jsonl").read_text().splitlines())
    assert sum(event.get("when") == "call" for event in events) == 12
