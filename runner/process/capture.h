#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runner/process/spawn.h"

namespace proctor {

struct Captured {
  ExitStatus status;
  std::string out;
  std::string err;
};

// Runs a short-lived tool and returns what it printed. Past the timeout, kills its process group
// and returns DeadlineExceeded.
absl::StatusOr<Captured> RunAndCapture(Launch launch,
                                       absl::Duration timeout = absl::InfiniteDuration());

}  // namespace proctor
