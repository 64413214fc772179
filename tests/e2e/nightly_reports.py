"""Adds made-up runs to a history, one for each night."""

import json

from product import proctor
from sample_reports import case, step, suite, write
from simulated_history import BODIES


class Nights:
    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "history.db", folder / "out"
        self.count = 0

    def step(self, results, label="//qa:ops", seconds=0.01, **facts):
        """`results` has a key of BODIES, or XML, for each id."""
        cases = [
            case(name, BODIES.get(result, result), seconds=seconds, case_id=name)
            for name, result in results.items()
        ]
        return step(label, cases, started=self.count, **{"platform": "metax", **facts})

    def foreign(self, results):
        cases = [case(name, BODIES[result]) for name, result in results.items()]
        return suite(cases, started=self.count)

    def write(self, *suites):
        self.count += 1
        suites = [self.step(one) if isinstance(one, dict) else one for one in suites]
        return write(self.folder / f"night_{self.count}.xml", *suites)

    def report(self, commit, *words, env=None):
        """The commit is the one that the CI service names, since the folder is no repository."""
        env = {"GITHUB_SHA": commit, "GIT_CEILING_DIRECTORIES": self.folder.parent, **(env or {})}
        words = ("report", "--history", self.file, "--out", self.out, *words)
        return proctor(*words, cwd=self.folder, env=env)

    def add(self, commit, *suites):
        result = self.report(commit, self.write(*suites))
        assert result.returncode in (0, 1), result.stderr
        return result

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def labels(self):
        failures = [one for cause in self.summary()["causes"] for one in cause["cases"]]
        return {one["name"]: one.get("history", {}).get("label") for one in failures}

    def lost(self):
        history = self.summary()["history"]
        return [sorted(c["name"] for c in history[key]) for key in ("vanished", "newly_skipped")]

    def cases(self, *words):
        return listed_cases(self.file, *words)


def listed_cases(file, *words):
    result = proctor("history", file, "--json", *words)
    assert result.returncode == 0, result.stderr
    return {one["id"]: one for one in json.loads(result.stdout)["cases"]}


def benchmark(ratio):
    figures = {"ratio": ratio, "low": ratio - 0.01, "high": ratio + 0.01, "candidate": 7 * ratio}
    properties = "".join(
        f'<property name="benchmark_{name}" value="{value}"/>'
        for name, value in {**figures, "rounds": 12, "unit": "us"}.items()
    )
    return f"<properties>{properties}</properties>"
