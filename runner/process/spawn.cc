#include "runner/process/spawn.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "runner/base/status.h"

namespace proctor {
namespace {

// What the child needs, made beforehand: it shares our memory and may not allocate.
struct ExecPlan {
  const char* program;
  std::vector<char*> words;
  std::vector<char*> variables;
  std::vector<std::pair<int, UniqueFd>> fds;
  volatile int error = 0;
};

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void ExecChild(const Launch& launch, ExecPlan& plan) {
  if (!launch.interactive) setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGTTOU, SIGXFSZ}) {
    std::signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const auto& [target, source] : plan.fds) dup2(source.get(), target);
  if (launch.cwd.empty() || chdir(launch.cwd.c_str()) == 0) {
    execve(plan.program, plan.words.data(), plan.variables.data());
  }
  plan.error = errno;
  _exit(127);
}

// vfork, because copying our page tables would double the cost of an empty step.
[[gnu::noinline]] pid_t StartChild(const Launch& launch, ExecPlan& plan) {
  const pid_t pid = vfork();
  if (pid == 0) ExecChild(launch, plan);
  return pid;
}

}  // namespace

int ExitStatus::code() const { return WIFEXITED(wait_status_) ? WEXITSTATUS(wait_status_) : -1; }

int ExitStatus::signal() const { return WIFSIGNALED(wait_status_) ? WTERMSIG(wait_status_) : 0; }

std::string ExitStatus::Describe() const {
  if (signal() == 0) return Cat("exited with code ", code());
  const char* name = sigabbrev_np(signal());
  if (name == nullptr) return Cat("was killed by signal ", signal());
  return Cat("was killed by SIG", name, " (",
             signal() == SIGKILL ? "out of memory, or killed from outside" : strsignal(signal()),
             ")");
}

absl::StatusOr<pid_t> Spawn(const Launch& launch) {
  if (launch.words.empty()) return Error("the command is empty; name a program");
  const std::string& name = launch.words.front();
  const std::optional<std::string> program = FindProgram(name, launch.environment, launch.cwd);
  if (!program) {
    return absl::NotFoundError(Cat("cannot run ", name,
                                   Contains(name, "/")
                                       ? ": no executable file is there"
                                       : ": it is not on PATH; install it or add its folder"));
  }
  std::vector<std::string> variables;
  for (const auto& [key, value] : launch.environment) variables.push_back(Cat(key, "=", value));
  ExecPlan plan{program->c_str(), Pointers(launch.words), Pointers(variables)};

  std::map<int, int> fds = launch.fds;
  const UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!launch.interactive) fds.emplace(STDIN_FILENO, nothing.get());
  for (const auto& [target, source] : fds) {
    // Copies above every target, so that placing one cannot close another.
    plan.fds.emplace_back(target, fcntl(source, F_DUPFD_CLOEXEC, fds.rbegin()->first + 1));
  }

  // If our caller left it ignored, the kernel would discard the child's exit status.
  // It is reset only then, as resetting it drops a pending one.
  if (struct sigaction action;
      sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    std::signal(SIGCHLD, SIG_DFL);
  }
  const pid_t pid = StartChild(launch, plan);
  if (pid < 0) return SystemError("cannot start ", name);
  if (plan.error == 0) return pid;
  WaitFor(pid);
  errno = plan.error;
  return SystemError("cannot run ", name, launch.cwd.empty() ? "" : " in ", launch.cwd);
}

ExitStatus WaitFor(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return ExitStatus(status);
}

absl::StatusOr<Pipe> Pipe::Create() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace proctor
