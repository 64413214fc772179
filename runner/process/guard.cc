#include "runner/process/guard.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "runner/base/status.h"
#include "runner/process/descendants.h"
#include "runner/process/signal_relay.h"
#include "runner/process/spawn.h"

namespace proctor {
namespace {

// As a shell reports it.
constexpr int kKilledBase = 128;

// Until `child` ends, or `parent` if that is not 0. Returns the code to exit with.
int StandGuard(const SignalRelay& relay, pid_t parent, pid_t child, bool child_has_terminal) {
  int status = SIGKILL;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (parent != 0 && getppid() != parent) {
      kill(child, SIGKILL);
      break;
    }
    if (const int number = relay.Wait(child_has_terminal); number != 0) kill(child, number);
  }
  const ExitStatus ending(status);
  // A child that exited has dealt with its own, and has warned of any that would not die.
  if (ending.signal() == 0) return ending.code();
  while (!KillDescendants()) {
  }
  return kKilledBase + ending.signal();
}

// The child gets `death_signal` when this process dies.
absl::StatusOr<pid_t> ForkWard(int death_signal) {
  AdoptOrphans();
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return SystemError("cannot start the step's guard");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, death_signal);
  if (getppid() != parent) _exit(kKilledBase + SIGKILL);
  return 0;
}

}  // namespace

absl::StatusOr<Guard> Guard::Start(bool interactive) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return SystemError("cannot start the step's guard");
  }
  UniqueFd sender(ends[0]);
  UniqueFd keeper(ends[1]);
  // Exiting would close it only after freeing our memory, while a step waits.
  const auto leave = [&](int code) {
    keeper = UniqueFd();
    _exit(code);
  };
  const SignalRelay relay;
  std::signal(SIGCHLD, SIG_DFL);

  const pid_t front = getpid();
  ASSIGN_OR_RETURN(const pid_t guard, ForkWard(SIGCHLD));
  if (guard != 0) leave(StandGuard(relay, 0, guard, interactive));
  ASSIGN_OR_RETURN(const pid_t program, ForkWard(SIGKILL));
  if (program != 0) {
    // Out of reach of whoever kills the step by its process group or by our program's name.
    setpgid(0, 0);
    prctl(PR_SET_NAME, "step-guard");
    leave(StandGuard(relay, front, program, false));
  }
  AdoptOrphans();
  if (!interactive) {
    // A signal to the caller's group must come once, by way of the front.
    setpgid(0, 0);
    // From there, writing to the terminal could stop us.
    std::signal(SIGTTOU, SIG_IGN);
  }
  return Guard(std::move(sender));
}

// A file that has been sent stays open until it is received, which it never is, or until the
// socket's last holder has exited.
absl::Status Guard::KeepOpen(int fd) const {
  char byte = 0;
  iovec payload{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {};
  const msghdr message{.msg_iov = &payload,
                       .msg_iovlen = 1,
                       .msg_control = control,
                       .msg_controllen = sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof fd);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  if (sendmsg(socket_.get(), &message, MSG_NOSIGNAL) == 1) return absl::OkStatus();
  return SystemError("cannot reach the step's guard");
}

}  // namespace proctor
