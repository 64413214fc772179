#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/unique_fd.h"
#include "runner/process/environment.h"

namespace proctor {

// A program to start. No shell runs.
struct Launch {
  std::vector<std::string> words;
  Environment environment = CurrentEnvironment();
  std::string cwd;
  // The child's descriptor to ours. Input is /dev/null and output is ours, unless named here.
  std::map<int, int> fds;
  // Stays in our process group and reads our input, so that a debugger has the terminal.
  bool interactive = false;
};

// How a process ended, from waitpid.
class ExitStatus {
 public:
  explicit ExitStatus(int wait_status = 0) : wait_status_(wait_status) {}

  bool ok() const { return wait_status_ == 0; }
  // -1 if a signal ended it.
  int code() const;
  // 0 if it exited.
  int signal() const;
  // "exited with code 3", "was killed by SIGSEGV (Segmentation fault)".
  std::string Describe() const;

 private:
  int wait_status_;
};

// Starts the program with default signal handling, as the leader of a new process group. The kernel
// kills it if the calling thread dies. Fails if the program cannot be executed.
absl::StatusOr<pid_t> Spawn(const Launch& launch);

ExitStatus WaitFor(pid_t child);

struct Pipe {
  static absl::StatusOr<Pipe> Create();
  UniqueFd read_end;
  UniqueFd write_end;
};

}  // namespace proctor
