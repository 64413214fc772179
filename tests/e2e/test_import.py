"""`proctor import`: the steps make the calls that the script makes, or its lines are listed."""

import os
import re
import subprocess
import textwrap

import pytest
from manual_pages import code_blocks
from outside import write
from product import ROOT, long_test, proctor
from script_calls import Recorder

SCRIPTS = ROOT / "tests/e2e/ci_scripts"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def imported(workspace, scratch, script, programs=("check",)):
    tests = ["tests/test_ops.py", "tests/debug/test_ops.py"]
    recorder = Recorder(workspace, scratch, tests, [f"bin/{name}" for name in programs])
    workspace.write({f"qa/{path.name}": path.read_text() for path in SCRIPTS.iterdir()})
    workspace.write({"tests/__init__.py": "", "tests/debug/__init__.py": ""})
    workspace.write({"sdk/set_env.sh": 'export T_SDK="sdk $T_FIRST"\n'})
    result = proctor("import", script, cwd=workspace.path, env=recorder.environment({}))
    assert result.returncode == 0, result.stdout + result.stderr
    assert recorder.take_calls() == []
    return recorder


def assert_same_calls(recorder, script, env, count):
    expected = recorder.calls_of_script(script, env)
    calls, result = recorder.calls_of_steps("//qa:all", env)
    assert calls == expected
    assert len(calls) == count
    return result


def test_each_platform_gets_the_scripts_calls(empty_workspace, tmp_path):
    script, programs = "qa/platforms.sh", ["check_cube", "check_tensor_cores"]
    recorder = imported(empty_workspace, tmp_path, script, programs)
    assert_same_calls(recorder, script, {"T_FLAGS": "--mine", "MODES": "/mine"}, 4)
    assert_same_calls(recorder, script, {"PLATFORM": "ascend"}, 4)
    result = assert_same_calls(recorder, script, {"PLATFORM": "metax"}, 2)
    assert [case.outcome for case in result.cases].count("platform-skip") == 3
    assert "//qa:ops\n" in (empty_workspace.path / "ci/metax.yaml").read_text()


CALLERS_VARIABLES = {"T_PATH": "mine", "MORE_WORDS": "-a  -b", "OTHER_LEVEL": "3", "DEVICES": "8"}


@pytest.mark.parametrize("env", [CALLERS_VARIABLES, pytest.param({}, marks=long_test)])
def test_words_and_variables_are_as_bash_makes_them(env, empty_workspace, tmp_path):
    recorder = imported(empty_workspace, tmp_path, "qa/language.sh")
    assert_same_calls(recorder, "qa/language.sh", env, 19)


def test_what_only_a_run_can_tell_is_decided_by_each_run(empty_workspace, tmp_path):
    recorder = imported(empty_workspace, tmp_path, "qa/at_run_time.sh", ["check", "gen_inputs"])
    assert_same_calls(recorder, "qa/at_run_time.sh", {}, 6)
    env = {"LINES_TO_TAKE": "1", "SLOW": "1", "QUICK": "1"}
    result = assert_same_calls(recorder, "qa/at_run_time.sh", env, 5)
    assert any('[ -z "$QUICK" ] is false' in case.message for case in result.cases)


def import_text(folder, text, *words):
    write(folder, {"setup.py": "", "tests/test_a.py": "", "tests/test_b.py": ""})
    (folder / "qa").mkdir(exist_ok=True)
    (folder / "qa/test.sh").write_bytes(textwrap.dedent(text).lstrip("\n").encode())
    return proctor("import", "qa/test.sh", *words, cwd=folder)


def steps_in(folder):
    """Each step's attributes, by running the BUILD file with the rules' own merging."""
    steps, names = {}, {"fail": pytest.fail}
    names["struct"] = lambda **fields: type("struct", (), fields)
    names["type"] = lambda value: type(value).__name__
    exec((ROOT / "rules/private/step_defaults.bzl").read_text(), names)
    for rule in ("pytest", "unittest", "gtest", "ctest", "command"):
        names[f"{rule}_test"] = lambda name, rule=rule, **own: steps.update(
            {name: names["with_defaults"](own) | {"rule": rule}}
        )
    exec((folder / "qa/BUILD.bazel").read_text(), names | {"load": lambda *_: None})
    return steps


A = "pytest tests/test_a.py"
TRANSLATIONS = [
    (f"{A} || true", {"soft": True}),
    (f'run() {{ "$@" || echo failed; }}\nrun {A}', {"soft": True}),
    (f'run() {{ "$@"; }}\nrun make || true; run {A}', {"soft": None}),
    (f'{A} || echo "it ended with $?"', {"soft": True}),
    (f"{A} || [ $? -eq 1 ]", {"soft": None}),
    (f"{A} || [ $? -ne 139 ]", {"soft": None}),
    (f"exec -- {A}", {"rule": "pytest"}),
    (f"command -p {A}", {"rule": "pytest"}),
    (f"env | sort\n/usr/bin/find .\n$ROCM/bin/rocm-smi\ntrap 'rm -f x' EXIT\n{A}", {"setup": None}),
    ("timeout 2 ./check", {"command": ["timeout", "2", "./check"], "timeout": "short"}),
    (f"pip install -U pip\npip install -qU a\n{A}", {"requirements": ["--upgrade", "a"]}),
    (f"{A} || FAIL=1", {"soft": None}),
    (f"{A} || echo failed >&2", {"soft": True}),
    (f"{A} || {{ cat out.log; true; }}", {"soft": True}),
    (f"{A} || touch failed", {"soft": None}),
    (f"{A} || echo a >>failures.log", {"soft": None}),
    (f"note() {{ echo $1 | tee -a failures; }}\n{A} || note a", {"soft": None}),
    (f"{A} || kill $$", {"soft": None}),
    (f'{A} || [ -n "$ALLOW" ] || exit 1', {"soft": None}),
    (f'{A} || {{ [ -z "$CI" ] || exit 1; }}', {"soft": None}),
    (f'set -u\nif [[ $# -gt 0 && $1 == a ]]; then exit; fi\n{A} ${{1:-}} "$@"', {"flags": None}),
    (f"find . -name x -exec cat {{}} +\nls | xargs -n 1 echo\n{A}", {"setup": None}),
    (f"{A} | tee log\necho done", {"soft": None}),
    (f"{A} || {A} --last-failed", {"retries": 1, "soft": None}),
    (f"for try in 1 2 3; do {A} && break; done", {"retries": 2}),
    (f"timeout 10m {A}", {"timeout": "long", "launcher": None}),
    (f"pip install -q 'a>=1' b\npip3 install a==2\n{A}", {"requirements": ["a==2", "b"]}),
    (f"python -c 'import a' || pip install a\n{A}", {"requirements": ["a"]}),
    (f"pip install -r $R/r.txt || exit 1\n{A}", {"requirements": ["-r ${R:-}/r.txt"]}),
    (f"pip install $DIST/*.whl\n{A}", {"wheels": ["${DIST:-}/*.whl"]}),
    (f"source /opt/sdk/env.sh --quiet\n{A}", {"source": ["/opt/sdk/env.sh --quiet"]}),
    (f"python inputs.py 'a b' && {A}", {"setup": ["python inputs.py 'a b'"]}),
    (f"torchrun --nproc_per_node=2 -m {A}", {"launcher": ["torchrun", "--nproc_per_node=2"]}),
    (f"mpirun -np 4 python3 -m {A}", {"launcher": ["mpirun", "-np", "4"], "rule": "pytest"}),
    (f"python3.12 -m {A}", {"env": {"PROCTOR_PYTHON": "python3.12"}}),
    ("pytest $ROOT/test_*.py", {"paths": ["${ROOT:-}/test_*.py"], "root": "${ROOT:-}"}),
    ("python -m unittest discover -s tests", {"rule": "unittest"}),
    ("build/ops --gtest_filter='A.*' --gtest_output=xml:a.xml", {"flags": ["--gtest_filter=A.*"]}),
    ("ctest --test-dir /build -L gpu", {"build_dir": "/build", "flags": ["-L", "gpu"]}),
    ("python3 - <<'END'\nimport a\nEND", {"command": ["python3", "-c", "import a\n"]}),
    ("cd qa/..\ncd $SUB\n./run.py", {"cwd": "${SUB:-}", "command": ["./run.py"]}),
]


@pytest.mark.parametrize("text, expected", TRANSLATIONS)
def test_a_line_becomes_attributes(text, expected, tmp_path):
    result = import_text(tmp_path, text)
    assert result.returncode == 0, result.stdout + result.stderr
    (step,) = steps_in(tmp_path).values()
    assert {name: step.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    "line",
    [
        "find build -name '*_test' -exec {} ';'",
        "make run_all",
        "./build/bin/sort",
        "$BUILD/hash --size 3",
        "test_smi",
        "env -C tests pytest test_b.py",
        "ninja check-gpu",
        "./setup.py test",
    ],
)
def test_a_tool_that_starts_tests_gets_a_step(line, tmp_path):
    assert import_text(tmp_path, f"{line}\n{A}").returncode == 0
    assert [step["rule"] for step in steps_in(tmp_path).values()] == ["command", "pytest"]


@pytest.mark.parametrize("test, is_soft", [("=", True), ("!=", False)])
def test_each_platform_has_its_own_verdict(test, is_soft, tmp_path):
    script = f'{A} || [ "$PLATFORM" {test} metax ] || exit 1'
    assert import_text(tmp_path, script).returncode == 0
    soft = {name: step.get("soft", False) for name, step in steps_in(tmp_path).items()}
    assert soft == {"test_a": not is_soft, "test_a_metax": is_soft}


@pytest.mark.parametrize(
    "condition, runs",
    [
        ("[[ $PLATFORM == cuda* ]]", True),
        ("[[ $PLATFORM =~ cuda ]]", True),
        ('[ "$PLATFORM" = cuda ]', False),
    ],
)
def test_a_platform_added_later_runs_what_the_script_would(condition, runs, tmp_path):
    text = f"pytest tests/test_a.py\nif {condition}; then pytest tests/test_b.py; fi\n"
    assert import_text(tmp_path, text).returncode == 0
    for platform, expected in [("cuda", True), ("cuda-13", runs), ("other", False)]:
        gate = ["bash", "-c", "source qa/test_steps.sh test_b && echo runs"]
        env = {**os.environ, "PROCTOR_PLATFORM": platform}
        assert bool(subprocess.check_output(gate, cwd=tmp_path, env=env)) == expected


def test_each_path_has_its_own_verdict(tmp_path):
    choice = 'if [ -n "$LAX" ]; then MODE=lax; pytest tests/test_b.py; else MODE=strict; fi'
    assert import_text(tmp_path, f"{choice}\n{A} || [ $MODE = lax ] || exit 1").returncode == 0
    steps = steps_in(tmp_path)
    assert (steps["test_a"].get("soft"), steps["test_a_2"].get("soft")) == (True, None)


@pytest.mark.parametrize(
    "check", ["awk '/<failure/ {exit 1}' a.xml", "jq -e '.speedup > 1' a.json", "ls build/libk.so"]
)
def test_a_utility_that_judges_is_a_check(check, tmp_path):
    result = import_text(tmp_path, f"set -e\n{A}\n{check}")
    assert (result.returncode, "qa/test.sh:3:" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    "text, note",
    [
        (f"timeout 90m {A}", "`eternal`, which is 3600 s"),
        (f"timeout 2 {A}", "`short`, which is 60 s"),
        (f"pip install --no-index a\npip install b\n{A}", "hold for the others too"),
    ],
)
def test_what_a_step_does_otherwise_is_noted(text, note, tmp_path):
    assert note in import_text(tmp_path, text).stdout


def test_a_sourced_file_of_the_project_is_followed(tmp_path):
    write(tmp_path, {"smoke.sh": "export DATA=$(realpath tests)\npython smoke.py\necho done\n"})
    assert import_text(tmp_path, f"set -e\nsource ./smoke.sh\n{A}").returncode == 0
    steps = steps_in(tmp_path)
    assert list(steps) == ["smoke", "test_a"]
    assert steps["test_a"]["env"] == {"DATA": "${PROCTOR_CHECKOUT}/tests"}


def test_steps_run_in_folders_that_are_made_or_computed_and_need_no_shebang(empty_workspace):
    script = """
        set -e
        mkdir -p made && cd made && cp ../bin/check .
        ./check
        cd ..
        cd "$(ls -d bi*)"
        ./check
    """
    empty_workspace.write({"qa/test.sh": script, "bin/check": "#!/bin/sh\n"})
    empty_workspace.write({"qa/other.sh": "bin/plain", "bin/plain": "[[ -d bin ]]\n"})
    for program in (empty_workspace.path / "bin").iterdir():
        program.chmod(0o755)
    for path in ("qa/test.sh", "qa/other.sh"):
        assert proctor("import", path, cwd=empty_workspace.path).returncode == 0
    result = empty_workspace.test("//qa:all")
    assert [case.outcome for case in result.cases] == ["passed"] * 3, result.log


def test_a_missing_argument_is_asked_for(tmp_path):
    script = "set -u\npart=$1\npytest tests/test_$part.py"
    result = import_text(tmp_path, script)
    assert result.returncode == 1
    assert "qa/test.sh:2: the script stops without this argument" in result.stdout
    assert import_text(tmp_path, script, "--", "b").returncode == 0
    assert list(steps_in(tmp_path)) == ["test_b"]


def test_a_sourced_pipe_is_left_to_the_step(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert import_text(tmp_path, f"source ./pipe\n{A}").returncode == 0
    assert steps_in(tmp_path)["test_a"]["source"] == ["${PROCTOR_CHECKOUT}/pipe"]


def test_a_sourced_file_that_cannot_be_read_is_listed(tmp_path):
    (tmp_path / "more.sh").write_bytes(b"# caf\xe9\npytest tests/test_b.py || true\n")
    result = import_text(tmp_path, f"{A}\nsource ./more.sh\n{A} -x")
    assert (result.returncode, "qa/test.sh:2:" in result.stdout) == (1, True)


def test_an_endless_loop_has_no_steps(tmp_path):
    result = import_text(tmp_path, f"{A}\nwhile true; do pytest tests/test_b.py; done")
    assert (result.returncode, list(steps_in(tmp_path))) == (1, ["test_a"])


UNTRANSLATABLE = [
    "for file in $(cat list); do pytest $file; done",
    "for file in $FILES; do pytest $file; done",
    "for file in missing/test_*.py; do pytest $file; done",
    'while read -r file; do pytest "$file"; done <list',
    'mapfile -t files <list; pytest "${files[@]}"',
    "pytest $(python choose.py)",
    "ls tests | xargs pytest",
    "ls build/*_test | xargs -n 1 ./runner",
    'for i in {1..60}; do set -- "$@" "$@" a; done',
    'run() { pytest "$1"; }; run tests/test_b.py || run tests/test_c.py',
    "output=$(pytest tests/test_b.py)",
    "output=$(python run_all.py)",
    'eval "$(cat commands)"',
    "$COMMAND",
    "curl -s $URL | bash",
    "docker run image pytest tests",
    "apt-get install -y gdb",
    "pip uninstall -y torch",
    "python server.py &",
    "! pytest tests/test_b.py",
    "if pytest tests/test_b.py; then exit 1; fi",
    "make || pytest tests/test_b.py",
    "python3 -c 'import a, b' || python3 -m pip install a b",
    "python3 -c 'import ext.gemm; ext.gemm.load()' || python3 setup.py build_ext -i",
    "pytest tests/test_b.py || pytest tests/test_c.py",
    "until pytest tests/test_b.py; do sleep 1; done",
    "pytest tests/test_b.py | grep -q passed",
    "pytest tests/test_b.py >out.log; grep -q passed out.log || exit 1",
    'if [ "$1" = slow ]; then pytest tests/test_b.py; fi',
    "trap 'pytest tests/test_b.py' EXIT",
    "trap 'python smoke.py || exit 1' EXIT",
    "(exec -a name pytest tests/test_b.py)",
    "again() { again; }; again",
]


@pytest.mark.parametrize("line", UNTRANSLATABLE)
def test_a_line_that_has_no_step_is_listed(line, tmp_path):
    result = import_text(tmp_path, f"{A}\n{line}\n{A} -k second")
    assert result.returncode == 1, result.stdout + result.stderr
    assert set(re.findall(r"^qa/test.sh:(\d+):", result.stdout, re.M)) - {"3"} == {"2"}
    assert "qa/test.sh:2:" in (tmp_path / "qa/BUILD.bazel").read_text()
    assert "test_a" in steps_in(tmp_path)


@pytest.mark.parametrize(
    "line", ["make docs", "grep -q x file", "[ -f out ] || exit 3", "test ! -s failures"]
)
def test_what_can_fail_after_the_last_test_is_listed(line, tmp_path):
    result = import_text(tmp_path, f"{A}\nrm -rf scratch\n{line}")
    assert re.findall(r"^qa/test.sh:(\d+):", result.stdout, re.M) == ["3"]
    assert result.returncode == 1


B = "pytest tests/test_b.py"
RETRY = 'retry() { shift; for try in 1 2; do if "$@"; then return 0; fi; done; return 1; }'


@pytest.mark.parametrize(
    "lines",
    [
        f"if [ ! -d data ]; then mkdir -p data; {B}; fi\n{A}",
        f"if [ ! -f data ]; then {B}; {A}; fi",
        f"if test -e data; then :; else {B}; {A}; fi",
        f"python export.py; if [ -f model.onnx ]; then {B}; fi",
        f"if [[ -n $SLOW && ! -d data ]]; then {B}; {A}; fi",
        f"if [ ! -d build-$(uname -m) ]; then make; {B}; {A}; fi",
        f"if ! python -c 'import amdsmi'; then make install; {B}; {A}; fi",
        f"if [ -d old ]; then {B}; else {A}; fi\nrm -rf old; {A} -x",
        f'n=$(ls data | wc -l); if [ "$n" -eq 0 ]; then make data; {B}; fi\n{A}',
        f"{RETRY}; if [ ! -d dep ]; then retry 2 git clone $URL dep; fi\n{A}",
        f"{RETRY}; if ! python -c 'import ext'; then retry 2 make ext; fi\n{A}",
    ],
)
def test_a_question_whose_answer_another_step_may_change_is_listed(lines, tmp_path):
    result = import_text(tmp_path, lines)
    assert result.returncode == 1
    assert "qa/test.sh:1: each step asks this for itself" in result.stdout


@pytest.mark.parametrize(
    "lines",
    [
        f"if [ -d extra ]; then make -C extra; {B}; fi",
        f"if [ -d extra ]; then {B}; else {A}; fi",
        f"{A}\nif command -v mpirun; then make; {B}; fi",
        f"{A}\nif python -c 'import mpi4py'; then {B}; else {A} -x; fi",
        f"if [ -d /opt/maca ]; then {B}; else {A} -x; {A}; fi",
        f'n=$(nvidia-smi -L | wc -l); if [ "$n" -ge 2 ]; then {B}; fi\nmake; {A}',
        f'export LIB=$(ls -d l*); if [ "$(nvidia-smi -L)" ]; then make; {B}; {A}; fi',
        f'if [ -n "$SLOW" ]; then {B}; fi\nmake; {A}',
    ],
)
def test_a_question_that_all_steps_answer_alike_is_translated(lines, tmp_path):
    result = import_text(tmp_path, lines)
    assert result.returncode == 0, result.stdout


def test_a_condition_that_fails_the_script_fails_the_step(empty_workspace):
    script = 'if [ -d "$BUILD" ]; then cd "$BUILD"; else exit 1; fi\n./run_tests'
    empty_workspace.write({"qa/test.sh": script})
    assert proctor("import", "qa/test.sh", cwd=empty_workspace.path).returncode == 0
    result = empty_workspace.test("//qa:all", env={"BUILD": "/missing"})
    assert {case.outcome for case in result.cases} == {"error"}
    assert '[ -d "$BUILD" ] is false' in result.cases[0].message


def test_arguments_choose_a_branch(tmp_path):
    script = f'case $1 in a) {A} "${{@:2}}" ;; esac'
    assert import_text(tmp_path, script, "--", "a", "-x").returncode == 0
    assert steps_in(tmp_path)["test_a"]["flags"] == ["-x"]


def test_nothing_is_run_and_files_are_only_added_to(tmp_path):
    old = "title: Mine\r\nskips:\r\n- reason: Old  # kept\r\n  tests: [a.py]\r\n\r\nenv: {A: b}\r\n"
    write(tmp_path, {"qa/BUILD.bazel": 'exports_files(["test.sh"])\n', "ci/x": ""})
    (tmp_path / "ci/metax.yaml").write_bytes(old.encode())
    script = f'touch ran\nX=$(touch ran)\n[ "$PLATFORM" = metax ] || {A}'
    assert import_text(tmp_path, script, "--dry-run").returncode == 0
    assert not (tmp_path / ".bazelrc").exists()
    assert import_text(tmp_path, script).returncode == 0
    after = contents(tmp_path)
    assert not (tmp_path / "ran").exists()
    added = "- reason: qa/test.sh did not run these on this platform\r\n"
    added += "  tests:\r\n    - //qa:test_a\r\n"
    assert after[tmp_path / "ci/metax.yaml"].decode() == old.replace("]\r\n", "]\r\n" + added)
    assert after[tmp_path / "qa/BUILD.bazel"].startswith(b'exports_files(["test.sh"])\n')
    assert import_text(tmp_path, script).returncode == 0
    assert contents(tmp_path) == after


def test_a_script_saved_on_windows_gives_the_same_steps(tmp_path):
    script = f"A=1 \\\n  {A}\n"
    import_text(tmp_path / "plain", script)
    import_text(tmp_path / "windows", "\ufeff" + script.replace("\n", "\r\n"))
    assert steps_in(tmp_path / "windows") == steps_in(tmp_path / "plain") != {}


@pytest.mark.parametrize(
    "text, message",
    [
        ("if true; then\n", "qa/test.sh:1:"),
        ("echo hello", "runs no test"),
        ("#!/usr/bin/env python3\nprint", "no shell script"),
    ],
)
def test_what_is_no_test_script_is_refused(text, message, tmp_path):
    result = import_text(tmp_path, text)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "qa/BUILD.bazel").exists()


def test_the_manual_shows_what_is_written(tmp_path):
    blocks = dict(reversed(code_blocks("from_a_script.md")))
    assert import_text(tmp_path, blocks["bash"]).returncode == 0
    assert (tmp_path / "qa/BUILD.bazel").read_text() == blocks["starlark"]
    assert (tmp_path / "ci/metax.yaml").read_text() == blocks["yaml"]
