#include "runner/process/run_until.h"

#include <sys/wait.h>

#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/process/memory_file.h"

namespace proctor {
namespace {

constexpr absl::Duration kTimeToStopInOrder = absl::Seconds(20);

// Fails, and leaves the child running, at the deadline or a signal.
absl::StatusOr<ExitStatus> AwaitChild(pid_t child, absl::Time deadline,
                                      const SignalRelay& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (absl::Now() >= deadline) return absl::DeadlineExceededError("the time ran out");
    if (signals.Wait(/*child_has_terminal=*/false, deadline) != 0)
      return absl::CancelledError("it was interrupted");
  }
  return ExitStatus(status);
}

}  // namespace

absl::StatusOr<Captured> RunUntil(Launch launch, absl::Time deadline, const SignalRelay& signals) {
  ASSIGN_OR_RETURN(const MemoryFile out, MemoryFile::Create());
  launch.fds = {{STDOUT_FILENO, out.fd()}, {STDERR_FILENO, out.fd()}};
  ASSIGN_OR_RETURN(const pid_t child, Spawn(launch));
  const absl::StatusOr<ExitStatus> status = AwaitChild(child, deadline, signals);
  if (status.ok()) return Captured{*status, out.Read().value_or("")};
  kill(child, SIGINT);
  if (!AwaitChild(child, absl::Now() + kTimeToStopInOrder, signals).ok()) {
    kill(-child, SIGKILL);
    WaitFor(child);
  }
  return status.status();
}

}  // namespace proctor
