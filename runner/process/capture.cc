#include "runner/process/capture.h"

#include <sys/wait.h>

#include <csignal>

#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/process/memory_file.h"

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
  ASSIGN_OR_RETURN(const MemoryFile out, MemoryFile::Create());
  ASSIGN_OR_RETURN(const MemoryFile err, MemoryFile::Create());
  launch.fds.emplace(STDOUT_FILENO, out.fd());
  launch.fds.emplace(STDERR_FILENO, err.fd());
  ASSIGN_OR_RETURN(const pid_t child, Spawn(launch));
  const std::optional<ExitStatus> status = WaitUntil(child, absl::Now() + timeout);
  if (!status) {
    kill(launch.interactive ? child : -child, SIGKILL);
    WaitFor(child);
    return absl::DeadlineExceededError(
        Cat(launch.words.front(), " did not finish in ", absl::FormatDuration(timeout)));
  }
  Captured captured{*status};
  ASSIGN_OR_RETURN(captured.out, out.Read());
  ASSIGN_OR_RETURN(captured.err, err.Read());
  return captured;
}

}  // namespace proctor
