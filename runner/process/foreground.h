#pragma once

#include "runner/process/spawn.h"

namespace proctor {

// Runs a program that has the terminal. SIGINT, SIGTERM and SIGHUP reach it as SIGINT, and we live
// on to see it end.
absl::StatusOr<ExitStatus> RunInForeground(Launch launch);

}  // namespace proctor
