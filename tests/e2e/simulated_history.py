"""Seeded nightly runs with flakes, breaks, fixes and removals, and the labels that they deserve.

The labels are worked out here from each case's plain list of results, as docs/history.md words
the rules.
"""

import datetime
import hashlib
import json
import random
from itertools import takewhile

from sample_reports import case, failure

BODIES = {
    "pass": "",
    "fail": failure("AssertionError: 3 of 4096 elements differ"),
    "retry": '<flakyFailure message="the collective timed out"/>',
    "skip": '<skipped message="needs two devices"/>',
}
RAN = ("pass", "fail", "retry")


class Simulation:
    """One case in `eventful` has a story. The others always pass."""

    def __init__(self, seed, runs, steps, cases_per_step, eventful):
        self.rng = rng = random.Random(seed)
        self.run_count, self.size = runs, cases_per_step
        self.commits = []
        for run in range(runs):
            fresh = hashlib.sha1(f"{seed} {run}".encode()).hexdigest()
            self.commits.append(self.commits[-1] if run and rng.random() < 0.3 else fresh)
        self.changes = [r for r in range(1, runs) if self.commits[r] != self.commits[r - 1]]
        count = steps * cases_per_step
        self.ids = [
            f"tests/test_op{n // cases_per_step}.py::test_forward[bf16-{n}]" for n in range(count)
        ]
        self.seconds = [rng.random() ** 4 * 2 for _ in range(count)]
        self.lines = [self.line(n, "pass") for n in range(count)]
        self.stories = {n: self.story() for n in rng.sample(range(count), count // eventful)}
        # The last step is deleted whole.
        self.deleted_at = self.changes[len(self.changes) * 2 // 3]
        for n in range(count - cases_per_step, count):
            self.stories[n] = ["pass"] * self.deleted_at + [None] * (runs - self.deleted_at)

    def story(self):
        """A result for each run. None is no result."""
        rng, results = self.rng, ["pass"] * self.run_count
        for _ in range(rng.randint(1, 3)):
            start, end = sorted(rng.sample([0, *self.changes, self.run_count], 2))
            end = self.run_count if rng.random() < 0.2 else end
            kind, rate = rng.choice(["flake", "flake", "fail", "fail", "skip", None]), rng.random()
            for run in range(start, end):
                if kind != "flake":
                    results[run] = kind
                elif rng.random() < rate / 2:
                    results[run] = rng.choice(["fail", "fail", "retry"])
        return results

    def line(self, n, result):
        file, name = self.ids[n].split("::")
        classname = file[:-3].replace("/", ".")
        return case(name, BODIES[result], classname, self.seconds[n], self.ids[n]) if result else ""

    def write_run(self, run, path):
        for n, results in self.stories.items():
            self.lines[n] = self.line(n, results[run])
        start = datetime.datetime(2026, 1, 1, 2) + datetime.timedelta(days=run)
        with open(path, "w") as file:
            file.write("<testsuites>")
            for first in range(0, len(self.lines), self.size):
                cases = "".join(self.lines[first : first + self.size])
                label = f"//qa:op{first // self.size}"
                facts = {"label": label, "platform": "nvidia", "framework": "pytest"}
                facts |= {"run_id": run, "commit": self.commits[run], "proctor_format": 1}
                properties = "".join(
                    f'<property name="{k}" value="{v}"/>' for k, v in facts.items()
                )
                if cases:
                    file.write(
                        f'<testsuite name="{label}" timestamp="{start.isoformat()}" time="60">'
                        f"<properties>{properties}</properties>{cases}</testsuite>"
                    )
            file.write("</testsuites>")
        return path

    def facts(self, n, run):
        """Its runs, failures, whether it is flaky, and the commits of its latest failures."""
        ran = [pair for pair in zip(self.commits[: run + 1], self.stories[n]) if pair[1] in RAN]
        passed_at = {commit for commit, result in ran if result != "fail"}
        failed_at = [commit for commit, result in ran if result != "pass"]
        streak = list(takewhile(lambda c: c not in passed_at, (c for c, _ in reversed(ran))))
        return len(ran), len(failed_at), not passed_at.isdisjoint(failed_at), streak[::-1]

    def label(self, n, run):
        runs, failures, flaky, streak = self.facts(n, run)
        if flaky and len(streak) < 5:
            return "flaky", runs, failures, None
        if len(streak) > 1:
            return "failing-since", runs, failures, streak[0]
        return "new", runs, failures, None

    def lost(self, run, how):
        """The cases that ran at this commit or just before it, and now have the result `how`."""
        before = max(self.commits.index(self.commits[run]) - 1, 0)
        return {
            self.ids[n]
            for n, results in self.stories.items()
            if results[run] == how and any(result in RAN for result in results[before:run])
        }

    def check_report(self, run, out):
        """Returns how many labels it checked."""
        summary = json.loads((out / "summary.json").read_text())
        labels = {}
        for failed in (one for cause in summary["causes"] for one in cause["cases"]):
            given = failed["history"]
            since = given.get("since", {}).get("commit")
            labels[failed["name"]] = given["label"], given["runs"], given["failures"], since
        failing = [n for n, results in self.stories.items() if results[run] == "fail"]
        assert labels == {self.ids[n]: self.label(n, run) for n in failing}, run
        for key, how in (("vanished", None), ("newly_skipped", "skip")):
            assert {one["name"] for one in summary["history"][key]} == self.lost(run, how), run
        return len(labels)

    def check_listing(self, text):
        """For `proctor history --json` after the last run."""
        expected = dict.fromkeys(self.ids, (self.run_count, 0, False, None))
        for n, results in self.stories.items():
            runs, failures, flaky, streak = self.facts(n, self.run_count - 1)
            since = streak[0] if streak and results[-1] else None
            expected[self.ids[n]] = runs, failures, flaky, since
            if not any(results):
                del expected[self.ids[n]]
        keys = ("runs", "failures", "flaky", "failing_since")
        listed = {one["id"]: tuple(one[key] for key in keys) for one in json.loads(text)["cases"]}
        assert listed == expected
