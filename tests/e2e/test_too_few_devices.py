"""A platform's `too_few_devices`. The devices are only listed, as the host may have none."""

import pytest
from outside import write
from results import run_step


@pytest.mark.parametrize(
    ("setting", "devices", "mask", "outcome"),
    [
        ("skip", "2", "0,1", "passed"),
        ("Skip", "4-8", "0,1", "skipped"),
        ("skip", "2", "1", "skipped"),
        ("skip", "1", "", "error"),
        ("error", "4", "0,1", "error"),
    ],
)
def test_only_a_pool_that_is_small_is_a_reason_to_skip(tmp_path, setting, devices, mask, outcome):
    base = f"vendor: metax\ndevices: [0, 1]\ntoo_few_devices: {setting}"
    write(tmp_path, {"ci/base.yaml": base, "ci/lab.yaml": "extends: base"})
    env = {"MACA_VISIBLE_DEVICES": mask, "PROCTOR_LEASE_DIR": tmp_path / "leases"}
    words = ["--platforms=ci", "--platform=lab", "--devices", devices, "--", "true"]
    result = run_step(tmp_path, *words, env=env)
    assert [case.outcome for case in result.cases] == [outcome], result.log
    assert (result.code == 0) == (outcome != "error")
