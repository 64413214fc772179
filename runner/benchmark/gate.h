#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/exit_code.h"

namespace proctor {

struct GateOptions {
  std::vector<std::string> reference;
  std::vector<std::string> candidate;
  std::string tolerance = "2%";
  double budget_seconds = 120;
};

absl::Status CheckGateOptions(const GateOptions& options);

// The command of a `benchmark` step: runs rounds until each benchmark is decided or the budget
// ends, prints a table, and writes the cases to $PROCTOR_TOOL_REPORT.
absl::StatusOr<ExitCode> RunGate(const GateOptions& options);

}  // namespace proctor
