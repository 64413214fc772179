#include "runner/process/foreground.h"

#include <sys/wait.h>

#include <csignal>

#include "runner/base/status.h"
#include "runner/process/signal_relay.h"

namespace proctor {

absl::StatusOr<ExitStatus> RunInForeground(Launch launch) {
  const SignalRelay relay;
  launch.interactive = true;
  ASSIGN_OR_RETURN(const pid_t child, Spawn(launch));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (relay.Wait(/*child_has_terminal=*/true) != 0) kill(child, SIGINT);
  }
  return ExitStatus(status);
}

}  // namespace proctor
