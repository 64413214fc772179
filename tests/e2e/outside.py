"""A user's workspace, outside the checkout, that uses the release."""

import os
import re
import shutil
import textwrap

from product import DIST, ROOT, proctor, run
from results import Run

SET_UP = """
load("@rules_proctor//rules:repositories.bzl", "proctor_repositories")
proctor_repositories()
"""
WORKSPACE = f'local_repository(name = "rules_proctor", path = "{DIST}")' + SET_UP

LOAD = """\
load("@rules_proctor//rules:defs.bzl", "command_test", "gtest_test", "pytest_test", "pytest_tests",
     "unittest_test")
"""


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text((LOAD if path.name == "BUILD" else "") + textwrap.dedent(text))
        if text.startswith("#!"):
            path.chmod(0o755)


def copy_example(name, path):
    """Leaves out what a run in the checkout has left there."""
    left_behind = shutil.ignore_patterns("bazel-*", "proctor-out")
    return shutil.copytree(ROOT / "examples" / name, path, ignore=left_behind)


class Workspace:
    def __init__(self, path):
        self.path = path
        (path / "WORKSPACE").write_text(WORKSPACE)

    def write(self, files):
        write(self.path, files)

    def bazel(self, *words, **options):
        bazel = (options.get("env") or {}).get("BAZEL", os.environ["BAZEL"])
        return run(bazel, *words, cwd=self.path, **options)

    def test(self, *words, **options):
        report = self.path / "proctor-out/junit.xml"
        report.unlink(missing_ok=True)
        result = Run(proctor("test", *words, cwd=self.path, **options), report)
        result.executed = set(re.findall(r"^(//\S+) +(?:PASSED|FAILED|FLAKY)", result.log, re.M))
        return result

    def close(self):
        self.bazel("clean", "--expunge")
