#include "runner/process/capture.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "absl/time/clock.h"
#include "runner/base/file.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

std::optional<ExitStatus> WaitUntil(pid_t child, absl::Time deadline) {
  if (deadline == absl::InfiniteFuture()) return WaitFor(child);
  for (; absl::Now() < deadline; absl::SleepFor(absl::Milliseconds(1))) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) != 0) return ExitStatus(status);
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Captured> RunAndCapture(Launch launch, absl::Duration timeout) {
  // Files, not pipes: a daemon that the tool leaves behind cannot keep us waiting.
  const UniqueFd out(memfd_create("out", MFD_CLOEXEC));
  const UniqueFd err(memfd_create("err", MFD_CLOEXEC));
  if (!out || !err) return SystemError("cannot hold a program's output");
  launch.fds.emplace(STDOUT_FILENO, out.get());
  launch.fds.emplace(STDERR_FILENO, err.get());
  ASSIGN_OR_RETURN(const pid_t child, Spawn(launch));
  const std::optional<ExitStatus> status = WaitUntil(child, absl::Now() + timeout);
  if (!status) {
    kill(launch.interactive ? child : -child, SIGKILL);
    WaitFor(child);
    return absl::DeadlineExceededError(
        Cat(launch.words.front(), " did not finish in ", absl::FormatDuration(timeout)));
  }
  Captured captured{*status};
  ASSIGN_OR_RETURN(captured.out, ReadFile(Cat("/proc/self/fd/", out.get())));
  ASSIGN_OR_RETURN(captured.err, ReadFile(Cat("/proc/self/fd/", err.get())));
  return captured;
}

}  // namespace proctor
