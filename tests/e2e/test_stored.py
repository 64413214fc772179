"""Reports that a release wrote open whole. A new format adds to stored/; nothing there changes."""

import json
import xml.etree.ElementTree as ET

import pytest
from product import ROOT, proctor
from results import read_cases


@pytest.fixture(params=sorted((ROOT / "tests/e2e/stored").iterdir()), ids=lambda path: path.name)
def stored(request):
    """The two parts of one run, and the summary of their merge."""
    return request.param


def report(out, *words):
    code = proctor("report", "--out", out, *words).returncode
    return code, json.loads((out / "summary.json").read_text())


def assert_holds(new, old, where="summary"):
    """Members may be added to an object; nothing else may change."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{where}[{index}]")
    else:
        assert new == old, where


def contents(*paths):
    cases = [case for path in paths for case in read_cases(path)]
    properties = [element for path in paths for element in ET.parse(path).iter("property")]
    return (
        sorted((case.id, case.outcome, case.message, case.text) for case in cases),
        {(element.get("name"), element.get("value")) for element in properties},
    )


def test_the_parts_merge_as_they_did(stored, tmp_path):
    code, summary = report(tmp_path, stored)
    assert code == 1
    assert_holds(summary, json.loads((stored / "summary.json").read_text()))
    old_cases, old_properties = contents(*stored.glob("*.xml"))
    new_cases, new_properties = contents(tmp_path / "junit.xml")
    assert new_cases == old_cases
    assert new_properties >= old_properties


def test_a_missing_part_is_still_noticed(stored, tmp_path):
    code, summary = report(tmp_path, stored / "part_1.xml")
    assert (code, summary["totals"]["errors"]) == (1, 1)
    assert "2 of 2" in summary["causes"][0]["message"]


def test_it_serves_as_a_baseline(stored, tmp_path):
    fixed = tmp_path / "fixed.xml"
    tree = ET.parse(stored / "part_2.xml")
    tree.find(".//testcase[@name='test_gemm']")[:] = []
    tree.write(fixed)
    code, summary = report(tmp_path / "out", "--baseline", stored, stored / "part_1.xml", fixed)
    assert code == 0
    assert [case["name"] for case in summary["baseline"]["fixed"]] == ["qa/test_ops.py::test_gemm"]
    assert summary["baseline"]["vanished"] == []
