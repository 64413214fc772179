"""`proctor init`, and then real Bazel on what it wrote."""

from outside import Workspace
from product import long_test, proctor, run

UNITTEST = """
    import unittest
    from ops import answer
    class Plain(unittest.TestCase):
        def test_plain(self): self.assertEqual(answer, 42)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def init(workspace, *words):
    before = contents(workspace.path)
    first = proctor("init", *words, cwd=workspace.path)
    assert first.returncode == 0, first.stderr
    after = contents(workspace.path)
    assert all(after[path].startswith(text) for path, text in before.items())
    assert proctor("init", *words, cwd=workspace.path).returncode == 0
    assert contents(workspace.path) == after
    return first.stdout


def test_a_project_with_no_bazel_files(empty_workspace):
    check_a_new_project(empty_workspace)


@long_test
def test_a_project_with_no_bazel_files_on_bazel_9(tmp_path, bazel_9):
    workspace, env = Workspace(tmp_path), {"BAZEL": bazel_9}
    try:
        check_a_new_project(workspace, env)
    finally:
        workspace.bazel("clean", "--expunge", env=env)


def check_a_new_project(empty_workspace, env=None):
    (empty_workspace.path / "WORKSPACE").unlink()
    reads = "def test_it(golden): assert golden == 'gold'"
    empty_workspace.write(
        {
            "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--import-mode=importlib'\n",
            "conftest.py": """
                import pathlib, pytest
                @pytest.fixture
                def golden(): return (pathlib.Path(__file__).parent / "data" / "g.txt").read_text()
            """,
            "data/g.txt": "gold",
            "src/ops/__init__.py": "from .core import answer",
            "src/ops/core.py": "answer = 42",
            "test_top.py": reads,
            "tests/a/test_same.py": reads,
            "tests/b c/test_same.py": reads,
            "tests/b_c/test_same.py": reads,
            'tests/test_it\'s "é" $x.py': reads,
            "tests/plain_test.py": UNITTEST,
            "tests/test_sizes.py": "SIZES = [1]",
            "tests/test_todo.py": "# None yet.",
            "tests/test_uses.py": "def test_uses(): from tests.test_sizes import SIZES",
            "tests/build/test_stale.py": "def test_stale(): assert False",
            "tests/at 12:30.log": "",
            "third_party/gtest/WORKSPACE": "",
            "third_party/gtest/BUILD.bazel": "fail()",
            ".venv/pyvenv.cfg": "",
            ".venv/lib/BUILD.bazel": "fail()",
        }
    )
    assert "tests/test_sizes.py has no case" in init(empty_workspace)
    empty_workspace.write({"tests/a/test_later.py": reads, "tests/test_todo.py": reads})
    result = empty_workspace.test("--platform=cpu", "--formats=junit", "//...", env=env)
    assert result.code == 0, result.log
    assert {case.id.partition("::")[0]: case.outcome for case in result.cases} == dict.fromkeys(
        [
            "test_top.py",
            "tests/a/test_later.py",
            "tests/a/test_same.py",
            "tests/b c/test_same.py",
            "tests/b_c/test_same.py",
            'tests/test_it\'s "é" $x.py',
            "tests/plain_test.py",
            "tests/test_todo.py",
            "tests/test_uses.py",
        ],
        "passed",
    ) | {"//:empty_steps/tests/test_sizes": "skipped"}


def test_a_workspace_that_has_packages_of_its_own(empty_workspace):
    empty_workspace.write(
        {
            "WORKSPACE": 'workspace(name = "theirs")',
            ".bazelrc": "build --show_result=0",
            "BUILD.bazel": 'filegroup(name = "headers", srcs = glob(["include/*.h"]))',
            "include/a.h": "",
            "ops/__init__.py": "from ops.native.size import answer",
            "ops/native/BUILD.bazel": 'exports_files(["size.py"])',
            "ops/native/size.py": "answer = 42",
            "qa/test_plain.py": UNITTEST,
            "qa/tests.py": UNITTEST,
            "qa/tests it's plain.py": UNITTEST,
            "qa/gpu/test_gpu.py": "import ops\ndef test_gpu(): pass",
            "ci/metax.yaml": "skips: [{reason: Not ported, tests: [qa/gpu]}]",
        }
    )
    assert "Added to BUILD.bazel" not in init(empty_workspace, "qa")
    assert (empty_workspace.path / "qa/BUILD.bazel").read_text().count("unittest_tests(") == 1
    result = empty_workspace.test("--platform=metax", "--formats=junit", "//...")
    assert {case.id: case.outcome for case in result.cases} == {
        "qa/test_plain.py::Plain::test_plain": "passed",
        "qa/tests it's plain.py::Plain::test_plain": "passed",
        "qa/tests.py::Plain::test_plain": "passed",
        "qa/gpu/test_gpu.py": "platform-skip",
    }, result.log


def test_a_cmake_build_gets_a_step(empty_workspace):
    empty_workspace.write(
        {
            "CMakeLists.txt": """
                cmake_minimum_required(VERSION 3.20)
                project(kernels NONE)
                enable_testing()
                add_subdirectory(native)
            """,
            "native/CMakeLists.txt": """
                add_test(NAME passes COMMAND true)
                add_test(NAME fails COMMAND false)
            """,
        }
    )
    assert run("cmake", "-B", "out/release", cwd=empty_workspace.path).returncode == 0
    assert "1 CTest build" in init(empty_workspace)
    assert empty_workspace.test("//...").outcomes == {"passes": "passed", "fails": "failure"}


def test_files_that_import_a_slow_library_share_one_step(empty_workspace):
    case = "import torch.nn\ndef test_a(): pass"
    empty_workspace.write({"torch/__init__.py": "", "torch/nn.py": "", "pytest.ini": ""})
    empty_workspace.write({"test_one.py": case, "test_two.py": case})
    init(empty_workspace)
    run = empty_workspace.test("//...")
    assert (run.code, len(run.cases), run.executed) == (0, 2, {"//:steps"}), run.log
