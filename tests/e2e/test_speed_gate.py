"""`proctor benchmark` and `benchmark_test`, with real frameworks, processes and Bazel."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jsonschema
import pytest
from browser import chromium, report_page
from outside import Workspace, copy_example, write
from product import PROCTOR, ROOT, environment, long_test, proctor
from results import Run

# Each word is NAME=VALUE. A value such as 1/9 takes turns from one run to the next.
FIGURES = r"""#!/bin/sh
    echo "$1" >>"${ORDER:-/dev/null}"
    turn=$(cat "$PROCTOR_TMP/$1" 2>/dev/null || echo 1)
    echo $((3 - turn)) >"$PROCTOR_TMP/$1"
    shift
    for word; do
      value=${word#*=}
      [ "$turn" = 1 ] && value=${value%/*} || value=${value#*/}
      list="${list:+$list, }{\"name\": \"${word%%=*}\", \"value\": $value}"
    done
    echo "[$list]" >"$PROCTOR_RESULT"
"""


@pytest.fixture
def host():
    """Leases of its own, so that other tests neither wait nor are waited for."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield {"PROCTOR_LEASE_DIR": folder}


@pytest.fixture
def gate(tmp_path, host):
    write(tmp_path, {"figures": FIGURES})

    def compare(reference, candidate, *words, env=None):
        words = ("--reference", reference, "--candidate", candidate, *words, "--json")
        junit = tmp_path / "gate.xml"
        junit.unlink(missing_ok=True)
        env = host | (env or {})
        process = proctor("benchmark", *words, "--junit", junit, cwd=tmp_path, env=env)
        result = Run(process, junit)
        result.json = json.loads(process.stdout or "{}")
        result.of = {each["name"]: each for each in result.json.get("benchmarks", [])}
        result.verdicts = {name: each["verdict"] for name, each in result.of.items()}
        return result

    return compare


def writing(text):
    return shlex.join(["sh", "-c", 'printf %s "$1" >${PROCTOR_RESULT}', "-", text])


def test_each_benchmark_gets_its_own_verdict(gate, tmp_path):
    result = gate(
        "./figures old same=100 near=100 slow=100 fast=100",
        "./figures new same=100 near=101 slow=105 fast=50 added=1",
        env={"ORDER": tmp_path / "order"},
    )
    assert result.code == 1 and not result.json["ok"], result.log
    assert result.verdicts == {
        "same": "passed",
        "near": "passed",
        "slow": "slower",
        "fast": "passed",
        "added": "skipped",
    }
    slow = result.of["slow"]
    assert 1.02 < slow["low"] < slow["ratio"] == 1.05 < slow["high"]
    for key in ("low", "ratio", "high"):
        assert f"[property] benchmark_{key}: {slow[key]}\n" in result["slow"].text
    order = (tmp_path / "order").read_text().split()
    assert len(order) == 2 + 2 * slow["rounds"]
    assert all({*order[i : i + 2]} == {"old", "new"} for i in range(0, len(order), 2))
    assert gate("./figures old a=100", "./figures new a=105", "--tolerance=7.5%").code == 0


def test_a_rate_is_slower_when_it_falls(gate):
    high, low = (json.dumps({"name": "a", "value": v, "higher_is_better": True}) for v in (100, 80))
    assert gate(writing(high), writing(low)).of["a"]["ratio"] == 1.25
    assert gate(writing(low), writing(high)).code == 0


def test_wall_time_counts_where_there_are_no_figures(gate):
    assert gate("true", "sleep 0.05").verdicts == {"wall_time": "slower"}
    assert gate("sleep 0.05", "true").code == 0


def test_noise_is_undecided_and_a_step_must_decide_something(gate, tmp_path):
    order = {"ORDER": tmp_path / "order"}
    alone = gate("./figures old loud=100", "./figures new loud=70/150", "--budget=2", env=order)
    assert alone.code == 1 and alone.verdicts == {"loud": "undecided"}, alone.log
    assert alone["loud"].element.find("skipped").get("type") == "undecided"
    assert alone.json["errors"][0].startswith("no benchmark was decided")
    assert {*(tmp_path / "order").read_text().split()[2::2]} == {"old", "new"}


@pytest.mark.parametrize(
    "candidate, cause",
    [
        ("./figures new other=1", "it is missing from the candidate's results"),
        ("./figures new a=0", "its value is 0"),
        (writing('{"name": "a", "error": "no memory"}'), "reports an error: no memory"),
        (writing('{"name": "a", "value": 1, "unit": "ms"}'), 'the candidate\'s is "ms"'),
        (writing('{"name": "a", "value": 1, "higher_is_better": true}'), "disagree on whether"),
        (writing(""), "the candidate's result file is empty"),
        (writing('[{"name": '), "the candidate's result file is malformed"),
        ("true", "the candidate wrote no result file"),
        ("sh -c 'kill -SEGV $$$$'", "the candidate was killed by SIGSEGV"),
        ("sh -c './figures new a=1; exit 3'", "the candidate exited with code 3"),
        ("mkfifo ${PROCTOR_RESULT}", "the candidate's result is no regular file"),
        ("./absent", "the candidate did not start"),
        ("sleep 60", "one run of the candidate took the whole budget"),
        ("sh -c 'test -e once || ./figures new a=1; touch once'", "wrote no result file"),
    ],
)
def test_what_cannot_be_compared_is_an_error_with_its_cause(gate, candidate, cause):
    result = gate("./figures old a=1", candidate, "--budget=1")
    errors = [case.message for case in result.cases if case.outcome == "error"]
    assert result.code == 2 and len(errors) == 1 and cause in errors[0], result.log


@pytest.mark.parametrize("value, cause", [("null", "no finite number"), (",", "is malformed")])
def test_an_error_of_the_first_run_alone_counts(gate, value, cause):
    once = f"sh -c './figures new a=1; test -e once || ./figures new a={value}; touch once'"
    result = gate("./figures old a=1", once)
    assert result.code == 2 and cause in result.log, result.log


@pytest.mark.parametrize(
    "words, remedy",
    [
        (["--tolerance=0.05"], "write it with its sign"),
        (["--tolerance=-1%"], "is no percentage"),
        (["--budget=0"], "seconds above 0"),
        (["--candidate= "], "each need a command"),
        (["--candidate=true > ${PROCTOR_RESULT}"], "no shell runs"),
        (["--candidate=${NOT_SET}/bench"], "NOT_SET is not set"),
    ],
)
def test_a_bad_option_is_refused(gate, words, remedy):
    result = gate("true", "true", *words)
    assert result.code == 2 and remedy in result.log


@pytest.mark.parametrize(
    "override, remedy",
    [
        ("{tolerance: 5}", "write it with its sign"),
        ("{tests: [a], tolerance: 5%}", "write a benchmark's whole id"),
        ("{tests: ['//:a::b'], tolerance: 5%, retries: 1}", "an entry of their own"),
    ],
)
def test_a_bad_override_is_refused_with_its_line(gate, tmp_path, override, remedy):
    (tmp_path / "lab.yaml").write_text(f"overrides:\n  - {override}")
    result = gate("true", "true", "--platform=lab", "--platforms=.")
    assert result.code == 2 and "lab.yaml:2" in result.log and remedy in result.log


def test_an_exact_id_chooses_one_benchmark_alone(gate, tmp_path):
    lab = """
        skips: [{reason: Slow, tests: ["benchmark::a"]}]
        overrides: [{tests: ["benchmark::b"], tolerance: 150%}]
    """
    write(tmp_path, {"lab.yaml": lab})
    commands = (f"./figures run a={n} a/8={n} b={n} b/8={n}" for n in (1, 2))
    result = gate(*commands, "--platform=lab", "--platforms=.")
    assert list(result.verdicts.values()) == ["platform-skip", "slower", "passed", "slower"]


def test_google_benchmark_works_unchanged(gate, tmp_path):
    (tmp_path / "bench.cc").write_text("""
        #include <benchmark/benchmark.h>
        #include <cmath>
        #include <cstdlib>
        void Timed(benchmark::State& state) {
          for (auto _ : state) state.SetIterationTime(getenv("SLOW") ? state.range(0) : 1);
          state.counters["rate"] = NAN;
        }
        BENCHMARK(Timed)->Arg(1)->Arg(2)->UseManualTime();
        void Broken(benchmark::State& state) { state.SkipWithError("no memory"); }
        BENCHMARK(Broken);
        BENCHMARK_MAIN();
    """)
    subprocess.run(["g++", "bench.cc", "-lbenchmark", "-o", "bench"], cwd=tmp_path, check=True)
    own_flags = "--benchmark_out=own.csv --benchmark_out_format=csv"
    repeated = "--benchmark_repetitions=3 --benchmark_report_aggregates_only --benchmark_filter=T"
    expected = {"Timed/1/manual_time": "passed", "Timed/2/manual_time": "slower"}
    result = gate("sh -c ./bench", f"env SLOW=1 ./bench {own_flags}")
    assert result.verdicts == expected | {"Broken": "error"}, result.log
    assert result["Broken"].message.endswith("reports an error: no memory")
    assert gate(f"./bench {repeated}", f"env SLOW=1 ./bench {repeated}").verdicts == expected
    assert "runs several benchmark programs" in gate("./bench", "sh -c './bench; ./bench'").log
    as_json = "./bench --benchmark_format=json"
    assert "runs several benchmark programs" in gate("./bench", f"sh -c '{as_json}; {as_json}'").log
    for shown in ("console", "json"):
        write(tmp_path, {"script": f"#!/bin/sh\n./bench {own_flags} --benchmark_format={shown}"})
        out_of_reach = gate("./script", "./script")
        assert out_of_reach.code == 2, out_of_reach.log
        assert "pass --benchmark_out=${PROCTOR_RESULT}" in out_of_reach.log


@pytest.fixture
def pytest_words(tmp_path):
    test = "import time\ndef test_wait(benchmark): benchmark.pedantic(time.sleep, [{}], rounds=3)"
    write(tmp_path, {"old/test_a.py": test.format(0.0001), "new/test_a.py": test.format(0.01)})
    # Its own description of the machine takes seconds.
    write(tmp_path, {"conftest.py": "def pytest_benchmark_generate_machine_info(): return {}"})
    return f"env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest"


@long_test
def test_pytest_benchmark_works_unchanged(gate, pytest_words):
    words = f"{pytest_words} -p pytest_benchmark.plugin"
    result = gate(f"{words} old", f"sh -c '{words} new'")
    assert result.verdicts == {"test_wait": "slower"}, result.log
    assert 0.01 < result.of["test_wait"]["candidate"] < 0.1


def test_pytest_benchmark_is_timed_though_its_configuration_hides_it(gate, pytest_words, tmp_path):
    options = "-p pytest_benchmark.plugin --benchmark-disable --benchmark-quiet"
    write(tmp_path, {"pytest.ini": f"[pytest]\naddopts = {options}"})
    write(tmp_path, {"script": f"#!/bin/sh\n{pytest_words} --color=yes new"})
    result = gate(f"{pytest_words} -qq old", "./script")
    assert result.verdicts == {"test_wait": "slower"}, result.log
    assert 0.01 < result.of["test_wait"]["candidate"] < 0.1


def test_pytest_benchmark_that_timed_nothing_is_an_error(gate, pytest_words, tmp_path):
    write(tmp_path, {"test_b.py": "import pytest\ndef test_gpu(benchmark): pytest.skip('no GPU')"})
    result = gate("true", f"{pytest_words} -p pytest_benchmark.plugin test_b.py")
    assert result.code == 2 and "see that it runs a benchmark" in result.log, result.log


@long_test
def test_a_pytest_without_the_plugin_has_a_wall_time(gate, pytest_words, tmp_path):
    write(tmp_path, {"test_b.py": "def test_plain(): pass"})
    assert gate("true", f"{pytest_words} --noconftest test_b.py").verdicts == {
        "wall_time": "slower"
    }


def test_a_second_file_with_the_same_test_does_not_hide_the_first(gate):
    def results(*files):
        entries = [{"fullname": f"{file}::test_x", "stats": {"median": 1}} for file in files]
        return writing(json.dumps({"benchmarks": entries}))

    one, two = results("old/a.py"), results("new/a.py", "new/b.py")
    assert gate(one, two).verdicts == {"a.py::test_x": "passed", "b.py::test_x": "skipped"}
    assert gate(two, one).verdicts == {"a.py::test_x": "passed", "b.py::test_x": "error"}


def test_nvbench_is_asked_for_its_json(gate, tmp_path):
    """A stand-in, since nvbench needs a GPU."""
    mean = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "TIME"}]}
    state = {"name": "Device=0 N=8", "is_skipped": False, "summaries": [mean]}
    text = json.dumps({"benchmarks": [{"name": "copy", "states": [state]}]})
    writes = f"[ \"$2\" != --json ] || echo '{text}' | sed s/TIME/$1/ >$3\n"
    write(tmp_path, {"loud": f"#!/bin/sh\necho '# Benchmark Results'\n{writes}"})
    write(tmp_path, {"quiet": f"#!/bin/sh\n# libnvbench.so\n{writes}"})
    assert gate("./loud 1e-6", "./quiet 2e-6").verdicts == {"copy/N=8": "slower"}


def test_throttling_is_reported(gate, tmp_path):
    source = Path(__file__).with_name("fake_nvml.cc")
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", tmp_path / "libnvidia-ml.so.1"])
    env = {"LD_LIBRARY_PATH": tmp_path, "FAKE_GPUS": tmp_path / "gpus"}
    (tmp_path / "gpus").write_text("H100 9 0 80 80\nhot 9 0 80 80")
    for device, count in ((0, 0), (1, 1)):
        env["CUDA_VISIBLE_DEVICES"] = device
        result = gate("./figures old a=1", "./figures new a=1", "--devices=1", env=env)
        assert result.code == 0 and len(result.json["warnings"]) == count, result.log
    assert "throttled by the power cap and its temperature" in result.json["warnings"][0]


class Turns:
    """Starts commands that note when they run, and that go on until they are let go."""

    def __init__(self, folder, env):
        self.folder, self.env, self.started = folder, environment(env), []
        hold = '#!/bin/sh\ntouch "$1.ran"; until [ -e "$1.go" ]; do sleep 0.02; done\n'
        write(folder, {"hold": hold})

    def start(self, name, *words):
        with open(self.folder / f"{name}.log", "w") as log:
            words = [PROCTOR, *words]
            self.started.append(subprocess.Popen(words, cwd=self.folder, env=self.env, stdout=log))
        return self.started[-1]

    def step(self, name, *words):
        return self.start(name, "run", f"--out={name}.out", *words, "--", "./hold", name)

    def benchmark(self, name, *words):
        commands = (f"--reference=sh -c './hold {name}; sleep 0.05'", "--candidate=true")
        return self.start(name, "benchmark", *commands, *words)

    def state(self, name, after_waiting=False):
        for _ in range(3000):
            if (self.folder / f"{name}.ran").exists():
                return "runs"
            if not after_waiting and "[WAIT]" in (self.folder / f"{name}.log").read_text():
                return "waits"
            time.sleep(0.02)
        return "stuck"

    def let_go(self, name):
        (self.folder / f"{name}.go").touch()


@pytest.fixture
def turns(tmp_path, host):
    made = Turns(tmp_path, host)
    yield made
    for process in made.started:
        process.terminate()
        process.wait()


def test_a_benchmark_on_the_cpu_has_the_host_to_itself(turns):
    turns.step("before")
    assert turns.state("before") == "runs"
    benchmark = turns.benchmark("speed")
    assert turns.state("speed") == "waits"
    turns.step("after")
    assert turns.state("after") == "waits"
    turns.let_go("before")
    assert turns.state("speed", after_waiting=True) == "runs"
    second = turns.benchmark("second")
    assert turns.state("second") == turns.state("after") == "waits"
    second.send_signal(signal.SIGINT)
    assert second.wait(60) == 2
    benchmark.kill()
    assert turns.state("after", after_waiting=True) == "runs"


def test_a_benchmark_on_a_device_shares_the_host_and_not_the_device(turns):
    (turns.folder / "lab.yaml").write_text("vendor: metax\ndevices: [0]\nslots_per_device: 4")
    device = ("--platform=lab", "--platforms=.", "--devices=1")
    benchmark = turns.benchmark("speed", *device)
    assert turns.state("speed") == "runs"
    turns.step("cpu")
    turns.step("gpu", *device)
    assert (turns.state("cpu"), turns.state("gpu")) == ("runs", "waits")
    turns.let_go("speed")
    assert benchmark.wait(60) == 0 and turns.state("gpu", after_waiting=True) == "runs"


def test_the_history_keeps_each_ratio_and_interval(gate, tmp_path):
    kept = []
    for value in (100, 101):
        figures = gate("./figures old a=100", f"./figures new a={value}").of["a"]
        kept.append([figures[key] for key in ("ratio", "low", "high")])
        assert proctor("report", "gate.xml", "--history=runs.db", cwd=tmp_path).returncode == 0
    (case,) = json.loads(proctor("history", "runs.db", "--json", cwd=tmp_path).stdout)["cases"]
    found = sorted([point[key] for key in ("ratio", "low", "high")] for point in case["benchmark"])
    assert found == [pytest.approx(figures, abs=1e-3) for figures in kept]


def test_inside_a_step_it_reports_to_that_step(tmp_path, host):
    words = (PROCTOR, "benchmark", "--reference=sleep 0.05", "--candidate=true")
    result = Run(
        proctor("run", "--", *words, cwd=tmp_path, env=host), tmp_path / "proctor-out/junit.xml"
    )
    assert result.outcomes == {"wall_time": "passed"} and "[WAIT]" not in result.log


BUILD = """
    load("@rules_proctor//rules:defs.bzl", "benchmark_test")
    filegroup(name = "platforms", srcs = ["lab.yaml"], visibility = ["//visibility:public"])
    [benchmark_test(name = name, data = ["figures"], tolerance = "3%", budget = 3,
                    reference = ["./figures", "old", "slow=100", "<b>|=100"] + old,
                    candidate = ["$(rootpath figures)", "new", "slow=${SLOW}", "<b>|=70/150"] + new,
                    flags = ["same=1"])
     for name, old, new in [("speed", ["gone=1"], []), ("loud", [], []), ("bad", [], ["x=,"])]]
"""
LAB = """
    overrides:
      - {steps: [//:speed], tolerance: 1%}
      - {tests: ["//:speed::sl*"], tolerance: 20%}
    skips:
      - {reason: Not here, tests: ["//:speed::gone", "//:speed::<b>|"]}
"""


def test_the_rule_with_platforms_filters_the_cache_and_the_reports(empty_workspace, host):
    workspace, out = empty_workspace, empty_workspace.path / "proctor-out"
    rc = "build --@rules_proctor//configs:platforms=//:platforms"
    workspace.write({".bazelrc": rc, "BUILD": BUILD, "lab.yaml": LAB, "figures": FIGURES})
    env = host | {"SLOW": 110}
    plain = workspace.test("//:speed", env=env)
    assert plain.outcomes == {
        "slow": "failure",
        "<b>|": "skipped",
        "gone": "error",
        "same": "passed",
    }, plain.log
    assert "Undecided benchmarks (1)\n  - //:speed::<b>|: " in plain.log
    table = (out / "summary.md").read_text().partition("### Benchmarks\n\n")[2].splitlines()
    assert table[2].startswith("| `//:speed::slow` | slower | `100` | `110` | +10.0% | +")
    assert table[3].startswith("| `//:speed::<b>\\|` | undecided |") and "% to +" in table[3]
    summary = json.loads((out / "summary.json").read_text())
    jsonschema.validate(summary, json.loads((ROOT / "docs/summary.schema.json").read_text()))
    assert [each["verdict"] for each in summary["benchmarks"]] == ["slower", "undecided", "passed"]
    with chromium() as browser, report_page(browser, out / "report.html") as page:
        for verdict, sides in {"slower": (1, 1), "undecided": (0, 1), "passed": (0, 0)}.items():
            plot = page.locator(f".plot[data-verdict={verdict}]")
            bar, line = (plot.locator(c).bounding_box() for c in (".interval", ".tolerance"))
            assert (bar["x"] > line["x"], bar["x"] + bar["width"] > line["x"]) == sides

    lab = workspace.test("--platform=lab", "//:speed", env=env)
    assert lab.code == 0 and lab.outcomes["gone"] == lab.outcomes["<b>|"] == "platform-skip"
    figures = json.loads((out / "summary.json").read_text())["benchmarks"]
    assert [each["tolerance"] for each in figures] == [0.2, 0.01]
    assert figures[0]["rounds"] < 20, "it waited for a benchmark that is skipped"

    filtered = workspace.test("//:speed", "//:bad", "--", "--test_filter=same", env=env)
    assert filtered.outcomes == {"same": "passed", "command": "error"}, filtered.log

    loud = workspace.test("//:loud", env=host | {"SLOW": 100})
    log = (workspace.path / "bazel-testlogs/loud/test.log").read_text()
    assert loud.code == 0 and "run again because it left a benchmark undecided" in log


@long_test
def test_the_example_passes_and_fails_once_its_versions_are_swapped(tmp_path, host):
    example = Workspace(copy_example("speed_gate", tmp_path / "example"))
    try:
        result = example.test("--platform=cpu", "//...", env=host, timeout=600)
        assert [case.outcome for case in result.cases] == ["passed"] * 4, result.log
        for old, new in (("current", "spare"), ("baseline", "current"), ("spare", "baseline")):
            shutil.move(example.path / old, example.path / new)
        result = example.test("//...", env=host, timeout=600)
        assert [case.outcome for case in result.cases] == ["failure"] * 4, result.log
    finally:
        example.close()
