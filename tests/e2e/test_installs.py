"""Each way to install, from outside the checkout."""

import hashlib
import re
import sys
import sysconfig

from outside import SET_UP, Workspace, write
from product import DIST, ROOT, long_test, proctor, run
from results import Run
from small_suite import FILES, OUTCOMES, PYTEST_OUTCOMES

ARCHIVE = DIST.with_suffix(".tar.gz")


def run_suite(folder, files, env=None, timeout=300):
    workspace = Workspace(folder)
    workspace.write({**FILES, **files})
    try:
        return workspace.test("--platform=metax", "//...", env=env, timeout=timeout)
    finally:
        workspace.bazel("clean", "--expunge", env=env)


def archive_attributes():
    checksum = hashlib.sha256(ARCHIVE.read_bytes()).hexdigest()
    return f'urls = ["{ARCHIVE.as_uri()}"], sha256 = "{checksum}", strip_prefix = "rules_proctor"'


def test_the_archive_in_a_workspace_file(tmp_path):
    text = (
        'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
        f'http_archive(name = "rules_proctor", {archive_attributes()})'
    )
    result = run_suite(tmp_path, {"WORKSPACE": text + SET_UP})
    assert (result.code, result.outcomes) == (0, OUTCOMES), result.log


def module_files():
    return {
        "MODULE.bazel": 'bazel_dep(name = "rules_proctor")\n'
        f'archive_override(module_name = "rules_proctor", {archive_attributes()})\n',
        "WORKSPACE": "",
    }


def test_the_archive_as_a_module_of_bazel_9(tmp_path, bazel_9):
    result = run_suite(tmp_path, module_files(), env={"BAZEL": bazel_9})
    assert (result.code, result.outcomes) == (0, OUTCOMES), result.log


def test_bazel_9_divides_and_selects_steps(tmp_path, bazel_9):
    workspace, env = Workspace(tmp_path), {"BAZEL": bazel_9}
    workspace.write({**FILES, **module_files(), "changed.txt": "test_ops.py\n"})
    try:
        parts = [
            workspace.test("--platform=metax", f"--partition={k}/2", "//...", env=env).outcomes
            for k in (1, 2)
        ]
        selected = workspace.test(
            "--platform=metax", "--changed-files=changed.txt", "//...", env=env
        )
    finally:
        workspace.bazel("clean", "--expunge", env=env)
    assert parts == [{"command": "passed"}, PYTEST_OUTCOMES]
    assert (selected.code, selected.outcomes) == (0, PYTEST_OUTCOMES), selected.log


@long_test
def test_a_git_url_builds_from_source(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    text = (
        'load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")\n'
        f'git_repository(name = "rules_proctor", remote = "{ROOT.as_uri()}", commit = "{commit}")'
    )
    result = run_suite(tmp_path, {"WORKSPACE": text + SET_UP}, timeout=1800)
    assert (result.code, result.outcomes) == (0, OUTCOMES), result.log


def test_the_wheel_needs_no_bazel(tmp_path):
    (wheel,) = DIST.parent.glob("*.whl")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv", check=True)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel, check=True)
    write(tmp_path, {name: FILES[name] for name in ("test_ops.py", "metax.yaml")})
    # pytest and NumPy are borrowed, to spare a download.
    env = {"PATH": python.parent, "PYTHONPATH": sysconfig.get_path("purelib"), "BAZEL": ""}
    words = ("--platforms=.", "--platform=metax", "--", "python", "-m", "pytest", "test_ops.py")
    process = run(python.with_name("proctor"), "run", *words, cwd=tmp_path, env=env)
    result = Run(process, tmp_path / "proctor-out/junit.xml")
    assert (result.code, result.outcomes) == (0, PYTEST_OUTCOMES), result.log
    plain = run(python, "-m", "pytest", "-k", "compare", "test_ops.py", cwd=tmp_path, env=env)
    assert plain.returncode == 0 and "1 passed" in plain.stdout, plain.stdout


def test_the_binary_the_module_and_the_wheel_have_one_version():
    (version,) = re.findall(r'version = "(.*)"', (DIST / "MODULE.bazel").read_text())
    assert proctor("--version").stdout == f"proctor {version}\n"
    assert [wheel.name.split("-")[1] for wheel in DIST.parent.glob("*.whl")] == [version]
