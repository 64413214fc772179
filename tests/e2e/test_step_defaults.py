"""What steps share, and what `proctor import` relies on in the runner."""

LOAD = 'load("@rules_proctor//rules:defs.bzl", "step_defaults")\n'


def test_a_step_adds_to_its_defaults(empty_workspace):
    build = """
BASE = step_defaults(env = {"A": "base", "B": "base"}, flags = ["first"], cwd = "/missing")
MORE = step_defaults(defaults = BASE, env = {"C": "${A}"}, cwd = "${PROCTOR_CHECKOUT}")
SHOW = ["sh", "-c", 'echo "$A $B $C $# $* $PWD"; exit 1', "sh"]
command_test(name = "every", defaults = MORE, command = SHOW, env = {"B": "own"},
             flags = ["$(words ${WORDS})", "$(words ${NONE:-})"])
command_test(name = "none", defaults = MORE, command = SHOW, flags = None, cwd = "/")
command_test(name = "skipped", command = ["false"], source = ["skip.sh"], data = ["skip.sh"],
             env = {"A": "${NEVER_SET}"})
pytest_test(name = "prefixed", paths = ["test_a.py"], data = ["tests/test_a.py"],
            defaults = step_defaults(paths_prefix = "tests/"))
"""
    empty_workspace.write(
        {
            "BUILD": LOAD + build,
            "skip.sh": "export PROCTOR_SKIP='No such device'",
            "tests/test_a.py": "def test_a(): pass",
        }
    )
    result = empty_workspace.test("//...", env={"WORDS": " x  y "})
    cases = {case.id.rpartition(":")[2]: case for case in result.cases}
    assert f"base own base 3 first x y {empty_workspace.path}\n" in cases["every"].text
    assert "base base base 0  /\n" in cases["none"].text
    assert (cases["skipped"].outcome, cases["skipped"].message) == ("skipped", "No such device")
    assert cases["test_a"].outcome == "passed"
