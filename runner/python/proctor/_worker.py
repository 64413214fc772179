"""What a process that runs cases tells the step runner, whichever the framework."""

from __future__ import annotations

import os
from typing import Any, NamedTuple, Sequence

from proctor import _cuda, _device_memory, _triton_turns
from proctor._channel import Channel, dump_stacks_on_request, keep_head_and_tail
from proctor._warm_start import after_fork, warm_start

_WORST_LAST = ("passed", "skipped", "error", "failed")


class Collected(NamedTuple):
    """A case, as the runner is told of it."""

    id: str
    alias: str = ""  # The framework's own id, where that differs.
    fingerprint: str = ""  # Of its parameters.
    has_dependencies: bool = False
    group: str = ""  # Those of one group run in one of the step's workers.
    shares_parameters: bool = False  # With its neighbours, for a fixture that outlives it.


class Result:
    """One try of one case, gathered from its phases and subtests."""

    def __init__(self) -> None:
        self.outcome = "passed"
        self.type = self.message = self.text = self.exception = self.out = self.err = ""
        self.seconds = 0.0
        self.skipped_subtests = 0

    def add(self, outcome: str, type: str, message: str, text: str, exception: str = "") -> None:
        if self.is_red():
            if outcome in ("error", "failed"):
                self.text = keep_head_and_tail(f"{self.text}\n\n{text}")
                if exception != self.exception:
                    self.exception += f", and then {exception}"
        elif _WORST_LAST.index(outcome) > _WORST_LAST.index(self.outcome):
            self.outcome, self.type, self.message = outcome, type, message
            self.text, self.exception = text, exception

    def is_red(self) -> bool:
        return self.outcome in ("error", "failed")

    def fields(self) -> dict[str, Any]:
        return {name: keep_head_and_tail(str(value)) for name, value in vars(self).items() if value}


class Subtests:
    """A case is a skip if all its subtests are, and one skipped subtest does not make it so."""

    def __init__(self) -> None:
        self._skip_reason: str | None = None
        self._any_ran = False
        self._skips = 0

    def add(self, skip_reason: str | None) -> None:
        if skip_reason is None:
            self._any_ran = True
        else:
            self._skip_reason = skip_reason
            self._skips += 1

    def conclude(self, result: Result) -> None:
        if self._any_ran:
            result.skipped_subtests = self._skips
        elif self._skip_reason is not None:
            result.add("skipped", "", self._skip_reason, "")


def describe_exception(error: BaseException) -> str:
    """The `Type: message` that `expect_error` compares."""
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:  # Its own __str__ is broken.
        return type(error).__name__


class Worker:
    def __init__(self, shares_cases: bool = False, captures_output: bool = False) -> None:
        dump_stacks_on_request()
        self._role = "sharing" if shares_cases else "worker"
        self._connect()
        after_fork.append(self._connect)
        workers = os.environ.pop("PROCTOR_HAS_WORKERS", "")
        self.peers_are_optional = workers == "auto"
        # Whether the step has `workers`, and then whether this one asks for each case.
        self.has_peers = bool(workers) and not shares_cases
        self._is_dealt = self._has_told_of_a_device = False
        # Output that goes straight to the log belongs to a case only if we wait for the runner.
        self._in_step = not captures_output or "PROCTOR_IN_STEP" in os.environ
        # After another worker's crash, the runner lets no further case begin.
        self._asks_to_start = self._in_step or shares_cases

    def _connect(self) -> None:
        # A framework that one of our cases starts must not take itself for a worker.
        self._channel = Channel(self._role, os.environ.pop("PROCTOR_CHANNEL"))
        warm_start.allow(self._channel.fileno())

    def _tell_of_a_device(self) -> None:
        if self.has_peers and not self._has_told_of_a_device and _cuda.is_initialised():
            self._has_told_of_a_device = True
            self._channel.tell("memory", peak=0, held=0)

    def refuse(self, why: str) -> None:
        """The step cannot give a true result. The runner ends this process."""
        self._channel.ask("refuse", why=why)

    def need_one_worker(self, why: str) -> None:
        """This process must then exit. Under `auto`, the step begins again."""
        self._channel.ask("one worker", why=why)

    def should_import(self, file_id: str, alias: str = "") -> bool:
        """From now on a crash is blamed on this file; an empty id ends that."""
        warm_start.checkpoint()
        self._tell_of_a_device()
        return self._channel.ask("file", id=file_id, alias=alias) == "yes"

    def collection_result(self, result: Result, id: str, alias: str = "") -> None:
        """Reports a file, or other group of cases, that was skipped or broken as a whole."""
        self._channel.tell("group", id=id, alias=alias, **result.fields())

    def deselected(self, id: str, alias: str) -> None:
        self._channel.tell("deselected", id=id, alias=alias)

    def ignored(self, path_id: str) -> None:
        """Reports a file or folder of cases that the framework was told not to collect."""
        self._channel.tell("ignored", id=path_id)

    def plan(
        self, cases: Sequence[Collected], max_failures: int, can_ask: bool
    ) -> list[int] | None:
        """Returns which of the cases to run, in order; or None to ask for each by `next_case`."""
        warm_start.end_collection()
        self._is_dealt = self.has_peers and can_ask
        self._tell_of_a_device()
        named = (case._asdict() for case in cases)
        answer = self._channel.ask(
            "collected", named, max_failures=max_failures, asks_for_each=self._is_dealt
        )
        return None if self._is_dealt else [int(index) for index in answer.split()]

    def next_case(self) -> int | None:
        answer = self._channel.ask("next?")
        return int(answer) if answer else None

    def await_turn(self) -> bool:
        """Waits until there is room for the next case. Returns whether to run it."""
        return not self._is_dealt or bool(self._channel.ask("turn?"))

    def is_last(self) -> bool:
        """Whether no other worker will run a case. If so, the others are done."""
        return bool(self._channel.ask("last?"))

    def passed_earlier(self) -> list[int]:
        """The collected cases that passed in an earlier process of the step."""
        return [int(index) for index in self._channel.ask("passed?").split()]

    def share_capture(self) -> None:
        self._channel.share_output_files()

    def start(self, index: int) -> None:
        if self.has_peers:
            _triton_turns.install()
        if self._asks_to_start:
            self._channel.ask("start?", index=index, in_step=self._in_step)
        else:
            self._channel.tell_plainly("start", f"index={index}")

    def enter(self, phase: str) -> None:
        self._channel.tell_plainly("phase", f"phase={phase}")

    def note_outcome(self, result: Result) -> None:
        """Of the running case so far. If it then hangs, crowding is no excuse."""
        if self.has_peers and result.is_red() and "out of memory" not in result.exception.lower():
            self._channel.tell("failure")

    def case_property(self, index: int, name: object, value: object) -> None:
        self._channel.tell("property", index=index, name=name, value=keep_head_and_tail(str(value)))

    def suite_property(self, name: object, value: object) -> None:
        self._channel.tell("suite property", name=name, value=keep_head_and_tail(str(value)))

    def failed_attempt(self, result: Result) -> None:
        self._channel.tell("attempt", **result.fields())

    def finish(self, result: Result) -> bool:
        """Returns whether to go on."""
        if self._channel.is_mute():
            return True
        fault = _cuda.pending_fault()
        if self.has_peers:
            _triton_turns.end_turns()
            if any(memory := _device_memory.after_case()):
                self._channel.tell("memory", peak=memory[0], held=memory[1])
        # An expected failure has an exception too, and may have broken the device.
        if not (fault or self._in_step or result.is_red() or result.exception):
            has_more = result.out or result.err or result.skipped_subtests
            if result.outcome == "passed" and not has_more:
                self._channel.tell_plainly("finish", "outcome=passed", f"seconds={result.seconds}")
            else:
                self._channel.tell("finish", **result.fields())
            return True
        return self._channel.ask("finish?", device_fault=fault, **result.fields()) == "yes"

    def done(self) -> None:
        self._channel.tell("done")
