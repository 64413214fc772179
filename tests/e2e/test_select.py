"""Selecting steps by change, under real Bazel and git."""

import json
import os
import shutil

import pytest
from generated_repository import generate, git
from product import ROOT, proctor


@pytest.fixture
def workspace(empty_workspace):
    return empty_workspace


def select(workspace, *words):
    result = proctor("select", *words, cwd=workspace.path)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SELECT_SEEDS", "1"))))
def test_every_step_that_a_change_breaks_is_selected(workspace, seed):
    breakers = generate(workspace, seed)
    everything = workspace.test("--platform=lab", "--formats=junit", "//...")
    assert everything.code == 0, everything.log
    for kind, break_one in breakers.items():
        break_one()
        selected = set(select(workspace, "--changed-since=HEAD", "--ignore=*.md"))
        result = workspace.test("--platform=lab", "--formats=junit", "//...")
        failed = {case.id for case in result.cases if case.outcome != "passed"}
        assert failed and failed <= selected, (kind, result.log)
        assert (len(selected) == len(everything.cases)) == (kind == "platform"), kind
        git(workspace.path, "reset", "-q", "--hard")
        git(workspace.path, "clean", "-qfd")


@pytest.fixture
def project(workspace):
    workspace.write(
        {
            ".gitignore": "bazel-*\n",
            "qa/BUILD": """
                [command_test(name = op, command = ["true"], tags = [op],
                              covers = ["src/%s/**" % op, "params.h#" + op.title()])
                 for op in ["add", "mul"]]
                command_test(name = "data", command = ["true"], data = ["é 1.txt", ":tool"])
                command_test(name = "tool", command = ["true"], data = ["t.txt"], tags = ["manual"])
            """,
            "qa/é 1.txt": "",
            "qa/t.txt": "",
            "params.h": "struct Add {\n  int a;\n};\nstruct Mul {\n  int m;\n};\n",
        }
    )
    return workspace


def select_listed(project, content, *words):
    (project.path / "list.txt").write_bytes(content.encode())
    return select(project, "--changed-files=list.txt", *words)


def test_lists_as_people_save_them_select_alike(project):
    for content in [
        "src/add/k.cc\nqa/é 1.txt\n",
        "\ufeffsrc/add/k.cc\r\n\r\n  ./qa/é 1.txt \r\n\r\n",
        f'{project.path}/src/add/k.cc\n"qa/\\303\\251 1.txt"',
    ]:
        assert select_listed(project, content) == ["//qa:add", "//qa:data"]


def test_a_manual_step_is_selected_only_by_name(project):
    assert select_listed(project, "qa/t.txt", "--explain") == [
        "//qa:data  # depends on qa/t.txt, through //qa:tool"
    ]
    assert select_listed(project, "qa/t.txt", "//qa:tool", "//qa:add") == ["//qa:tool"]


def test_changes_count_from_the_merge_base(project):
    git(project.path, "init", "-qb", "main")
    git(project.path, "add", "-A")
    git(project.path, "commit", "-qm", "Start")
    project.write({"src/mul/k.cc": ""})
    git(project.path, "add", "-A")
    git(project.path, "commit", "-qm", "Move on")
    git(project.path, "checkout", "-qb", "topic", "HEAD~")
    header = project.path / "params.h"
    header.write_text(header.read_text().replace("int a", "long a"))
    git(project.path, "commit", "-qam", "Widen")
    assert select(project, "--changed-since=main") == ["//qa:add"]
    assert select_listed(project, "params.h") == ["//qa:add", "//qa:mul"]
    result = proctor("select", "--changed-since=mian", cwd=project.path)
    assert (result.returncode, result.stdout) == (2, "") and "mian" in result.stderr


def test_doubt_selects_everything_and_bad_input_nothing(project):
    everything = ["//qa:add", "//qa:data", "//qa:mul"]
    assert select_listed(project, "src/add/k.cc\nsetup.py") == everything
    project.write({"other/BUILD": "no_such_rule()"})
    assert select_listed(project, "src/add/k.cc", "//qa/...") == everything
    for words in [["--changed-files=absent.txt"], ["--changed-files=list.txt", "//typo/..."], []]:
        result = proctor("select", *words, cwd=project.path)
        assert (result.returncode, result.stdout) == (2, ""), words


def test_proctor_test_runs_the_selection_and_lists_the_rest(project):
    def left_out():
        return json.loads((project.path / "proctor-out/summary.json").read_text())["left_out"]

    options = ("--changed-files=list.txt", "--ignore=*.md", "//...")
    project.write({"list.txt": "src/mul/k.cc\ndocs/a.md"})
    result = project.test(*options)
    assert (result.code, result.outcomes) == (0, {"mul": "passed"}), result.log
    assert left_out() == ["//qa:add", "//qa:data"]

    result = project.test(*options, "--", "--test_tag_filters=add")
    assert (result.code, result.outcomes) == (0, {"add": "passed"}), result.log

    project.write({"list.txt": "docs/a.md"})
    result = project.test(*options)
    assert (result.code, result.cases, len(left_out())) == (0, [], 3), result.log
    assert "nothing to run" in result.log and (project.path / "proctor-out/junit.xml").exists()


def test_the_operator_example_selects_by_operator(workspace):
    left_behind = shutil.ignore_patterns("bazel-*", "proctor-out", "WORKSPACE")
    example = ROOT / "examples/operator_library"
    shutil.copytree(example, workspace.path, ignore=left_behind, dirs_exist_ok=True)
    git(workspace.path, "init", "-q")
    git(workspace.path, "add", "-A")
    git(workspace.path, "commit", "-qm", "Start")
    header = workspace.path / "native/params.h"
    header.write_text(header.read_text().replace("int device_count", "long device_count"))
    assert select(workspace, "--changed-since=HEAD") == [
        "//:distributed",
        "//:kernels",
        "//:layers",
    ]
    assert select_listed(workspace, "native/add/kernel.h") == ["//:csv_add", "//:kernels"]
