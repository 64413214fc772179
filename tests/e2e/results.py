"""Reads the JUnit that the product wrote, with a parser that is not ours."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass

from product import proctor


@dataclass
class Case:
    id: str
    classname: str
    name: str
    outcome: str  # passed, failure, error, skipped; or the type, for one of our own
    message: str
    text: str
    element: ET.Element


OWN_TYPES = {"not-run", "platform-skip", "expected-failure", "soft-failure", "cancelled"}


def read_cases(path):
    cases = []
    for element in ET.parse(path).iter("testcase"):
        verdict = next((c for c in element if c.tag in ("failure", "error", "skipped")), None)
        outcome, message = "passed", ""
        if verdict is not None:
            outcome = verdict.get("type") if verdict.get("type") in OWN_TYPES else verdict.tag
            message = verdict.get("message", "")
        names = (element.get(key, "") for key in ("group", "classname", "name"))
        cases.append(Case(*names, outcome, message, "".join(element.itertext()), element))
    return cases


class Run:
    """A finished command and its junit.xml."""

    def __init__(self, process, report):
        self.code, self.log = process.returncode, process.stdout + process.stderr
        self.cases = read_cases(report) if report.exists() else []

    @property
    def outcomes(self):
        by_name = {case.name: case.outcome for case in self.cases}
        assert len(by_name) == len(self.cases), "a case is reported twice"
        return by_name

    def __getitem__(self, name):
        (case,) = (case for case in self.cases if case.name == name)
        return case


def run_step(folder, *words, **options):
    report = folder / "proctor-out/junit.xml"
    report.unlink(missing_ok=True)
    return Run(proctor("run", "--formats=junit", *words, cwd=folder, **options), report)
