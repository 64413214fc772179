#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "runner/process/spawn.h"

namespace proctor {

struct ProcessState {
  pid_t parent = 0;
  bool dead = false;
  int wait_status = 0;
  absl::Duration started_after_boot;
};

std::optional<ProcessState> InspectProcess(pid_t pid);

// The bytes of memory that it holds and that no file backs.
uint64_t OwnMemoryOf(pid_t pid);

// For a process that is not our child. Known from when it begins to die until its parent reaps it,
// and only if it is not a plain success.
std::optional<ExitStatus> StatusOfDyingProcess(pid_t pid);

// The stacks of native processes, from gdb; or a line that says why there are none.
std::string NativeStacks(const std::vector<pid_t>& processes);

}  // namespace proctor
