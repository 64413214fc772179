"""Many machines: nginx as Bazel's remote cache, and BuildGrid as its farm."""

import contextlib
import re

from outside import Workspace, copy_example
from servers import buildgrid_farm, nginx_cache
from small_suite import FILES, OUTCOMES

COUNTED_STEP = """
        command_test(
            name = "counted",
            command = ["sh", "-c", "cat /proc/sys/kernel/random/uuid | tee ${PROCTOR_OUT}/id.txt"],
        )
"""
FARM_PLATFORM = """
platform(
    name = "farm",
    parents = ["@local_config_platform//:host"],
    exec_properties = {"Pool": "cpu", "device.Pool": "npu"},
)
"""


def files_below(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_second_checkout_executes_nothing_and_gets_the_whole_report(tmp_path):
    runs = []
    with nginx_cache(tmp_path) as address:
        for name in ("first", "second"):
            (tmp_path / name).mkdir()
            with contextlib.closing(Workspace(tmp_path / name)) as checkout:
                checkout.write({**FILES, "BUILD": FILES["BUILD"] + COUNTED_STEP})
                flags = (f"--remote_cache={address}", "--remote_download_minimal")
                runs.append(checkout.test("--platform=metax", "//...", "--", *flags))
    for result in runs:
        assert (result.code, result.outcomes) == (0, {**OUTCOMES, "counted": "passed"}), result.log
    assert [len(result.executed) for result in runs] == [3, 0]
    # Had the step run again, it would have printed and written another number.
    first, second = (
        files_below(tmp_path / name / "proctor-out/logs") for name in ("first", "second")
    )
    assert first == second and any(path.name == "id.txt" for path in second)


def test_a_farm_sends_device_steps_to_the_workers_that_have_devices(tmp_path):
    copy_example("operator_library", tmp_path / "project")
    with open(tmp_path / "project/BUILD.bazel", "a") as build:
        build.write(FARM_PLATFORM + 'command_test(name = "no_device", command = ["true"])\n')
    with contextlib.ExitStack() as stack:
        address = stack.enter_context(buildgrid_farm(tmp_path, ["cpu", "npu"]))
        project = stack.enter_context(contextlib.closing(Workspace(tmp_path / "project")))
        # It leaves records, which must not vouch for the farm.
        local = project.test("--platform=ascend", "//...", "--", "--nocache_test_results")
        flags = (f"--remote_executor={address}", "--extra_execution_platforms=//:farm")
        remote = project.test("--platform=ascend", "//...", "--", *flags, timeout=90)
        again = project.test("--platform=ascend", "//:no_device", "--", *flags, timeout=90)
        trusting = (*flags, "--@rules_proctor//configs:trust_host")
        trusted = [project.test("--platform=ascend", "//:no_device", "--", *trusting) for _ in "12"]
    assert remote.code == local.code == 0, remote.log
    assert len(remote.cases) > 6 and remote.outcomes == local.outcomes
    # What a worker's files hold cannot be checked from here.
    assert again.executed == trusted[0].executed == {"//:no_device"} and not trusted[1].executed
    ran = {
        pool: set(re.findall(r"//\S+", (tmp_path / pool).read_text())) for pool in ("cpu", "npu")
    }
    assert ran == {"cpu": {"//:no_device"}, "npu": local.executed - {"//:no_device"}}
