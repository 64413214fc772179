#include "runner/process/foreground.h"

#include <sys/wait.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "runner/base/status.h"

namespace proctor {

absl::StatusOr<ExitStatus> RunInForeground(Launch launch) {
  sigset_t signals, former;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, &former);
  const absl::Cleanup restore = [&] { sigprocmask(SIG_SETMASK, &former, nullptr); };
  launch.interactive = true;
  ASSIGN_OR_RETURN(const pid_t child, Spawn(launch));
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t received{};
    const int number = sigwaitinfo(&signals, &received);
    // What the terminal sends has reached the child already.
    if (number > 0 && number != SIGCHLD && received.si_code != SI_KERNEL) kill(child, SIGINT);
  }
  return ExitStatus(status);
}

}  // namespace proctor
