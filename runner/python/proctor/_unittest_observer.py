"""Follows a suite that runs itself as it always does, whatever its runner and result class."""

from __future__ import annotations

import copy
import sys
import time
import traceback
import unittest
from collections import defaultdict, deque
from typing import Any, Callable, Iterable, Iterator

from proctor._case_groups import groups_from
from proctor._final_checks import any_checks, ties_to_checking
from proctor._unittest_ids import case_id, stands_for_a_module
from proctor._worker import Collected, Result, Subtests, Worker, describe_exception

_EVENTS = (
    *("startTest", "stopTest", "addError", "addFailure", "addSubTest", "addSkip"),
    *("addExpectedFailure", "addUnexpectedSuccess"),
)


class _Stop(BaseException):
    """A suite would set up and run its next case before it looked at `shouldStop`."""


def add_exception(result: Result, outcome: str, error: BaseException, text: str) -> None:
    described = describe_exception(error)
    result.add(outcome, type(error).__name__, described, text, described)


def _cases_of(suite: Any) -> Iterator[Any]:
    for member in suite:
        yield from _cases_of(member) if isinstance(member, Iterable) else [member]


def _prune(suite: Any, is_kept: Iterator[bool]) -> bool:
    """Takes out the cases that are not to run. Returns whether the suite still has a purpose."""
    members, kept = list(suite), []
    for member in members:
        if _prune(member, is_kept) if isinstance(member, Iterable) else next(is_kept):
            kept.append(member)
        elif not isinstance(member, Iterable):
            member.run = lambda *_, **__: None  # Its suite may hold it in a place of its own.
    if isinstance(getattr(suite, "_tests", None), list):
        suite._tests[:] = kept
    return bool(kept) or not members


def _own_suites_of(suite: Any, group: str = "") -> Iterator[str]:
    """For each case, the outermost suite that may run it in a way of its own; else nothing."""
    if not group and type(suite) is not unittest.TestSuite:
        group = f"suite {id(suite)}"
    for member in suite:
        yield from _own_suites_of(member, group) if isinstance(member, Iterable) else [group]


def _ties_of(case: Any, own_suite: str) -> list[Any]:
    owners = type(case), sys.modules.get(type(case).__module__)
    # Those run after the first module, whichever that is.
    if any_checks(getattr(unittest.case, "_module_cleanups", ())):
        own_suite = "all"
    return [*filter(None, [own_suite]), *ties_to_checking(owners)]


class _SuiteInOrder(unittest.TestSuite):
    """Learns each case only when its turn has come."""

    _cleanup = False

    def __init__(self, cases: list[Any], indexes: Iterable[int]) -> None:
        super().__init__()
        self._cases, self._indexes = cases, iter(indexes)

    def __iter__(self) -> Iterator[Any]:
        for index in self._indexes:
            case, self._cases[index] = self._cases[index], None
            yield case


class Observer:
    """A class's or a module's fixtures count for its first and its last case."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self.has_run = self.saw_red = False
        self._unittest_result: Any = None
        self._planned: dict[str, deque[int]] = defaultdict(deque)
        self._not_begun: set[int] = set()
        self._case: Any = None  # Only until it stops, so that unittest can free it.
        self._id: str | None = None
        self._began = 0.0
        self._result, self._subtests = Result(), Subtests()
        self._set_up = Result()  # Of the class and the module.

    def follow_the_next_suite(self) -> None:
        call, set_up_module = (
            unittest.BaseTestSuite.__call__,
            unittest.TestSuite._handleModuleFixture,  # type: ignore[attr-defined]
        )

        def observed_call(suite: Any, result: Any, *rest: Any, **options: Any) -> Any:
            if self._unittest_result is None:
                self._run(suite, result, lambda: call(suite, result, *rest, **options))
                return result
            return call(suite, result, *rest, **options)

        def observed_set_up(suite: Any, case: Any, result: Any) -> None:
            if result is self._unittest_result:
                self._before_set_up(suite, case, result)
            set_up_module(suite, case, result)

        unittest.BaseTestSuite.__call__ = observed_call  # type: ignore[method-assign,assignment]
        unittest.TestSuite._handleModuleFixture = observed_set_up  # type: ignore[attr-defined]

    def _run(self, suite: Any, result: Any, run: Callable[[], object]) -> None:
        if self.has_run:
            self._worker.refuse(
                "the file runs more than one suite; put them in one, or use a command step"
            )
        self.has_run, self._unittest_result = True, result
        self._worker.should_import("")
        ids, suites = [case_id(case) for case in _cases_of(suite)], list(_own_suites_of(suite))
        # The runner counts failures, since only it knows which are expected.
        max_failures, result.failfast = int(bool(getattr(result, "failfast", False))), False
        groups = suites
        if self._worker.has_peers:
            groups = groups_from(list(map(_ties_of, _cases_of(suite), suites)))
        collected = [Collected(id, group=group) for id, group in zip(ids, groups)]
        plan = self._worker.plan(collected, max_failures, can_ask=not any(suites))
        chosen = plan or []
        self._not_begun = set(chosen)
        for index in chosen:
            self._planned[ids[index]].append(index)
        if plan is None or (chosen != sorted(chosen) and not any(suites)):
            order = self._ask_for_each(ids) if plan is None else chosen
            suite._tests[:] = [_SuiteInOrder(list(_cases_of(suite)), order)]
        else:
            _prune(suite, map(set(chosen).__contains__, range(len(ids))))
        for name in _EVENTS:
            if hasattr(result, name):
                setattr(result, name, self._tee(getattr(result, name), getattr(self, f"_{name}")))
        try:
            run()
            # With another result object, we could not have seen them run.
            if self._finish() and not result.shouldStop and len(self._not_begun) < len(chosen):
                self._skip_those_passed_over()
        except _Stop:
            fixtures: Any = unittest.TestSuite()
            fixtures._tearDownPreviousClass(None, result)
            fixtures._handleModuleTearDown(result)
        self._unittest_result = None
        self._worker.done()

    def _ask_for_each(self, ids: list[str]) -> Iterator[int]:
        for index in iter(self._worker.next_case, None):
            self._planned[ids[index]] = deque([index])
            yield index

    def _skip_those_passed_over(self) -> None:
        for index in sorted(self._not_begun):
            skipped = Result()
            skipped.add("skipped", "", "its suite did not run it", "")
            self._worker.start(index)
            self._worker.finish(skipped)

    @staticmethod
    def _tee(original: Callable[..., object], ours: Callable[..., None]) -> Callable[..., None]:
        def both(*arguments: Any, **options: Any) -> None:
            ours(*arguments)
            original(*arguments, **options)

        return both

    def _before_set_up(self, suite: Any, case: Any, result: Any) -> None:
        previous = getattr(result, "_previousTestClass", None)
        is_new_module = getattr(previous, "__module__", None) != type(case).__module__
        if is_new_module:
            # unittest would do this in one go with the next module's set-up.
            suite._handleModuleTearDown(result)
            result._previousTestClass = None
        self._begin(case)
        if is_new_module or (previous is not type(case) and not result._moduleSetUpFailed):
            self._set_up = self._result
        else:
            self._result = copy.copy(self._set_up)

    def _begin(self, case: Any) -> None:
        if not (self._finish() and self._worker.await_turn()):
            raise _Stop
        self._case, self._id, self._began = case, case_id(case), time.perf_counter()
        if indexes := self._planned.get(self._id):
            # A suite may run a case more often than it lists it.
            index = indexes.popleft() if len(indexes) > 1 else indexes[0]
            self._not_begun.discard(index)
            self._worker.start(index)

    def _finish(self) -> bool:
        """Returns whether to go on."""
        result, id = self._result, self._id
        self._subtests.conclude(result)
        self._result, self._subtests, self._case, self._id = Result(), Subtests(), None, None
        self.saw_red |= result.is_red()
        result.seconds = time.perf_counter() - self._began if id else 0
        if id in self._planned:
            return self._worker.finish(result)
        # A case that the suite made as it ran, or an error before the first case.
        if id or result.is_red():
            self._worker.collection_result(result, id or "(suite)")
        return True

    def _startTest(self, case: Any) -> None:
        if self._case is None:
            self._begin(case)
        if self._result is self._set_up:
            self._result = copy.copy(self._set_up)
        self._worker.enter("call")

    def _stopTest(self, case: Any) -> None:
        if case is self._case:
            self._case = None
            self._worker.enter("teardown")

    def _add(self, case: Any, outcome: str, error: Any, heading: str = "") -> None:
        describe = getattr(self._unittest_result, "_exc_info_to_string", None)
        text = describe(error, case) if describe else "".join(traceback.format_exception(*error))
        add_exception(self._result, outcome, error[1], heading + text)
        self._worker.note_outcome(self._result)
        if stands_for_a_module(case):
            self._result.type = "collection"
        elif type(case).__name__ == "_ErrorHolder":  # For a class's or a module's fixture.
            self._result.type = "set-up" if case.id().startswith("setUp") else "tear-down"

    def _addError(self, case: Any, error: Any) -> None:
        self._add(case, "error", error)

    def _addFailure(self, case: Any, error: Any) -> None:
        self._add(case, "failed", error)

    def _addSubTest(self, case: Any, subtest: Any, error: Any) -> None:
        self._subtests.add(None)
        if error is not None:
            outcome = "failed" if issubclass(error[0], case.failureException) else "error"
            self._add(case, outcome, error, f"{subtest}\n")

    def _addSkip(self, case: Any, reason: str = "") -> None:
        if type(case).__name__ == "_SubTest":
            self._subtests.add(reason)
            return
        # Python 3.12.1 does not start a case that is marked as skipped.
        if self._case is None and isinstance(case, unittest.TestCase):
            self._begin(case)
        if self._result is self._set_up and case is self._case:
            self._result = copy.copy(self._set_up)
        self._result.add("skipped", "", reason, "")

    def _addExpectedFailure(self, case: Any, error: Any) -> None:
        described = describe_exception(error[1])
        self._result.add("skipped", "unittest.expectedFailure", described, "", described)

    def _addUnexpectedSuccess(self, case: Any) -> None:
        self._result.add("failed", "", "it is marked expectedFailure, and passed", "")
