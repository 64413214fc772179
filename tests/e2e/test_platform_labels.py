"""A label in a platform is obeyed or refused."""

FILES = {
    ".bazelrc": "build --@rules_proctor//configs:platforms=//ci:platforms\n"
    "build --@rules_proctor//configs:platform=lab\n",
    "ci/BUILD": 'filegroup(name = "platforms", srcs = ["lab.yaml"],'
    ' visibility = ["//visibility:public"])',
    "qa/BUILD": """
        command_test(name = "step", command = ["false"])
        sh_test(name = "plain", srcs = ["t.sh"])
    """,
    "qa/t.sh": "#!/bin/sh\n",
}


def test_a_label_that_is_not_a_step_stops_the_run(empty_workspace):
    def run(entry, *targets):
        empty_workspace.write({"ci/lab.yaml": f"skips:\n  - {{reason: why, {entry}}}\n"})
        return empty_workspace.test(*(targets or ["//..."]))

    empty_workspace.write(FILES)
    assert run("tests: [//qa:step]").code == 0
    assert run("tests: [//qa/...]", "//qa:step").code == 0
    # The platform is as it was, so only the run itself can show that the step is gone.
    assert run("tests: [//qa:step]").code == 0
    empty_workspace.write({"qa/BUILD": 'sh_test(name = "plain", srcs = ["t.sh"])'})
    result = empty_workspace.test("//...")
    assert result.code == 1 and '"//qa:step" names no step' in result.log, result.log
    empty_workspace.write(FILES)
    for entry, message in [
        ("tests: [//qa:plain]", '"//qa:plain" names a sh_test, which is not a step'),
        ("tests: [Gemm.Fp8], steps: [//qa:plain]", '"//qa:plain" names a sh_test'),
        ("tests: [//qa/...]", "takes in the sh_test //qa:plain"),
        ("tests: [//qa:stpe]", 'names no step; did you mean "//qa:step"?'),
        ("tests: [//q:step]", "no such package"),
    ]:
        result = run(entry)
        assert result.code == 2 and not result.executed, result.log
        assert "ci/lab.yaml: " in result.log and message in result.log, result.log


def test_the_labels_are_checked_again_after_an_edit_in_any_folder(empty_workspace):
    files = {
        "ci/BUILD": 'filegroup(name = "platforms", visibility = ["//visibility:public"],'
        ' srcs = ["lab.yaml", "lists/steps.txt"])',
        "ci/lab.yaml": "skips: [{reason: why, tests_from: lists/steps.txt}]",
        "ci/lists/steps.txt": "//qa:step\n",
    }
    empty_workspace.write(FILES | files)
    for _ in range(2):
        assert empty_workspace.test("//qa:step").code == 0
    empty_workspace.write({"ci/lists/steps.txt": "//qa:step\n//qa:plain\n"})
    result = empty_workspace.test("//qa:step")
    assert result.code == 2 and '"//qa:plain" names a sh_test' in result.log, result.log


def test_a_file_that_the_slice_was_not_cut_for_is_refused(empty_workspace):
    files = {
        "ci/lab.yaml": "skips: [{reason: why, tests: [qa/test_b.py]}]",
        "qa/BUILD": 'pytest_test(name = "a", srcs = ["test_a.py"], data = ["test_b.py"])',
        "qa/test_a.py": "def test_a(): pass",
        "qa/test_b.py": "def test_b(): pass",
    }
    empty_workspace.write(FILES | files)
    words = ["test", "//qa:a", "--test_output=errors"]
    assert empty_workspace.bazel(*words, "--test_arg=qa/test_a.py::test_a").returncode == 0
    result = empty_workspace.bazel(*words, "--test_arg=qa/test_b.py")
    assert result.returncode == 3 and "where the skips of lab would not hold" in result.stdout
